import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from '@playwright/test'
import { electronPath } from '../../build/electron.js'
import { cleanEnvironment, ON_DISPLAY } from '../support/cli.js'
import { commitAll, folder, git, ROOT, read, removeFolders, write } from '../support/files.js'

const CONSUMER = `import { defineEval, type Summary, supervise } from 'treeline'

const summary: Summary = await supervise({ task: 'Count', plan: [{ key: 'one', run: async ({ key }) => key.length }] })
console.log(summary.status)
defineEval({ test: (t) => t.send('Go') })
// @ts-expect-error A task is text.
export const wrong = () => supervise({ task: 1 })
`

const npm = (cwd, ...args) => execFileSync('npm', [...args, '--loglevel=error'], { cwd, encoding: 'utf8' })

/** The checkout's files as they are now, with nothing built or installed. */
function freshRepository() {
  const copy = folder()
  const names = git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')
  const input = names.filter((name) => name && existsSync(join(ROOT, name))).join('\0')
  execFileSync('sh', ['-c', 'tar -c --null -T - | tar -x -C "$0"', copy], { cwd: ROOT, input })
  return commitAll(copy)
}

const ROUTES = {
  'a tarball': (into) => join(into, npm(ROOT, 'pack', '--pack-destination', into).trim().split('\n').at(-1)),
  'a git URL': () => `git+file://${freshRepository()}`,
}

/** Ends the app that has this home, and gives its command line. */
async function closeOnceDrawn(home) {
  const has = (name) => existsSync(join(home, name))
  // The page keeps its layout there once it has drawn.
  await expect
    .poll(() => has('browser/Local Storage') && has('cache/index.sqlite'), { timeout: 180_000 })
    .toBe(true)
  const pid = Number(readlinkSync(join(home, 'browser/SingletonLock')).split('-').at(-1))
  const commandLine = read(`/proc/${pid}/cmdline`)
  process.kill(pid, 'SIGTERM')
  await expect.poll(() => has('window.json')).toBe(true)
  await expect.poll(() => existsSync(`/proc/${pid}/fd/0`)).toBe(false)
  return commandLine
}

test.afterEach(removeFolders)

for (const [route, sourceFor] of Object.entries(ROUTES))
  test(`installed from ${route}, the demo runs, the library has its types, and the app opens`, async () => {
    const cwd = folder({ 'package.json': '{ "type": "module" }' })
    npm(cwd, 'install', '--no-audit', sourceFor(cwd), '@types/node@20')
    const home = folder()
    // In place of its download, which a test may not make.
    const env = cleanEnvironment(home, {
      ...ON_DISPLAY,
      ELECTRON_OVERRIDE_DIST_PATH: dirname(electronPath()),
    })
    const run = (program, ...args) => {
      const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: 'utf8' })
      expect(status, stdout + stderr).toBe(0)
      return stdout
    }
    const treeline = join(cwd, 'node_modules/.bin/treeline')
    const { status, id } = JSON.parse(run(treeline, 'demo', '--json'))
    expect(status).toBe('delivered')
    expect(JSON.parse(read(cwd, 'node_modules/treeline/out/schemas/spec.json')).required).toEqual(['task'])

    write(cwd, { 'use.ts': CONSUMER })
    run(
      join(ROOT, 'node_modules/.bin/tsc'),
      ...'use.ts --strict --module nodenext --target es2022 --types node'.split(' '),
    )
    expect(run(process.execPath, 'use.js')).toBe('unchecked\n')

    run(treeline, 'open', id)
    expect(await closeOnceDrawn(home)).toContain(join(cwd, 'node_modules/treeline'))
  })

test('in a fresh clone with no display, npm start sets itself up and runs the demo', () => {
  const { DISPLAY: _x, WAYLAND_DISPLAY: _wayland, ...rest } = process.env
  const env = { ...rest, TREELINE_HOME: folder() }
  const stdout = execFileSync('npm', ['start'], { cwd: freshRepository(), env, encoding: 'utf8' })
  expect(stdout).toMatch(/here is the demo in the terminal.*delivered/is)
})

test('with a display, npm start opens the app', async () => {
  const home = folder()
  const env = { ...process.env, ...ON_DISPLAY, TREELINE_HOME: home }
  const args = ['start', '--', '--disable-background-networking', '--password-store=basic']
  const exit = once(spawn('npm', args, { cwd: ROOT, env, stdio: 'ignore' }), 'exit')
  expect(await closeOnceDrawn(home)).toContain(electronPath())
  expect(await exit).toEqual([0, null])
})
