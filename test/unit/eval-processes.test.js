import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, startCli } from '../support/cli.js'
import {
  ANSWER,
  claimsIn,
  dyingAt,
  eventsOfEval,
  FAILS,
  filesIn,
  PASSES,
  tallies,
  terminalsOf,
  writeSuite,
} from '../support/evals.js'
import { folder, keptWorkspaces, read, write } from '../support/files.js'
import { newMark, processesWith, sleepersWith } from '../support/processes.js'
import { newService } from '../support/runs.js'
import { never, scriptedModels } from '../support/scripted.js'

/** With no sandbox, so that it can leave a mark outside each time that it runs. */
function counted(more) {
  const marks = folder()
  const command = `mktemp -p ${marks} >/dev/null; ${more?.command ?? PASSES.command}`
  return {
    ...writeSuite({
      sandbox: 'off',
      candidates: [{ name: 'good', command, memory: 'isolated' }],
      ...more?.suite,
    }),
    runs: () => readdirSync(marks).length,
  }
}

async function expectWhole(dir) {
  expect(terminalsOf(dir)).toHaveLength(claimsIn(dir).length)
  expect((await newService().call('verify', { run: dir })).problems).toEqual([])
  expect(keptWorkspaces().filter((id) => filesIn(dir, 'runs').includes(id))).toEqual([])
}

test.each([
  [1, 'before the manifest', ['succeeded'], 1],
  [2, 'after the manifest', ['succeeded'], 1],
  [3, 'before the claim', ['succeeded'], 1],
  [4, 'after the claim', ['pre-model-infrastructure', 'succeeded'], 1],
  [5, 'before it may run', ['pre-model-infrastructure', 'succeeded'], 1],
  [6, 'once it may run', ['unknown'], 0],
  [7, 'before its receipt', ['unknown'], 1],
  [8, 'after its receipt', ['unknown'], 1],
  [9, 'before its end is staged', ['unknown'], 1],
  [10, 'once its end is staged', ['succeeded'], 1],
  [11, 'before its end is published', ['succeeded'], 1],
  [12, 'once its end is published', ['succeeded'], 1],
])('a kill at step %i, %s, recovers to one terminal record a slot', async (step, _, ends, times) => {
  const { file, dir, runs } = counted()
  expect((await cli(['eval', file, '--dir', dir], { env: dyingAt(step) })).code).toBe(null)
  const { json } = await cli(['eval', file, '--dir', dir, '--json'])
  expect(terminalsOf(dir).map(({ status, failureClass }) => failureClass ?? status)).toEqual(ends)
  expect([tallies(json).good, runs()]).toEqual([ends.includes('unknown') ? '0/0/1/0' : '1/0/0/0', times])
  await expectWhole(dir)
})

test('a recovery that is itself killed at every step still ends in one terminal record', async () => {
  const { file, dir, runs } = counted()
  await cli(['eval', file, '--dir', dir], { env: dyingAt(7) })
  for (const step of [1, 2, 3, 4, 1, 2])
    expect((await cli(['claims', dir, '--recover'], { env: dyingAt(step) })).code).toBe(null)
  expect((await cli(['claims', dir, '--recover', '--json'])).json).toMatchObject([
    { phase: 'terminal', ending: 'errored, unknown' },
  ])
  expect(runs()).toBe(1)
  await expectWhole(dir)
})

test('recovery kills what the dead owner left running, and closes its memory', async () => {
  const [note, mark] = [join(folder(), 'memory'), newMark()]
  const { file, dir } = counted({
    command: `echo $TREELINE_MEMORY > ${note}; setsid sleep ${mark} & sleep ${mark}`,
  })
  const { child, done } = startCli(['eval', file, '--dir', dir])
  await expect.poll(() => sleepersWith(mark).length).toBe(2)
  const [{ slot }] = (await cli(['claims', dir, '--json'])).json
  await expect(newService().call('recover', { run: dir, slot })).rejects.toThrow('has not expired')
  child.kill('SIGKILL')
  await done
  expect((await cli(['claims', dir, '--json'])).json).toMatchObject([
    { phase: 'may run', abandoned: 'its owner has died' },
  ])
  expect(await cli(['results', dir, '--json'])).toMatchObject({
    code: 1,
    json: { status: 'interrupted', candidates: [{ unfinished: 1 }] },
  })
  expect([existsSync(read(note).trim()), sleepersWith(mark).length]).toEqual([true, 2])

  await cli(['claims', dir, '--recover'])
  expect([existsSync(read(note).trim()), sleepersWith(mark)]).toEqual([false, []])
  expect(terminalsOf(dir)[0].result.error).toMatchObject({ code: 'abandoned', phase: 'run' })
  await expectWhole(dir)
})

