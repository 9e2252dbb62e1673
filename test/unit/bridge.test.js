import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { BRIDGE_TOKEN, mockBridge, says } from '../support/bridge.js'
import { everythingIn, repository, textOf } from '../support/files.js'
import { connectMcpOverHttp } from '../support/mcp.js'
import { carryOn, complete, launch } from '../support/runs.js'
import { never } from '../support/scripted.js'

const WORDS = ['One ', 'two ', 'three ', 'four ', 'five']
const planOf = ({ role }) => [{ key: 'a', ...role }]

test("a bridge's text, tool calls and usage are recorded, and what it wrote in the copy is the patch", async () => {
  const call = (fields) => ({ choices: [{ delta: { tool_calls: [{ index: 0, ...fields }] } }] })
  const bridge = await mockBridge(({ cwd }) => {
    writeFileSync(join(cwd, 'done.txt'), 'Yes\n')
    return [
      call({ id: 'c', function: { name: 'Write', arguments: '{"path":' } }),
      call({ function: { arguments: '"done.txt"}' } }),
      says(`Done, with ${BRIDGE_TOKEN}`),
      { usage: { prompt_tokens: 1000, completion_tokens: 50, cost: 0.5 } },
    ]
  })
  const run = await complete({
    workspace: repository({ a: '' }),
    check: 'test -f done.txt',
    plan: planOf(bridge),
  })
  expect(run).toMatchObject({
    status: 'delivered',
    totals: { inputTokens: 1000, outputTokens: 50, usd: 0.5, usdFrom: 'reported' },
  })
  expect(run.events('tool.started')).toMatchObject([{ name: 'Write', input: '{"path":"done.txt"}' }])
  expect(everythingIn(run.dir)).not.toContain(BRIDGE_TOKEN)
  expect(bridge.cancels).toEqual([])
})

test('tokens that a bridge has only estimated are labelled so', async () => {
  const bridge = await mockBridge(() => [
    says('Done'),
    { usage: { prompt_tokens: 9, completion_tokens: 1, estimated: true } },
  ])
  expect((await complete({ plan: planOf(bridge) })).totals).toMatchObject({
    inputTokens: 9,
    tokensFrom: 'estimated',
  })
})

test('after a disconnect a reply is replayed with no gap and no repeat', async () => {
  const bridge = await mockBridge(() => WORDS.map(says), {
    tamper: (count) => ({ dropAfter: [2, 2, 4][count] }),
  })
  const run = await complete({ plan: planOf(bridge) })
  expect(await run.resultOf()).toBe(WORDS.join(''))
  expect(bridge.connections.map((headers) => headers['last-event-id'])).toEqual([undefined, '2', '2', '4'])
  expect(bridge.runs.size).toBe(1)
  expect(run.totals.tokensComplete).toBe(false)
})

test.each([
  ['a gap', () => ({ ids: (number) => (number < 3 ? number : number + 1) }), 'sent event 4 where 3 was due'],
  ['a repeat', () => ({ ids: (number) => Math.min(number, 2) }), 'sent event 2 where 3 was due'],
  [
    'no number',
    () => ({ ids: (number) => number < 3 && number }),
    'sent an unnumbered event where 3 was due',
  ],
  [
    'another digest',
    (count) => (count ? { digest: 'sha256:00' } : { dropAfter: 2 }),
    'replayed another request',
  ],
  ['a fourth disconnect', () => ({ dropAfter: 2 }), 'kept breaking off, last after event 2'],
])('%s fails the worker, and cancels its run', async (_, tamper, reason) => {
  const bridge = await mockBridge(() => WORDS.map(says), { tamper })
  const run = await complete({ plan: planOf(bridge) })
  expect(run.nodes.a).toMatchObject({ status: 'failed', reason: expect.stringContaining(reason) })
  expect(textOf(run.dir)).toBe('One two ')
  expect(bridge.cancels).toEqual([...bridge.runs.keys()])
})

test('a refusal or an error is the cause', async () => {
  const bridge = await mockBridge(() => [{ error: { message: 'Not signed in' } }])
  expect((await complete({ plan: planOf(bridge) })).nodes.a.reason).toContain('Not signed in')
  process.env.BRIDGE_TOKEN = 'another-token'
  expect(await complete({ plan: planOf(bridge) })).toMatchObject({
    nodes: { a: { reason: 'The bridge answered 401: Who are you?' } },
    findings: [],
  })
})

test.each([
  [(count) => (count < 2 ? 202 : 200), []],
  [() => 404, [{ text: expect.stringContaining('did not confirm') }]],
])(
  'a cancel is asked until the server confirms it, or is reported as unproven',
  async (cancelStatus, findings) => {
    const bridge = await mockBridge(() => [says('Working'), never], { cancelStatus })
    const run = await launch({ plan: planOf(bridge) })
    await run.until('text')
    await run.send('cancel_worker', { worker: 'a' })
    expect(bridge.cancels).toHaveLength(3)
    expect(await run.ended()).toMatchObject({ nodes: { a: { status: 'cancelled' } }, findings })
  },
)

test('an interrupt and a resume each cancel the run in hand, and go on in the same session', async () => {
  const bridge = await mockBridge(({ messages: [{ content }] }) =>
    content.includes('has been resumed')
      ? [says('Finished')]
      : [says(content.includes('Hurry') ? 'Hurrying' : 'Working'), never],
  )
  const run = await launch({ plan: planOf(bridge) })
  await run.until('text')
  await run.send('steer_agent', { worker: 'a', text: 'Hurry', interrupt: true })
  await run.until('text', ({ text }) => text.includes('Hurrying'))
  await run.service.pauseOwnRuns('For the test')
  const resumed = await carryOn('resume', run.dir)
  await resumed.ended()
  expect(await resumed.resultOf()).toBe('Finished')
  const [first, second] = bridge.runs.keys()
  expect(bridge.cancels).toEqual([first, second, second])
  expect(new Set([...bridge.runs.values()].map(({ body }) => body.session_id)).size).toBe(1)
})

test('a bridge can supervise, with the verbs that its request names', async () => {
  const bridge = await mockBridge(async ({ mcp, messages: [{ content }] }) => {
    if (!content.includes('The task:')) return [says('Good')]
    const { call } = await connectMcpOverHttp(mcp.mcpServers.treeline)
    await call('spawn_worker', { key: 'fix', command: 'echo fixed' })
    return [says('Waiting')]
  })
  const run = await complete({ supervisor: bridge.role, grants: { commands: true }, check: 'grep -q fixed' })
  expect(run).toMatchObject({
    status: 'delivered',
    winner: { key: 'fix' },
    nodes: { supervisor: { status: 'done' } },
  })
})
