import { json } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { listen } from '../../src-main/transport/loopback.ts'
import { everythingIn } from '../support/files.js'
import { complete, launch, newService } from '../support/runs.js'

const KEY = 'sk-dummy-for-tests'

/** A scripted provider that sends these events, for wire formats and faults that the bundled one lacks. */
async function rawProvider(respond) {
  const requests = []
  const listener = await listen(async (request, response) => {
    requests.push({
      path: request.url,
      headers: request.headers,
      body: request.method === 'POST' && (await json(request)),
    })
    const events = respond(requests.length, response)
    if (!Array.isArray(events)) return
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''))
  })
  return { ...listener, requests, url: `http://127.0.0.1:${listener.port}` }
}

const worker = (model, spec, options) => complete({ plan: [{ key: 'a', model }], ...spec }, options)
const turns = [
  ['edit', { path: 'a.txt', new: 'a' }],
  ['submit_result', { result: 'Done' }],
]

test("Anthropic's format: tools, cache classes and list prices", async () => {
  await using provider = await rawProvider((turn) => [
    {
      type: 'message_start',
      message: {
        id: 'm',
        model: 'claude-sonnet-4-5',
        usage: { input_tokens: 400, cache_read_input_tokens: 500, cache_creation_input_tokens: 100 },
      },
    },
    {
      type: 'content_block_start',
      index: 0,
      content_block: { type: 'tool_use', id: `t${turn}`, name: turns[turn - 1][0], input: {} },
    },
    {
      type: 'content_block_delta',
      index: 0,
      delta: { type: 'input_json_delta', partial_json: JSON.stringify(turns[turn - 1][1]) },
    },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 10 } },
    { type: 'message_stop' },
  ])
  process.env.ANTHROPIC_BASE_URL = provider.url
  process.env.ANTHROPIC_API_KEY = KEY
  const run = await worker('anthropic/claude-sonnet-4-5')
  expect(await run.patchOf()).toContain('+a')
  // A call is 400 × $3 + 500 × $0.30 + 100 × $3.75 + 10 × $15, for a million.
  expect(run.totals).toMatchObject({
    inputTokens: 2000,
    cacheReadTokens: 1000,
    cacheWriteTokens: 200,
    outputTokens: 20,
    usd: 0.00375,
    usdFrom: 'metered',
  })
  expect(provider.requests[1]).toMatchObject({
    path: '/v1/messages',
    headers: { 'x-api-key': KEY },
    body: { cache_control: { type: 'ephemeral' }, max_tokens: 16_000 },
  })
  expect(provider.requests[1].body.messages.at(-1).content).toMatchObject([
    { type: 'tool_result', tool_use_id: 't1' },
  ])
  expect(everythingIn(run.dir)).not.toContain(KEY)
})

test("OpenAI's Responses format: tools, cached input and list prices", async () => {
  await using provider = await rawProvider((turn) => {
    const item = {
      type: 'function_call',
      id: `f${turn}`,
      call_id: `c${turn}`,
      name: turns[turn - 1][0],
      arguments: JSON.stringify(turns[turn - 1][1]),
      status: 'completed',
    }
    return [
      { type: 'response.created', response: { id: 'r', created_at: 1, model: 'gpt-4o' } },
      { type: 'response.output_item.added', output_index: 0, item },
      { type: 'response.output_item.done', output_index: 0, item },
      {
        type: 'response.completed',
        response: {
          usage: { input_tokens: 1000, input_tokens_details: { cached_tokens: 600 }, output_tokens: 10 },
        },
      },
    ]
  })
  process.env.OPENAI_BASE_URL = `${provider.url}/v1`
  process.env.OPENAI_API_KEY = KEY
  const run = await worker('openai/gpt-4o')
  expect(await run.patchOf()).toContain('+a')
  // A call is 400 × $2.50 + 600 × $1.25 + 10 × $10, for a million.
  expect(run.totals).toMatchObject({
    inputTokens: 2000,
    cacheReadTokens: 1200,
    outputTokens: 20,
    usd: 0.0037,
  })
  expect(provider.requests[1]).toMatchObject({
    path: '/v1/responses',
    headers: { authorization: `Bearer ${KEY}` },
    body: { store: false },
  })
})