test('a model call that was in flight at a kill stays unknown, and is not made again', async () => {
  const { providers, requests } = await scriptedModels({ m: never })
  const { file, dir } = writeSuite({ providers, candidates: [{ name: 'm', model: 'scripted/m' }] })
  const { child, done } = startCli(['eval', file, '--dir', dir])
  await expect.poll(() => requests.length).toBe(1)
  child.kill('SIGKILL')
  await done
  const { json } = await cli(['resume', dir, '--json'])
  expect(json.candidates[0]).toMatchObject({ errored: 1, totals: { usdComplete: false } })
  expect([requests.length, terminalsOf(dir)[0].result.modelCalls]).toEqual([1, 1])
})

test('processes that are given one folder share the work, and it opens as one run', async () => {
  const gate = folder()
  // Each waits until all three processes have an attempt in hand.
  const command = `touch ${gate}/\${TREELINE_PROCESS%%:*}; until [ $(ls ${gate} | wc -l) = 3 ]; do sleep 0.05; done; ${PASSES.command}`
  const { file, dir, runs } = counted({ command, suite: { attempts: 12, concurrency: 2 } })
  const all = await Promise.all([1, 2, 3].map(() => cli(['eval', file, '--dir', dir, '--json'])))
  for (const { code, json } of all) expect([code, tallies(json)]).toEqual([0, { good: '12/0/0/0' }])
  expect([runs(), new Set(terminalsOf(dir).map(({ result }) => result.run)).size]).toEqual([12, 3])
  await expectWhole(dir)

  const service = newService()
  const { nodes, status } = await service.call('summary', { run: dir, nodes: true })
  expect([status, nodes.length, nodes.filter(({ delivered }) => delivered).length]).toEqual(['done', 13, 12])
  for (const { id } of nodes.slice(1)) {
    const { patch, result } = await service.call('node', { run: dir, node: id })
    expect([result, (await service.call('blob', { run: dir, blob: patch.blob, offset: 0 })).text]).toEqual([
      'Done\n',
      expect.stringContaining('+yes'),
    ])
  }
  expect((await cli(['list', '--json'])).json).toMatchObject([{ dir, format: 'eval', status: 'done' }])
  expect((await cli(['search', 'Done', '--json'])).json.length).toBeGreaterThan(0)

  await cli(['eval', file, '--dir', dir])
  expect([runs(), filesIn(dir, 'runs').length]).toEqual([12, 3])
})

test('a folder is not shared with a suite that has changed, nor with anything else', async () => {
  const { at, file, dir } = writeSuite(
    { tasks: [{ ...ANSWER, workspace: 'repo' }] },
    { 'repo/file': 'Before' },
  )
  await cli(['eval', file, '--dir', dir])
  const refusal = async (...args) => (await cli(['eval', file, '--json', ...args])).json.error
  expect(await refusal('--dir', dir, '--attempts', '2')).toContain('its settings differ')
  write(at, { 'repo/file': 'After' })
  expect(await refusal('--dir', dir)).toContain('its task answer differs')
  expect(await refusal('--dir', at)).toContain('is not empty')
  await expectWhole(dir)
})

test('Ctrl-C keeps what was done, and resume makes only the attempts that had not started', async () => {
  const [gate, mark] = [folder(), newMark()]
  const { file, dir } = writeSuite({
    concurrency: 1,
    candidates: [
      PASSES,
      { name: 'slow', command: `echo half > answer; test -e ${gate}/go || sleep ${mark}` },
      FAILS,
    ],
  })
  const { child, done } = startCli(['eval', file, '--dir', dir, '--json'])
  await expect.poll(() => sleepersWith(mark).length).toBe(1)
  child.kill('SIGINT')
  const { code, json } = await done
  expect([code, json.status, tallies(json), processesWith(mark)]).toEqual([
    1,
    'cancelled',
    { good: '1/0/0/0', slow: '0/0/0/1', bad: '0/0/0/0' },
    [],
  ])
  expect(eventsOfEval(dir, 'patch.captured')).toHaveLength(2)
  write(gate, { go: '' })
  expect(tallies((await cli(['resume', json.id, '--json'])).json)).toEqual({
    good: '1/0/0/0',
    slow: '0/0/0/1',
    bad: '0/1/0/0',
  })
  await expectWhole(dir)
})
