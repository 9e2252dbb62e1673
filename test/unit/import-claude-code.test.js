import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folder } from '../support/files.js'
import { claudeRows, jsonl } from '../support/formats.js'
import { opened, openFiles, told } from '../support/imports.js'

const main = claudeRows({ sessionId: 's1' })
const agent = (agentId, sessionId = 's1') => claudeRows({ sessionId, agentId })
const spawn = (rows, second, call, description) =>
  rows.tool(second, `msg-${call}`, call, 'Task', { description, prompt: `Do ${description}` }, [1, 1])

test("a call is counted once, by its last row, and Claude Code's own notices are no calls", async () => {
  const run = await openFiles({
    'any name': jsonl([
      main.user(0, 'Fix the parser'),
      main.reply(1, 'm1', 'Looking', [10, 1, 200, 30]),
      main.tool(2, 'm1', 't1', 'Bash', { command: 'ls' }, [10, 5, 200, 30]),
      main.result(3, 't1', 'a.js'),
      main.tool(4, 'm1', 't2', 'Bash', { command: 'pwd' }, [10, 90, 200, 30]),
      main.result(5, 't2', [
        { type: 'text', text: '/work' },
        { type: 'image', source: { data: 'AAAA' } },
      ]),
      main.reply(6, 'm2', 'No response requested.', [500, 500], '<synthetic>'),
      main.row('holographic-memory', 7, { depth: 3 }),
    ]),
  })
  expect(run).toMatchObject({ format: 'claude-code', name: 'Fix the parser', status: 'done', problems: [] })
  expect(run.totals).toMatchObject({
    inputTokens: 240,
    cacheReadTokens: 200,
    cacheWriteTokens: 30,
    outputTokens: 90,
    tokensFrom: 'reported',
    usdFrom: 'estimated',
  })
  const entries = await run.transcript()
  expect(told(entries)).toEqual([
    'prompt: Fix the parser',
    'reply: Looking',
    'tool: Bash {"command":"ls"} → a.js',
    'tool: Bash {"command":"pwd"} → /work\n\n[image]',
    'note: Notice',
    'note: Unknown record: holographic-memory',
  ])
  expect(JSON.parse(entries.at(-1).body)).toMatchObject({ depth: 3 })
})

test("an advisor's turn and a compaction at the provider are counted once, each at its own model's price", async () => {
  const withSteps = (row) => {
    row.message.usage.iterations = [
      { type: 'compaction', input_tokens: 2000, output_tokens: 100 },
      { type: 'message', input_tokens: 4, output_tokens: 2 },
      { type: 'advisor_message', model: 'claude-opus-4-5', input_tokens: 100_000, output_tokens: 1000 },
      { type: 'message', input_tokens: 6, output_tokens: 3 },
    ]
    return row
  }
  const rows = [
    main.user(0, 'Fix the parser'),
    withSteps(main.reply(1, 'm1', 'I asked for advice', [10, 5])),
    withSteps(main.tool(2, 'm1', 't1', 'Bash', { command: 'ls' }, [10, 5])),
    main.result(3, 't1', 'a.js'),
  ]
  const fork = rows.map((row) => ({ ...row, sessionId: 's2', forkedFrom: { sessionId: 's1' } }))
  const dir = folder({ 's1.jsonl': jsonl(rows), 's2.jsonl': jsonl(fork) })
  const [sonnet, opus] = [2010 * 3 + 105 * 15, 100_000 * 5 + 1000 * 25]
  for (const { totals } of [await opened(join(dir, 's1.jsonl')), await opened(dir)])
    expect(totals).toMatchObject({ inputTokens: 102_010, outputTokens: 1105, usd: (sonnet + opus) / 1e6 })
  expect(told(await (await opened(join(dir, 's1.jsonl'))).transcript())).toEqual([
    'prompt: Fix the parser',
    'reply: I asked for advice',
    'tool: Bash {"command":"ls"} → a.js',
  ])
})

test.each([
  ['in a folder of their own', (id) => `s1/subagents/agent-${id}.jsonl`],
  ['beside the session', (id) => `agent-${id}.jsonl`],
])('subagents %s come in to any depth, whatever clue links them', async (_, pathOf) => {
  const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((id) => agent(id))
  const dir = folder({
    'renamed.jsonl': jsonl([
      main.user(0, 'Top'),
      spawn(main, 1, 'ta', 'first'),
      main.result(9, 'ta', 'Done', { agentId: 'a', usage: { input_tokens: 999 } }),
    ]),
    [pathOf('a')]: jsonl([
      a.user(2, 'Go'),
      spawn(a, 3, 'tb', 'second'),
      a.result(8, 'tb', 'Done\nagentId: b (for resuming)'),
    ]),
    [pathOf('b')]: jsonl([b.user(4, 'Go'), spawn(b, 5, 'tc', 'third')]),
    [pathOf('c')]: jsonl([c.user(6, 'Do third'), spawn(c, 6, 'td', 'fourth')]),
    [pathOf('d')]: jsonl([d.user(7, 'Go'), d.reply(7, 'md', 'Done', [1, 1])]),
    [pathOf('d').replace('.jsonl', '.meta.json')]: JSON.stringify({ toolUseId: 'td' }),
    'agent-z.jsonl': jsonl([
      agent('z', 'gone').user(0, 'Lost'),
      agent('z', 'gone').reply(1, 'mz', 'Hi', [100, 100]),
    ]),
  })
  const run = await opened(join(dir, 'renamed.jsonl'))
  expect(run.parents).toEqual({
    Top: null,
    first: 'Top',
    second: 'first',
    third: 'second',
    fourth: 'third',
  })
  expect(run.tokens).toEqual([5, 5])
  expect(await opened(dir)).toMatchObject({
    tokens: [105, 105],
    parents: { Lost: 'Orphans', fourth: 'third' },
  })
})

