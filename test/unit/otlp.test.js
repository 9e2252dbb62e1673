import { execFileSync } from 'node:child_process'
import { chmodSync, lstatSync, readFileSync, symlinkSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeRequest } from '../../src-main/formats/otlp/protobuf.ts'
import { cli } from '../support/cli.js'
import { fileWith, folder, read, STORED_RUN } from '../support/files.js'
import { jsonl, otlp, pi } from '../support/formats.js'
import { generateRun } from '../support/generate.js'
import { opened, openFiles, told } from '../support/imports.js'
import { complete } from '../support/runs.js'

const { span, usage, request } = otlp
const openTrace = (spans) => openFiles({ trace: JSON.stringify(request(spans)) }, 'trace')

test('only the innermost span with usage counts, and a span that is sent twice counts once', async () => {
  const chat = span(3, 2, 'chat', [1, 2], {
    'llm.token_count.prompt': '100',
    'llm.token_count.completion': '5',
    'llm.token_count.prompt_details.cache_read': 60,
    'llm.cost.total': '0.5',
  })
  const run = await openTrace([
    chat,
    chat,
    span(2, 1, 'generate', [1, 2], usage(100, 5)),
    span(1, 0, 'agent', [0, 3], { ...usage(100, 5), 'llm.cost.total': 9 }),
  ])
  expect(run).toMatchObject({
    nodeCount: 3,
    totals: { inputTokens: 100, cacheReadTokens: 60, outputTokens: 5, usd: 0.5, tokensComplete: true },
  })
  expect((await run.call('spend')).byModel).toMatchObject([{ name: 'gpt-4o', calls: 1 }])
})

test('a model call that reports no usage is unknown, unless a span around it does', async () => {
  const silent = span(2, 1, 'chat', [1, 2], { 'openinference.span.kind': 'LLM' })
  expect((await openTrace([silent, span(1, 0, 'agent', [0, 3])])).totals.tokensComplete).toBe(false)
  expect((await openTrace([silent, span(1, 0, 'agent', [0, 3], usage(9, 9))])).totals).toMatchObject({
    inputTokens: 9,
    tokensComplete: true,
  })
})

test('a count that is no count costs the span nothing else', async () => {
  const run = await openTrace([span(1, 0, 'chat', [0, 1], { ...usage(9, 'None'), 'llm.cost.total': 'NaN' })])
  expect(run).toMatchObject({ nodeCount: 1, totals: { inputTokens: 9, tokensComplete: false } })
})

test('orphans and loops are kept together under the root, and order survives equal milliseconds', async () => {
  const run = await openTrace([
    span(3, 1, 'second', [1.0002, 2]),
    span(2, 1, 'first', [1.0001, 2]),
    span(1, 0, 'root', [0.5, 9]),
    span(4, 77, 'lost', [0, 1]),
    span(5, 4, 'under lost', [3, 4]),
    span(6, 6, 'its own parent', [5, 6]),
  ])
  const { rows } = await run.call('tree', { collapsed: [], from: 0, count: 99 })
  expect(rows.map(({ label, depth }) => `${depth} ${label}`)).toEqual([
    '0 root',
    '1 Orphans',
    '2 lost',
    '3 under lost',
    '2 its own parent',
    '1 first',
    '1 second',
  ])
})

test('any forest of spans, in any order, gives each span one place and each call one count', async () => {
  const forest = fc.array(fc.record({ parent: fc.nat(14), tokens: fc.nat(3), start: fc.nat(3) }), {
    minLength: 1,
    maxLength: 12,
  })
  await fc.assert(
    fc.property(forest, async (given) => {
      // A parent after its child, or past the end, would be a loop or an orphan. Only the second is wanted here.
      const spans = given.map((one, index) => ({
        ...one,
        id: index + 1,
        parent: one.parent <= index ? one.parent : one.parent > 12 ? 99 : 0,
      }))
      const hasUsageBelow = (id) =>
        spans.some((one) => one.parent === id && (one.tokens > 0 || hasUsageBelow(one.id)))
      const run = await openTrace(
        spans
          .toReversed()
          .map(({ id, parent, tokens, start }) =>
            span(id, parent, `s${id}`, [start, start + 1], tokens ? usage(tokens, 0) : {}),
          ),
      )
      expect(run.tokens[0]).toBe(
        spans.reduce((sum, { id, tokens }) => sum + (hasUsageBelow(id) ? 0 : tokens), 0),
      )
      for (const { id, parent } of spans)
        expect(run.parents[`s${id}`]).toBe(parent === 99 ? 'Orphans' : parent ? `s${parent}` : null)
    }),
    { seed: 4, numRuns: 60 },
  )
})

