import { firstLine, plural, shorten } from '../../src-shared/format.ts'
import type { EventOf } from '../../src-shared/run/events.ts'
import { UNKNOWN_USAGE } from '../../src-shared/run/usage.ts'
import type { PricedTokens } from '../models/prices.ts'
import { copyOf } from './fields.ts'
import { draftsOf, textOf, WHOLE_RECORD } from './parts.ts'
import { DONE, type Draft, draftOf, type Part, type Place, type Strand } from './recording.ts'
import { callEnded, callStarted, spent, UNNAMED_MODEL, usageOfCall } from './spend.ts'

export interface CallFacts {
  /** The same in every file that has a copy of the call. */
  identity?: string
  model: string | undefined
  /** Absent if they were not recorded. */
  tokens: PricedTokens | undefined
  usd?: number
  /** It was at a faster tier, which costs more than the list price. */
  isFast?: boolean
  ending?: EventOf<'call.ended'>['ending']
}

/** The call wrote `drafts[first..end)`. */
export interface Call {
  facts: CallFacts
  first: number
  end: number
  from: number
  to: number
}

const LONGEST_TASK = 2000
/** What a program puts in the user's mouth: tags, its own notices, and slash commands. */
const NOT_TYPED =
  /^\s*(<[a-z]|# AGENTS\.md|Caveat: |\[Request interrupted|This session is being continued|\/\w+\s*$|$)/

const isFromModel = ({ event }: Draft) => event.type === 'text' || event.type === 'tool.started'

/** One agent's side of a transcript, in the order of its file. */
export class Conversation {
  readonly calls: Call[] = []
  /** The first thing that its user typed. */
  task: string | undefined
  readonly #drafts: Draft[] = []
  /** Of the latest draft or call. */
  #time = 0
  /** What the model has written since its last call was recorded. */
  #reply: Omit<Call, 'facts'> | undefined

  static taskIn(parts: Part[]): string | undefined {
    for (const { event, body } of parts) {
      const text = event.type === 'prompt' && event.role === 'user' ? textOf(body) : ''
      if (!NOT_TYPED.test(text)) return copyOf(shorten(text, LONGEST_TASK))
    }
  }

  add(parts: Part[], place: Place, at: number): void {
    this.task ??= Conversation.taskIn(parts)
    for (const draft of draftsOf(parts, place, at)) this.addDraft(draft)
  }

  keep({ event }: Part, place: Place): void {
    this.addDraft(draftOf(0, event, { place, part: WHOLE_RECORD }))
  }

  addDraft(draft: Draft): void {
    draft.at ||= this.#time
    const end = this.#drafts.push(draft)
    if (isFromModel(draft)) {
      this.#reply ??= { first: end - 1, end, from: this.#time || draft.at, to: draft.at }
      this.#reply.end = end
      this.#reply.to = draft.at
    }
    this.#time = draft.at
  }

  /** Records the call that wrote whatever the model has written since the last one. */
  addCall(facts: CallFacts, at: number): Call {
    const { length } = this.#drafts
    const { first, end, from, to } = this.#reply ?? {
      first: length,
      end: length,
      from: this.#time || at,
      to: at,
    }
    const call = { facts, first, end, from, to }
    this.calls.push(call)
    this.#time = Math.max(this.#time, to)
    this.#reply = undefined
    return call
  }

  /** Gives what the model has written since to a call that is already recorded, unless another came between. */
  extend(call: Call): void {
    if (this.#reply && call === this.calls.at(-1)) {
      call.end = this.#reply.end
      call.to = this.#reply.to
    }
    this.#reply = undefined
  }

  /** Whether the model has a prompt or a tool's result to answer, or a tool to wait for. */
  get isMidTurn(): boolean {
    const last = this.#drafts.findLast(({ event }) => event.type !== 'note')?.event
    return last !== undefined && !(last.type === 'text' && last.channel === 'reply')
  }

  /** A fork starts with a copy of its parent's history. That is left out, and so is any later copied call. */
  toStrand(
    names: { id: string; role: string; label?: string },
    isCopy: (call: Call) => boolean = () => false,
  ): Strand {
    const own = this.calls.filter((call) => !isCopy(call))
    const inherited = own[0] ? this.calls.indexOf(own[0]) : this.calls.length
    const drafts: Draft[] = []
    let next = this.#endOfCopy(inherited)
    const takeUpTo = (end: number) => {
      while (next < end) drafts.push(this.#drafts[next++] as Draft)
    }
    for (const { facts, first, end, from, to } of own) {
      const { model = UNNAMED_MODEL, tokens, usd, isFast, ending } = facts
      takeUpTo(first)
      // A call with nothing before it cannot have begun at the time of a copy.
      drafts.push(callStarted(drafts.length > 0 || inherited === 0 ? from : to, model))
      takeUpTo(end)
      const usage = usageOfCall(model, to, tokens, usd)
      if (isFast && usage.usdFrom === 'estimated') usage.usdFrom = 'unknown'
      drafts.push(callEnded(to, usage, ending))
    }
    takeUpTo(this.#drafts.length)
    if (this.calls.length === 0 && this.#reply) drafts.push(spent(0, UNKNOWN_USAGE))
    if (inherited > 0) {
      const body = `This began as a copy of another session. The ${plural(inherited, 'model call')} in that part are shown and counted there.`
      drafts.unshift(draftOf(0, { type: 'note', title: 'Forked', body }))
    }

    const { id, role, label = firstLine(this.task ?? '', 80) || id } = names
    return {
      id,
      key: id,
      label,
      profile: { agent: 'external', role, model: own.findLast(({ facts }) => facts.model)?.facts.model },
      parent: undefined,
      start: drafts.find(({ at }) => at > 0)?.at ?? 0,
      end: drafts.reduce((latest, { at }) => Math.max(latest, at), 0),
      settlement: DONE,
      drafts,
    }
  }

  /** The index of the first draft after these copied calls and their tools' results. */
  #endOfCopy(calls: number): number {
    if (calls === 0) return 0
    let end = this.calls[calls - 1]?.end ?? 0
    const limit = this.calls[calls]?.first ?? this.#drafts.length
    while (end < limit && this.#drafts[end]?.event.type !== 'prompt') end++
    return end
  }
}
