import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { folder, ROOT } from './files.js'
import { pathWith } from './stand-ins.js'

export const CLI = join(ROOT, 'out/main/cli.js')

/** Nothing of the machine's own: no key, no proxy, no configuration. */
export const cleanEnvironment = (home, extra) => ({
  PATH: process.env.PATH,
  HOME: folder(),
  TREELINE_HOME: home,
  ...extra,
})

/** What the app needs to draw. With `SHLVL`, it asks no login shell for more. */
export const ON_DISPLAY = { DISPLAY: process.env.DISPLAY, XAUTHORITY: process.env.XAUTHORITY, SHLVL: '1' }

/** Starts the built CLI. `done` resolves when it exits. */
export function startCli(args, { home = process.env.TREELINE_HOME, env, cwd } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd,
    env: cleanEnvironment(home, env),
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const output = { stdout: '', stderr: '' }
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text
    })
  }
  const done = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    json: args.includes('--json') && output.stdout ? JSON.parse(output.stdout) : undefined,
  }))
  return { child, output, done }
}

export const cli = (args, options) => startCli(args, options).done

/** Runs a shell script that has `treeline`, and a disk of 64 KB at `$DISK`. The disk exists only in the script's namespace. */
export function withTinyDisk(script) {
  const prelude = 'treeline() { "$NODE" "$CLI" "$@"; }; mount -t tmpfs -o size=64k none "$DISK"'
  const env = cleanEnvironment(folder(), { NODE: process.execPath, CLI, DISK: folder() })
  return spawnSync('unshare', ['-rm', 'sh', '-c', `${prelude}; ${script}`], { encoding: 'utf8', env })
}

/** Writes a spec, and gives its file and a directory for its run. */
export function writeSpec(spec) {
  const at = folder({ 'run.json': JSON.stringify({ task: 'Do the task', ...spec }) })
  return { file: join(at, 'run.json'), dir: join(at, 'run') }
}

/** A PATH with the usual programs, but not bubblewrap. */
export const pathWithoutSandbox = () => pathWith({}, ['bwrap', 'socat', 'sandbox-exec'])
