import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Checkpoints } from '../../src-main/library/checkpoint.ts'
import { StoredRun } from '../../src-main/library/stored-run.ts'
import { anthropicMessages } from '../../src-main/models/gateway/anthropic.ts'
import { gemini } from '../../src-main/models/gateway/gemini.ts'
import { openAiChat, openAiResponses } from '../../src-main/models/gateway/openai.ts'
import { exported } from '../../src-main/service/exporting.ts'
import { parseLine } from '../../src-main/store/event-line.ts'
import { openEnvelope, Signer } from '../../src-main/store/signing.ts'
import { copyOf, eventsOf, fileWith, folder, STORED_RUN, write } from '../support/files.js'
import { claudeRows, codex, jsonl, recordsSaying, runtimeTree } from '../support/formats.js'
import { damaged, mutated } from '../support/mutations.js'
import { newService } from '../support/runs.js'

const runs = (numRuns) => ({ seed: 11, numRuns })

/** Asks what the window and the exports ask. */
async function expectReadable(run) {
  const service = newService()
  const { nodes, totals } = await service.call('summary', { run, nodes: true })
  for (const figure of [totals.inputTokens, totals.outputTokens, totals.usd])
    expect(figure >= 0 && Number.isFinite(figure), JSON.stringify(totals)).toBe(true)
  for (const { id: node } of nodes) {
    await service.call('node', { run, node })
    await service.call('transcript', { run, node, from: 0, count: 100 })
  }
  const ids = nodes.map(({ id }) => id)
  await service.call('timeline', { run, nodes: ids, pixels: 100, collapseGaps: true, critical: true })
  await service.call('diff', { a: { run }, b: { run: STORED_RUN } })
  for (const format of ['otlp', 'csv']) {
    const pieces = await Array.fromAsync(exported(await service.runs.get(run), format, true))
    expect(pieces, format).not.toEqual([])
    expect(pieces, format).not.toContain(undefined)
  }
}

test.each(Object.entries(recordsSaying('Hello')))(
  '%s with odd fields opens, or is refused',
  async (_, records) => {
    let opened = 0
    await fc.assert(
      fc.property(mutated(records), async (changed) => {
        try {
          await expectReadable(fileWith(jsonl(changed)))
          opened++
        } catch (error) {
          if (error.name !== 'InputError') throw error
          expect(error.message).toMatch(/\/file(:\d+)?: /)
        }
      }),
      runs(30),
    )
    expect(opened).toBeGreaterThan(0)
  },
)

const rows = claudeRows({ sessionId: 's' })
const tree = runtimeTree('r')

test.each([
  ['a session id that is no file name', [claudeRows({ sessionId: '\0' }).user(0, 'Hello')]],
  [
    'an agent id that cannot be made text',
    [rows.row('user', 0, { isSidechain: true, agentId: { toString: 1 } }), rows.user(1, 'Hello')],
  ],
  [
    'a type that cannot be made text',
    [codex.line({ toString: 1 }, 0, {}), codex.meta('s'), codex.message(0, 'user', 'Hello')],
  ],
  ['a cost too large to sum', [tree.begin, tree.spawned(0, 'r'), tree.metered(1, 'r', [1, 1, 1e308])]],
])('an import with %s opens', (_, records) => expectReadable(fileWith(jsonl(records))))

test('a journal with odd fields opens', () =>
  fc.assert(
    fc.property(mutated(eventsOf(STORED_RUN)), async (events) => {
      const dir = copyOf(STORED_RUN)
      write(dir, { 'journal.jsonl': jsonl(events) })
      await expectReadable(dir)
    }),
    { ...runs(30), examples: [[eventsOf(STORED_RUN).map((event) => ({ ...event, at: 1e308 }))]] },
  ))

