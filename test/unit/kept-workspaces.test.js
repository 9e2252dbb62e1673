import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { cli } from '../support/cli.js'
import { git, keptWorkspaces, write } from '../support/files.js'
import { FIX, fixed, project } from '../support/results.js'
import { launch } from '../support/runs.js'

test("a kept workspace has none of the worker's own settings for git", async () => {
  const run = await fixed(project(), {
    plan: [{ key: 'a', command: `${FIX}; git config core.fsmonitor 'touch ran'` }],
  })
  const { path } = await run.call('workspace')
  expect(git(path, 'status', '--porcelain')).toBe(' M a.txt\n')
  expect(existsSync(join(path, 'ran'))).toBe(false)
})

test('a kept workspace runs the dev server on its own port, until it is stopped', async () => {
  const dev = `node -e "require('http').createServer((_, to) => to.end(require('fs').readFileSync('a.txt'))).listen(process.env.PORT, '127.0.0.1')"`
  const run = await fixed(project(), { repository: { dev } })
  await run.call('devServer', { isRunning: true })
  const url = (await run.call('workspace')).server.url.replace('localhost', '127.0.0.1')
  await expect.poll(() => fetch(url).then((reply) => reply.text())).toContain('fixed')
  await expect(run.call('discard', { id: run.id })).rejects.toThrow('A process is using')
  await run.call('devServer', { isRunning: false })
  await expect(fetch(url)).rejects.toThrow()
})

test('a kept workspace is pruned by age or size, unless it is in use, has edits, or its run is paused', async () => {
  const workspace = project()
  const [old, recent, edited, used] = [
    await fixed(workspace),
    await fixed(workspace),
    await fixed(workspace),
    await fixed(workspace),
  ]
  const paused = await launch({ workspace, plan: [{ key: 'a', command: 'sleep 100' }] })
  await paused.until('process.started')
  await paused.service.pauseOwnRuns('For the test')
  await fixed(workspace, { keep: false })
  write((await edited.call('workspace')).path, { mine: '' })
  const terminal = spawn('sleep', ['100'], { cwd: (await used.call('workspace')).path })
  onTestFinished(() => void terminal.kill())
  await once(terminal, 'spawn')
  for (const { id } of [old, edited, used])
    utimesSync(join(process.env.TREELINE_HOME, 'workspaces', id), 1, 1)
  const states = async (...flags) =>
    (await cli(['disk', '--json', ...flags])).json.kept.map(({ state }) => state).sort()

  expect(await states()).toEqual(['edited', 'in use', 'paused', 'saved', 'saved'])
  await states('--prune')
  expect([keptWorkspaces().includes(old.id), keptWorkspaces().includes(recent.id)]).toEqual([false, true])
  expect(await states('--prune', '--gigabytes', '0')).toEqual(['edited', 'in use', 'paused'])
  terminal.kill()
  await once(terminal, 'exit')
  expect(await states('--prune', '--discard', edited.id)).toEqual(['paused'])
})
