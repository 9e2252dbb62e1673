import { expect, test } from 'vitest'
import { supervise } from '../../src-main/index.ts'
import { verifyRun } from '../../src-main/library/verify.ts'
import { folder } from '../support/files.js'
import { opened, told } from '../support/imports.js'
import { complete, launch } from '../support/runs.js'
import {
  gate,
  lastMessage,
  never,
  scriptedModels,
  spawn,
  submit,
  submitLastMessage,
  toolNames,
  toolResults,
  use,
} from '../support/scripted.js'

const wait = use('await_event')

async function supervised(scripts, spec) {
  const model = await scriptedModels(scripts)
  const run = await launch({
    providers: model.providers,
    model: 'scripted/worker',
    supervisor: { model: 'scripted/boss' },
    ...spec,
  })
  return { run, asked: model.asked }
}

test("a model writes its worker's profile and task, and its own turns are charged", async () => {
  const hire = spawn({
    key: 'a',
    task: 'Write b.txt',
    instructions: 'Be brief.',
    tools: ['edit'],
  })
  const { run, asked } = await supervised(
    {
      boss: [hire, wait, use('observe_agent', { worker: 'a' }), submit('All done')],
      worker: [use('edit', { path: 'b.txt', new: 'b' }), submit('Wrote it')],
    },
    { workspace: folder({ 'a.txt': 'a' }), check: 'cat b.txt' },
  )
  const { winner, nodes } = await run.ended()
  expect(winner).toEqual({ key: 'a' })
  const [request] = asked('worker')
  expect(request.messages).toMatchObject([
    { content: expect.stringMatching(/Be brief\.$/) },
    { content: 'Write b.txt' },
  ])
  expect(toolNames(request)).toEqual(['edit', 'submit_result'])
  expect(JSON.parse(lastMessage(asked('boss')[3]))).toMatchObject({
    verdict: 'delivered',
    result: 'Wrote it',
    checkOutput: 'b',
    activity: expect.stringContaining('Wrote b.txt'),
  })
  expect(nodes.supervisor.totals.usd).toBeGreaterThan(0)
  expect((await run.call('overview')).balance.spent.iterations).toBe(6)
})

test('a model supervisor cannot start a program, or a model that the spec does not name', async () => {
  const tries = [
    { key: 'a', command: 'true' },
    { key: 'b', model: 'scripted/dear' },
  ].map((input) => ['spawn_worker', input])
  const { run, asked } = await supervised({ boss: [{ call: [...tries, ['nonsense', {}]] }, use('stop')] })
  expect(await run.ended()).toMatchObject({
    status: 'failed',
    nodeCount: 1,
    reason: 'No worker was spawned.',
  })
  expect(toolResults(asked('boss')[1])).toEqual([
    'command: is not allowed: the spec does not grant commands',
    'model: must be one of scripted/worker, scripted/boss',
    'There is no tool named nonsense',
  ])
})

const asks = [use('ask_parent', { question: 'Which?' }), submitLastMessage]

test('a model supervisor answers its worker without troubling the person', async () => {
  const answer = use('answer_question', { question: 'q1', answer: 'This' })
  const { run, asked } = await supervised({
    boss: [use('spawn_worker', { key: 'a' }), wait, use('list_questions'), answer, wait, submit()],
    worker: asks,
  })
  await run.ended()
  expect(JSON.parse(lastMessage(asked('boss')[3])).questions).toMatchObject([{ question: 'q1', from: 'a' }])
  expect(await run.resultOf()).toBe('This')
  expect(run.events('question.escalated')).toEqual([])
})

test('a supervisor that ends its turn keeps its workers, and what it leaves unanswered goes to the person', async () => {
  const { run } = await supervised({
    boss: [use('spawn_worker', { key: 'a' }), { say: 'I will wait.' }],
    worker: asks,
  })
  await run.until('question.escalated')
  await run.send('answer_question', { question: 'q1', answer: 'That' })
  expect(await run.ended()).toMatchObject({ status: 'unchecked', winner: { key: 'a' } })
})

test('a steer wakes a supervisor that is waiting', async () => {
  const { run, asked } = await supervised({
    boss: [use('spawn_worker', { key: 'a' }), wait, use('cancel_worker', { worker: 'a' }), submit()],
    worker: never,
  })
  await run.until('tool.started', ({ name }) => name === 'await_event')
  await run.send('steer_agent', { worker: 'supervisor', text: 'Give up' })
  expect((await run.ended()).nodes.a).toMatchObject({
    status: 'cancelled',
    reason: 'Cancelled by the supervisor',
  })
  expect(lastMessage(asked('boss')[2])).toContain('Give up')
})

