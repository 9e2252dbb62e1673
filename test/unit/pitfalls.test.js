import { existsSync } from 'node:fs'
import { expect, test } from 'vitest'
import { BAR } from '../../src-shared/view/timeline.ts'
import { untilRecorded } from '../support/background.js'
import { cli, startCli, writeSpec } from '../support/cli.js'
import { eventsOf, folder, read } from '../support/files.js'
import { claudeRows, jsonl, otlp } from '../support/formats.js'
import { opened, openFiles, told } from '../support/imports.js'
import { newMark, processesWith, shellGate } from '../support/processes.js'
import { complete, launch, newService } from '../support/runs.js'
import { call, node, scene } from '../support/scenes.js'
import { scriptedModels, spawn, use } from '../support/scripted.js'

test('what the window is sent of 200,000 spans is only as much as it can show', async () => {
  const nodes = Array.from({ length: 2000 }, (_, worker) =>
    node(
      `w${worker}`,
      worker * 50,
      worker * 50 + 1000,
      Array.from({ length: 100 }, (_, index) => {
        const from = worker * 50 + index * 10
        return call({ from, to: from + 8 })
      }),
    ),
  )
  const [run, service] = [scene(nodes, { end: 101_000 }), newService()]
  const ask = (method, input) => service.call(method, { run, ...input })
  const onScreen = Array.from({ length: 40 }, (_, index) => `w${1000 + index}`)
  const answers = {
    tree: await ask('tree', { collapsed: [], from: 1000, count: 40 }),
    timeline: await ask('timeline', { nodes: onScreen, pixels: 1000, collapseGaps: true, critical: true }),
    transcript: await ask('transcript', { node: 'w1000', count: 20 }),
    overview: await ask('overview'),
    spend: await ask('spend'),
  }
  expect(answers.spend.calls).toBe(200_000)
  expect(answers.tree.rows).toHaveLength(40)
  expect(answers.timeline.lanes).toHaveLength(40)
  for (const { bars } of answers.timeline.lanes) expect(bars.length / BAR.size).toBeLessThan(10)
  for (const [method, answer] of Object.entries(answers))
    expect(JSON.stringify(answer).length, method).toBeLessThan(200_000)
}, 120_000)

test('tokens and dollars are summed over the same calls, at every level of a trace', async () => {
  const { span, usage, request } = otlp
  const spent = (tokens) => ({ ...usage(tokens, 0), 'llm.cost.total': tokens / 100 })
  const spans = [
    span(1, 0, 'root', [0, 9], spent(900)),
    span(2, 1, 'left', [1, 4], spent(500)),
    span(3, 2, 'chat', [1, 2], spent(100)),
    span(4, 2, 'chat', [2, 3], spent(200)),
    span(5, 1, 'right', [4, 8], { 'llm.cost.total': 7 }),
    span(6, 5, 'chat', [5, 6], spent(400)),
  ]
  const run = await openFiles({ trace: JSON.stringify(request(spans)) })
  expect(run.totals).toMatchObject({ inputTokens: 700, usd: 7 })
  expect(run.nodes).toHaveLength(spans.length)
  for (const { label, totals } of run.nodes) expect(totals.usd * 100, label).toBe(totals.inputTokens)
})

test('steps of the same millisecond stay in the order in which they were written', async () => {
  const rows = claudeRows({ sessionId: 's' })
  const steps = ['z', 'a', 'm'].flatMap((name) => [
    rows.user(1, `Ask ${name}`),
    rows.reply(1, name, `Answer ${name}`, [1, 1]),
  ])
  const run = await openFiles({ session: jsonl(steps) })
  expect(told(await run.transcript())).toEqual(
    ['z', 'a', 'm'].flatMap((name) => [`prompt: Ask ${name}`, `reply: Answer ${name}`]),
  )
})

test('a supervisor that failed, and workers that failed or were cancelled, keep their transcripts', async () => {
  const { providers } = await scriptedModels({
    boss: [
      { say: 'Trying one', ...spawn({ key: 'broken', command: 'echo Half way; exit 3' }) },
      use('await_event'),
    ],
  })
  const failed = await complete({
    providers,
    supervisor: { model: 'scripted/boss' },
    grants: { commands: true },
    budget: { iterations: 2 },
  })
  const cancelled = await launch({ plan: [{ key: 'slow', command: 'echo Under way; sleep 600' }] })
  await cancelled.until('text')
  await cancelled.send('cancel_worker', { worker: 'slow' })
  await cancelled.ended()

  for (const [{ dir }, key, status, text] of [
    [failed, 'supervisor', 'failed', 'Trying one'],
    [failed, 'broken', 'failed', 'Half way'],
    [cancelled, 'slow', 'cancelled', 'Under way'],
  ]) {
    const run = await opened(dir)
    const found = run.nodes.find((one) => one.key === key)
    expect(found.status, key).toBe(status)
    expect(told(await run.transcript(found.label))).toContainEqual(expect.stringMatching(`: ${text}$`))
  }
})

test.each([
  ['quitting', (run) => run.service.cancelOwnRuns('Treeline was quit.')],
  ['quitting with a pause', (run) => run.service.pauseOwnRuns('Treeline was quit.')],
])('%s ends even a descendant that has left its group and ignores signals', async (_, quit) => {
  const command = "trap '' TERM; setsid sh -c 'echo ready; exec sleep 600' & sleep 600"
  const run = await launch({ sandbox: 'off', plan: [{ key: 'a', command }] })
  await run.until('text')
  const { id } = await run.summary()
  expect(processesWith(id, 'environ').length).toBeGreaterThan(1)
  await quit(run)
  expect(processesWith(id, 'environ')).toEqual([])
})

test('a command that cannot be carried out is answered too', async () => {
  const run = await launch({
    plan: [
      { key: 'quick', run: () => 1 },
      { key: 'deaf', run: () => new Promise(() => {}) },
    ],
  })
  await run.until('node.settled')
  expect(await run.send('cancel_worker', { worker: 'quick' })).toMatchObject({ status: 'done' })
  await expect(run.send('cancel_worker', { worker: 'nobody' })).rejects.toThrow('nobody')
  const twice = [1, 2].map(() => run.send('cancel_worker', { worker: 'deaf' }))
  expect(await Promise.all(twice)).toMatchObject([{ status: 'cancelled' }, { status: 'cancelled' }])
  await run.ended()
  await expect(run.send('cancel_worker', { worker: 'deaf' })).rejects.toThrow('ended')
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
