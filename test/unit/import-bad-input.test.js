import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync, zstdCompressSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { fingerprint, folder } from '../support/files.js'
import { atif, claudeRows, codex, jsonl, otlp, pi, runtimeTree } from '../support/formats.js'
import { opened, openFiles, told } from '../support/imports.js'

const TEXT = 'Größe → 大小 "quoted" \\ {[ 🌲'
const rows = claudeRows({ sessionId: 's' })
const tree = runtimeTree('r')

/** Each has 30 input tokens in all, of which 20 are in its last record. */
const RECORDS = {
  'claude-code': [rows.user(0, TEXT), rows.reply(1, 'a', TEXT, [10, 1]), rows.reply(2, 'b', TEXT, [20, 1])],
  codex: [codex.meta('s'), codex.message(0, 'user', TEXT), codex.count(1, [10, 1]), codex.count(2, [30, 2])],
  pi: [pi.header('s'), pi.user(0, TEXT), pi.reply(1, TEXT, [10, 1]), pi.reply(2, TEXT, [20, 1])],
  otlp: [1, 2].map((id) =>
    otlp.request([
      otlp.span(id, id - 1, TEXT, [id, 3], { 'input.value': TEXT }),
      otlp.span(id + 2, id, 'chat', [id, 3], otlp.usage(id * 10, 1)),
    ]),
  ),
  'agent-runtime': [
    tree.begin,
    tree.spawned(0, 'r', undefined, { label: TEXT }),
    tree.metered(1, 'r', [10, 1]),
    tree.metered(2, 'r', [20, 1]),
  ],
  atif: [atif.trajectory([atif.user(TEXT), atif.agent(TEXT, [10, 1]), atif.agent(TEXT, [20, 1])])],
}

const pretty = (records) => records.map((record) => JSON.stringify(record, null, 2)).join('\n')

const AS_SAVED = {
  CRLF: (records) => jsonl(records).replaceAll('\n', '\r\n'),
  'a byte-order mark': (records) => `\uFEFF${jsonl(records)}`,
  'carriage returns alone': (records) => jsonl(records).replaceAll('\n', '\r'),
  'blank lines': (records) => `\n \n${jsonl(records).replaceAll('\n', '\n\n\t\n')}`,
  'no last newline': (records) => jsonl(records).trimEnd(),
  'pretty-printing': pretty,
  'all of those': (records) => `\uFEFF\n${pretty(records)}\n\n`.replaceAll('\n', '\r\n'),
  'one array': (records) => JSON.stringify(records),
  'one pretty array': (records) => pretty([records]),
  gzip: (records) => gzipSync(jsonl(records)),
  Zstandard: (records) => zstdCompressSync(jsonl(records)),
  'Zstandard, a frame to a line': (records) =>
    Buffer.concat(records.map((record) => zstdCompressSync(jsonl([record])))),
}

async function seen(content) {
  const { nodes, totals, format, problems, status, transcript } = await openFiles({ file: content }, 'file')
  return { nodes, totals, format, problems, status, told: told(await transcript()) }
}

describe.each(Object.entries(RECORDS))('%s', (format, records) => {
  test('reads the same however it was saved', async () => {
    const clean = await seen(jsonl(records))
    expect(clean).toMatchObject({ format, problems: [], totals: { inputTokens: 30 } })
    for (const [how, save] of Object.entries(AS_SAVED)) expect(await seen(save(records)), how).toEqual(clean)
  })

  test('a cut end is reported with its line, and the rest opens', async () => {
    const whole = jsonl(records)
    const cut = await seen(whole.slice(0, whole.lastIndexOf(format === 'otlp' ? 'gen_ai' : '20') - 5))
    expect(cut).toMatchObject({
      totals: { inputTokens: 10, tokensComplete: false },
      problems: [{ file: 'file', line: records.length, message: expect.stringContaining('cut short') }],
    })
  })

  test('malformed lines are reported with their numbers, even the first', async () => {
    const [first, ...rest] = jsonl(records).split('\n')
    const run = await seen(
      ['ut":12}}', first, '{"type":"user","message":{"content":["cut', ...rest].join('\n'),
    )
    expect(run.totals.inputTokens).toBe(30)
    expect(run.problems.map(({ line }) => line)).toEqual([1, 3])
  })
})

