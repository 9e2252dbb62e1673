import { execFileSync } from 'node:child_process'
import { chmodSync, lstatSync, readFileSync, symlinkSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { fileWith, folder, read, STORED_RUN } from '../support/files.js'
import { jsonl, pi } from '../support/formats.js'
import { generateRun } from '../support/generate.js'
import { opened, openFiles } from '../support/imports.js'
import { complete } from '../support/runs.js'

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
