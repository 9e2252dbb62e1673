import { existsSync } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { RunListing, SearchResults } from '../../src-shared/api/shapes.ts'
import { listingOf } from '../../src-shared/queries/listing.ts'
import { isImport } from '../../src-shared/run/formats.ts'
import { isRuntimeDirectory } from '../formats/agent-runtime/layout.ts'
import type { IndexMethods, IndexPaths } from '../library/indexer.ts'
import { Kept } from '../library/kept.ts'
import type { OpenRun } from '../library/open-run.ts'
import { Registry } from '../library/registry.ts'
import { isEvalDirectory, isRunDirectory } from '../store/layout.ts'
import type { Thread } from '../transport/thread.ts'
import type { Changes } from './changes.ts'
import type { Home } from './home.ts'
import type { OpenRuns } from './open-runs.ts'
import type { SettingsStore } from './settings.ts'

type Listing = Omit<RunListing, 'tags'>

type Index = Pick<Thread<IndexMethods>, 'call'>

const SCAN_MS = 1000
const MANY_RUNS = 500
const SCANS_BETWEEN_THOROUGH_ONES = 30

/** Every run that Treeline knows. While it is followed, the index that backs it works on a thread of its own. */
export class Library {
  readonly kept: Kept
  readonly registry: Registry
  readonly #home: Home
  readonly #runs: OpenRuns
  readonly #settings: SettingsStore
  readonly #changes: Changes
  readonly #listings = new Map<string, Listing>()
  #started: Promise<Index> | undefined
  #isFollowing = false
  #scans = 0
  #unsearchable = 0
  #searchedIn: string | undefined

  constructor(home: Home, runs: OpenRuns, settings: SettingsStore, changes: Changes) {
    this.kept = new Kept(home.kept)
    this.registry = new Registry(home.runs)
    this.#home = home
    this.#runs = runs
    this.#settings = settings
    this.#changes = changes
  }

  /** Keeps the index up to date in the background. Without this, each call brings it up to date first. */
  async follow(): Promise<never> {
    this.#isFollowing = true
    // What is known already is shown first, with the processor to itself.
    await this.#index().catch(() => {})
    if (this.#listings.size > MANY_RUNS) await sleep(SCAN_MS, undefined, { ref: false })
    for (;;) {
      // A long backlog of text must not keep a new run from being noticed.
      const until = performance.now() + SCAN_MS
      await this.catchUp(this.#scans++ % SCANS_BETWEEN_THOROUGH_ONES === 0, true, until).catch(() => {})
      await sleep(Math.max(0, until - performance.now()), undefined, { ref: false })
    }
  }

  /** A folder of sessions can be looked at as a whole, but it is by watching it that they come into the library. */
  async isOneRun(path: string): Promise<boolean> {
    return (
      isRunDirectory(path) || isEvalDirectory(path) || isRuntimeDirectory(path) || (await stat(path)).isFile()
    )
  }

  /** Makes the next scan a thorough one. */
  rescan(): void {
    this.#scans = 0
  }

  /** Lists a run now, without waiting for the index to find it. */
  note(run: OpenRun): void {
    this.#set(run)
    this.#changes.list()
  }

  /** Lets go of a run, and returns what to delete. Of an import that is only Treeline's own copy, never another program's file. */
  async release(dir: string): Promise<string[]> {
    if (isRunDirectory(dir) || isEvalDirectory(dir)) return [dir]
    await this.registry.remove(dir)
    const run = await this.#runs.getImport(dir).catch(() => undefined)
    const parts = run?.source.files.flatMap(({ path, isReference }) => (isReference ? [] : path)) ?? []
    const paths = run?.source.isFolder ? [dir] : [dir, ...parts, ...((await run?.source.companions()) ?? [])]
    const copies = paths.map((path) => this.kept.copyOf(path))
    const isReceived = dirname(dir) === (await realpath(this.#home.received).catch(() => undefined))
    return [...new Set([...copies, ...(isReceived ? [dir] : [])])].filter(existsSync)
  }

  /** After a run has been deleted. An import's original may still be there, and the index then decides. */
  forget(dir: string): void {
    if (!existsSync(dir)) this.#listings.delete(dir)
    this.rescan()
    this.#changes.list()
  }

  async listings(): Promise<Listing[]> {
    await (this.#isFollowing ? this.#index() : this.catchUp(true, false))
    for (const run of this.#runs.live) this.#set(run)
    // A session that was moved or compressed, as Codex does, has not been lost, and its copy need not stand in.
    const all = [...this.#listings.values()]
    const isCopy = ({ dir, kept }: Listing) => kept && this.kept.holds(dir)
    const nameOf = ({ id, createdAt, nodeCount, usage }: Listing) =>
      `${id} ${createdAt} ${nodeCount} ${usage.inputTokens}`
    const originals = new Set(all.some(isCopy) ? all.filter((listing) => !isCopy(listing)).map(nameOf) : [])
    return all.filter((listing) => !isCopy(listing) || !originals.has(nameOf(listing)))
  }

  async search(query: string, within: string | undefined): Promise<SearchResults> {
    this.#searchedIn = within ?? this.#searchedIn
    const index = await this.#index()
    if (!this.#isFollowing) {
      // A search is what finds a damaged index out, and must come before catching up.
      await index.call('search', { query, within })
      await this.catchUp(true, true)
    }
    return { hits: await index.call('search', { query, within }), unsearchable: this.#unsearchable }
  }

  async catchUp(thorough: boolean, withText: boolean, until = Infinity): Promise<void> {
    const index = await this.#index()
    const { watched, keepsCopies } = await this.#settings.read()
    const folders = [this.#home.runs, this.#home.received, ...watched]
    await index.call('scan', { folders, extra: this.#searchedIn, thorough, keepsAll: keepsCopies })
    for (let isBehind = true; isBehind;) {
      const { changed, removed, unlisted, unsearchable } = await index.call('work', withText)
      for (const dir of removed) this.#listings.delete(dir)
      await this.#take(changed)
      if (changed.length + removed.length > 0 || unsearchable !== this.#unsearchable) this.#changes.list()
      this.#unsearchable = unsearchable
      isBehind = (withText ? unsearchable : unlisted) > 0 && performance.now() < until
    }
  }

  #set(run: OpenRun): void {
    if (run.manifest.isPartOfEval) return
    this.#listings.set(run.dir, {
      ...listingOf(run),
      kept: isImport(run.format) && this.kept.has(run.dir),
    })
  }

  async #take(listings: Listing[]): Promise<void> {
    for (const listing of listings) {
      const { dir, status, format } = listing
      // Opening a live run follows it, which is how its questions reach the inbox.
      const run =
        status === 'running' && !isImport(format)
          ? await this.#runs.get(dir).catch(() => undefined)
          : undefined
      if (run) this.#set(run)
      else this.#listings.set(dir, listing)
      if (run || this.#runs.has(dir)) this.#changes.run(dir)
    }
  }

  /** A command has nothing else to do meanwhile, so it is spared the start of a thread. */
  async #connect(): Promise<Index> {
    if (this.#isFollowing)
      return new (await import('../transport/thread.ts')).Thread<IndexMethods>(
        'index',
        this.#home satisfies IndexPaths,
      )
    const methods = (await import('../library/indexer.ts')).indexerOf(this.#home)
    return { call: (method, input) => methods[method](input as never) as never }
  }

  #index(): Promise<Index> {
    const start = async () => {
      const index = await this.#connect()
      await this.#take(await index.call('listings', undefined))
      return index
    }
    this.#started ??= start()
    return this.#started
  }
}