test('a line of prose loses nothing, and does not hide pretty-printed JSON after it', async () => {
  const run = await seen(`// Saved by hand\n${pretty(RECORDS.atif)}`)
  expect(run).toMatchObject({ totals: { inputTokens: 30, tokensComplete: true }, problems: [{ line: 1 }] })
})

test('a file is recognised even if its first megabyte says nothing of it', async () => {
  const padding = 'x'.repeat(5000)
  const before = (record) => Array(300).fill(record)
  const { steps, ...rest } = RECORDS.atif[0]
  for (const records of [
    [...before({ type: 'file-history-snapshot', padding }), ...RECORDS['claude-code']],
    [...before({ resourceLogs: [padding] }), ...RECORDS.otlp],
    [{ steps: [...before(atif.user(padding)), ...steps], ...rest }],
  ])
    expect(await openFiles({ file: jsonl(records) })).toMatchObject({
      totals: { inputTokens: 30 },
      problems: [],
    })
})

test('a count that is no count is reported, and its record is kept raw', async () => {
  const run = await openFiles({ s: jsonl([...RECORDS.pi, pi.reply(3, 'Odd', ['many', 1])]) })
  expect(run.problems).toEqual([
    { file: 's', line: 5, message: expect.stringMatching(/message\.usage\.input: must be a number/) },
  ])
  expect((await run.transcript()).at(-1)).toMatchObject({
    kind: 'note',
    body: expect.stringContaining('"many"'),
  })
})

test.each([
  ['prose', () => 'Dear diary\n', /no format that Treeline reads/],
  ['other JSON', () => jsonl([{ name: 'x', root: true }]), /no format that Treeline reads/],
  [
    'noise',
    () => Buffer.from(Array.from({ length: 5000 }, (_, index) => (index * 7919) % 251)),
    /no format that Treeline reads/,
  ],
  ['nothing', () => '', /is empty/],
  ['deep nesting', () => '['.repeat(200_000), /nested more than 500 deep/],
  ['a deeply nested trace', () => `{"resourceSpans":${'[{"a":'.repeat(9000)}`, /nested more than 500 deep/],
  ['a line past the limit', () => JSON.stringify(rows.user(0, 'x'.repeat(65 << 20))), /limit of 64 MiB/],
  [
    'a gzip bomb',
    () =>
      Buffer.concat([
        gzipSync('{"resourceSpans":['),
        ...Array(40).fill(gzipSync(Buffer.alloc(1 << 24, ' '))),
      ]),
    /too large when decompressed/,
  ],
  [
    'damaged gzip',
    () => Buffer.concat([gzipSync('x').subarray(0, 10), Buffer.alloc(50, 255)]),
    /damaged gzip/,
  ],
])('a file of %s is refused, with the cause', async (_, content, cause) => {
  await expect(openFiles({ file: content() }, 'file')).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(cause),
  })
})

test("a folder opens with what it has, passes over other people's files, and is left as it was", async () => {
  const dir = folder({
    'README.md': '# Notes',
    'a/pi': jsonl(RECORDS.pi),
    'b/deep.json': '['.repeat(9000),
    'b/trace.gz': gzipSync(jsonl(RECORDS.otlp)),
  })
  mkdirSync(join(dir, 'empty'))
  const before = fingerprint(dir)
  const run = await opened(dir)
  await run.transcript('chat')
  expect(run).toMatchObject({ format: 'mixed', tokens: [60, 4], problems: [{ file: 'b/deep.json' }] })
  expect(fingerprint(dir)).toEqual(before)
})

test('a large text is a blob, read a page at a time from the file itself', async () => {
  const output = TEXT.repeat(5000)
  const run = await openFiles({
    s: jsonl([rows.tool(0, 'm', 't', 'Read', {}, [1, 1]), rows.result(1, 't', output)]),
  })
  const { blob, bytes } = (await run.transcript())[0].end.output
  let text = ''
  for (let offset = 0; offset < bytes;) {
    const page = await run.call('blob', { blob, offset })
    text += page.text
    offset = page.next
  }
  expect(text).toBe(output)
})
