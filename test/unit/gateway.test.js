import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { InputSizes } from '../../src-main/models/gateway/input-sizes.ts'
import { everythingIn, folder, repository } from '../support/files.js'
import { expectConserved } from '../support/ledger.js'
import { shellGate } from '../support/processes.js'
import { dollarsFor, KEY, mockProvider } from '../support/provider.js'
import { complete, launch } from '../support/runs.js'
import { gate } from '../support/scripted.js'

const messages = [{ role: 'user', content: 'Hello' }]

/** For each of the mock's providers: a path, and a request with no limit on its output. */
const CALLS = {
  'mock-chat': (stream) => ['/v1/chat/completions', { model: 'm', messages, stream }],
  'mock-openai': (stream) => ['/v1/responses', { model: 'm', input: 'Hello', stream }],
  'mock-anthropic': (stream) => ['/v1/messages', { model: 'm', messages, stream }],
  'mock-google': (stream) => [
    `/v1beta/models/m:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`,
    { contents: [{ role: 'user', parts: [{ text: 'Hello' }] }] },
  ],
}

/** A worker that hands its grant to the test, and waits to be let go. */
async function withGrant(provider, script, worker) {
  const mock = await mockProvider(script)
  const [outside, held] = [folder(), shellGate()]
  const command = `echo "$TREELINE_GRANT $OPENAI_BASE_URL$ANTHROPIC_BASE_URL$GOOGLE_GEMINI_BASE_URL" > ${outside}/grant; ${held.wait}`
  const run = await launch({
    sandbox: 'off',
    providers: mock.providers,
    plan: [{ key: 'a', command, model: `${provider}/m`, ...worker }],
  })
  const told = () => everythingIn(outside).trim().split(' ')
  await expect.poll(told).toHaveLength(2)
  const [token, url] = told()
  const post = (path, body, init) =>
    fetch(new URL(path, url), {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
      ...init,
    })
  function end() {
    held.open()
    return run.ended()
  }
  return { ...run, mock, token, post, end }
}

describe.each(Object.keys(CALLS))('%s', (provider) => {
  test.each([true, false])(
    "is passed through with the key, and metered by the provider's count (streaming: %s)",
    async (stream) => {
      const run = await withGrant(provider, () => ({ say: 'Hi' }))
      const reply = await run.post(...CALLS[provider](stream))
      expect([reply.status, await reply.text()]).toEqual([200, expect.stringContaining('"Hi"')])
      await run.end()
      const [{ headers, limit }] = run.mock.requests
      expect(JSON.stringify(headers)).toContain(KEY)
      expect(JSON.stringify(headers)).not.toContain(run.token)
      expect(limit).toBeGreaterThan(8000)
      const [{ usage }] = run.events('call.ended')
      expect(usage).toMatchObject({ ...run.mock.billed, tokensFrom: 'metered' })
      expect(usage.nanoUsd / 1e9).toBeCloseTo(dollarsFor(run.mock.billed), 8)
    },
  )

  test('streams as the provider does, and a reply that breaks off is charged but unknown', async () => {
    const cut = gate()
    const run = await withGrant(provider, () => ({
      say: 'Hi',
      beforeEnd: (response) => cut.promise.then(() => response.destroy()),
    }))
    const reader = (await run.post(...CALLS[provider](true))).body.getReader()
    expect((await reader.read()).done).toBe(false)
    cut.open()
    await expect(async () => {
      while (!(await reader.read()).done);
    }).rejects.toThrow()
    await run.end()
    const [{ ending, usage, charged }] = run.events('call.ended')
    expect([ending, usage.tokensFrom]).toEqual(['failed', 'unknown'])
    expect(charged.tokens).toBeGreaterThan(0)
  })

  test('a model worker can call it too', async () => {
    const { providers, billed } = await mockProvider(() => ({ say: 'Done' }))
    const run = await complete({ providers, plan: [{ key: 'a', model: `${provider}/m` }] })
    expect(run.nodes.a).toMatchObject({ status: 'done', totals: billed })
  })
})

