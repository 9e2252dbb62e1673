import type { Amounts } from '../../src-shared/run/budget.ts'
import type { WorkerReport } from '../../src-shared/run/verbs.ts'
import type { Agent } from '../agents/agent.ts'
import { Inbox } from '../agents/inbox.ts'
import type { Settlement } from '../attempt/attempt.ts'
import type { Journal } from '../store/journal.ts'
import { NodeLog } from '../store/node-log.ts'

/** A node while its run is live. What has already happened to it is in the journal's view. */
export class RunNode {
  readonly id: string
  readonly key: string
  readonly agent: Agent
  readonly log: NodeLog
  readonly inbox: Inbox
  readonly controller = new AbortController()
  started = false
  settlement: Settlement | undefined
  overspent: Amounts | undefined
  /** Resolves when its settlement is on disk. */
  finished: Promise<void> = Promise.resolve()

  constructor(journal: Journal, id: string, key: string, agent: Agent) {
    this.id = id
    this.key = key
    this.agent = agent
    this.log = new NodeLog(journal, id)
    this.inbox = new Inbox(this.log, agent.profile.agent === 'model')
  }

  report(): WorkerReport {
    const { ending, verdict, score, reason } = this.settlement ?? {}
    return {
      worker: this.id,
      key: this.key,
      status: ending ?? (this.started ? 'running' : 'queued'),
      verdict,
      score,
      reason,
    }
  }
}