test('a chain of 20,000 spans opens', async () => {
  const run = await openTrace(
    Array.from({ length: 20_000 }, (_, index) =>
      span(20_000 - index, 19_999 - index, 'step', [0, 1], usage(1, 1)),
    ),
  )
  expect(run).toMatchObject({ nodeCount: 20_000, tokens: [1, 1] })
})

test('every dialect and encoding reads the same', async () => {
  const spans = [
    span(2, 1, 'chat', [1, 2], { ...usage(10, 2), 'input.value': 'Größe?' }),
    span(1, 0, 'agent', [0, 3]),
  ]
  const [{ resource, scopeSpans }] = request(spans).resourceSpans
  const json = JSON.stringify(request(spans))
  const protobuf = Buffer.from(encodeRequest(request(spans)))
  const framed = spans.flatMap((one) => {
    const body = Buffer.from(encodeRequest(request([one])))
    return [Buffer.from(body.length.toString(16).padStart(8, '0'), 'hex'), body]
  })
  const dialects = {
    tempo: JSON.stringify({ batches: [{ resource, instrumentationLibrarySpans: scopeSpans }] }).replace(
      /"(\d{19})"/g,
      '$1',
    ),
    base64: json.replace(
      /Id":"([0-9a-f]+)"/g,
      (_, id) => `Id":"${Buffer.from(id, 'hex').toString('base64')}"`,
    ),
    'snake case': json.replace(/"(resourceSpans|scopeSpans|\w+Id|\w+Nano|\w+Value)"/g, (key) =>
      key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    ),
    lines: jsonl(spans.map((one) => request([one]))),
    protobuf,
    'gzipped protobuf': gzipSync(protobuf),
    'framed protobuf': Buffer.concat(framed),
  }
  const seen = async (content) => {
    const run = await openFiles({ trace: content }, 'trace')
    return {
      nodes: run.nodes,
      problems: run.problems,
      ms: Math.round((await run.call('overview')).ms),
      told: told(await run.transcript('chat')),
    }
  }
  const plain = await seen(json)
  expect(plain).toMatchObject({ ms: 3000, told: ['note: Attributes', 'prompt: Größe?'] })
  for (const [name, content] of Object.entries(dialects)) expect(await seen(content), name).toEqual(plain)
  expect(await openFiles({ trace: protobuf.subarray(0, -9) }, 'trace')).toMatchObject({
    tokens: [10, 2],
    problems: [{ message: expect.stringContaining('cut short') }],
  })
})

test.each(['otlp', 'otlp-proto'])(
  'a run that is exported as %s and imported again has the same tree and totals',
  async (format) => {
    for (const dir of [STORED_RUN, generateRun(folder(), { shape: 'deep', total: 3000, seed: 4 })]) {
      const path = join(folder(), 'exported')
      expect((await cli(['export', dir, '--content', '--format', format, '--out', path])).code).toBe(0)
      const [run, again] = [await opened(dir), await opened(path)]
      for (const field of ['name', 'status', 'winner', 'totals', 'scripted', 'nodes', 'problems'])
        expect(again[field], field).toEqual(run[field])
      expect((await again.call('spend')).byModel).toEqual((await run.call('spend')).byModel)
    }
  },
)

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))

test('an export follows both conventions, leaves out what is unknown, and has texts only when asked', async () => {
  const path = fileWith(
    jsonl([
      pi.header('q'),
      pi.user(1, 'Task\nA secret plan'),
      pi.reply(2, 'A secret reply', [3, 1, 7, 0.5]),
      pi.reply(3, [], [0, 0], 'aborted'),
    ]),
  )
  const exported = async (...args) => (await cli(['export', path, ...args])).stdout
  const text = await exported()
  const [node, call, aborted] = JSON.parse(text).resourceSpans[0].scopeSpans[0].spans
  expect(await exported()).toBe(text)
  expect(text).not.toContain('secret')
  expect(call).toMatchObject({
    traceId: node.traceId,
    parentSpanId: node.spanId,
    name: 'chat claude-sonnet-4-5',
  })
  expect(attributesOf(call)).toMatchObject({
    'openinference.span.kind': 'LLM',
    'gen_ai.usage.input_tokens': '10',
    'llm.token_count.prompt_details.cache_read': '7',
    'llm.cost.total': 0.5,
  })
  expect(Object.keys(attributesOf(aborted)).join()).not.toMatch(/gen_ai\.usage|token_count|llm\.cost/)
  expect(attributesOf(aborted)).toMatchObject({
    'treeline.tokens.from': 'unknown',
    'treeline.cost.from': 'unknown',
  })
  expect(
    attributesOf(JSON.parse(await exported('--content')).resourceSpans[0].scopeSpans[0].spans[1]),
  ).toMatchObject({
    'input.value': 'Task\nA secret plan',
    'output.value': expect.stringMatching(/^A secret reply/),
  })

  expect(await cli(['export', path, '--out', path])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('would be overwritten'),
  })
})

