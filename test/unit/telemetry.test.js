import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { listen } from '../../src-main/transport/loopback.ts'
import { startReceiver } from '../support/background.js'
import { cli } from '../support/cli.js'
import { everythingIn, fixture, folder } from '../support/files.js'
import { otlp } from '../support/formats.js'
import { rawRequest } from '../support/http.js'
import { opened, openFiles, told } from '../support/imports.js'
import { complete, launch, newService } from '../support/runs.js'
import { closeWithModels } from '../support/scripted.js'

const PROGRAM = fixture('instrumented.mjs')
const TREE = { generate: 'research', chat: 'generate', search: 'research' }

/** A collector that answers each request with the next status, and then with the last. `null` never answers. */
async function startCollector(...statuses) {
  const accepted = []
  const listener = await listen(async (incoming, response) => {
    const body = await buffer(incoming)
    const status = statuses.length > 1 ? statuses.shift() : statuses[0]
    if (status === 200) accepted.push({ body, url: incoming.url, headers: incoming.headers })
    if (status) response.writeHead(status).end()
  })
  closeWithModels(listener[Symbol.asyncDispose])
  return { url: `http://127.0.0.1:${listener.port}`, accepted }
}

test.each([[['protobuf']], [['json']], [['protobuf', 'gzip']]])(
  'the receiver records what the OpenTelemetry SDK sends as %s',
  async (args) => {
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: await startReceiver() }
    await promisify(execFile)(process.execPath, [PROGRAM, ...args], { env })
    const [listing, ...others] = (await cli(['list', '--json'])).json
    const run = await opened(listing.dir)
    expect(others).toEqual([])
    expect(run).toMatchObject({
      name: 'research',
      status: 'done',
      tokens: [120, 8],
      parents: TREE,
      problems: [],
    })
    expect(run.node('search')).toMatchObject({ status: 'failed', reason: 'No results' })
    expect(told(await run.transcript('chat'))).toEqual(
      expect.arrayContaining(['prompt: Why is the sky blue?', 'reply: Scattering']),
    )
  },
)

test('the receiver refuses web pages, and what is too large or is not OTLP, and records none of it', async () => {
  const url = await startReceiver()
  const post = async (body, headers, path = '/v1/traces') => {
    const options = { body, headers: { 'content-type': 'application/json', ...headers } }
    return (await rawRequest(url + path, options)).status
  }
  const trace = JSON.stringify(otlp.request([otlp.span(1, 0, 'root', [0, 1])]))
  expect(await post(trace, { origin: 'http://localhost:3000' })).toBe(403)
  expect(await post(trace, { host: 'rebound.test' })).toBe(403)
  expect(await post(trace, { 'content-type': 'text/plain' })).toBe(415)
  expect(await post(trace, {}, '/traces')).toBe(404)
  expect(await post(trace.slice(0, 50))).toBe(400)
  expect(await post(Buffer.from([10, 200]), { 'content-type': 'application/x-protobuf' })).toBe(400)
  expect(await post(gzipSync(Buffer.alloc(33 << 20)), { 'content-encoding': 'gzip' })).toBe(413)
  expect(await post('{}', {}, '/v1/metrics')).toBe(200)
  expect(
    readdirSync(process.env.TREELINE_HOME, { recursive: true }).filter((name) => name.endsWith('.jsonl')),
  ).toEqual([])
})

test("the app's receiver is off until it is turned on, and says when its port is taken", async () => {
  const service = newService()
  expect(await service.call('receiver', {})).toEqual({ port: null })
  const port = Number(new URL((await startCollector(200)).url).port)
  expect(await service.call('setReceiver', { port })).toEqual({
    port,
    error: `Port ${port} is in use by another program`,
  })
  const { url } = await service.call('setReceiver', { port: 0 })
  await service.call('setReceiver', { port: null })
  await expect(fetch(url)).rejects.toThrow()
})

