import { InputError } from '../../src-shared/errors.ts'
import type { Actor } from '../../src-shared/run/events.ts'
import { parseDuration } from '../../src-shared/run/quantities.ts'
import { ROOT, type Spec, type WorkerSpec } from '../../src-shared/run/spec.ts'
import { Attempt, Cancelled, type Settlement } from '../attempt/attempt.ts'
import type { Site } from '../attempt/site.ts'
import type { Journal } from '../store/journal.ts'
import { Mailbox } from './mailbox.ts'
import { Questions } from './questions.ts'
import { Queue } from './queue.ts'
import { RunNode } from './run-node.ts'
import { type Claim, totalBudget } from './shares.ts'
import type { Hire, Staffing } from './staffing.ts'
import { Treasury } from './treasury.ts'

/** A supervisor and its workers, under one budget. */
export class Scope {
  readonly journal: Journal
  readonly staffing: Staffing
  readonly mailbox = new Mailbox()
  readonly questions = new Questions(this.mailbox)
  /** Workers whose settlement is not yet on disk. */
  readonly live = new Set<RunNode>()
  /** Why the scope takes no more workers, once that is so. */
  stopped: string | undefined
  root: RunNode | undefined
  readonly #spec: Spec
  readonly #site: Site
  readonly #treasury: Treasury
  readonly #queue: Queue
  readonly #byKey = new Map<string, RunNode>()
  readonly #byId = new Map<string, RunNode>()

  constructor(spec: Spec, journal: Journal, site: Site, staffing: Staffing) {
    this.journal = journal
    this.staffing = staffing
    this.#spec = spec
    this.#site = site
    this.#treasury = new Treasury(totalBudget(spec))
    this.#queue = new Queue(this.#treasury, spec.concurrency)
  }

  /** Aborted when the whole scope is called off. */
  get signal(): AbortSignal {
    return this.find(ROOT).controller.signal
  }

  /** By id or by key. */
  find(name: string): RunNode {
    const node =
      this.#byId.get(name) ?? this.#byKey.get(name) ?? (name === this.root?.key ? this.root : undefined)
    if (!node) throw new InputError(`There is no worker named "${name}"`)
    return node
  }

  /** Resolves when the supervisor and every worker have settled. If the supervisor fails, its workers carry on. */
  async supervise({ agent, claim }: Hire): Promise<void> {
    const root = new RunNode(this.journal, ROOT, 'supervisor', agent)
    this.root = root
    this.#byId.set(ROOT, root)
    root.inbox.onArrival = () => this.mailbox.wake()
    this.questions.supervisorAnswers = agent.profile.agent === 'model'
    root.log.append({ type: 'node.spawned', parent: null, key: root.key, profile: agent.profile })
    // With too little for a share, its first call says so.
    this.#treasury.request(root, claim)
    root.finished = this.#start(root, this.#spec.task)
      .then((attempt) => attempt.supervise())
      .then((settlement) => this.#settle(root, settlement))
    try {
      await root.finished
    } finally {
      this.stopped ??= 'The supervisor has ended'
      this.questions.supervisorAnswers = false
      this.questions.escalate()
      await Promise.all([...this.live].map((node) => node.finished))
    }
  }

  async spawn(worker: WorkerSpec): Promise<RunNode> {
    const { key, label, task } = worker
    if (this.stopped) throw new InputError(`The run takes no more workers. ${this.stopped}`)
    if (this.#byKey.has(key)) throw new InputError({ field: 'key', message: `"${key}" is taken` })
    const { agent, claim } = this.staffing.hire(worker)
    const node = new RunNode(this.journal, `@${this.#byKey.size + 1}`, key, agent)
    this.#byKey.set(key, node)
    this.#byId.set(node.id, node)
    this.live.add(node)
    const ownTask = task === undefined ? undefined : node.log.value(task)
    const spawned = node.log.commit({
      type: 'node.spawned',
      parent: ROOT,
      key,
      label,
      profile: agent.profile,
      task: ownTask,
    })
    node.finished = spawned
      .then(() => this.#work(node, worker, claim))
      // Only a failed journal rejects here, and the run as a whole reports that.
      .catch(() => {})
      .then(() => {
        this.live.delete(node)
        this.mailbox.post({ event: 'settled', ...node.report() })
      })
    await spawned
    return node
  }

  async cancel(node: RunNode, by: Actor, reason: string): Promise<void> {
    // A supervisor that has ended may still have workers to call off.
    if (node.settlement && node !== this.root) return
    await node.log.commit({ type: 'cancel.requested', by, reason })
    if (node === this.root) this.abort(new Cancelled(reason))
    else this.#interrupt([node], new Cancelled(reason))
  }

  /** Takes no more workers, and calls off those that are live. */
  stop(reason: Error): void {
    this.stopped ??= reason.message
    this.#interrupt([...this.live], reason)
    this.mailbox.wake()
  }

  /** Calls off the supervisor too. */
  abort(reason: Error): void {
    this.stop(reason)
    this.root?.controller.abort(reason)
  }

  #interrupt(nodes: RunNode[], reason: Error): void {
    for (const node of nodes) node.controller.abort(reason)
    this.#queue.withdraw(nodes)
  }

  async #work(node: RunNode, { task = this.#spec.task, budget }: WorkerSpec, claim: Claim): Promise<void> {
    const { controller } = node
    const admission = controller.signal.aborted ? 'withdrawn' : await this.#queue.enter(node, claim)
    if (admission === 'withdrawn')
      return this.#settle(node, { ending: 'cancelled', reason: controller.signal.reason.message })
    if (admission !== 'admitted') return this.#settle(node, { ending: 'refused', reason: admission.refused })

    const time = budget?.time
    const timer =
      time && setTimeout(() => controller.abort(new Error(`Out of time after ${time}`)), parseDuration(time))
    try {
      const attempt = await this.#start(node, task)
      // Not awaited: the next worker's start is committed after this settlement, and shares its sync.
      return this.#settle(node, await attempt.work())
    } finally {
      clearTimeout(timer)
      this.#queue.leave()
    }
  }

  async #start(node: RunNode, task: string): Promise<Attempt> {
    const { key, log, inbox, agent } = node
    node.started = true
    await log.commit({ type: 'node.started' })
    return new Attempt({
      agent,
      site: this.#site,
      approve: (request, signal) => this.questions.approve(node, request, signal),
      session: {
        key,
        task,
        log,
        inbox,
        signal: node.controller.signal,
        account: this.#treasury.accountOf(node),
        ask: (input, signal) => this.questions.ask(node, input, signal),
      },
    })
  }

  #settle(node: RunNode, settlement: Settlement): Promise<void> {
    node.settlement = settlement
    node.inbox.close()
    this.questions.dropFrom(node)
    this.#treasury.refund(node)
    return node.log.commit({ type: 'node.settled', ...settlement, overspent: node.overspent })
  }
}
