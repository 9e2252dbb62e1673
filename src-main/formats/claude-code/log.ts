import { readdir } from 'node:fs/promises'
import { basename, join, parse } from 'node:path'
import { type Call, type CallFacts, Conversation } from '../conversation.ts'
import { copyOf, fieldsOf } from '../fields.ts'
import type { Link, Log, Neighbours } from '../format.ts'
import type { Part, Place } from '../recording.ts'
import { blocksOf, NO_MODEL, parseRow, partsOf, type Row } from './rows.ts'

/** A tool call that started a subagent. */
export interface Spawn {
  toolUseId: string
  description: string | undefined
  type: string | undefined
  prompt: string
  agentId?: string
}

/** The session itself, or one subagent. */
export interface Thread {
  conversation: Conversation
  isSubagent: boolean
  agentId: string | undefined
  sessionId: string | undefined
  spawns: Map<string, Spawn>
  calls: Map<string, Call>
}

/** Enough of a prompt to tell which subagent was given it. */
export const promptKey = (prompt: string): string => copyOf(prompt.slice(0, 200))

const text = (value: unknown) => (typeof value === 'string' ? value : undefined)

/** A reply is a row for each of its blocks, all with usage. The last has the final count. */
function noteCall({ conversation, calls }: Thread, facts: CallFacts, at: number): void {
  const { identity, tokens } = facts
  const call = calls.get(identity ?? '')
  if (call) {
    if (tokens && (tokens.inputTokens > 0 || !call.facts.tokens?.inputTokens)) call.facts = facts
    conversation.extend(call)
  } else {
    const added = conversation.addCall(facts, at)
    if (identity) calls.set(identity, added)
  }
}

export class ClaudeCodeLog implements Log {
  readonly path: string
  /** By agent id. The session's own is ''. */
  readonly threads = new Map<string, Thread>()
  title: string | undefined
  workspace: string | undefined
  /** Whether it has rows that say they were copied from another session. */
  isFork = false
  readonly #threadOfRow = new Map<string, Thread>()
  readonly #sessionIds = new Set<string>()
  #latest: Thread | undefined
  #sideModel: string | undefined

  constructor(path: string) {
    this.path = path
  }

  addRecord(raw: unknown, place: Place): void {
    const row = parseRow(raw)
    const fields = fieldsOf(raw)
    const parts = partsOf(row, raw)
    this.title = text(fields.customTitle) ?? this.title ?? text(fields.aiTitle)
    this.workspace ??= row.cwd
    this.isFork ||= fields.forkedFrom !== undefined || fields.requestSessionId !== undefined
    if (!row.uuid && parts.length === 0 && row.type !== 'assistant') return

    // A row can be written again further down, as after a compaction.
    const earlier = this.#threadOfRow.get(row.uuid ?? '')
    const thread = earlier ?? this.#threadFor(row)
    if (!earlier && row.uuid) this.#threadOfRow.set(row.uuid, thread)
    if (!earlier) thread.conversation.add(parts, place, row.timestamp)
    // A resumed session starts with rows that still name the one before it.
    if (row.sessionId && row.sessionId !== thread.sessionId) {
      thread.sessionId = row.sessionId
      this.#sessionIds.add(row.sessionId)
    }
    this.#latest = thread
    this.#noteCalls(thread, row)
    this.#noteSpawns(thread, row, fields)
  }

