import { gzipSync } from 'node:zlib'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeRequest } from '../../src-main/formats/otlp/protobuf.ts'
import { jsonl, otlp } from '../support/formats.js'
import { openFiles, told } from '../support/imports.js'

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

test('tokens and dollars are summed over the same calls, at every level of a trace', async () => {
  const spent = (tokens) => ({ ...usage(tokens, 0), 'llm.cost.total': tokens / 100 })
  const spans = [
    span(1, 0, 'root', [0, 9], spent(900)),
    span(2, 1, 'left', [1, 4], spent(500)),
    span(3, 2, 'chat', [1, 2], spent(100)),
    span(4, 2, 'chat', [2, 3], spent(200)),
    span(5, 1, 'right', [4, 8], { 'llm.cost.total': 7 }),
    span(6, 5, 'chat', [5, 6], spent(400)),
  ]
  const run = await openTrace(spans)
  expect(run.totals).toMatchObject({ inputTokens: 700, usd: 7 })
  expect(run.nodes).toHaveLength(spans.length)
  for (const { label, totals } of run.nodes) expect(totals.usd * 100, label).toBe(totals.inputTokens)
})
