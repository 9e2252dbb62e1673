import type { RunNode } from './run-node.ts'
import type { Claim } from './shares.ts'
import type { Treasury } from './treasury.ts'

/** A worker leaves the queue with a slot and its share, or with the reason that it will get neither. */
export type Admission = 'admitted' | 'withdrawn' | { refused: string }

interface Ticket {
  node: RunNode
  claim: Claim
  resolve(admission: Admission): void
}

/** First come, first served: a large claim at the front is not starved by small ones behind it. */
export class Queue {
  readonly #treasury: Treasury
  readonly #waiting = new Map<RunNode, Ticket>()
  readonly #order: RunNode[] = []
  #front = 0
  #freeSlots: number

  constructor(treasury: Treasury, concurrency: number) {
    this.#treasury = treasury
    this.#freeSlots = concurrency
  }

  enter(node: RunNode, claim: Claim): Promise<Admission> {
    return new Promise((resolve) => {
      this.#waiting.set(node, { node, claim, resolve })
      this.#order.push(node)
      this.#advance()
    })
  }

  withdraw(nodes: RunNode[]): void {
    for (const node of nodes) {
      this.#waiting.get(node)?.resolve('withdrawn')
      this.#waiting.delete(node)
    }
    this.#advance()
  }

  /** An admitted worker has settled and been refunded. */
  leave(): void {
    this.#freeSlots++
    this.#advance()
  }

  #advance(): void {
    for (; this.#freeSlots > 0 && this.#front < this.#order.length; this.#front++) {
      const ticket = this.#waiting.get(this.#order[this.#front] as RunNode)
      if (!ticket) continue
      const decision = this.#treasury.request(ticket.node, ticket.claim)
      if (decision === 'wait') return
      if (decision === 'granted') this.#freeSlots--
      this.#waiting.delete(ticket.node)
      ticket.resolve(decision === 'granted' ? 'admitted' : decision)
    }
  }
}