test.each(['on', 'off'])(
  "a worker's own spans appear under its node, with the sandbox %s",
  async (sandbox) => {
    const run = await complete({
      sandbox,
      plan: [
        { key: 'research', label: 'worker', command: `node ${PROGRAM} & wait; echo $TRACEPARENT` },
        { key: 'crashing', command: `node ${PROGRAM} json crash; exit 1` },
      ],
    })
    const { nodes, totals, winner, call } = await opened(run.dir)
    const pathOf = (node) =>
      node.parent === '@0'
        ? node.label
        : `${pathOf(nodes.find(({ id }) => id === node.parent))} > ${node.label}`
    expect(nodes.slice(1).map(pathOf).sort()).toEqual([
      'crashing',
      'crashing > Orphans',
      'crashing > Orphans > generate',
      'crashing > Orphans > generate > chat',
      'crashing > Orphans > search',
      'worker',
      'worker > research',
      'worker > research > generate',
      'worker > research > generate > chat',
      'worker > research > search',
    ])
    expect({ winner, inputTokens: totals.inputTokens }).toEqual({
      winner: { key: 'research' },
      inputTokens: 240,
    })
    const chat = await call('node', { node: nodes.find(({ label }) => label === 'chat').id })
    expect(chat.endedAt - chat.startedAt).toBeGreaterThan(40)
    expect(await call('verify')).toMatchObject({ ok: true, problems: [] })

    const { traceId, spanId } = JSON.parse((await cli(['export', run.dir])).stdout).resourceSpans[0]
      .scopeSpans[0].spans[1]
    expect((await call('node', { node: '@1' })).result).toBe(`00-${traceId}-${spanId}-01\n`)
  },
)

test("a worker's late spans are counted once, and those past the limit make its spend a floor", async () => {
  const { span, usage, request } = otlp
  const send = (...requests) =>
    folder({
      'send.mjs': `for (const body of ${JSON.stringify(requests.map((spans) => JSON.stringify(request(spans))))})
        await fetch(process.env.OTEL_EXPORTER_OTLP_ENDPOINT + '/v1/traces', { method: 'POST', body, headers: { 'content-type': 'application/json' } })`,
    })
  const totalsOf = async (workspace) =>
    (await complete({ workspace, plan: [{ key: 'a', command: 'node send.mjs' }] })).totals
  const child = span(2, 1, 'chat', [0, 1], usage(50, 1))
  expect(await totalsOf(send([span(1, 0, 'outer', [0, 1], usage(50, 1))], [child]))).toMatchObject({
    inputTokens: 50,
    tokensComplete: true,
  })
  expect(
    await totalsOf(send([span(1, 0, 'outer', [0, 1], { 'gen_ai.operation.name': 'chat' })], [child])),
  ).toMatchObject({ inputTokens: 50 })
  expect(await totalsOf(send([child], Array(10_000).fill({})))).toMatchObject({
    inputTokens: 50,
    tokensComplete: false,
  })
})

test('a run streams to its collector as it goes, and what was refused for a while is sent again', async () => {
  const collector = await startCollector(503, 200)
  process.env.COLLECTOR_HEADERS = 'authorization=Bearer%20collector-key'
  const plan = [
    {
      key: 'quick',
      run: async ({ reportUsage }) => reportUsage({ inputTokens: 5, outputTokens: 2, usd: 0.1 }),
    },
    { key: 'slow', run: ({ ask }) => ask('Go on?') },
  ]
  const run = await launch({ collector: { url: collector.url, headersEnv: 'COLLECTOR_HEADERS' }, plan })
  await expect
    .poll(() => collector.accepted)
    .toMatchObject([{ url: '/v1/traces', headers: { authorization: 'Bearer collector-key' } }])
  await run.send('answer_question', { question: (await run.until('question.asked')).question, answer: 'Yes' })
  const { status, totals, winner, nodeCount } = await run.ended()
  const received = await openFiles({ trace: Buffer.concat(collector.accepted.map(({ body }) => body)) })
  expect(received).toMatchObject({ status, totals, winner, nodeCount })
  expect(everythingIn(run.dir)).not.toContain('collector-key')
})

test.each([
  ['never answers', null, 'did not answer in time'],
  ['refuses', 401, 'answered 401'],
])('a collector that %s does the run no harm, and is reported', async (_, status, cause) => {
  const spec = folder({
    'run.yaml': `task: Wait\ncollector: ${(await startCollector(status)).url}\nplan: [{ key: a, command: sleep 1.2 }]`,
  })
  expect(await cli(['run', join(spec, 'run.yaml'), '--json'])).toMatchObject({
    code: 0,
    json: { status: 'unchecked', problems: [] },
    stderr: expect.stringContaining(`2 spans did not reach the collector: it ${cause}`),
  })
})

test('a collector that is wrongly given is refused before the run starts', async () => {
  const plan = [{ key: 'a', run: async () => 1 }]
  await expect(launch({ plan, collector: 'localhost:4318' })).rejects.toThrow('collector.url: must be a URL')
  await expect(launch({ plan, collector: 'http://me:secret@localhost' })).rejects.toThrow(
    'must not hold a password',
  )
  await expect(
    launch({ plan, collector: { url: 'http://localhost', headersEnv: 'NOT_SET' } }),
  ).rejects.toThrow('NOT_SET is not set')
})
