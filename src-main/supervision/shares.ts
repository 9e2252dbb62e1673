import { type Amounts, amounts, NOTHING } from '../../src-shared/run/budget.ts'
import { isModelWorker, type Share, type Spec } from '../../src-shared/run/spec.ts'
import { NANO_PER_USD } from '../../src-shared/run/usage.ts'

/** What a worker asks of the pool. It takes less than `want` only when no refund could make that up. */
export interface Claim {
  want: Amounts
  least: Amounts
}

export const NO_CLAIM: Claim = { want: NOTHING, least: NOTHING }

const FEWEST_PARTS = 8

function statedAmounts({ tokens, usd, iterations }: Share): Partial<Amounts> {
  return { tokens, nanoUsd: usd === undefined ? undefined : Math.round(usd * NANO_PER_USD), iterations }
}

export function totalBudget(spec: Spec): Amounts {
  const stated = statedAmounts(spec.budget)
  return amounts((channel) => stated[channel] ?? 0)
}

/**
 * How many equal parts the budget is cut into. Twice the concurrency keeps every slot busy until
 * half the budget is gone; a short plan simply divides it.
 */
export function partsOf({ plan, concurrency }: Spec): number {
  return Math.min(plan?.filter(isModelWorker).length || Infinity, Math.max(FEWEST_PARTS, 2 * concurrency))
}

/** A stated figure is all or nothing. A default one can shrink to a quarter, so the end of the budget is usable. */
export function claimFor(total: Amounts, parts: number, share: Share, priced: boolean): Claim {
  const stated = { ...statedAmounts(share), ...(priced ? {} : { nanoUsd: 0 }) }
  const want = amounts((channel) => stated[channel] ?? Math.max(1, Math.floor(total[channel] / parts)))
  return { want, least: amounts((channel) => stated[channel] ?? Math.ceil(want[channel] / 4)) }
}
