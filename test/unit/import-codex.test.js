import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folder } from '../support/files.js'
import { codex, jsonl } from '../support/formats.js'
import { opened, openFiles, told } from '../support/imports.js'

const parent = [
  codex.meta('p'),
  codex.model(0),
  codex.message(1, 'user', 'Parent'),
  codex.count(2, [100, 10, 40]),
  codex.count(3, [250, 30, 140], [150, 20, 100]),
]

test('only an increase of the counter is a call, and a counter that starts again loses nothing', async () => {
  const run = await openFiles({
    r: jsonl([
      ...parent,
      codex.count(4, [250, 30, 140], [150, 20, 100]),
      codex.line('event_msg', 4, { type: 'token_count', info: null }),
      codex.call(5, 'c1', 'exec_command', { cmd: 'false' }),
      codex.output(6, 'c1', 'Process exited with code 1'),
      codex.count(7, [60, 5]),
    ]),
  })
  expect(run.totals).toMatchObject({ inputTokens: 310, cacheReadTokens: 140, outputTokens: 35 })
  expect(await run.call('spend')).toMatchObject({
    calls: 3,
    byModel: [{ name: 'gpt-5' }],
    byTool: [{ failed: 1 }],
  })
})

test("a fork counts only its own calls, wherever in Codex's folders its parent is", async () => {
  const fork = (id) =>
    jsonl([
      codex.meta(id, { forked_from_id: 'p' }),
      ...parent,
      codex.message(8, 'user', id),
      codex.count(9, [300, 31, 140], [50, 1]),
    ])
  const dir = folder({
    'archived_sessions/rollout-1-p.jsonl': jsonl(parent),
    'sessions/2026/05/01/rollout-2-f.jsonl': fork('f'),
    'sessions/2026/05/02/rollout-3-g.jsonl': fork('g'),
  })
  expect(await opened(join(dir, 'sessions/2026/05/01/rollout-2-f.jsonl'))).toMatchObject({
    tokens: [50, 1],
    nodeCount: 1,
    problems: [],
  })
  expect((await opened(dir)).tokens).toEqual([350, 32])

  const alone = await openFiles({ f: fork('f') })
  expect(alone.problems).toEqual([
    { file: 'f', message: expect.stringContaining('fork of session p, which was not found') },
  ])
})

test("a fork that copies nothing still starts at its parent's count, and a usage record stands in for the counter", async () => {
  const record = (second, id, usage, total) =>
    codex.line('token_usage_record', second, {
      response_id: id,
      usage: codex.usage(usage),
      thread_token_usage: codex.usage(total),
    })
  const meta = codex.meta('f', { forked_from_id: 'p', history_base: { thread_id: 'p' } })
  expect(await openFiles({ f: jsonl([meta, codex.count(1, [300, 31], [50, 1])]) })).toMatchObject({
    tokens: [50, 1],
    problems: [],
  })
  const both = [
    meta,
    record(1, 'r1', [50, 1], [300, 31]),
    codex.count(1, [300, 31], [50, 1]),
    record(2, 'r2', [9, 9], [309, 40]),
  ]
  expect((await openFiles({ f: jsonl(both) })).tokens).toEqual([59, 10])
})

test('subagents come in with their session, and a session that is in two places counts once', async () => {
  const child = (id, of) => [
    codex.meta(
      id,
      { source: { subagent: { thread_spawn: { parent_thread_id: of, agent_nickname: id } } } },
      4,
    ),
    codex.call(5, 'c', 'spawn_agent', {}),
    codex.count(6, [1, 1]),
  ]
  const session = jsonl([...parent, codex.call(4, 'c', 'spawn_agent', {})])
  const dir = folder({
    'sessions/2026/05/01/rollout-1-p.jsonl': session,
    'sessions/2026/05/01/rollout-2-a.jsonl': jsonl(child('a', 'p')),
    'sessions/2026/05/02/rollout-3-b.jsonl': jsonl(child('b', 'a')),
    'archived_sessions/rollout-1-p.jsonl': session,
  })
  expect(await opened(join(dir, 'sessions/2026/05/01/rollout-1-p.jsonl'))).toMatchObject({
    tokens: [252, 32],
    parents: { Parent: null, a: 'Parent', b: 'a' },
  })
  expect((await opened(dir)).tokens).toEqual([252, 32])
})