  keep(raw: Part, place: Place): void {
    ;(this.#latest ?? this.#thread('')).conversation.keep(raw, place)
  }

  /** Subagents are under `<session id>/subagents`. Earlier versions put them beside the session. */
  async links(neighbours: Neighbours, isInFolder: boolean): Promise<Link[]> {
    if (isInFolder) return []
    const { dir, name } = parse(this.path)
    const own = this.threads.get('')?.sessionId
    const folderOf = (id: string) => join(dir, basename(id).replace(/^\.\.$|\0/g, '_'), 'subagents')
    const paths: string[][] = []
    if (own) {
      for (const top of new Set([folderOf(name), folderOf(own)]))
        for (const folder of await foldersIn(top)) paths.push(await neighbours(folder))
      paths.push(await neighbours(dir, 'parent', own))
    }
    // Those that it names may be filed under the session that it was resumed from.
    const folders = [dir, ...[...this.#sessionIds].filter((id) => own && id !== own).map(folderOf)]
    for (const { spawns } of this.threads.values())
      for (const { agentId } of spawns.values())
        for (const folder of agentId ? folders : []) paths.push(await neighbours(folder, 'id', agentId))
    return paths.flat().map((path) => ({ path }))
  }

  #thread(agentId: string): Thread {
    const thread = this.threads.get(agentId) ?? {
      conversation: new Conversation(),
      isSubagent: agentId !== '',
      agentId: agentId || undefined,
      sessionId: undefined,
      spawns: new Map(),
      calls: new Map(),
    }
    this.threads.set(agentId, thread)
    return thread
  }

  #threadFor({ isSidechain, agentId, uuid, parentUuid }: Row): Thread {
    if (!uuid && !agentId) return this.#latest ?? this.#thread('')
    if (!isSidechain) return this.#thread('')
    if (agentId) return this.#thread(agentId)
    // The first versions wrote subagents among the session's own rows, with nothing but a chain of parents.
    const chain = this.#threadOfRow.get(parentUuid ?? '')
    return chain?.isSubagent ? chain : this.#thread(uuid ?? '')
  }

  #noteCalls(thread: Thread, row: Row): void {
    const { type, message, attachment, timestamp } = row
    if (attachment?.type === 'model_call') {
      // A call on the side, such as a compaction's, is an attachment when it is sent and another when it ends.
      this.#sideModel = attachment.sent?.model ?? this.#sideModel
      const { came } = attachment
      if (came)
        thread.conversation.addCall(
          { identity: came.requestId, model: this.#sideModel, tokens: came.usage?.tokens },
          timestamp,
        )
    }
    if (type !== 'assistant' || !message || message.model === NO_MODEL) return
    const identity = message.id ?? row.requestId ?? row.uuid
    const { model, usage } = message
    noteCall(
      thread,
      { identity, model, tokens: usage?.tokens, usd: row.costUSD, isFast: usage?.isFast },
      timestamp,
    )
    for (const [index, step] of usage?.apart?.entries() ?? [])
      noteCall(
        thread,
        { identity: identity && `${identity} ${index}`, model: step.model ?? model, tokens: step.tokens },
        timestamp,
      )
  }

  #noteSpawns({ spawns }: Thread, { type, message }: Row, fields: Record<string, unknown>): void {
    if (type === 'progress') {
      const spawn = spawns.get(String(fields.parentToolUseID))
      if (spawn) spawn.agentId ??= text(fieldsOf(fields.data).agentId)
    }
    if (!Array.isArray(message?.content)) return
    for (const block of blocksOf(message.content)) {
      if (block.name === 'Task' || block.name === 'Agent') {
        const { description, subagent_type, prompt } = fieldsOf(block.input)
        const toolUseId = String(block.id)
        spawns.set(toolUseId, {
          toolUseId,
          description: text(description),
          type: text(subagent_type),
          prompt: promptKey(String(prompt)),
        })
      }
      const spawn = spawns.size > 0 ? spawns.get(String(block.tool_use_id)) : undefined
      if (!spawn) continue
      const lastWords = text(blocksOf(block.content).at(-1)?.text) ?? ''
      spawn.agentId ??=
        text(fieldsOf(fields.toolUseResult).agentId) ?? /^agentId: ([\w-]+)/m.exec(lastWords)?.[1]
    }
  }
}

/** The folder and all below it, or none if it does not exist. */
async function foldersIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch(() => [])
  return [...new Set(entries.map(({ parentPath }) => parentPath))]
}
