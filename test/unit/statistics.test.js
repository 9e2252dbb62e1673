import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { holm, meanScoreTest, pairedTest, passAtK, wilson } from '../../src-shared/eval/statistics.ts'

const trials = (passed, failed) => [...Array(passed).fill(1), ...Array(failed).fill(0)]
const times = (count, pair) => Array(count).fill(pair)

// Newcombe, "Two-sided confidence intervals for the single proportion", Statistics in Medicine 17 (1998), table II.
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])("Wilson's interval for %i of %i is the published one", (passed, all, low, high) => {
  expect(wilson(passed, all)).toEqual([expect.closeTo(low, 4), expect.closeTo(high, 4)])
})

test('pass@k is 1 - C(n-c, k) / C(n, k), as in Chen et al., "Evaluating Large Language Models Trained on Code"', async () => {
  const choose = (n, k) => (k === 0n ? 1n : (choose(n - 1n, k - 1n) * n) / k)
  const cases = fc
    .integer({ min: 1, max: 200 })
    .chain((n) => fc.tuple(fc.constant(n), fc.nat(n), fc.integer({ min: 1, max: n })))
  await fc.assert(
    fc.property(cases, ([n, c, k]) => {
      expect(passAtK(c, n, k)).toBeCloseTo(
        1 - Number(choose(BigInt(n - c), BigInt(k))) / Number(choose(BigInt(n), BigInt(k))),
        10,
      )
    }),
    { seed: 9 },
  )
  expect(passAtK(3, 10, 5)).toBeCloseTo(0.9167, 4)
})

// Mantel's rabbits, as in the example of R's mantelhaen.test: cured and died, with no delay and with 1.5 hours.
const RABBITS = [
  [0, 6, 0, 5],
  [3, 3, 0, 6],
  [6, 0, 2, 4],
  [5, 1, 6, 0],
  [2, 0, 5, 0],
].map(([a, b, c, d]) => [trials(a, b), trials(c, d)])

test.each([
  ["Fisher's lady tasting tea", [[trials(3, 1), trials(1, 3)]], 0.4857, 4],
  ["Fisher's criminal twins", [[trials(2, 15), trials(10, 3)]], 0.0005367, 7],
  [
    "McNemar's exact test, with 1 and 7 discordant pairs (Fagerland, Lydersen and Laake 2013)",
    [[[1], [0]], ...times(7, [[0], [1]]), [[1], [1]], ...times(12, [[0], [0]])],
    0.0703,
    4,
  ],
  ["Mantel's rabbits", RABBITS, 0.04, 3],
])('the paired test gives the published p-value for %s', (_, pairs, p, digits) => {
  expect(pairedTest(pairs)).toBeCloseTo(p, digits)
})

test('the test on scores gives the published chi-square of 5.657 for the same rabbits, which has p = 0.0174', () => {
  expect(meanScoreTest(RABBITS)).toBeCloseTo(0.0174, 4)
})

test("Holm's adjustment scales each p-value by its rank, and keeps their order", () => {
  expect(holm([0.01, 0.04, 0.03, 0.005])).toEqual([0.03, 0.06, 0.06, 0.02].map((p) => expect.closeTo(p, 10)))
})

test.each([
  ['passes', (random, chance) => Number(random() < chance)],
  ['scores', (random, chance) => random() * chance],
])(
  'candidates that are alike are told apart by their %s at most one time in twenty, and never by their order',
  async (_, draw) => {
    const numbers = await fc.sample(fc.noBias(fc.nat(1e6)), { seed: 9, numRuns: 70_000 })
    const random = () => numbers.pop() / 1e6
    const pValues = Array.from({ length: 1000 }, () => {
      const pairs = Array.from({ length: 10 }, random).map((chance) =>
        [0, 1].map(() => [0, 1, 2].map(() => draw(random, chance))),
      )
      expect(pairedTest(pairs.map(([a, b]) => [b, a]))).toBeCloseTo(pairedTest(pairs), 9)
      return pairedTest(pairs)
    })
    expect(pValues.filter((p) => p < 0.05).length).toBeLessThan(65)
  },
)

test('the exact test holds up at 100,000 attempts', () => {
  expect(pairedTest(times(50, [trials(500, 500), trials(500, 500)]))).toBeCloseTo(1, 6)
  expect(pairedTest(times(5000, [trials(6, 4), trials(5, 5)]))).toBeLessThan(1e-9)
})
