import { expect, test } from 'vitest'
import { expectConserved } from '../support/ledger.js'
import { complete, launch } from '../support/runs.js'
import { gate, scriptedModels, submit, use } from '../support/scripted.js'

test('a worker waits while a refund could cover its share, and is refused with the reason when none could', async () => {
  const held = gate()
  const { providers } = await scriptedModels({ slow: [() => held.promise.then(submit)], quick: [submit()] })
  const run = await launch({
    providers,
    budget: { tokens: 100_000 },
    plan: [
      { key: 'first', model: 'scripted/slow', budget: { tokens: 70_000 } },
      { key: 'waits', model: 'scripted/quick', budget: { tokens: 70_000 } },
      { key: 'too-big', model: 'scripted/quick', budget: { tokens: 100_000 } },
    ],
  })
  await run.until('call.started')
  expect((await run.summary()).nodes.waits.status).toBe('queued')
  held.open()
  const { nodes } = await run.ended()
  expect(nodes.waits.status).toBe('done')
  expect(nodes['too-big']).toMatchObject({
    status: 'refused',
    reason: expect.stringMatching(/needs 100,000 tokens, with at most 9\d,\d+ tokens left/),
  })
})

test.each([
  ['tokens', { tokens: 6000 }, /tokens/],
  ['nanoUsd', { usd: 0.01 }, /\$/],
  ['iterations', { iterations: 3 }, /iteration/],
])('a looping worker is stopped inside its %s', async (channel, budget, unit) => {
  const { providers } = await scriptedModels({
    loop: [{ say: 'word '.repeat(150), ...use('search', { pattern: 'x' }) }],
  })
  const run = await complete({ providers, budget, plan: [{ key: 'loop', model: 'scripted/loop' }] })
  const { total, spent } = (await run.call('overview')).balance
  expect(run.nodes.loop.reason).toMatch(/^Out of budget/)
  expect(run.nodes.loop.reason).toMatch(unit)
  expect(spent[channel]).toBeGreaterThan(total[channel] / 3)
  expect(spent[channel]).toBeLessThanOrEqual(total[channel])
})

test('cache reads are shown, but not counted against the budget', async () => {
  const { providers } = await scriptedModels({ m: [use('search', { pattern: 'x' }), submit()] })
  const run = await complete({ providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  const { inputTokens, cacheReadTokens, outputTokens } = run.totals
  expect(cacheReadTokens).toBeGreaterThan(0)
  expect((await run.call('overview')).balance.spent.tokens).toBe(inputTokens - cacheReadTokens + outputTokens)
})

test('a model with no known price is bounded by tokens, and its dollars are unknown rather than zero', async () => {
  const { providers } = await scriptedModels({ m: [submit()] }, {})
  const run = await complete({
    providers,
    budget: { usd: 0.000001 },
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  expect(run.nodes.a.status).toBe('done')
  expect(run.events('budget.reserved')[0].amount.nanoUsd).toBe(0)
  expect(run.totals).toMatchObject({ tokensComplete: true, usdComplete: false })
})

test('command and function workers need no tokens', async () => {
  const run = await complete({
    budget: { tokens: 1 },
    plan: [
      { key: 'a', command: 'true' },
      { key: 'b', run: () => 1 },
    ],
  })
  expect([run.nodes.a.status, run.nodes.b.status]).toEqual(['done', 'done'])
  expect(run.totals).toMatchObject({ usd: 0, usdComplete: true })
})

test('the defaults fit 20 workers that each spend a dollar', async () => {
  const { providers } = await scriptedModels(
    { m: [{ say: 'word '.repeat(800) }] },
    { price: { input: 1, output: 1000 } },
  )
  const run = await complete({
    providers,
    model: 'scripted/m',
    plan: Array.from({ length: 20 }, (_, key) => ({ key })),
  })
  expect(run.totals.usd).toBeGreaterThan(20)
  expect(Object.values(run.nodes).map(({ status }) => status)).toEqual(Array(21).fill('done'))
})

test('the deadline cancels what is live, even a function that ignores its signal', async () => {
  const run = await complete({
    budget: { time: '300ms' },
    concurrency: 1,
    plan: [
      { key: 'a', run: () => new Promise(() => {}) },
      { key: 'b', run: () => 1 },
    ],
  })
  expect(run).toMatchObject({
    status: 'failed',
    reason: "The run's 300ms ran out.",
    nodes: { a: { status: 'cancelled' }, b: { status: 'cancelled' } },
  })
  expect((await run.call('verify')).ok).toBe(true)
})

test('a named resource is reserved, charged, refunded, and never overdrawn', async () => {
  const run = await complete({
    concurrency: 1,
    budget: { resources: { searches: 10 } },
    plan: [
      { key: 'command', command: 'true', budget: { resources: { searches: 3 } } },
      { key: 'frugal', budget: { resources: { searches: 5 } }, run: ({ use }) => use({ searches: 1 }) },
      { key: 'capped', budget: { resources: { searches: 2 } }, run: ({ use }) => use({ searches: 3 }) },
      { key: 'drawing', run: ({ use }) => use({ searches: 6 }) },
      { key: 'late', budget: { resources: { searches: 1 } }, run: () => {} },
    ],
  })
  expect(Object.values(run.nodes).map(({ status }) => status)).toEqual([
    'done',
    'done',
    'done',
    'failed',
    'done',
    'refused',
  ])
  expect(run.nodes.capped.reason).toBe('Out of budget: it needs 3 searches, with at most 2 searches left')
  expect((await run.call('receipt')).budget).toMatchObject({
    total: { '#searches': 10 },
    spent: { '#searches': 10 },
  })
  expectConserved(run.events())
  await expect(
    complete({ plan: [{ key: 'a', command: 'true', budget: { resources: { gpu: 1 } } }] }),
  ).rejects.toThrow('"gpu" is not in')
})
