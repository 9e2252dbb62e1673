import { z } from 'zod'
import { formatUsd, plural } from '../format.ts'

/** An iteration is one model call. */
export const amountsSchema = z.object({ tokens: z.number(), nanoUsd: z.number(), iterations: z.number() })
export type Amounts = z.infer<typeof amountsSchema>
export type Channel = keyof Amounts

export const CHANNELS = ['tokens', 'nanoUsd', 'iterations'] as const

export const amounts = (of: (channel: Channel) => number): Amounts => ({
  tokens: of('tokens'),
  nanoUsd: of('nanoUsd'),
  iterations: of('iterations'),
})

export const NOTHING: Readonly<Amounts> = amounts(() => 0)

export const isNothing = (amount: Amounts): boolean => CHANNELS.every((channel) => amount[channel] === 0)

/** The first channel on which `have` does not cover `want`. Wanting nothing is covered even by a debt. */
export const shortChannel = (want: Amounts, have: Amounts): Channel | undefined =>
  CHANNELS.find((channel) => want[channel] > 0 && want[channel] > have[channel])

export function formatAmount(channel: Channel, amount: number): string {
  const whole = Math.max(0, amount)
  return channel === 'nanoUsd'
    ? formatUsd(whole)
    : plural(whole, channel === 'tokens' ? 'token' : 'iteration')
}

/** On each channel, total = free + reserved + spent. Only an overspend makes `free` negative. */
export interface Balance {
  total: Amounts
  free: Amounts
  reserved: Amounts
  spent: Amounts
}

/** The runtime and the fold move budget with the same three functions, so they cannot disagree. */
export interface Pool extends Balance {
  /** What is left of each node's reservation. */
  held: Map<string, Amounts>
}

export function createPool(total: Amounts): Pool {
  return { total, free: { ...total }, reserved: { ...NOTHING }, spent: { ...NOTHING }, held: new Map() }
}

export function reserve(pool: Pool, node: string, amount: Amounts): void {
  const held = pool.held.get(node) ?? { ...NOTHING }
  pool.held.set(node, held)
  for (const channel of CHANNELS) {
    pool.free[channel] -= amount[channel]
    pool.reserved[channel] += amount[channel]
    held[channel] += amount[channel]
  }
}

/** Spends from the node's reservation, then from what is free. Returns the latter part: the overspend. */
export function charge(pool: Pool, node: string, amount: Amounts): Amounts {
  const held = pool.held.get(node) ?? { ...NOTHING }
  const overspend = { ...NOTHING }
  for (const channel of CHANNELS) {
    const covered = Math.min(held[channel], amount[channel])
    overspend[channel] = amount[channel] - covered
    held[channel] -= covered
    pool.reserved[channel] -= covered
    pool.free[channel] -= overspend[channel]
    pool.spent[channel] += amount[channel]
  }
  return overspend
}

/** Returns what the node did not spend. False if it held no reservation. */
export function refund(pool: Pool, node: string): boolean {
  const held = pool.held.get(node)
  if (!held) return false
  for (const channel of CHANNELS) {
    pool.reserved[channel] -= held[channel]
    pool.free[channel] += held[channel]
  }
  return pool.held.delete(node)
}