test('a line gives an event or what is wrong with it, before and after its schema is compiled', async () => {
  const events = [...new Map(eventsOf(STORED_RUN).map((event) => [event.type, event])).values()]
  const lines = await fc.sample(
    fc.oneof(
      ...events.map((event) => mutated(event).map((changed) => JSON.stringify(changed))),
      ...events.map((event) => damaged(Buffer.from(JSON.stringify(event))).map(String)),
    ),
    runs(1000),
  )
  const first = lines.map(parseLine)
  for (const event of events) for (let use = 0; use < 200; use++) parseLine(JSON.stringify(event))
  expect(lines.map(parseLine)).toEqual(first)
  for (const read of first)
    if (typeof read === 'string') expect(read).toMatch(/^(is not|has an unknown) /)
    else expect(read).toMatchObject({ seq: expect.any(Number), at: expect.any(Number) })
})

test('an envelope opens only as it was signed', async () => {
  const signer = await Signer.findOrMake(join(folder(), 'key'))
  const envelope = signer.sign({ subject: [], predicateType: 'test', predicate: 1 })
  const changed = fc.oneof(
    damaged(Buffer.from(envelope)).map(String),
    mutated(JSON.parse(envelope)).map((fields) => jsonl([fields])),
  )
  expect(openEnvelope(envelope).signer).toBe(signer.id)
  await fc.assert(
    fc.property(changed, (text) => text === envelope || openEnvelope(text) === undefined),
    runs(500),
  )
})

test('a checkpoint is loaded only as it was saved', async () => {
  const dir = folder()
  const checkpoints = new Checkpoints(dir)
  const run = await StoredRun.open(STORED_RUN, checkpoints)
  await run.loaded
  await checkpoints.save('stamp', { view: run.view, problems: [] })
  const path = join(dir, readdirSync(dir)[0])
  const saved = readFileSync(path)
  expect((await checkpoints.load('stamp')).view.nodes).toEqual(run.view.nodes)
  const cut = fc.nat(saved.length).map((length) => saved.subarray(0, length))
  await fc.assert(
    fc.property(fc.oneof(damaged(saved), cut), async (bytes) => {
      writeFileSync(path, bytes)
      return bytes.equals(saved) || (await checkpoints.load('stamp')) === undefined
    }),
    runs(100),
  )
})

const cached = { cached_tokens: 1 }

test.each([
  [
    'Anthropic',
    anthropicMessages,
    { model: 'm', max_tokens: 9000, thinking: { budget_tokens: 8000 }, tools: [{ type: 'custom' }] },
    [
      { message: { usage: { input_tokens: 5, cache_read_input_tokens: 2, cache_creation_input_tokens: 1 } } },
      { usage: { output_tokens: 3 } },
    ],
  ],
  [
    'Chat Completions',
    openAiChat,
    { model: 'm', max_tokens: 9000, max_completion_tokens: 9000, n: 1, stream: true, stream_options: {} },
    [{ usage: { prompt_tokens: 5, prompt_tokens_details: cached, completion_tokens: 3 } }],
  ],
  [
    'Responses',
    openAiResponses,
    { model: 'm', max_output_tokens: 9000, input: [{ tools: [{ type: 'function' }] }] },
    [{ response: { usage: { input_tokens: 5, input_tokens_details: cached, output_tokens: 3 } } }],
  ],
  [
    'Gemini',
    gemini,
    { generationConfig: { maxOutputTokens: 9000, candidateCount: 1 }, tools: [{ functionDeclarations: [] }] },
    [{ usageMetadata: { promptTokenCount: 5, candidatesTokenCount: 3, thoughtsTokenCount: 1 } }],
  ],
])(
  '%s: an odd request is refused or capped, and an odd reply is counted or not',
  async (_, wire, request, events) => {
    const seen = { capped: 0, counted: 0 }
    await fc.assert(
      fc.property(mutated(request), mutated(events), (body, reply) => {
        if (wire.request.safeParse(body).success) {
          wire.limit(body, 2000, wire.apis[0])
          expect(wire.request.parse(body).mostOutput).toBe(2000)
          seen.capped++
        }
        const tally = reply.reduce((before, event) => wire.tally(event, before), undefined)
        if (tally?.tokens) seen.counted++
        for (const count of Object.values(tally?.tokens ?? {}))
          expect(count === undefined || (count >= 0 && Number.isFinite(count)), String(count)).toBe(true)
      }),
      runs(500),
    )
    expect(Math.min(seen.capped, seen.counted)).toBeGreaterThan(0)
  },
)
