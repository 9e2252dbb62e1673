import type { SearchHit, SearchResults } from '../../src-shared/api/shapes.ts'
import { findOwner } from '../store/lock.ts'
import { readManifest } from '../store/run-directory.ts'
import type { Checkpoints } from './checkpoint.ts'
import { discoverRuns } from './discover.ts'
import { type Document, readDocuments } from './documents.ts'
import type { IndexDatabase, IndexedRun } from './index-database.ts'
import { listingOf } from './listing.ts'
import { StoredRun, sizeIn, stampOf } from './stored-run.ts'

export interface WorkDone {
  changed: IndexedRun['listing'][]
  removed: string[]
  /** Runs that are still to be listed, and runs whose text is still to be indexed. */
  unlisted: number
  unsearchable: number
}

/** Work is done in slices, so that a search never waits long behind it. */
const SLICE_MS = 150
const HITS = 40
const HITS_PER_RUN = 3
const COMPLETIONS = 24

const isLarge = (stamp: string) => sizeIn(stamp) > 4 << 20

const isUnfinished = ({ listing }: IndexedRun) =>
  listing.status === 'running' || listing.status === 'interrupted'

/** Each word is quoted, so that nothing typed is taken for FTS5's own syntax. "Quoted words" are a phrase. */
function ftsQuery(typed: string): string {
  const terms = typed.replaceAll('\0', ' ').match(/"[^"]+"|[^\s"]+/g) ?? []
  return terms
    .filter((term) => /[\p{L}\p{N}]/u.test(term))
    .map((term) => `"${term.replaceAll('"', '')}"`)
    .join(' ')
}

/** Keeps the database in step with the run directories. */
export class RunIndex {
  readonly #db: IndexDatabase
  readonly #checkpoints: Checkpoints
  readonly #runs: Map<string, IndexedRun>
  readonly #unlisted = new Set<string>()
  #removed: string[] = []

  constructor(db: IndexDatabase, checkpoints: Checkpoints) {
    this.#db = db
    this.#checkpoints = checkpoints
    this.#runs = new Map(db.runs().map((run) => [run.listing.dir, run]))
  }