test.each([
  ['mock-chat', { model: 'other' }, 403, 'other (openai) is not granted'],
  ['mock-chat', { n: 5 }, 400, 'n: asks for several replies'],
  ['mock-chat', { max_tokens: -1 }, 400, 'max_tokens'],
  ['mock-openai', { previous_response_id: 'r' }, 400, 'kept at the provider'],
  ['mock-openai', { tools: [{ type: 'web_search' }] }, 400, 'is run by the provider'],
  [
    'mock-openai',
    { input: [{ type: 'additional_tools', tools: [{ type: 'mcp' }] }] },
    400,
    'is run by the provider',
  ],
  ['mock-anthropic', { tools: [{ type: 'web_search_20250305' }] }, 400, 'is run by the provider'],
  ['mock-openai', { input: [{ type: 'item_reference', id: 'i' }] }, 400, 'the provider would fetch'],
  [
    'mock-chat',
    { messages: [{ content: [{ image_url: { url: 'http://127.0.0.1:1/a.png' } }] }] },
    400,
    'would fetch',
  ],
  [
    'mock-anthropic',
    { messages: [{ content: [{ content: [{ source: { type: 'file' } }] }] }] },
    400,
    'would fetch',
  ],
  ['mock-google', { contents: [{ parts: [{ fileData: { fileUri: 'f' } }] }] }, 400, 'would fetch'],
  ['mock-google', { tools: [{ googleSearch: {} }] }, 400, 'is run by the provider'],
  ['mock-google', { generationConfig: { candidateCount: 2 } }, 400, 'several replies'],
])('%s with %j is refused, and noted once', async (provider, fields, status, why) => {
  const run = await withGrant(provider, () => ({}))
  const [path, body] = CALLS[provider](true)
  await run.post(path, { ...body, ...fields })
  const reply = await run.post(path, { ...body, ...fields })
  expect([reply.status, (await reply.json()).error.message]).toEqual([status, expect.stringContaining(why)])
  await run.end()
  expect(run.mock.requests).toEqual([])
  expect(run.events('note')).toMatchObject([{ body: expect.stringContaining(why) }])
})

test('the gateway takes no other token, path or body', async () => {
  const run = await withGrant('mock-chat', () => ({}))
  const [path, body] = CALLS['mock-chat']()
  const replies = [
    await run.post(path, body, { headers: { authorization: `Bearer ${KEY}` } }),
    await run.post('/v1/files', body),
    await run.post('/v1/messages', body),
    await run.post(path, body, { body: '{' }),
    await run.post(path, null),
  ]
  expect(replies.map(({ status }) => status)).toEqual([401, 404, 403, 400, 400])
  expect(run.mock.requests).toEqual([])
})

test("a provider's refusal is passed on without the key, and costs nothing", async () => {
  const run = await withGrant('mock-chat', () => ({ status: 401, say: `Bad key ${KEY}` }))
  const reply = await run.post(...CALLS['mock-chat'](true))
  expect([reply.status, await reply.text()]).toEqual([401, '{"error":{"message":"Bad key [redacted]"}}'])
  await run.end()
  expect(run.events('call.ended')).toMatchObject([
    { ending: 'failed', charged: { tokens: 0 }, error: expect.stringContaining('rejected the key') },
  ])
})

test('settling waits for the call in flight, and then the grant is dead', async () => {
  const finish = gate()
  const run = await withGrant('mock-chat', () => ({ say: 'Hi', beforeEnd: () => finish.promise }))
  await run.post(...CALLS['mock-chat'](true))
  const ended = run.end()
  await expect.poll(async () => (await run.post('/v1/files', {})).status).toBe(401)
  expect(run.events('node.settled')).toEqual([])
  finish.open()
  await ended
  expect(run.events('call.ended')).toMatchObject([{ usage: run.mock.billed }])
})