test('a missing key or provider is refused before a run directory is made', async () => {
  await expect(launch({ model: 'anthropic/claude-sonnet-4-5' })).rejects.toThrow(
    'model: anthropic has no key. Set ANTHROPIC_API_KEY',
  )
  await expect(launch({ plan: [{ key: 'a', model: 'nowhere/m' }] })).rejects.toThrow(
    'plan.0.model: there is no provider named "nowhere"',
  )
  expect((await newService().call('listRuns', {})).rows).toEqual([])
})

test('a bad key is named as the cause, and not repeated', async () => {
  await using provider = await rawProvider((_, response) =>
    response.writeHead(401).end(JSON.stringify({ error: { message: `Incorrect key ${KEY}` } })),
  )
  process.env.LOCAL_KEY = KEY
  const run = await complete({
    model: 'local/m',
    providers: { local: { url: provider.url, keyEnv: 'LOCAL_KEY' } },
  })
  expect(run.reason).toBe(
    'The supervisor failed: local rejected the key in LOCAL_KEY (401): Incorrect key [redacted].',
  )
  expect(run.totals).toMatchObject({ usd: 0, usdComplete: true })
  expect((await run.call('verify')).ok).toBe(true)
})

test('a provider that is down is named, with its address', async () => {
  const provider = await rawProvider(() => [])
  await provider[Symbol.asyncDispose]()
  const run = await worker('local/m', { providers: { local: { url: provider.url } } })
  expect(run.nodes.a.reason).toMatch(`Cannot reach local at ${provider.url}`)
})

test('a reply that breaks off fails its worker, keeps its text, and has unknown usage', async () => {
  await using provider = await rawProvider(() => [{ choices: [{ delta: { content: 'Half a' } }] }])
  const run = await worker('local/m', {
    providers: { local: { url: provider.url } },
    retries: { attempts: 1 },
  })
  expect(run.nodes.a).toMatchObject({ status: 'failed', reason: expect.stringContaining('broke off') })
  expect(run.events('text')).toMatchObject([{ text: 'Half a' }])
  expect(run.totals.tokensComplete).toBe(false)
})

test('a provider that reports no usage is shown as unknown', async () => {
  await using provider = await rawProvider(() => [
    { choices: [{ delta: { content: 'Done' }, finish_reason: 'stop' }] },
  ])
  const run = await worker('local/m', { providers: { local: { url: provider.url } } })
  expect(run).toMatchObject({
    nodes: { a: { status: 'done' } },
    totals: { tokensComplete: false, usdComplete: false },
  })
})

test('a spec that points a name at its own URL gets no key that it did not name', async () => {
  await using provider = await rawProvider((_, response) => response.writeHead(400).end())
  process.env.OPENAI_API_KEY = KEY
  await worker(
    'openai/m',
    { providers: { openai: { url: provider.url, api: 'openai' } } },
    { keys: { get: () => KEY } },
  )
  expect(provider.requests).toHaveLength(1)
  expect(JSON.stringify(provider.requests)).not.toContain(KEY)
})

test("Anthropic's signed reasoning and streamed text go back to it whole", async () => {
  const block = (index, content_block, ...deltas) => [
    { type: 'content_block_start', index, content_block },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ]
  await using provider = await rawProvider((turn) => [
    { type: 'message_start', message: { id: 'm', usage: { input_tokens: 10 } } },
    ...block(
      0,
      { type: 'thinking', thinking: '' },
      ...['Let me ', 'see.'].map((thinking) => ({ type: 'thinking_delta', thinking })),
      { type: 'signature_delta', signature: 'signed' },
    ),
    ...block(
      1,
      { type: 'text', text: '' },
      ...['I will ', 'edit.'].map((text) => ({ type: 'text_delta', text })),
    ),
    ...block(2, { type: 'tool_use', id: `t${turn}`, name: turns[turn - 1][0], input: turns[turn - 1][1] }),
    { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 10 } },
    { type: 'message_stop' },
  ])
  const run = await worker('local/claude-sonnet-4-5', {
    providers: { local: { url: provider.url, api: 'anthropic' } },
  })
  expect(provider.requests[1].body.messages[1].content).toMatchObject([
    { thinking: 'Let me see.', signature: 'signed' },
    { text: 'I will edit.' },
    { name: 'edit' },
  ])
  expect(
    run
      .events('text')
      .filter(({ channel }) => channel === 'reasoning')
      .map(({ text }) => text)
      .join(''),
  ).toBe('Let me see.Let me see.')
})
