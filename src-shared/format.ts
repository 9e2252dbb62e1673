import type { Provenance, Usage } from './run/usage.ts'
import { chargedTokens, NANO_PER_USD } from './run/usage.ts'

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })

export const formatCount = (count: number): string => compact.format(count).replace('K', 'k')

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`

export function formatUsd(nanoUsd: number): string {
  const usd = nanoUsd / NANO_PER_USD
  if (usd > 0 && usd < 0.0001) return '<$0.0001'
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`
}

function qualified(amount: number, text: string, provenance: Provenance): string {
  if (provenance === 'unknown') return amount === 0 ? 'unknown' : `≥ ${text}`
  return provenance === 'estimated' ? `≈ ${text}` : text
}

export const formatCost = (usage: Usage): string =>
  qualified(usage.nanoUsd, formatUsd(usage.nanoUsd), usage.usdFrom)

/** `count` is by default the tokens that count against a budget. */
export const formatTokens = (usage: Usage, count = chargedTokens(usage)): string =>
  qualified(count, formatCount(count), usage.tokensFrom)

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3))
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${['B', 'kB', 'MB', 'GB'][power]}`
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`
  const seconds = Math.round(ms / 1000)
  const [large, small, units] =
    seconds < 3600 ? [seconds / 60, seconds % 60, 'ms'] : [seconds / 3600, (seconds / 60) % 60, 'hm']
  return `${Math.floor(large)}${units[0]}${small >= 1 ? ` ${Math.floor(small)}${units[1]}` : ''}`
}

/** A stopwatch reading: `04:12`, or `1:04:12`. */
export function formatClock(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const pair = (value: number) => String(Math.floor(value) % 60).padStart(2, '0')
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : ''
  return `${hours}${pair(seconds / 60)}:${pair(seconds)}`
}

export const shorten = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).trimEnd()}…` : text

export const firstLine = (text: string, length = 120): string =>
  shorten(text.trimStart().split('\n', 1)[0]?.trimEnd() ?? '', length)

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' })
const calendarDay = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' })

/** The time if it was today, and otherwise the date. */
export function formatWhen(time: number): string {
  return (new Date(time).toDateString() === new Date().toDateString() ? timeOfDay : calendarDay).format(time)
}