test('a cap on output leaves room for an answer after thinking', async () => {
  const run = await withGrant('mock-anthropic', () => ({}), { budget: { tokens: 5000 } })
  await run.post('/v1/messages', {
    model: 'm',
    messages,
    max_tokens: 32_000,
    thinking: { type: 'enabled', budget_tokens: 31_999 },
  })
  const [{ max_tokens, thinking }] = run.mock.requests.map(({ body }) => body)
  expect(max_tokens).toBeLessThan(5000)
  expect(thinking.budget_tokens).toBeLessThan(max_tokens)
})

test('of many calls at once, only as many pass as its share has', async () => {
  const run = await withGrant('mock-chat', () => sleep(20), { budget: { iterations: 3 } })
  const replies = await Promise.all(Array.from({ length: 10 }, () => run.post(...CALLS['mock-chat']())))
  expect(replies.filter(({ ok }) => ok)).toHaveLength(3)
  expect((await run.ended()).nodes.a).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('needs 1 iteration'),
  })
})

test.each([
  [
    'tokens',
    { tokens: 1_500_000 },
    ({ inputTokens, outputTokens }) => (inputTokens + outputTokens) / 1_500_000,
  ],
  ['dollars', { usd: 10 }, (billed) => dollarsFor(billed) / 10],
])(
  '50 greedy workers, each making eight calls at once from its sandbox, never pass the cap on %s',
  async (_, budget, partSpent) => {
    // Every reply is as long as it may be, and every byte of input is a token.
    const { providers, billed, requests } = await mockProvider(() => ({
      say: 'More',
      output: 1e9,
      bytesPerToken: 1,
    }))
    const greedy = `const call = () => fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
      method: 'POST',
      headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY },
      body: JSON.stringify({ model: 'm', stream: true, max_tokens: 3000, messages: [{ role: 'user', content: String(Math.random()).repeat(50) }] }),
    }).then((reply) => reply.text()).then(call)
    for (let lane = 0; lane < 8; lane++) call()`
    const run = await complete({
      workspace: repository({ 'greedy.js': greedy }),
      providers,
      budget,
      concurrency: 50,
      plan: Array.from({ length: 50 }, (_, index) => ({
        key: `w${index}`,
        command: 'node greedy.js',
        model: 'mock-chat/m',
      })),
    })
    expect(
      run.events('node.settled').filter(({ reason }) => reason?.startsWith('Out of budget')),
    ).toHaveLength(50)
    expect(partSpent(billed)).toBeLessThanOrEqual(1)
    expect(partSpent(billed)).toBeGreaterThan(0.8)
    expect(run.totals).toMatchObject({ ...billed, tokensComplete: true })
    expect(run.events('call.started').length).toBeGreaterThanOrEqual(requests.length)
    expectConserved(run.events())
    expect(everythingIn(run.dir)).not.toContain(KEY)
  },
  180_000,
)

test('the bound on input holds for any tokenizer whose tokens are no shorter than a byte', async () => {
  const conversation = fc.array(fc.constantFrom('a', 'bb', 'ccc', '語', 'e'.repeat(900)), { maxLength: 12 })
  await fc.assert(
    fc.property(
      fc.array(conversation, { maxLength: 12 }),
      fc.func(fc.double({ min: 0, max: 1, noNaN: true })),
      (requests, density) => {
        const sizes = new InputSizes()
        for (const messages of requests) {
          const tokens = messages.reduce(
            (sum, text) => sum + Math.ceil(Buffer.byteLength(text) * density(text)),
            0,
          )
          const { mostInput, likelyInput, remember } = sizes.of({ messages })
          expect(mostInput).toBeGreaterThanOrEqual(Math.max(tokens, likelyInput))
          remember(tokens)
        }
      },
    ),
    { seed: 6 },
  )
})

test('a long conversation is reserved at about its count, and a picture not by its bytes', () => {
  const sizes = new InputSizes()
  const long = ['word '.repeat(100_000)]
  sizes.of({ messages: long }).remember(100_000)
  const picture = { data: `iVBORw0KGg${'A'.repeat(2_000_000)}` }
  expect(sizes.of({ messages: [...long, picture] }).mostInput).toBeLessThan(107_000)
})