test("subagents among the session's own rows are told apart by their chains", async () => {
  const side = (row, parentUuid = null) => ({ ...row, isSidechain: true, parentUuid })
  const [one, two] = [side(main.user(2, 'Do left')), side(main.user(2, 'Do right'))]
  const run = await openFiles({
    's.jsonl': jsonl([
      main.user(0, 'Top'),
      spawn(main, 1, 't1', 'left'),
      spawn(main, 1, 't2', 'right'),
      one,
      two,
      side(main.reply(3, 'r', 'Right', [20, 0]), two.uuid),
      side(main.reply(3, 'l', 'Left', [10, 0]), one.uuid),
    ]),
  })
  expect(run.nodes.map(({ label, totals }) => [label, totals.inputTokens])).toEqual([
    ['Top', 2],
    ['left', 10],
    ['right', 20],
  ])
})

test('a folder counts a call once, even if a fork has copied it with its usage zeroed', async () => {
  const fork = claudeRows({ sessionId: 's2' })
  const run = await openFiles({
    'a-fork.jsonl': jsonl([
      fork.user(0, 'Start'),
      fork.reply(1, 'm1', 'One', [0, 0]),
      fork.user(8, 'Go on'),
      fork.reply(9, 'm2', 'Two', [7, 7]),
    ]),
    'original.jsonl': jsonl([main.user(0, 'Begin'), main.reply(1, 'm1', 'One', [10, 10])]),
  })
  expect(run.tokens).toEqual([17, 17])
  expect(told(await run.transcript('Start'))).toEqual(['note: Forked', 'prompt: Go on', 'reply: Two'])
})

test('a resumed session finds the subagents of the one before it, and one that is gone is unknown', async () => {
  const resumed = jsonl([
    spawn(main, 1, 'ta', 'first'),
    main.result(3, 'ta', 'Done', { agentId: 'a' }),
    claudeRows({ sessionId: 's2' }).user(9, 'Go on'),
  ])
  const files = {
    's2.jsonl': resumed,
    's1/subagents/agent-a.jsonl': jsonl([agent('a').reply(2, 'ma', 'Done', [50, 1])]),
  }
  expect(await openFiles(files, 's2.jsonl')).toMatchObject({
    tokens: [51, 2],
    parents: { first: 'Go on' },
    totals: { tokensComplete: true },
  })
  expect((await openFiles({ 's2.jsonl': resumed })).totals).toMatchObject({
    inputTokens: 1,
    tokensComplete: false,
  })
})

test('a call on the side, such as a compaction, is counted', async () => {
  const side = agent('model-calls')
  const run = await openFiles(
    {
      's1.jsonl': jsonl([main.user(0, 'Top'), main.reply(1, 'm1', 'One', [10, 10])]),
      's1/subagents/model-calls/calls.jsonl.record': jsonl([
        side.row('attachment', 2, {
          attachment: { type: 'model_call', sent: { model: 'claude-sonnet-4-5' } },
        }),
        side.row('attachment', 3, {
          attachment: { type: 'model_call', came: { usage: { input_tokens: 5, output_tokens: 6 } } },
        }),
      ]),
    },
    's1.jsonl',
  )
  expect(run.totals).toMatchObject({ inputTokens: 15, outputTokens: 16, usdComplete: true })
})

test('steps of the same millisecond stay in the order in which they were written', async () => {
  const rows = claudeRows({ sessionId: 's' })
  const steps = ['z', 'a', 'm'].flatMap((name) => [
    rows.user(1, `Ask ${name}`),
    rows.reply(1, name, `Answer ${name}`, [1, 1]),
  ])
  const run = await openFiles({ session: jsonl(steps) })
  expect(told(await run.transcript())).toEqual(
    ['z', 'a', 'm'].flatMap((name) => [`prompt: Ask ${name}`, `reply: Answer ${name}`]),
  )
})

test('the cost of a reply in fast mode is a floor', async () => {
  const totalsAt = async (speed) => {
    const reply = main.reply(1, 'm1', 'Done', [1000, 100])
    reply.message.usage.speed = speed
    return (await openFiles({ 's1.jsonl': jsonl([main.user(0, 'Hurry'), reply]) })).totals
  }
  expect(await totalsAt('standard')).toMatchObject({ usd: 0.0045, usdComplete: true })
  expect(await totalsAt('fast')).toMatchObject({ usd: 0.0045, usdComplete: false, tokensComplete: true })
})