test("a failure's reason, which can quote a program, is exported only with the content", async () => {
  const { dir } = await complete({
    plan: [{ key: 'a', run: () => Promise.reject(new Error('TOKEN=secret')) }],
  })
  expect((await cli(['export', dir])).stdout).not.toContain('secret')
  expect((await cli(['export', dir, '--content'])).stdout).toContain('secret')
})

test('an export goes through a pipe or a link, replaces only an earlier export, and does not double its folder', async () => {
  const session = jsonl([pi.header('q'), pi.reply(2, 'Done', [3, 1])])
  const [dir, elsewhere] = [folder({ s: session }), folder({ other: session, 'journal.jsonl': '' })]
  const exportTo = (out) => cli(['export', join(dir, 's'), '-o', out])
  for (const name of ['other', 'journal.jsonl', '.', 'absent/x.json'])
    expect((await exportTo(join(elsewhere, name))).code, name).toBe(2)

  const [pipe, link] = [join(elsewhere, 'pipe'), join(elsewhere, 'link')]
  execFileSync('mkfifo', [pipe])
  symlinkSync(pipe, link)
  const [piped] = await Promise.all([readFile(pipe, 'utf8'), exportTo(link)])
  expect(piped).toBe((await exportTo('-')).stdout)
  expect([lstatSync(link).isSymbolicLink(), lstatSync(pipe).isFIFO()]).toEqual([true, true])

  const file = join(dir, 'trace.json.gz')
  await exportTo(file)
  chmodSync(file, 0o600)
  expect((await exportTo(file)).code).toBe(0)
  expect([gunzipSync(readFileSync(file)).toString(), lstatSync(file).mode & 0o777]).toEqual([piped, 0o600])
  expect((await opened(dir)).tokens).toEqual([3, 1])
})

test('a node that has not ended is marked, and is still unfinished when imported', async () => {
  const lines = read(STORED_RUN, 'journal.jsonl').split('\n')
  const cut = lines.findIndex((line) => line.includes('"call.started"')) + 1
  const dir = folder({
    'journal.jsonl': `${lines.slice(0, cut).join('\n')}\n`,
    'run.json': read(STORED_RUN, 'run.json'),
  })
  const { stdout } = await cli(['export', dir])
  expect(
    JSON.parse(stdout).resourceSpans[0].scopeSpans[0].spans.map(
      (one) => attributesOf(one)['treeline.unfinished'],
    ),
  ).toEqual([true, true])
  expect(await openFiles({ trace: stdout })).toMatchObject({
    status: 'interrupted',
    totals: { tokensComplete: false },
    nodes: [{ status: 'interrupted' }],
  })
})

test('CSV has a row for each node, and nothing in it is a formula', async () => {
  const labels = ['=HYPERLINK("http://localhost")', '+1', '-1', '@SUM(A1)', 'a,"b"\n=c']
  const { dir } = await complete({
    plan: labels.map((label, index) => ({ key: `k${index}`, label, run: async () => 1 })),
  })
  const file = join(folder(), 'nodes.csv')
  await cli(['export', dir, '--out', file])
  const [header, ...rows] = read(file).trimEnd().split('\r\n')
  expect(header).toMatch(
    /^\uFEFFid,parent,depth,key,label,.*,input_tokens,.*,usd,usd_from,reason,usd_notional$/,
  )
  expect(rows.slice(1).map((row) => /^'@\d,'@0,1,k\d,(.*),function,/s.exec(row)[1])).toEqual([
    `"'=HYPERLINK(""http://localhost"")"`,
    "'+1",
    "'-1",
    "'@SUM(A1)",
    '"a,""b""\n=c"',
  ])
})
