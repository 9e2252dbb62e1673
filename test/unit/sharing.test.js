import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { folder, read, repository } from '../support/files.js'
import { launch } from '../support/runs.js'
import { gate } from '../support/scripted.js'

const TOKEN = `ghp_${'a1B2'.repeat(9)}`

async function leaky() {
  const recorded = gate()
  const streams = async ({ write }) => {
    write(`In /home/someone/code, with ${TOKEN.slice(0, 12)}`)
    await recorded.promise
    write(`${TOKEN.slice(12)} </script><img src=x>`)
  }
  // The sum keeps what it prints out of the command itself.
  const command = `echo PRINT$((1))ED; head -c 20000 /dev/zero | tr '\\0' x > big; echo "DB_PASSWORD=hunter2hunter2hunter2" >> big`
  const run = await launch({
    workspace: repository({ a: '' }),
    check: 'echo CHECKED',
    plan: [
      { key: 'streams', run: streams },
      { key: 'writes', command },
    ],
  })
  await run.until('text', ({ node }) => node === '@1')
  recorded.open()
  return { ...(await run.ended()), ...run }
}

test('a page hides the secrets and home paths that its preview flags, however a stream cut them', async () => {
  const [run, cwd] = [await leaky(), folder()]
  const { json } = await cli(['export', run.dir, '--html', '--preview', '--json'], { cwd })
  expect(json.flagged).toEqual([
    { kind: 'secret', sample: 'hunter…', where: 'writes', count: expect.any(Number) },
    { kind: 'secret', sample: 'ghp_a1…', where: 'streams', count: 1 },
    { kind: 'home path', sample: '/home/someone', where: 'streams', count: 1 },
  ])
  await cli(['export', run.dir, '--html'], { cwd })
  const page = read(cwd, `${run.id}.html`)
  expect(page).toContain('In ~/code, with [hidden]')
  expect(page).toContain('PRINT1ED')
  expect(page).not.toMatch(/hunter2|a1B2a1B2|someone|<img/)
  expect(page.match(/<\/script>/g)).toHaveLength(2)
})

test('tool output can be left out, and what is flagged kept', async () => {
  const [run, file] = [await leaky(), join(folder(), 'run.html')]
  await cli(['export', run.dir, '-o', file, '--no-tool-output', '--keep-flagged'])
  expect(read(file)).toContain('hunter2hunter2')
  expect(read(file)).not.toMatch(/PRINT1ED|CHECKED\\n/)
})
