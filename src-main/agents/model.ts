import type { ModelMessage, ToolResultPart } from 'ai'
import { messageOf } from '../../src-shared/errors.ts'
import type { Model } from '../models/catalog.ts'
import { Meter } from '../models/meter.ts'
import type { ToolCall } from '../models/stream.ts'
import type { Agent, Session } from './agent.ts'
import type { Received } from './inbox.ts'
import type { Tool, ToolOutput } from './tool.ts'

export interface ModelRole {
  model: Model
  /** The system prompt, before the profile's instructions. */
  briefing: string
  instructions: string | undefined
  tools: Tool[]
  /** Asked when the model ends a turn with no tool call. A message carries the conversation on. */
  whenIdle?(signal: AbortSignal): Promise<string | undefined>
}

/** A streaming tool loop, for workers and supervisors alike. */
export function modelAgent(role: ModelRole): Agent {
  const { model, instructions, tools } = role
  const scripted = model.endpoint.scripted ?? false
  return {
    profile: {
      agent: 'model',
      model: model.name,
      scripted,
      instructions,
      tools: tools.map(({ name }) => name),
    },
    run: (session) => new Conversation(role, session).run(),
  }
}

function phrase({ by, text, question }: Received): string {
  if (question) return `The answer to your question "${question.text}": ${text}`
  return `A steer from ${by === 'supervisor' ? 'your supervisor' : 'the person'}: ${text}`
}

class Conversation {
  readonly #role: ModelRole
  readonly #session: Session
  readonly #meter: Meter
  readonly #system: string
  readonly #messages: ModelMessage[] = []

  constructor(role: ModelRole, session: Session) {
    this.#role = role
    this.#session = session
    this.#meter = new Meter(role.model, session.account, session.log)
    this.#system = [role.briefing, role.instructions].filter(Boolean).join('\n\n')
  }

  async run(): Promise<string> {
    const { log, inbox, signal, task } = this.#session
    log.append({ type: 'prompt', role: 'system', text: log.value(this.#system) })
    this.#tell(task)
    for (;;) {
      const read = (instruction: Received) => this.#tell(phrase(instruction), instruction.id)
      const result = await inbox.turn(signal, read, (turnSignal) => this.#takeTurn(turnSignal))
      signal.throwIfAborted()
      if (result === undefined || inbox.hasUnread) continue
      // In the same tick as the test above, so that no steer can slip in unread.
      inbox.close()
      return result
    }
  }

  /** Resolves to the result if the model has finished. */
  async #takeTurn(signal: AbortSignal): Promise<string | undefined> {
    const { tools, whenIdle } = this.#role
    const reply = await this.#meter.call({ system: this.#system, messages: this.#messages, tools }, signal)
    this.#messages.push(...reply.messages)
    if (reply.ending === 'interrupted') return undefined
    if (reply.toolCalls.length > 0) return this.#runTools(reply.toolCalls, signal)

    const next = reply.truncated
      ? 'Your reply was cut off at the output limit. Carry on.'
      : await whenIdle?.(signal)
    if (next === undefined) return reply.text
    this.#tell(next)
    return undefined
  }

  /** One at a time: a later call may lean on an earlier one, and file tools must not race a shell. */
  async #runTools(calls: ToolCall[], signal: AbortSignal): Promise<string | undefined> {
    const { log } = this.#session
    const content: ToolResultPart[] = []
    let result: string | undefined
    let anyFailed = false
    for (const { id, name, input } of calls) {
      const call = log.nextId()
      await log.commit({ type: 'tool.started', call, name, input: log.value(JSON.stringify(input ?? null)) })
      const output: ToolOutput = await this.#runTool(name, input, anyFailed, signal).catch(
        (error): ToolOutput => ({ text: messageOf(error), failed: true }),
      )
      // The model must not see a key that a file happened to hold, and so must not repeat it.
      const value = log.journal.redactor.text(output.text)
      const failed = output.failed ?? false
      anyFailed ||= failed
      log.append({ type: 'tool.ended', call, failed, output: log.value(value) })
      content.push({
        type: 'tool-result',
        toolCallId: id,
        toolName: name,
        output: { type: failed ? 'error-text' : 'text', value },
      })
      result ??= output.result
    }
    this.#messages.push({ role: 'tool', content })
    return result
  }

  async #runTool(
    name: string,
    input: unknown,
    followsFailure: boolean,
    signal: AbortSignal,
  ): Promise<ToolOutput> {
    signal.throwIfAborted()
    if (name === 'submit_result' && followsFailure)
      throw new Error(
        'Not submitted: an earlier call in this turn failed. Read its result before you finish.',
      )
    const tool = this.#role.tools.find((candidate) => candidate.name === name)
    if (!tool) throw new Error(`There is no tool named ${name}`)
    return tool.run(input, this.#session, signal)
  }

  #tell(text: string, instruction?: string): void {
    const { log } = this.#session
    log.append({ type: 'prompt', role: 'user', text: log.value(text), instruction })
    this.#messages.push({ role: 'user', content: text })
  }
}
