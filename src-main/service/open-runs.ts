import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import type { RunListing } from '../../src-shared/api/shapes.ts'
import { messageOf } from '../../src-shared/errors.ts'
import type { Problem } from '../../src-shared/run/manifest.ts'
import { Moment } from '../../src-shared/view/moment.ts'
import type { Registry } from '../library/registry.ts'
import { locateRun, type OpenRun, StoredRun } from '../library/stored-run.ts'
import { JOURNAL } from '../store/layout.ts'
import { findOwner } from '../store/lock.ts'
import type { LiveRun } from '../supervision/run.ts'
import type { Changes } from './changes.ts'

const POLL_MS = 100
const POLLS_BETWEEN_SCANS = 10
const ENDED_RUNS_KEPT = 4

export function listingOf({ dir, manifest, view }: OpenRun, moment: Moment): RunListing {
  const { id, name, createdAt } = manifest
  const waiting = moment.openQuestions.filter(({ status }) => status === 'with-person').length
  return {
    dir,
    id,
    name,
    createdAt,
    status: moment.status,
    usage: moment.usage,
    scripted: view.scripted,
    waiting,
  }
}

/** The runs that this process holds in memory: those it owns, those it follows, and the last few that were looked at. */
export class OpenRuns {
  readonly owned = new Map<string, LiveRun>()
  readonly #registry: Registry
  readonly #changes: Changes
  /** In order of last use. */
  readonly #open = new Map<string, Promise<OpenRun>>()
  readonly #live = new Map<string, OpenRun>()
  readonly #launched = new Map<string, Promise<void>>()
  #known = new Set<string>()
  readonly #endedListings = new Map<string, RunListing>()

  constructor(registry: Registry, changes: Changes) {
    this.#registry = registry
    this.#changes = changes
  }

  get live(): OpenRun[] {
    return [...this.#live.values()]
  }

  /** A run's directory, from a path or an id. */
  async locate(run: string): Promise<string> {
    if (this.#open.has(run)) return run
    const byId = join(this.#registry.folder, run)
    return locateRun(run === basename(run) && !existsSync(run) && existsSync(byId) ? byId : run)
  }

  async get(run: string): Promise<OpenRun> {
    const dir = await this.locate(run)
    const opened = this.#open.get(dir) ?? this.#read(dir)
    this.#open.delete(dir)
    this.#open.set(dir, opened)
    const idle = [...this.#open.keys()].filter((other) => !this.#live.has(other) && other !== dir)
    for (const other of idle.slice(0, -ENDED_RUNS_KEPT)) this.#open.delete(other)
    return opened
  }

  /** Resolves when a run that this process launched has ended, and rejects if it could not be recorded. */
  async ended(dir: string): Promise<void> {
    await this.#launched.get(dir)
  }

  /** Forgets what was read, after this process has changed the run. */
  forget(dir: string): void {
    this.#open.delete(dir)
    this.#changes.run(dir)
  }

  /** Shares the owner's own view, so that nothing is shown before it is on disk. */
  adopt(owned: LiveRun): void {
    const { dir, manifest, journal } = owned
    const problems: Problem[] = []
    const run: OpenRun = { dir, manifest, view: journal.view, live: true, problems }
    this.owned.set(dir, owned)
    this.#launched.set(dir, owned.finished)
    this.#open.set(dir, Promise.resolve(run))
    this.#live.set(dir, run)
    journal.listen(() => this.#changes.run(dir))
    void owned.finished
      .catch((error) => problems.push({ file: JOURNAL, message: messageOf(error) }))
      .then(() => {
        run.live = false
        this.owned.delete(dir)
        this.#live.delete(dir)
        this.#changes.run(dir)
      })
    this.#changes.run(dir)
  }

  async list(): Promise<RunListing[]> {
    const listings: RunListing[] = []
    for (const dir of await this.#registry.directories()) {
      const listing = this.#endedListings.get(dir) ?? (await this.#listing(dir).catch(() => undefined))
      if (listing) listings.push(listing)
    }
    return listings.sort((a, b) => b.createdAt - a.createdAt)
  }

  /** Follows runs that other processes own, by polling: a file watcher can fail, or run out. */
  follow(): void {
    const poll = async (count: number) => {
      if (count % POLLS_BETWEEN_SCANS === 0) await this.#scan().catch(() => {})
      for (const run of this.live) {
        if (run instanceof StoredRun && (await run.refresh())) this.#changes.run(run.dir)
        if (!run.live) this.#live.delete(run.dir)
      }
      setTimeout(poll, POLL_MS, count + 1).unref()
    }
    void poll(0)
  }

  /** Notices runs that have come or gone, and unfinished ones that another process has taken up. */
  async #scan(): Promise<void> {
    const gone = this.#known
    this.#known = new Set()
    for (const dir of await this.#registry.directories()) {
      const isNew = !gone.delete(dir)
      if (isNew && !existsSync(join(dir, JOURNAL))) continue
      this.#known.add(dir)
      if (isNew && (await findOwner(dir))) await this.get(dir)
      if (isNew) this.#changes.run(dir)
    }
    for (const dir of gone) this.#changes.run(dir)
    for (const run of await Promise.all(this.#open.values())) {
      if (run.live || run.view.ended || !(run instanceof StoredRun) || !(await run.refresh())) continue
      if (run.live) this.#live.set(run.dir, run)
      this.#changes.run(run.dir)
    }
  }

  async #read(dir: string): Promise<OpenRun> {
    const run = await StoredRun.open(dir)
    if (run.live && !this.#live.has(dir)) this.#live.set(dir, run)
    return run
  }

  async #listing(dir: string): Promise<RunListing> {
    const run = await this.get(dir)
    const listing = listingOf(run, new Moment(run.view, run.live))
    if (run.view.ended) this.#endedListings.set(dir, listing)
    return listing
  }
}