  get listings(): IndexedRun['listing'][] {
    return [...this.#runs.values()].map(({ listing }) => listing)
  }

  /** Finds what is new, changed or gone. Unless it is `thorough`, a run that has ended is taken to be as it was. */
  async scan(folders: string[], thorough: boolean): Promise<void> {
    const isKnown = (dir: string) => !thorough && this.#runs.has(dir)
    const found = new Set(folders.flatMap((folder) => [...discoverRuns(folder, isKnown)]))
    for (const dir of this.#runs.keys()) if (!found.has(dir)) this.#remove(dir)
    for (const dir of found) {
      const run = this.#runs.get(dir)
      if (run && !thorough && !isUnfinished(run)) continue
      const stamp = run && stampOf(dir)
      const isLive = run && isUnfinished(run) && (await findOwner(dir).catch(() => undefined)) !== undefined
      // Whoever shows a live run follows it themselves. Only its text needs catching up.
      if (isLive && run.listing.status === 'running') run.stamp = stamp ?? ''
      else if (!run || run.stamp !== stamp || isLive || run.listing.status === 'running')
        this.#unlisted.add(dir)
    }
  }

  /** One slice of work: listings first and then, if wanted, text. `first` is a run whose text is wanted soonest. */
  async work(withText: boolean, first?: string): Promise<WorkDone> {
    const until = performance.now() + SLICE_MS
    const changed: WorkDone['changed'] = []
    const large: string[] = []
    for (const dir of this.#unlisted) {
      if (performance.now() > until) break
      if (isLarge(stampOf(dir))) large.push(dir)
      else changed.push(await this.#list(dir))
    }
    // A large run takes a slice of its own, so that the small ones are listed without waiting for it.
    if (large[0] && changed.length === 0) changed.push(await this.#list(large[0]))
    const behind = [...this.#runs.values()].filter(({ stamp, textStamp }) => stamp !== textStamp)
    const urgency = ({ listing, stamp }: IndexedRun) => (listing.dir === first ? 2 : isLarge(stamp) ? 0 : 1)
    for (const run of withText ? behind.toReversed().sort((a, b) => urgency(b) - urgency(a)) : []) {
      while (run.textStamp !== run.stamp && performance.now() < until) await this.#indexText(run)
    }
    const unsearchable =
      behind.filter(({ stamp, textStamp }) => stamp !== textStamp).length + this.#unlisted.size
    return { changed, removed: this.#removed.splice(0), unlisted: this.#unlisted.size, unsearchable }
  }

  search(typed: string, within: string | undefined): SearchResults['hits'] {
    const hits = this.#find(ftsQuery(typed), within)
    // The last word may be only half typed.
    const [, before = '', last] = /^([^"]*?)([\p{L}\p{N}]+)$/u.exec(typed) ?? []
    if (hits.length > 0 || !last) return hits
    // One run takes one query, which can afford every completion.
    if (within) return this.#find(`${ftsQuery(typed)}*`, within)
    const words = this.#db.completions(last.toLowerCase(), COMPLETIONS)
    return this.#find(words.map((word) => `(${ftsQuery(before + word)})`).join(' OR '), within)
  }

  #find(query: string, within: string | undefined): SearchHit[] {
    const hitsIn = (run: IndexedRun | undefined, limit: number) =>
      run
        ? this.#db
            .matches(query, run.id, limit)
            .map((hit) => ({ ...hit, run: run.listing.dir, runName: run.listing.name }))
        : []
    if (!query) return []
    if (within) return hitsIn(this.#runs.get(within), HITS)

    const byId = new Map([...this.#runs.values()].map((run) => [run.id, run]))
    const hits: SearchHit[] = []
    for (
      let id = this.#db.nextRunWith(query, 2 ** 22);
      id !== undefined && hits.length < HITS;
      id = this.#db.nextRunWith(query, id)
    ) {
      hits.push(...hitsIn(byId.get(id), HITS_PER_RUN))
    }
    return hits
  }

  async #list(dir: string): Promise<IndexedRun['listing']> {
    const stored = await StoredRun.open(dir, this.#checkpoints)
    await stored.loaded
    const old = this.#runs.get(dir)
    // A live run only grows. Any other that has changed may have changed anywhere.
    const goesOn = old?.listing.status === 'running' && old.listing.id === stored.manifest.id
    if (old && !goesOn) this.#db.removeRun(old.id)
    const listing = listingOf(stored)
    this.#unlisted.delete(dir)
    this.#runs.set(dir, {
      id: this.#db.putRun(stored.stamp, listing),
      stamp: stored.stamp,
      listing,
      textStamp: null,
    })
    return listing
  }

  async #indexText(run: IndexedRun): Promise<void> {
    const { id, listing, stamp } = run
    const bookmark = this.#db.bookmark(id) ?? { bytes: 0, seq: 0, streams: {}, keys: {} }
    const before = bookmark.bytes
    const documents: Document[] = await readDocuments(listing.dir, bookmark).catch(() => [])
    if (before === 0)
      documents.push({ seq: 0, node: '', key: '', source: 'task', text: await taskOf(listing) })
    if (bookmark.bytes === before || bookmark.bytes >= sizeIn(stamp)) run.textStamp = stamp
    this.#db.addDocuments(id, documents, bookmark, run.textStamp)
  }

  #remove(dir: string): void {
    const run = this.#runs.get(dir)
    if (run) this.#db.removeRun(run.id)
    this.#runs.delete(dir)
    this.#removed.push(dir)
  }
}

async function taskOf({ dir, name }: IndexedRun['listing']): Promise<string> {
  const task = await readManifest(dir).then(
    ({ spec }) => spec.task,
    () => '',
  )
  return task.startsWith(name) ? task : `${name}\n${task}`
}
