import { join } from 'node:path'
import { expect, test } from 'vitest'
import { fileWith, folder } from '../support/files.js'
import { jsonl, pi } from '../support/formats.js'
import { opened, openFiles } from '../support/imports.js'
import { newService } from '../support/runs.js'

const history = [
  pi.user(1, 'Fix it'),
  pi.reply(2, 'One', [10, 5, 100, 0.25]),
  pi.reply(3, 'One', [10, 5, 100, 0.25]),
]

test('every reply counts, at its recorded cost, and a fork in the same folder adds only its own', async () => {
  const dir = folder({
    first: jsonl([pi.header('a'), ...history]),
    fork: jsonl([pi.header('b', 50), ...history, pi.reply(60, 'Two', [1, 1, 0, 0.5])]),
  })
  expect((await opened(join(dir, 'first'))).totals).toMatchObject({
    inputTokens: 220,
    cacheReadTokens: 200,
    outputTokens: 10,
    usd: 0.5,
    usdFrom: 'reported',
  })
  expect((await opened(dir)).totals).toMatchObject({ inputTokens: 221, outputTokens: 11, usd: 1 })
})

test('a reply that was aborted before its usage came is unknown', async () => {
  const run = await openFiles({
    s: jsonl([pi.header('a'), ...history, pi.reply(4, [], [0, 0], 'aborted')]),
  })
  expect(run.totals).toMatchObject({ inputTokens: 220, tokensComplete: false })
})

test("a pi session's cache warming and its tools' own calls are counted", async () => {
  const used = (input) => ({ input, output: 1, cacheRead: 0, cacheWrite: 0 })
  const entries = [
    { type: 'session', version: 3, cwd: '/app' },
    { type: 'message', message: { role: 'assistant', model: 'm', content: 'Hello', usage: used(1) } },
    { type: 'message', message: { role: 'toolResult', content: 'Found', usage: used(10) } },
    { type: 'usage', kind: 'cache_warm', usage: used(100) },
  ].map((entry, index) => ({ id: `e${index}`, timestamp: new Date(1.7e12 + index).toISOString(), ...entry }))
  const run = fileWith(jsonl(entries))
  expect(await newService().call('summary', { run })).toMatchObject({
    format: 'pi',
    totals: { inputTokens: 111, outputTokens: 3 },
  })
})
