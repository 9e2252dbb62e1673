import { setImmediate as tick } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { expectConserved } from '../support/ledger.js'
import { launch } from '../support/runs.js'
import { never } from '../support/scripted.js'

const share = (most) =>
  fc.option(
    fc.record(
      {
        tokens: fc.integer({ min: 1, max: most }),
        resources: fc.record({ gpu: fc.integer({ min: 1, max: most / 100 }) }),
      },
      { requiredKeys: [] },
    ),
    { nil: undefined },
  )

const { plan: plans } = fc.letrec((tie) => ({
  plan: fc.array(fc.oneof({ maxDepth: 4 }, tie('worker'), tie('team')), { minLength: 1, maxLength: 4 }),
  team: fc.record({
    plan: tie('plan'),
    budget: share(1200),
    needsLast: fc.boolean(),
    isCancelled: fc.integer({ min: 0, max: 5 }).map((n) => n === 0),
  }),
  worker: fc.record({
    budget: share(600),
    needsLast: fc.boolean(),
    charges: fc.array(fc.nat(250), { maxLength: 3 }),
    gpus: fc.nat(3),
    fate: fc.constantFrom('finishes', 'finishes', 'fails', 'is cancelled'),
  }),
}))

test('any tree ends, within its one limit on workers, with the budget conserved at every event', async () => {
  const endings = new Set()
  await fc.assert(
    fc.property(plans, fc.integer({ min: 1, max: 3 }), async (drawn, concurrency) => {
      let [running, most] = [0, 0]
      // A cancel that comes after the run has ended is refused.
      const cancel = (worker) => started.then((run) => run.send('cancel_worker', { worker })).catch(() => {})
      const workOf =
        ({ charges, gpus, fate }, doomed) =>
        async ({ key, reportUsage, use, signal }) => {
          most = Math.max(most, ++running)
          let isCounted = true
          const leave = () => {
            running -= Number(isCounted)
            isCounted = false
          }
          signal.addEventListener('abort', leave)
          try {
            for (const inputTokens of charges) {
              reportUsage({ inputTokens, outputTokens: 0, usd: 0 })
              await tick()
            }
            if (gpus > 0) use({ gpu: gpus })
            if (fate === 'fails') throw new Error('It failed')
            if (doomed || fate === 'is cancelled') {
              void cancel(doomed ?? key)
              await never()
            }
          } finally {
            leave()
          }
        }
      const planOf = (workers, path, doomed) =>
        workers.map(({ plan, budget, needsLast, isCancelled, ...rest }, index) => ({
          key: `w${index}`,
          budget,
          needs: needsLast && index > 0 ? [`w${index - 1}`] : undefined,
          ...(plan
            ? { plan: planOf(plan, `${path}w${index}/`, isCancelled ? `${path}w${index}` : doomed) }
            : { run: workOf(rest, doomed) }),
        }))
      const started = launch({
        plan: planOf(drawn, ''),
        concurrency,
        budget: { tokens: 1500, resources: { gpu: 12 } },
      })
      const run = await started
      const { nodes } = await run.ended()

      const events = run.events()
      expectConserved(events)
      expect(most).toBeLessThanOrEqual(concurrency)
      expect(
        events
          .filter(({ type }) => type === 'resources.used')
          .reduce((sum, { amount }) => sum + amount['#gpu'], 0),
      ).toBeLessThanOrEqual(12)
      const seqOf = (type, node) => events.find((event) => event.type === type && event.node === node)?.seq
      for (const { node, parent, needs = [] } of run.events('node.spawned')) {
        expect(events.filter((event) => event.type === 'node.settled' && event.node === node)).toHaveLength(1)
        if (parent && parent !== '@0')
          expect(seqOf('node.settled', node)).toBeLessThan(seqOf('node.settled', parent))
        for (const need of needs)
          expect(seqOf('node.started', node) ?? Infinity).toBeGreaterThan(seqOf('node.settled', need) ?? 0)
      }
      for (const { status } of Object.values(nodes)) endings.add(status)
    }),
    { seed: 4, numRuns: 80 },
  )
  expect(endings).toEqual(new Set(['done', 'failed', 'cancelled', 'refused']))
})
