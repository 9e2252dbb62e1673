import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { appendFileSync, linkSync, truncateSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { startReceiver, startServing } from '../support/background.js'
import { cli, writeSpec } from '../support/cli.js'
import { ANSWER, PASSES, writeSuite } from '../support/evals.js'
import { copyOf, eventsOf, fileWith, folder, STORED_RUN } from '../support/files.js'
import { KEY, mockProvider } from '../support/provider.js'

import { node, scene, tool } from '../support/scenes.js'

const env = { NODE_OPTIONS: '--max-old-space-size=256' }

/** A file that starts so, and goes on with zeros that take no room on disk. */
function padded(path, start, mebibytes) {
  appendFileSync(path, start)
  truncateSync(path, mebibytes * 2 ** 20)
  return path
}

const spec = (fields) => ['run', writeSpec({ plan: [{ key: 'a', command: 'true' }], ...fields }).file]
const suite = (fields, files) => ['eval', writeSuite(fields, files).file]
const rows = (name, text) => suite({ tasks: [name], defaults: { check: 'true' } }, { [name]: text })

/** Links, since they are made many times faster than files. A file can have only so many. */
function crowded() {
  const dir = folder({ 0: '', 1: '', 2: '', 3: '' })
  for (let name = 4; name <= 200_000; name++) linkSync(join(dir, `${name % 4}`), join(dir, `${name}`))
  return dir
}

function runWithOutputOf(mebibytes) {
  const blob = 'a'.repeat(64)
  const dir = scene([node('w', 0, 1, [tool('read', { blob, bytes: mebibytes * 2 ** 20, head: '' })])])
  padded(join(dir, 'blobs', blob), '', mebibytes)
  return dir
}

const gzippedSpaces = (times, ...others) =>
  fileWith(
    Buffer.concat([
      gzipSync('{"resourceSpans":['),
      ...Array(times).fill(gzipSync(Buffer.alloc(1 << 24, ' '))),
      ...others,
    ]),
  )

const aliases = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`)

test.each([
  ['a spec of 1 GiB', () => ['run', padded(fileWith(''), 'task: ', 1024)], 'is larger than 4 MiB'],
  ['a spec with no end', () => ['run', '/dev/zero'], 'is larger than 4 MiB'],
  [
    'a spec whose aliases multiply',
    () => ['run', fileWith(['a0: &a0 x', ...aliases].join('\n'))],
    'alias count',
  ],
  [
    'a spec nested 20,000 deep',
    () => ['run', fileWith(`task: ${'['.repeat(20_000)}${']'.repeat(20_000)}`)],
    'nested too deeply',
  ],
  ['a time of 15 days', () => spec({ budget: { time: '15d' } }), 'must be at most 14d'],
  [
    'a suite of 51 candidates',
    () => suite({ candidates: Array.from({ length: 51 }, (_, n) => ({ ...PASSES, name: `c${n}` })) }),
    'candidates: may be at most 50',
  ],
  [
    'a suite of 101,000 attempts',
    () =>
      suite({ attempts: 1000, tasks: Array.from({ length: 101 }, (_, n) => ({ ...ANSWER, name: `t${n}` })) }),
    'the most is 100,000',
  ],
  [
    'a file of tasks of 1 GiB',
    () => suite({ tasks: [padded(join(folder(), 'rows.csv'), 'task\n', 1024)] }),
    'is larger than 64 MiB',
  ],
  [
    'a table of 5 million tasks',
    () => rows('rows.csv', `task\n${'a\n'.repeat(5e6)}`),
    'more than 100,000 tasks',
  ],
  [
    '3 million lines of tasks',
    () => rows('rows.jsonl', '{"task":"a"}\n'.repeat(3e6)),
    'more than 100,000 tasks',
  ],
  ['a record of 1 GiB', () => ['show', padded(fileWith(''), '{"sessionId":"', 1024)], 'limit of 64 MiB'],
  ['JSON nested 5 million deep', () => ['show', fileWith('['.repeat(5e6))], 'nested more than 500 deep'],
  ['a trace that inflates a thousandfold', () => ['show', gzippedSpaces(20)], 'too large when decompressed'],
  [
    'a trace that inflates to more than 2 GiB, at an ordinary ratio',
    () => ['show', gzippedSpaces(130, gzipSync(randomBytes(16 << 20)))],
    'too large when decompressed',
  ],
  ['a folder of 200,001 entries', () => ['show', crowded()], 'more than 200,000 entries'],
  ['a workspace of 200,001 files', () => spec({ workspace: crowded() }), 'more than 200,000 files'],
  [
    'a page with a tool output of 1 GiB',
    () => ['export', runWithOutputOf(1024), '--html', '--preview'],
    'more than 200 MB of text',
  ],
])('%s is refused in little memory, with the cause', async (_, argsOf, cause) => {
  expect(await cli(argsOf(), { env })).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) })
})

test('a journal with a line of 300 MiB and many bad lines opens, and lists 100 problems', async () => {
  const dir = copyOf(STORED_RUN)
  appendFileSync(padded(join(dir, 'journal.jsonl'), '{', 300), '\n0'.repeat(1000).concat('\n'))
  const { status, problems } = (await cli(['show', dir, '--json'], { env })).json
  expect([status, problems.length, problems[0].message]).toEqual(['delivered', 100, 'is longer than 16 MiB'])
})

test.each(['run.json', 'receipt.json', 'receipt.dsse.json'])(
  'a %s of 1 GiB fails verification, unread',
  async (file) => {
    const dir = copyOf(STORED_RUN)
    padded(join(dir, file), '', 1024)
    expect((await cli(['verify', dir, '--json'], { env })).json.problems).toEqual([
      { file, message: 'cannot be read: it is larger than the limit of 256 MiB' },
    ])
  },
)

test('an eval that asserts without end is stopped at 1,000 assertions', async () => {
  const code = `import { defineEval } from 'treeline'
    export default defineEval({ async test(t) { for (;;) await t.assert(await t.read('absent').catch(() => true), 'again') } })`
  const { json } = await cli([...suite({ tasks: ['./a.eval.ts'] }, { 'a.eval.ts': code }), '--json'], { env })
  expect(json.candidates).toMatchObject([{ passed: 0, errored: 1 }])
  expect(JSON.stringify(json)).toContain('at most 1000 assertions')
})

/** Sends a body with no end and no stated length, until it is answered or cut off. Resolves to the mebibytes sent. */
async function flood(url, headers) {
  const sent = request(url, { method: 'POST', headers: { 'content-type': 'application/json', ...headers } })
  const over = once(
    sent.on('error', () => {}),
    'response',
  ).then(
    () => 'over',
    () => 'over',
  )
  const write = () => new Promise((resolve) => sent.write(Buffer.alloc(1 << 20, ' '), resolve))
  let mebibytes = 0
  while (mebibytes < 1024 && (await Promise.race([over, write()])) !== 'over') mebibytes++
  sent.destroy()
  return mebibytes
}

test('the receiver cuts off a request with no end, and goes on serving', async () => {
  const url = `${await startReceiver({ env })}/v1/traces`
  expect(await flood(url)).toBeLessThan(100)
  const headers = { 'content-type': 'application/x-protobuf' }
  const refusal = await fetch(url, { method: 'POST', headers, body: Buffer.from([10, 200]) })
  expect([refusal.status, refusal.headers.get('content-type')]).toEqual([400, headers['content-type']])
  const status = await refusal.text()
  expect([status[0], status.slice(2)]).toEqual([
    '\x12',
    expect.stringMatching(/^The body is not an OTLP request/),
  ])
})

test("a supervisor's MCP server cuts off a message with no end, and goes on serving", async () => {
  const dir = folder()
  startServing([...spec({ plan: undefined, supervisor: 'mcp' }), '--dir', dir], { env })
  const connect = () => cli(['connect', dir, '--json'])
  await expect.poll(async () => (await connect()).code, { interval: 200 }).toBe(0)
  const { url, token } = (await connect()).json
  expect(await flood(url, { authorization: `Bearer ${token}` })).toBeLessThan(100)
  expect((await fetch(url, { method: 'POST' })).status).toBe(401)
})

test('the gateway refuses a request of more than 64 MiB, and passes none of it on', async () => {
  const { providers, requests } = await mockProvider(() => ({}))
  const post = `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer ' + process.env.TREELINE_GRANT },
    body: Buffer.alloc(65 << 20),
  }).finally(process.exit)`
  const plan = [{ key: 'a', model: 'mock-chat/m', command: `node -e "${post}"` }]
  const dir = folder()
  await cli([...spec({ sandbox: 'off', providers, plan }), '--dir', dir], {
    env: { ...env, MOCK_API_KEY: KEY },
  })
  expect(eventsOf(dir, 'note')).toMatchObject([{ body: 'A request may be at most 64 MiB' }])
  expect(requests).toEqual([])
})

test('a patch of more than 64 MiB fails its worker, with the cause', async () => {
  const plan = [{ key: 'a', command: "head -c 68000000 /dev/zero | tr '\\0' a > large" }]
  const { code, json } = await cli([...spec({ workspace: folder({ a: '' }), plan }), '--json'], { env })
  expect([code, json.nodes[1].reason]).toEqual([1, expect.stringContaining('larger than 64 MiB')])
})
