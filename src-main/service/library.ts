import { setTimeout as sleep } from 'node:timers/promises'
import type { RunListing, SearchResults } from '../../src-shared/api/shapes.ts'
import type { IndexMethods, IndexPaths } from '../library/index-thread.ts'
import { listingOf } from '../library/listing.ts'
import type { OpenRun } from '../library/stored-run.ts'
import { Thread } from '../transport/thread.ts'
import type { Changes } from './changes.ts'
import type { Home } from './home.ts'
import type { OpenRuns } from './open-runs.ts'
import type { SettingsStore } from './settings.ts'

type Listing = Omit<RunListing, 'tags'>

const SCAN_MS = 1000
const SCANS_BETWEEN_THOROUGH_ONES = 30

/** Every run that Treeline knows. The index that backs it works on a thread of its own. */
export class Library {
  readonly #home: Home
  readonly #runs: OpenRuns
  readonly #settings: SettingsStore
  readonly #changes: Changes
  readonly #listings = new Map<string, Listing>()
  #started: Promise<Thread<IndexMethods>> | undefined
  #isFollowing = false
  #unsearchable = 0
  #searchedIn: string | undefined

  constructor(home: Home, runs: OpenRuns, settings: SettingsStore, changes: Changes) {
    this.#home = home
    this.#runs = runs
    this.#settings = settings
    this.#changes = changes
    runs.onEnded = (run) => this.note(run)
    runs.findById = async (id) => (await this.listings()).find((listing) => listing.id === id)?.dir
  }

  /** Keeps the index up to date in the background. Without this, each call brings it up to date first. */
  async follow(): Promise<never> {
    this.#isFollowing = true
    for (let scans = 0; ; scans++) {
      // A long backlog of text must not keep a new run from being noticed.
      const until = performance.now() + SCAN_MS
      await this.catchUp(scans % SCANS_BETWEEN_THOROUGH_ONES === 0, true, until).catch(() => {})
      await sleep(Math.max(0, until - performance.now()), undefined, { ref: false })
    }
  }

  /** Lists a run now, without waiting for the index to find it. */
  note(run: OpenRun): void {
    this.#listings.set(run.dir, listingOf(run))
    this.#changes.list()
  }

  forget(dir: string): void {
    this.#listings.delete(dir)
    this.#changes.list()
  }

  async listings(): Promise<Listing[]> {
    await (this.#isFollowing ? this.#thread() : this.catchUp(true, false))
    for (const run of this.#runs.live) this.#listings.set(run.dir, listingOf(run))
    return [...this.#listings.values()]
  }

  async search(query: string, within: string | undefined): Promise<SearchResults> {
    this.#searchedIn = within
    const thread = await this.#thread()
    if (!this.#isFollowing) {
      // A search is what finds a damaged index out, and must come before catching up.
      await thread.call('search', { query, within })
      await this.catchUp(true, true, Infinity, within)
    }
    return { hits: await thread.call('search', { query, within }), unsearchable: this.#unsearchable }
  }

  async catchUp(thorough: boolean, withText: boolean, until = Infinity, extra?: string): Promise<void> {
    const thread = await this.#thread()
    const folders = [this.#home.runs, ...(await this.#settings.read()).watched, ...(extra ? [extra] : [])]
    await thread.call('scan', { folders, thorough })
    for (let isBehind = true; isBehind; ) {
      const { changed, removed, unlisted, unsearchable } = await thread.call('work', {
        withText,
        first: this.#searchedIn,
      })
      for (const dir of removed) this.#listings.delete(dir)
      await this.#take(changed)
      if (changed.length + removed.length > 0 || unsearchable !== this.#unsearchable) this.#changes.list()
      this.#unsearchable = unsearchable
      isBehind = (withText ? unsearchable : unlisted) > 0 && performance.now() < until
    }
  }

  async #take(listings: Listing[]): Promise<void> {
    for (const listing of listings) {
      const { dir, status } = listing
      // Opening a live run follows it, which is how its questions reach the inbox.
      const run = status === 'running' ? await this.#runs.get(dir).catch(() => undefined) : undefined
      this.#listings.set(dir, run ? listingOf(run) : listing)
      if (run || this.#runs.has(dir)) this.#changes.run(dir)
    }
  }

  #thread(): Promise<Thread<IndexMethods>> {
    const start = async () => {
      const { index, checkpoints } = this.#home
      const thread = new Thread<IndexMethods>('index', { index, checkpoints } satisfies IndexPaths)
      await this.#take(await thread.call('listings', undefined))
      return thread
    }
    this.#started ??= start()
    return this.#started
  }
}