test('forks whose parent is gone share what they copied, and a subagent may replay or inherit its counter too', async () => {
  const from = (id, fields, ...own) => jsonl([codex.meta(id, fields), ...own])
  const [forked, spawned] = [{ forked_from_id: 'p' }, { parent_thread_id: 'p' }]
  const own = (input) => codex.count(9, [250 + input, 31, 140], [input, 1])
  expect(
    (await openFiles({ f: from('f', forked, ...parent, own(1)), g: from('g', forked, ...parent, own(2)) }))
      .tokens,
  ).toEqual([253, 32])
  const marked = { ...forked, history_base: {} }
  const files = {
    p: jsonl(parent),
    a: from('a', spawned, ...parent, own(1)),
    b: from('b', spawned, own(2)),
    c: from('c', marked, parent.at(-1), own(4)),
  }
  expect((await openFiles(files)).tokens).toEqual([257, 33])
  expect((await openFiles(files, 'a')).tokens).toEqual([1, 1])
})

test('an old reading that is written again is no call', async () => {
  expect(
    (await openFiles({ p: jsonl([...parent, ...parent.slice(3), codex.count(9, [260, 31, 140])]) })).tokens,
  ).toEqual([260, 31])
})

test('a rollout with no counter has unknown spend, not none', async () => {
  const run = await openFiles({
    r: jsonl([codex.meta('p'), codex.message(1, 'user', 'Hi'), codex.message(2, 'assistant', 'Hello')]),
  })
  expect(run.totals).toMatchObject({ tokensComplete: false, usdComplete: false })
})

const original = [
  codex.meta('p'),
  codex.message(1, 'user', 'Go'),
  codex.count(2, [100, 10]),
  codex.count(3, [250, 30], [150, 20]),
]

test('a thread that was reverted goes on in a second file, which does not count the first again', async () => {
  const files = {
    'rollout-1-p.jsonl': jsonl(original),
    'rollout-2-p_r.jsonl': jsonl([
      codex.meta('p', { history_base: { thread_id: 'p', end_ordinal_exclusive: 3 } }, 5),
      codex.message(6, 'user', 'Another way'),
      codex.count(7, [140, 11], [40, 1]),
    ]),
  }
  expect(await openFiles(files)).toMatchObject({ tokens: [290, 31], problems: [] })
  expect((await openFiles(files, 'rollout-2-p_r.jsonl')).tokens).toEqual([40, 1])
})

test('an overflow of the context, which zeroes the counter, loses no call', async () => {
  const lines = [...original, codex.count(4, [0, 0]), codex.count(5, [400, 40])]
  expect((await openFiles({ p: jsonl(lines) })).tokens).toEqual([650, 70])
})

test('messages between agents, goals and compactions are shown as such, and its own state is not', async () => {
  const run = await openFiles({
    p: jsonl([
      ...original,
      codex.line('inter_agent_communication', 4, { author: '/root/a', content: 'Found it' }),
      codex.line('inter_agent_communication', 4, { content: '', encrypted_content: 'AAAA' }),
      codex.line('event_msg', 5, { type: 'sub_agent_activity', kind: 'started' }),
      codex.line('event_msg', 5, { type: 'thread_goal_updated', goal: { objective: 'Pass' } }),
      codex.line('response_item', 6, { type: 'context_compaction', encrypted_content: 'AAAA' }),
      codex.line('dynamic_tools_updated', 7, {}),
      codex.line('id_allocation', 7, {}),
    ]),
  })
  expect(told(await run.transcript())).toEqual([
    'prompt: Go',
    'prompt: Found it',
    'note: Encrypted message',
    'note: thread goal updated',
    'note: Compacted',
  ])
})

test.each([
  [['default'], true],
  [['priority'], false],
  [['priority', undefined], true],
])('after the tiers %j, whether the cost of a call is complete is %s', async (tiers, usdComplete) => {
  const settings = tiers.map((service_tier) =>
    codex.line('event_msg', 0, { type: 'thread_settings_applied', thread_settings: { service_tier } }),
  )
  const lines = [codex.meta('t1'), codex.model(0), ...settings, codex.count(1, [100, 10], [100, 10])]
  const { totals } = await openFiles({ 'rollout.jsonl': jsonl(lines) })
  expect(totals).toMatchObject({ inputTokens: 100, tokensComplete: true, usdComplete })
  expect(totals.usd).toBeGreaterThan(0)
})
