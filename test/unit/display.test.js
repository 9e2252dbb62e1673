import { expect, test } from 'vitest'
import { indentJson } from '../../src-renderer/ui/indent-json.ts'
import { formatBytes, formatCost, formatCount, formatTokens } from '../../src-shared/format.ts'
import { NO_USAGE, UNKNOWN_USAGE } from '../../src-shared/run/usage.ts'

test('a figure that rounds up to a thousand takes the next unit, unless it is a floor', () => {
  expect([0, 999, 1000, 999_949, 999_960, 2e12].map((count) => formatCount(count))).toEqual([
    '0',
    '999',
    '1k',
    '999.9k',
    '1M',
    '2000B',
  ])
  expect([0, 1500, 999_960].map(formatBytes)).toEqual(['0 B', '1.5 kB', '1 MB'])
  expect(formatTokens(UNKNOWN_USAGE, 999_960)).toBe('≥ 999.9k')
})

test('JSON is shown with its numbers as they were written', () => {
  expect(indentJson('{"id":9007199254740993,"version":1.10}')).toBe(
    '{\n  "id": 9007199254740993,\n  "version": 1.10\n}',
  )
})

test('a figure shows its provenance, and a floor is never rounded up', () => {
  const usage = { ...NO_USAGE, inputTokens: 1990, nanoUsd: 428e6 }
  expect(['metered', 'estimated', 'unknown'].map((usdFrom) => formatCost({ ...usage, usdFrom }))).toEqual([
    '$0.43',
    '≈ $0.43',
    '≥ $0.42',
  ])
  expect(formatTokens({ ...usage, tokensFrom: 'unknown' })).toBe('≥ 1.9k')
  expect(formatCost({ ...NO_USAGE, usdFrom: 'unknown' })).toBe('unknown')
})
