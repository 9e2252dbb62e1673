import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { draftOf, specOf } from '../../src-renderer/launch/draft.ts'
import { withSetting } from '../../src-renderer/launch/more.ts'
import { specSchema } from '../../src-shared/run/spec.ts'

test('the launch form gives back the spec that it was loaded with', async () => {
  const word = fc.stringMatching(/^[a-z]{1,8}$/)
  const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true })
  const budget = some({
    tokens: fc.integer({ min: 1 }),
    usd: fc.constantFrom(0.5, 12),
    time: fc.constant('1h30m'),
  })
  const worker = fc.oneof(
    some({ instructions: word, tools: fc.constant(['read']), budget }),
    fc.record({ command: word }),
  )
  const supervision = fc.oneof(
    fc.constant({ supervisor: 'you' }),
    fc.record({ supervisor: fc.record({ instructions: word, models: fc.constant(['a/b']) }) }),
    fc
      .array(worker, { minLength: 1 })
      .map((plan) => ({ plan: plan.map((fields, key) => ({ key: `k${key}`, ...fields })) })),
  )
  const rest = some({
    name: word,
    check: word,
    budget,
    protect: fc.constant(['{a,b}/**', '!c']),
    network: fc.array(word),
    sandbox: fc.constant('off'),
  })
  await fc.assert(
    fc.property(supervision, rest, (who, fields) => {
      const spec = { task: 'Fix it', model: 'a/b', ...who, ...fields }
      expect(specSchema.parse(specOf(draftOf(spec)))).toEqual(specSchema.parse(spec))
    }),
    { seed: 5 },
  )
})

test('the form can fill in a setting under a key that was left empty', () => {
  expect(withSetting('stop:', 'stop.noProgress.for', '5m')).toBe('stop:\n  noProgress:\n    for: 5m\n')
})
