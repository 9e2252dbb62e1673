import { appendFileSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { untilRecorded } from '../support/background.js'
import { cli, startCli, writeSpec } from '../support/cli.js'
import { eventsOf, folder, read } from '../support/files.js'
import { newMark, processesWith, shellGate } from '../support/processes.js'
import { newService } from '../support/runs.js'

test('after kill -9, the run shows as interrupted; cancel ends its leftovers and writes a receipt for what it delivered', async () => {
  const mark = newMark()
  const { file, dir } = writeSpec({
    sandbox: 'off',
    check: 'true',
    concurrency: 1,
    plan: [
      { key: 'a', command: 'true' },
      { key: 'b', command: `echo ready; sleep ${mark}` },
    ],
  })
  const owner = startCli(['run', file, '--dir', dir])
  await untilRecorded(dir, 'text')
  owner.child.kill('SIGKILL')
  await owner.done
  appendFileSync(join(dir, 'journal.jsonl'), '{"seq":99,"a')
  expect((await cli(['show', dir, '--nodes', '--json'])).json).toMatchObject({
    status: 'interrupted',
    nodes: [{}, { delivered: true }, { status: 'interrupted' }],
  })
  expect(processesWith(mark)).not.toEqual([])

  expect((await cli(['cancel', dir])).code).toBe(0)
  expect(processesWith(mark)).toEqual([])
  expect((await cli(['show', dir, '--json'])).json).toMatchObject({ status: 'delivered', problems: [] })
  expect((await cli(['verify', dir])).code).toBe(0)
})

test('cancel ends the base check of a crashed run, even after its supervisor has settled', async () => {
  const mark = newMark()
  const { file, dir } = writeSpec({
    sandbox: 'off',
    workspace: folder({ 'a.txt': '' }),
    // A run waits for its base check as long as its slowest check took, and a little more.
    check: `test -f fixed && sleep 1 || sleep ${mark}`,
    plan: [{ key: 'a', command: 'touch fixed' }],
  })
  const owner = startCli(['run', file, '--dir', dir])
  await untilRecorded(dir, 'node.settled')
  await expect.poll(() => eventsOf(dir, 'node.settled')).toHaveLength(2)
  owner.child.kill('SIGKILL')
  await owner.done
  expect(processesWith(mark)).not.toEqual([])
  expect((await cli(['cancel', dir])).code).toBe(0)
  expect(processesWith(mark)).toEqual([])
  expect((await cli(['verify', dir])).code).toBe(0)
})

test("a dead owner's worker is stopped by a cancel, and its copy is kept with all that it wrote", async () => {
  const [mark, at, held] = [newMark(), folder(), shellGate()]
  const command = `echo ready; ${held.wait}; echo late > a.txt; touch ${at}/written; sleep ${mark}`
  const { file, dir } = writeSpec({
    sandbox: 'off',
    workspace: folder({ b: '' }),
    plan: [{ key: 'a', command }],
  })
  const owner = startCli(['run', file, '--dir', dir])
  await untilRecorded(dir, 'text')
  owner.child.kill('SIGKILL')
  await owner.done
  held.open()
  await expect.poll(() => existsSync(`${at}/written`)).toBe(true)
  const { id } = (await cli(['show', dir, '--json'])).json
  expect(processesWith(mark)).not.toEqual([])

  expect((await cli(['cancel', dir])).stderr).toBe('')
  expect(processesWith(id, 'environ')).toEqual([])
  await cli(['disk', '--prune', '--gigabytes', '0'])
  expect(read(eventsOf(dir, 'workspace.prepared')[0].path, 'a.txt')).toBe('late\n')
  await cli(['revise', dir, 'a', '--edits'])
  const [{ dir: run }] = (await cli(['list', '--json'])).json
  expect(eventsOf(run, 'patch.captured')).toMatchObject([{ patch: { files: 1 } }])
  for (const sinceReview of [false, true])
    expect(JSON.stringify(await newService().call('workerPatch', { run, node: 'a', sinceReview }))).toContain(
      '+late',
    )
})
