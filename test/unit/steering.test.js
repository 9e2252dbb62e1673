import { expect, test } from 'vitest'
import { newMark, processesWith } from '../support/processes.js'
import { launch } from '../support/runs.js'
import {
  gate,
  lastMessage,
  never,
  scriptedModels,
  submit,
  submitLastMessage,
  toolResults,
  use,
} from '../support/scripted.js'

async function oneWorker(script, spec) {
  const model = await scriptedModels({ m: script })
  return {
    ...model,
    run: await launch({ providers: model.providers, plan: [{ key: 'a', model: 'scripted/m' }], ...spec }),
  }
}

const lifeOf = (run) =>
  run.events().flatMap(({ type, delivery }) => (type.startsWith('instruction.') ? [delivery ?? type] : []))

test.each([
  ['submits', submit('too early')],
  ['just stops', { say: 'too early' }],
])('a worker that %s with a steer unread gets another turn', async (_, finish) => {
  const held = gate()
  const { run, requests } = await oneWorker([() => held.promise.then(() => finish), submitLastMessage])
  await expect.poll(() => requests.length).toBe(1)
  expect(await run.send('steer_agent', { worker: 'a', text: 'Use tabs' })).toMatchObject({
    delivery: 'queued',
  })
  expect(lifeOf(run)).toEqual(['instruction.sent'])
  held.open()
  await run.ended()
  expect(await run.resultOf()).toBe('A steer from the person: Use tabs')
  expect(lifeOf(run)).toEqual(['instruction.sent', 'instruction.attempted', 'delivered'])
})

test('an interrupt ends the call in flight, whose cost is unknown but not free', async () => {
  const { run, requests } = await oneWorker((request) =>
    lastMessage(request).includes('Stop') ? submit() : never(),
  )
  await expect.poll(() => requests.length).toBe(1)
  await run.send('steer_agent', { worker: 'a', text: 'Stop', interrupt: true })
  const { totals, nodes } = await run.ended()
  const [interrupted] = run.events('call.ended')
  expect(interrupted).toMatchObject({ ending: 'interrupted', usage: { tokensFrom: 'unknown' } })
  expect(interrupted.charged.tokens).toBeGreaterThan(100)
  expect(totals).toMatchObject({ tokensComplete: false, usdComplete: false })
  expect(nodes.a.status).toBe('done')
})

test('an interrupt kills the command in flight', async () => {
  const mark = newMark()
  const { run, requests } = await oneWorker([use('shell', { command: `sleep ${mark}` }), submit()])
  await run.until('process.started')
  await run.send('steer_agent', { worker: 'a', text: 'Stop', interrupt: true })
  await run.ended()
  expect(toolResults(requests[1])).toEqual(['[Interrupted by a steer]'])
  expect(processesWith(mark)).toEqual([])
})

test('a steer that cannot arrive says why', async () => {
  const run = await launch({
    plan: [
      { key: 'busy', command: 'sleep 60' },
      { key: 'gone', run: () => 1 },
    ],
  })
  await run.until('node.settled')
  expect((await run.send('steer_agent', { worker: 'busy', text: 'x' })).delivery).toBe('unsupported')
  expect((await run.send('steer_agent', { worker: 'gone', text: 'x' })).delivery).toBe('already-ended')
  await expect(run.send('steer_agent', { worker: 'nobody', text: 'x' })).rejects.toThrow(
    'no worker named "nobody"',
  )
  await run.send('stop')
  await run.ended()
  await expect(run.send('steer_agent', { worker: 'busy', text: 'x' })).rejects.toThrow('The run has ended')
})

test('a steer that is still queued when its worker is cancelled is recorded as not delivered', async () => {
  const { run, requests } = await oneWorker(never)
  await expect.poll(() => requests.length).toBe(1)
  await run.send('steer_agent', { worker: 'a', text: 'x' })
  expect(await run.send('cancel_worker', { worker: 'a' })).toMatchObject({ status: 'cancelled' })
  expect(lifeOf(run)).toEqual(['instruction.sent', 'already-ended'])
})

test('a command that is sent twice is applied once', async () => {
  const heard = []
  const run = await launch({
    plan: [
      {
        key: 'a',
        run({ onSteer, write }) {
          onSteer((text) => heard.push(text))
          write('Listening')
          return never()
        },
      },
    ],
  })
  await run.until('text')
  const steer = () => run.send('steer_agent', { worker: 'a', text: 'Once' }, 'same-id')
  const [first, second] = await Promise.all([steer(), steer()])
  expect(first).toEqual({ instruction: second.instruction, delivery: 'delivered' })
  expect(heard).toEqual(['Once'])
})

test('a blocking question holds its worker until the answer', async () => {
  const { run } = await oneWorker([
    use('ask_parent', { question: 'Which?', choices: ['This', 'That'], urgency: 'blocks-run' }),
    submitLastMessage,
  ])
  await expect.poll(async () => (await run.summary()).nodes.a?.status).toBe('waiting')
  expect(await run.call('inbox')).toMatchObject([
    { id: 'q1', from: 'a', text: 'Which?', choices: ['This', 'That'], urgency: 'blocks-run' },
  ])
  expect((await run.send('answer_question', { question: 'q1', answer: 'That' })).delivery).toBe('delivered')
  await run.ended()
  expect(await run.resultOf()).toBe('That')
})

test('a question is answered only once the answer is delivered', async () => {
  const held = gate()
  const { run, requests } = await oneWorker([
    use('ask_parent', { question: 'Which?', urgency: 'continue-without' }),
    () => held.promise.then(submit),
    submitLastMessage,
  ])
  const status = async () => (await run.entriesOf()).find(({ kind }) => kind === 'question').question.status
  await expect.poll(() => requests.length).toBe(2)
  expect((await run.send('answer_question', { question: 'q1', answer: 'That' })).delivery).toBe('queued')
  expect(await status()).toBe('answer-queued')
  await expect(run.send('answer_question', { question: 'q1', answer: 'Again' })).rejects.toThrow(
    'no open question q1',
  )
  held.open()
  await run.ended()
  expect(await status()).toBe('answered')
  expect(lastMessage(requests[2])).toBe('The answer to your question "Which?": That')
})

test('a key that looks like an id, or like the supervisor, means the worker with that key', async () => {
  const keys = ['w2', 'root', 'supervisor', 'w1']
  const run = await launch({ plan: keys.map((key) => ({ key, run: never })) })
  await run.until('node.started', ({ node }) => node === '@4')
  for (const key of keys) expect(await run.send('cancel_worker', { worker: key })).toMatchObject({ key })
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
