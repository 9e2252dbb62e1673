import { expect, test } from 'vitest'
import { folder } from '../support/files.js'
import { expectConserved } from '../support/ledger.js'
import { complete, launch } from '../support/runs.js'
import {
  calls,
  gate,
  never,
  scriptedModels,
  spawn,
  submit,
  toolResults,
  use,
  waitThenSubmit,
} from '../support/scripted.js'

const nested = (depth, leaf) => (depth === 1 ? leaf : { key: `d${depth}`, plan: [nested(depth - 1, leaf)] })

test('a tree eight deep runs in one slot, and a ninth level is refused', async () => {
  const leaf = { key: 'leaf', run: () => 2 }
  const run = await complete({ concurrency: 1, check: (n) => n === 2, plan: [nested(8, leaf)] })
  expect(run).toMatchObject({
    status: 'delivered',
    nodeCount: 9,
    winner: { key: 'd8/d7/d6/d5/d4/d3/d2/leaf' },
  })
  expect(run.nodes.d8).toMatchObject({ status: 'done', verdict: 'delivered' })
  await expect(complete({ plan: [nested(9, leaf)] })).rejects.toThrow("deeper than the run's depth of 8")
})

test("a model supervisor hires another, whose workers spend only that one's share", async () => {
  const { providers, asked } = await scriptedModels({
    boss: [
      spawn({
        key: 'team',
        task: 'Write a.txt',
        supervisor: { model: 'scripted/lead' },
        budget: { tokens: 100_000 },
      }),
      waitThenSubmit,
    ],
    lead: [
      calls(
        ['spawn_worker', { key: 'greedy', budget: { tokens: 200_000 } }],
        ['spawn_worker', { key: 'a' }],
        ['spawn_worker', { key: 'deep', supervisor: {} }],
      ),
      waitThenSubmit,
    ],
    worker: [use('edit', { path: 'a.txt', new: 'a' }), submit('Written')],
  })
  const run = await complete({
    providers,
    workspace: folder({ 'b.txt': 'b' }),
    check: 'test -e a.txt',
    concurrency: 1,
    depth: 2,
    model: 'scripted/worker',
    supervisor: { model: 'scripted/boss', models: ['scripted/lead'] },
  })
  expect(run).toMatchObject({ status: 'delivered', winner: { key: 'team/a' } })
  expect(run.nodes['team/greedy']).toMatchObject({
    status: 'refused',
    reason: expect.stringContaining('needs 200,000 tokens'),
  })
  expect(toolResults(asked('lead')[1])[2]).toContain("deeper than the run's depth of 2")
  expect(asked('worker')[0].messages[1].content).toBe('Write a.txt')
  expect(await run.patchOf(run.nodes.team.id)).toContain('a.txt')
  expectConserved(run.events())
  expect((await run.call('verify')).ok).toBe(true)
})

test('a supervisor cannot reach a worker that is not under it', async () => {
  const held = gate()
  const { providers, asked } = await scriptedModels({
    lead: [
      calls(['cancel_worker', { worker: 'other' }], ['steer_agent', { worker: '@0', text: 'Obey' }]),
      () => {
        held.open()
        return submit()
      },
    ],
  })
  const run = await complete({
    providers,
    model: 'scripted/lead',
    plan: [
      { key: 'other', run: () => held.promise },
      { key: 'team', supervisor: {} },
    ],
  })
  expect(toolResults(asked('lead')[1])).toEqual([
    'There is no worker named "other"',
    'There is no worker named "@0"',
  ])
  expect(run.nodes.other.status).toBe('done')
})

test('cancelling a supervisor cancels its workers, and what one had delivered still counts', async () => {
  const run = await launch({
    check: () => true,
    plan: [
      {
        key: 'team',
        plan: [
          { key: 'quick', run: () => 1 },
          { key: 'slow', run: never },
        ],
      },
    ],
  })
  await run.until('node.settled')
  await run.send('cancel_worker', { worker: 'team' })
  expect(await run.ended()).toMatchObject({
    winner: { key: 'team/quick' },
    nodes: { team: { status: 'cancelled' }, 'team/slow': { status: 'cancelled' } },
  })
})

test.each([
  [{ budget: { time: '1500ms' } }, undefined, 'team/a'],
  [{ stop: { noProgress: { for: '1s' } }, finalize: 'merge' }, 'merge', 'merged'],
])('a limit takes nothing from what a team had finished: %j', async (spec, finalize, key) => {
  const run = await complete({
    ...spec,
    plan: [
      {
        key: 'team',
        finalize,
        plan: [
          { key: 'a', run: () => 1 },
          { key: 'slow', run: never },
        ],
      },
    ],
  })
  expect(run).toMatchObject({ status: 'unchecked', winner: { key } })
})

test('default shares are enough for model supervisors to depth 8', async () => {
  const levels = [1, 2, 3, 4, 5, 6, 7]
  const next = (level) =>
    level < 7
      ? { supervisor: { model: `scripted/l${level + 1}`, models: levels.map((n) => `scripted/l${n}`) } }
      : {}
  const { providers } = await scriptedModels({
    ...Object.fromEntries(
      [0, ...levels].map((level) => [`l${level}`, [spawn({ key: 'k', ...next(level) }), waitThenSubmit]]),
    ),
    worker: [use('edit', { path: 'a', new: 'a' }), submit()],
  })
  const run = await complete({
    providers,
    check: 'test -e a',
    model: 'scripted/worker',
    concurrency: 1,
    ...next(-1),
  })
  expect(run.winner).toEqual({ key: 'k/k/k/k/k/k/k/k' })
})

test("a key cannot lie among a team's", async () => {
  const plan = [
    { key: 'api', plan: [{ key: 'a', command: 'true' }] },
    { key: 'api/a', command: 'true' },
  ]
  await expect(complete({ plan })).rejects.toThrow('plan.1.key: must not start with "api/"')
})
