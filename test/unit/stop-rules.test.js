import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Headway } from '../../src-main/supervision/watch/stop-rules.ts'
import { stopRuleSchema } from '../../src-shared/run/watching.ts'
import { complete } from '../support/runs.js'
import { never } from '../support/scripted.js'

test.each([
  [{ noProgress: { settles: 2 } }, 4, 'no progress in the last 2 results'],
  [{ plateau: { window: 3, delta: 0.5 } }, 4, 'plateau over 3 results'],
  [{ noProgress: { for: '300ms' } }, 6, 'no progress for 300ms'],
  [
    { all: [{ allStalled: { for: '200ms' } }, { noProgress: { settles: 1 } }] },
    6,
    'every worker has stalled for 200ms, and no progress',
  ],
])('the rule %j stops the run after %i results', async (stop, results, why) => {
  const scores = [0.1, 0.2, 0.2, 0.1, 0.2, 0.2]
  const run = await complete({
    stop,
    concurrency: 1,
    check: (score) => ({ passed: false, score }),
    plan: [
      ...scores.map((score, index) => ({ key: `w${index}`, run: () => score })),
      { key: 'endless', run: never },
    ],
  })
  expect(run).toMatchObject({ status: 'failed', reason: expect.stringContaining(why) })
  expect(Object.values(run.nodes).filter(({ verdict }) => verdict)).toHaveLength(results)
})

test('no rule about results stops a run whose every result is better than the last', async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.integer({ min: 2, max: 9 }), { minLength: 1 }),
      fc.integer({ min: 1, max: 5 }),
      (gains, size) => {
        const rule = stopRuleSchema.parse({
          noProgress: { settles: size, for: '2ms' },
          plateau: { window: size, delta: 1 },
        })
        const headway = new Headway(0)
        let score = -20
        for (const [now, gain] of gains.entries()) {
          score += gain
          headway.add({ ending: 'done', verdict: 'rejected', score }, now)
          expect(headway.whyStop(rule, now + 1, () => [], '3m')).toBeUndefined()
        }
        for (let flat = 0; flat < size; flat++) headway.add({ ending: 'failed' }, gains.length)
        expect(headway.whyStop({ plateau: rule.plateau }, gains.length, () => [], '3m')).toContain('plateau')
      },
    ),
    { seed: 7 },
  )
})
