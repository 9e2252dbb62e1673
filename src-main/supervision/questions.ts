import { untilAborted } from '../../src-shared/abort.ts'
import { InputError } from '../../src-shared/errors.ts'
import type { Actor } from '../../src-shared/run/events.ts'
import { ROOT } from '../../src-shared/run/spec.ts'
import type { InstructionAck, OpenQuestion, VerbInput, VerbResults } from '../../src-shared/run/verbs.ts'
import type { Receiver } from '../agents/inbox.ts'
import type { Mailbox } from './mailbox.ts'
import type { RunNode } from './run-node.ts'

type Asking = VerbInput<'ask_parent'>

interface Question extends OpenQuestion {
  node: RunNode
  kind: 'question' | 'approval'
  to: 'person' | 'supervisor'
  /** Set while the node is blocked on the answer. Otherwise the answer goes to its inbox. */
  receiver: Receiver | undefined
}

const ALLOW = 'Allow'
const DENY = 'Deny'

const describe = ({ question, from, text, urgency, choices }: Question): OpenQuestion => ({
  question,
  from,
  text,
  urgency,
  choices,
})

export class Questions {
  /** Whether a model supervisor is there to be asked first. */
  supervisorAnswers = false
  readonly #mailbox: Mailbox
  readonly #open = new Map<string, Question>()
  #asked = 0

  constructor(mailbox: Mailbox) {
    this.#mailbox = mailbox
  }

  list(): OpenQuestion[] {
    return [...this.#open.values()].map(describe)
  }

  ask(node: RunNode, asking: Asking, signal: AbortSignal | undefined): Promise<VerbResults['ask_parent']> {
    return this.#ask(node, 'question', asking, signal)
  }

  /** Only the person can approve. Rejects unless they do. */
  async approve(node: RunNode, request: string, signal: AbortSignal): Promise<void> {
    const asking: Asking = { question: request, urgency: 'blocks-step', choices: [ALLOW, DENY] }
    const { answer = '' } = await this.#ask(node, 'approval', asking, signal)
    if (answer.toLowerCase() !== ALLOW.toLowerCase())
      throw new Error(`The person did not allow it: ${answer}`)
  }

  answer(id: string, text: string, by: Actor): Promise<InstructionAck> {
    const question = this.#open.get(id)
    if (!question) throw new InputError(`There is no open question ${id}`)
    if (by === 'supervisor' && question.to === 'person')
      throw new InputError(`Question ${id} is for the person to answer`)
    this.#open.delete(id)
    return question.node.inbox.send(
      { by, text, interrupt: false, question: { id, text: question.text } },
      question.receiver,
    )
  }

  /** Passes to the person every question that the supervisor has left open. */
  escalate(): void {
    for (const question of this.#open.values()) {
      if (question.to === 'person') continue
      question.to = 'person'
      question.node.log.append({ type: 'question.escalated', question: question.question })
    }
  }

  dropFrom(node: RunNode): void {
    for (const [id, question] of this.#open) if (question.node === node) this.#open.delete(id)
  }

  async #ask(node: RunNode, kind: Question['kind'], asking: Asking, signal: AbortSignal | undefined) {
    const { question: text, urgency, choices } = asking
    const id = `q${++this.#asked}`
    const to = this.supervisorAnswers && kind === 'question' && node.id !== ROOT ? 'supervisor' : 'person'
    const question: Question = {
      question: id,
      from: node.key,
      text,
      urgency,
      choices,
      node,
      kind,
      to,
      receiver: undefined,
    }
    const answered = new Promise<string>((resolve) => {
      if (urgency === 'continue-without') return
      question.receiver = (instruction) => {
        resolve(instruction.text)
        return !signal?.aborted
      }
    })
    // Open before it is visible, so that the quickest answer finds it.
    this.#open.set(id, question)
    await node.log.commit({ type: 'question.asked', question: id, kind, to, urgency, text, choices })
    if (to === 'supervisor') this.#mailbox.post({ event: 'question', ...describe(question) })
    if (!question.receiver) return { question: id }
    try {
      return { question: id, answer: await untilAborted(answered, signal) }
    } finally {
      question.receiver = undefined
      // A question can still be answered after an interrupt. An approval was for a command that will not run now.
      if (kind === 'approval' && this.#open.delete(id))
        node.log.append({ type: 'question.withdrawn', question: id })
    }
  }
}