test('workers outlive a supervisor that fails', async () => {
  const held = gate()
  const { run } = await supervised(
    {
      boss: [use('spawn_worker', { key: 'a', budget: { iterations: 1 } }), use('list_questions')],
      worker: [() => held.promise.then(submit)],
    },
    { budget: { iterations: 4 }, check: () => true },
  )
  await run.until('node.settled', ({ node }) => node === '@0')
  held.open()
  expect(await run.ended()).toMatchObject({
    status: 'delivered',
    nodes: { supervisor: { status: 'failed' }, a: { delivered: true } },
  })
})

test('the person spawns workers and finishes the run', async () => {
  const run = await launch({ supervisor: 'you', check: 'test -f done' })
  await run.send('spawn_worker', { key: 'a', command: 'touch done' })
  await expect(run.send('spawn_worker', { key: 'a', command: 'true' })).rejects.toThrow('"a" is taken')
  await run.until('node.settled')
  expect((await run.summary()).status).toBe('running')
  await run.send('stop')
  expect(await run.ended()).toMatchObject({
    status: 'delivered',
    winner: { key: 'a' },
    nodes: { supervisor: { status: 'done' } },
  })
})

test('the best delivered result wins, and the earliest to settle on a tie', async () => {
  const held = gate()
  const run = await launch({
    check: (score) => ({ passed: score < 9, score }),
    plan: [
      { key: 'late', run: () => held.promise.then(() => 5) },
      { key: 'early', run: () => 5 },
      { key: 'low', run: () => 1 },
      { key: 'wrong', run: () => 9 },
    ],
  })
  await run.until('node.settled', ({ node }) => node === '@2')
  held.open()
  expect((await run.ended()).winner).toEqual({ key: 'early' })
})

test('a run says why nothing won', async () => {
  const run = await complete({
    check: 'false',
    plan: [
      { key: 'a', command: 'true' },
      { key: 'b', command: 'echo Broken >&2; exit 3' },
    ],
  })
  expect(run).toMatchObject({
    status: 'failed',
    winner: null,
    reason: 'Of 2 workers, none delivered: 1 did not pass the check, 1 failed.',
  })
  expect(run.nodes).toMatchObject({
    a: { status: 'done', delivered: false },
    b: { status: 'failed', reason: 'exit 3: Broken' },
  })
})

test('with no check, a result is unchecked and never delivered', async () => {
  const summary = await supervise({ task: 't', plan: [{ key: 'a', run: async () => 42 }] })
  expect(summary).toMatchObject({
    status: 'unchecked',
    nodes: [
      { key: 'supervisor', parent: null },
      { key: 'a', status: 'done', delivered: false },
    ],
  })
})

test('no more workers run at once than the concurrency', async () => {
  let [now, most] = [0, 0]
  const run = async () => {
    most = Math.max(most, ++now)
    await expect.poll(() => most).toBe(3)
    now--
  }
  await supervise({ task: 't', concurrency: 3, plan: Array.from({ length: 12 }, (_, key) => ({ key, run })) })
  expect(most).toBe(3)
})

test('a signal cancels supervise(), and a function that carries on cannot write past the receipt', async () => {
  const controller = new AbortController()
  const dir = folder()
  let context
  const run = (given) => {
    context = given
    given.reportUsage({ inputTokens: 10, outputTokens: 5 })
    controller.abort()
    return never()
  }
  const summary = await supervise({ task: 't', dir, signal: controller.signal, plan: [{ key: 'a', run }] })
  expect(summary).toMatchObject({
    status: 'cancelled',
    totals: { inputTokens: 10, tokensFrom: 'reported', usdComplete: false },
  })
  context.reportUsage({ usd: 1 })
  await expect(context.ask('Still there?')).rejects.toThrow('has ended')
  expect((await verifyRun(dir)).problems).toEqual([])
})

test('a supervisor that waits with no worker is told so, and ended if it keeps on', async () => {
  const { run, asked } = await supervised({ boss: [wait] }, { budget: { iterations: 50 } })
  expect((await run.ended()).reason).toBe('No worker was spawned.')
  expect(asked('boss')).toHaveLength(3)
  expect(lastMessage(asked('boss')[1])).toContain('Call spawn_worker or submit_result')
})

test('a result is not submitted in the same turn as a call that failed', async () => {
  const hasty = { call: [...use('spawn_worker', {}).call, ...submit('Too soon').call] }
  const { run, asked } = await supervised({ boss: [hasty, submit('Seen')] })
  await run.ended()
  expect(toolResults(asked('boss')[1])[1]).toContain('an earlier call in this turn failed')
  expect(await run.resultOf('@0')).toBe('Seen')
})

test('with no check, a worker that finished wins though the deadline cuts off another', async () => {
  const run = await complete({
    budget: { time: '1s' },
    plan: [
      { key: 'slow', run: never },
      { key: 'quick', run: () => 1 },
    ],
  })
  expect(run).toMatchObject({ status: 'unchecked', winner: { key: 'quick' } })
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
