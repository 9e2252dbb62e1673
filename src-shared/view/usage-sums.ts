import { PROVENANCES, type Usage } from '../run/usage.ts'
import { cell } from './table.ts'
import { COUNT_COLUMNS, USAGE_COLUMNS, type UsageColumn } from './view.ts'

export type UsageColumns = Record<UsageColumn, Float64Array>

export function createUsageColumns(rows: number): UsageColumns {
  return Object.fromEntries(USAGE_COLUMNS.map((name) => [name, new Float64Array(rows)])) as UsageColumns
}

/** The one way in which usage is summed: counts add up, and the worst provenance wins. */
export function addUsage(sums: UsageColumns, into: number, from: UsageColumns, row: number): void {
  sums.inputTokens[into] = cell(sums.inputTokens, into) + cell(from.inputTokens, row)
  sums.cacheReadTokens[into] = cell(sums.cacheReadTokens, into) + cell(from.cacheReadTokens, row)
  sums.cacheWriteTokens[into] = cell(sums.cacheWriteTokens, into) + cell(from.cacheWriteTokens, row)
  sums.outputTokens[into] = cell(sums.outputTokens, into) + cell(from.outputTokens, row)
  sums.nanoUsd[into] = cell(sums.nanoUsd, into) + cell(from.nanoUsd, row)
  sums.tokensFrom[into] = Math.max(cell(sums.tokensFrom, into), cell(from.tokensFrom, row))
  sums.usdFrom[into] = Math.max(cell(sums.usdFrom, into), cell(from.usdFrom, row))
}

export function markUnknown(sums: UsageColumns, row: number): void {
  sums.tokensFrom[row] = sums.usdFrom[row] = PROVENANCES.indexOf('unknown')
}

export function usageAt(columns: UsageColumns, row: number): Usage {
  const usage = {} as Usage
  for (const name of COUNT_COLUMNS) usage[name] = cell(columns[name], row)
  usage.tokensFrom = cell(PROVENANCES, cell(columns.tokensFrom, row))
  usage.usdFrom = cell(PROVENANCES, cell(columns.usdFrom, row))
  return usage
}
