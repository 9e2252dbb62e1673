import { stringify } from 'csv-stringify/sync'
import { withoutControls } from '../../src-shared/format.ts'
import { escapeControls } from '../../src-shared/json.ts'
import type { ExportFormat } from '../../src-shared/run/formats.ts'
import type { Manifest } from '../../src-shared/run/manifest.ts'
import { NANO_PER_USD, type Provenance, type TokenCounts } from '../../src-shared/run/usage.ts'
import type { Moment, NodeState } from '../../src-shared/view/moment.ts'
import type { Payloads } from '../store/payloads.ts'
import { SpanWriter, subjectsOf } from './otlp/export.ts'
import type { TracesRequest } from './otlp/wire.ts'

interface Exported {
  manifest: Manifest
  moment: Moment
  /** Given if texts are wanted too. */
  content: Payloads | undefined
}

const BATCH = 500

function* inBatches<Item>(items: Iterable<Item>): Generator<Item[]> {
  let batch: Item[] = []
  for (const item of items) {
    if (batch.push(item) < BATCH) continue
    yield batch
    batch = []
  }
  if (batch.length > 0) yield batch
}

async function* requestsOf({ manifest, moment, content }: Exported): AsyncGenerator<TracesRequest> {
  const writer = new SpanWriter(manifest, moment, content)
  for (const subjects of inBatches(subjectsOf(moment))) yield writer.requestOf(subjects)
}

/** One request on one line, which is both a JSON document and JSON lines. */
async function* otlpJson(run: Exported) {
  let separator = ''
  yield '{"resourceSpans":['
  for await (const { resourceSpans } of requestsOf(run)) {
    yield separator + escapeControls(JSON.stringify(resourceSpans).slice(1, -1))
    separator = ','
  }
  yield ']}\n'
}

async function* otlpProtobuf(run: Exported) {
  const { encodeRequest } = await import('./otlp/protobuf.ts')
  for await (const request of requestsOf(run)) yield encodeRequest(request)
}

const timeOf = (time: number | undefined) => time && new Date(time).toISOString()

/** Where nothing is known of a figure, its cell is empty and not 0. */
const ifKnown = (figure: number, from: Provenance) => (from === 'unknown' ? figure || undefined : figure)

const tokens =
  (name: keyof TokenCounts) =>
  ({ usage }: NodeState) =>
    ifKnown(usage[name], usage.tokensFrom)

/** Spend is each node's own, so a column can be summed. */
const COLUMNS: Record<string, (node: NodeState) => string | number | null | undefined> = {
  id: ({ id }) => id,
  parent: ({ parent }) => parent,
  depth: ({ depth }) => depth,
  key: ({ key }) => key,
  label: ({ label }) => label,
  role: ({ role }) => role,
  model: ({ model }) => model,
  scripted: ({ scripted }) => String(scripted),
  status: ({ status }) => status,
  verdict: ({ verdict }) => verdict,
  score: ({ score }) => score,
  started: ({ startedAt }) => timeOf(startedAt),
  ended: ({ endedAt }) => timeOf(endedAt),
  ms: ({ startedAt, endedAt }) => startedAt && endedAt && Math.round(endedAt - startedAt),
  input_tokens: tokens('inputTokens'),
  cache_read_tokens: tokens('cacheReadTokens'),
  cache_write_tokens: tokens('cacheWriteTokens'),
  output_tokens: tokens('outputTokens'),
  tokens_from: ({ usage }) => usage.tokensFrom,
  usd: ({ usage }) => ifKnown(usage.nanoUsd / NANO_PER_USD, usage.usdFrom),
  usd_from: ({ usage }) => usage.usdFrom,
  reason: ({ reason }) => reason,
  usd_notional: ({ notional }) => String(notional),
}

const rowOf = (node: NodeState) => Object.values(COLUMNS).map((cellOf) => cellOf(node))

/** A spreadsheet would run text that starts like a formula, even after spaces. A quote mark before it keeps it text. */
const asText = (text: string) => (/^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(text) ? `'${text}` : text)

const CSV = {
  record_delimiter: 'windows',
  quoted_match: /[\r\n;\t]/,
  cast: { string: (text: string) => asText(withoutControls(text.replace(/\r\n?/g, '\n'))) },
} as const

function* csv({ moment }: Exported) {
  // Excel takes a file without a byte-order mark to be in the system's own encoding.
  yield stringify([Object.keys(COLUMNS)], { ...CSV, bom: true })
  for (const nodes of inBatches(moment.nodes())) yield stringify(nodes.map(rowOf), CSV)
}

type Writer = (run: Exported) => Iterable<string> | AsyncIterable<string | Uint8Array>

export const WRITERS: Record<ExportFormat, Writer> = { otlp: otlpJson, 'otlp-proto': otlpProtobuf, csv }
