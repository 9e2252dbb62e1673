import { dirname } from 'node:path'
import type { TokenCounts } from '../../../src-shared/run/usage.ts'
import { Conversation } from '../conversation.ts'
import { fieldsOf, timeOf } from '../fields.ts'
import type { Link, Log, Neighbours } from '../format.ts'
import type { Part, Place } from '../recording.ts'
import { tokensIn } from '../spend.ts'
import { rolloutsAround } from './home.ts'
import { lineOf, type Meta, parseCounter, parseMeta, parseUsageRecord, partsOf } from './lines.ts'

const NONE: TokenCounts = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 }

const FAST_TIERS = new Set<unknown>(['priority', 'fast'])

const reading = (total: TokenCounts) => `${total.inputTokens} ${total.cacheReadTokens} ${total.outputTokens}`

const increase = (from: TokenCounts, to: TokenCounts): TokenCounts => ({
  inputTokens: to.inputTokens - from.inputTokens,
  cacheReadTokens: Math.max(0, to.cacheReadTokens - from.cacheReadTokens),
  cacheWriteTokens: Math.max(0, to.cacheWriteTokens - from.cacheWriteTokens),
  outputTokens: to.outputTokens - from.outputTokens,
})

export class CodexLog implements Log {
  readonly path: string
  readonly conversation = new Conversation()
  meta: Meta | undefined
  /** A replay of another session starts with that one's own first line. */
  hasCopiedMeta = false
  title: string | undefined
  #model: string | undefined
  #isFast = false
  #total: TokenCounts | undefined
  #hasSpawned = false
  #hasUsedCounter = false
  #turnHasUsageRecords = false
  readonly #responses = new Set<string>()

  constructor(path: string) {
    this.path = path
  }

  addRecord(raw: unknown, place: Place): void {
    const line = lineOf(raw)
    const { type, kind, payload } = line
    const { ordinal, timestamp } = fieldsOf(raw)
    this.hasCopiedMeta ||= type === 'session_meta' && this.meta !== undefined && payload.id !== this.meta.id
    if (type === 'session_meta') this.meta ??= parseMeta(payload)
    if (type === 'turn_context' && typeof payload.model === 'string') this.#model = payload.model
    if (kind === 'thread_settings_applied')
      this.#isFast = FAST_TIERS.has(fieldsOf(payload.thread_settings).service_tier)
    const isInherited = typeof ordinal === 'number' && ordinal < (this.meta?.firstOwnOrdinal ?? 0)

    if (kind === 'token_count') this.#readCounter(payload.info, timestamp, isInherited)
    else if (isInherited) return
    else if (type === 'token_usage_record') this.#readUsageRecord(payload, timestamp)
    else if (kind === 'task_started') this.#turnHasUsageRecords = false
    else if (typeof payload.thread_name === 'string') this.title = payload.thread_name
    else {
      const parts = partsOf(line, raw)
      if (parts.length > 0) this.conversation.add(parts, place, timeOf(timestamp))
      this.#hasSpawned ||=
        kind.includes('spawn') || (typeof payload.name === 'string' && payload.name.includes('spawn'))
    }
  }

  keep(raw: Part, place: Place): void {
    this.conversation.keep(raw, place)
  }

  /** The session whose counter this one's may start from. */
  get originId(): string | undefined {
    const id =
      this.#hasUsedCounter || !this.meta?.marksItsHistory
        ? (this.meta?.forkOf ?? this.meta?.parent)
        : undefined
    return id === this.meta?.id ? undefined : id
  }

  async links(neighbours: Neighbours, isInFolder: boolean): Promise<Link[]> {
    const { originId, path } = this
    const own = dirname(path)
    const links: Link[] = []
    if (originId) {
      for (const folder of new Set([own, (await rolloutsAround(path)).folderOf(originId) ?? own]))
        for (const origin of await neighbours(folder, 'id', originId))
          links.push({ path: origin, isReference: true })
    }
    if (!this.meta || isInFolder) return links
    const later = this.#hasSpawned ? (await rolloutsAround(path)).foldersAfter(path) : []
    for (const folder of new Set([own, ...later]))
      for (const child of await neighbours(folder, 'parent', this.meta.id)) links.push({ path: child })
    return links
  }

  /** The counter is cumulative, and is written again whenever a rate limit changes. Only an increase is a call. */
  #readCounter(info: unknown, timestamp: unknown, isInherited: boolean): void {
    if (!info) return
    const { total_token_usage: total, last_token_usage: last } = parseCounter(info)
    const before = this.#total
    const grown = total && increase(before ?? NONE, total)
    const hasFallen = !!grown && (grown.inputTokens < 0 || grown.outputTokens < 0)
    // An old reading can be written again. Any other that is lower means that the counter has started afresh.
    if (total && hasFallen && this.conversation.calls.some(({ facts }) => facts.identity === reading(total)))
      return
    this.#total = total ?? before
    if (isInherited || this.#turnHasUsageRecords) return
    const startsFromOrigin = !before && this.meta?.hasEarlierHistory
    const tokens = hasFallen || startsFromOrigin || !grown ? (last ?? total) : grown
    if (!tokens || tokensIn(tokens) === 0) return
    this.#hasUsedCounter = true
    this.#addCall(tokens, total, this.#model, timestamp)
  }

  /** Later versions also write each call's own usage, which then stands in place of the counter. */
  #readUsageRecord(payload: unknown, timestamp: unknown): void {
    const {
      response_id: response,
      model = this.#model,
      usage,
      thread_token_usage: total,
    } = parseUsageRecord(payload)
    this.#turnHasUsageRecords = true
    if (response && this.#responses.has(response)) return
    if (response) this.#responses.add(response)
    this.#addCall(usage, total, model, timestamp)
  }

  #addCall(
    tokens: TokenCounts,
    total: TokenCounts | null | undefined,
    model: string | undefined,
    timestamp: unknown,
  ) {
    this.conversation.addCall(
      { identity: reading(total ?? tokens), model, tokens, isFast: this.#isFast },
      timeOf(timestamp),
    )
  }
}
