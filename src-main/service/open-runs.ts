import { existsSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { InputError, messageOf } from '../../src-shared/errors.ts'
import { lookAt } from '../../src-shared/queries/look.ts'
import { isImport } from '../../src-shared/run/formats.ts'
import type { Problem } from '../../src-shared/run/manifest.ts'
import { Checkpoints } from '../library/checkpoint.ts'
import type { EvalRun } from '../library/eval/eval-run.ts'
import type { ImportedRun } from '../library/imported-run.ts'
import { Kept } from '../library/kept.ts'
import { locateRun, type OpenRun } from '../library/open-run.ts'
import { StoredRun } from '../library/stored-run.ts'
import { isClaimDirectory, isEvalDirectory, isRunDirectory, JOURNAL } from '../store/layout.ts'
import { storedPayloads } from '../store/payloads.ts'
import type { LiveRun } from '../supervision/run.ts'
import type { Changes } from './changes.ts'
import type { Home } from './home.ts'
import { type Pace, poll } from './poll.ts'

/** A journal is only read on. An eval or an import is gone through again, so a large one is looked at less often. */
const PACES = {
  treeline: { everyMs: 100, rest: 0 },
  eval: { everyMs: 100, rest: 10 },
  import: { everyMs: 300, rest: 10 },
} satisfies Record<string, Pace>
const ENDED_RUNS_KEPT = 3
/** Once every attempt has its result, the other processes of an eval have only their receipts to write. */
const OTHERS_END_WITHIN_MS = 5000

interface Options {
  /** Whether to answer about a large run from the part that has been read so far. */
  progressive: boolean
  onEnded(run: OpenRun): void
  /** For an id that names nothing in Treeline's own folder of runs. */
  findById(id: string): Promise<string | undefined>
}

/** The runs that this process holds in memory: those it owns, those it follows, and the last few that were looked at. */
export class OpenRuns {
  readonly owned = new Map<string, LiveRun>()
  readonly #home: Home
  readonly #changes: Changes
  readonly #options: Options
  readonly #checkpoints: Checkpoints
  readonly #kept: Kept
  /** In order of last use. */
  readonly #open = new Map<string, Promise<OpenRun>>()
  readonly #live = new Map<string, OpenRun>()
  readonly #launched = new Map<string, Promise<void>>()

  constructor(home: Home, changes: Changes, options: Options) {
    this.#options = options
    this.#home = home
    this.#kept = new Kept(home.kept)
    this.#changes = changes
    this.#checkpoints = new Checkpoints(home.checkpoints)
  }

  get live(): OpenRun[] {
    return [...this.#live.values()]
  }

  has(dir: string): boolean {
    return this.#open.has(dir)
  }

  /** A run's directory, from a path or an id. For an import that has been deleted, its kept copy. */
  async locate(run: string): Promise<string> {
    if (this.#open.has(run)) return run
    if (existsSync(run)) return locateRun(run)
    const isId = run === basename(run)
    const elsewhere = [this.#kept.copyOf(resolve(run)), ...(isId ? [join(this.#home.runs, run)] : [])]
    return locateRun(
      elsewhere.find(existsSync) ?? (isId ? await this.#options.findById(run) : undefined) ?? run,
    )
  }

  /** The run as far as it has been read. A large one goes on loading, and announces its progress. */
  async peek(run: string): Promise<OpenRun> {
    const dir = await this.locate(run)
    const opened = this.#open.get(dir) ?? this.#read(dir)
    this.#open.delete(dir)
    this.#open.set(dir, opened)
    this.#letGoOfIdle()

    const found = await opened.catch((error) => {
      this.#open.delete(dir)
      throw error
    })
    if (!found.isStale) return found
    if (this.#open.get(dir) === opened) this.#open.delete(dir)
    return this.peek(dir)
  }

  /** For what only an import can do. */
  async getImport(name: string): Promise<ImportedRun | undefined> {
    const run = await this.get(name)
    return isImport(run.format) ? (run as ImportedRun) : undefined
  }

  async getEval(name: string): Promise<EvalRun> {
    const run = await this.get(name)
    if (run.format !== 'eval') throw new InputError(`${name} is not an eval`)
    return run as EvalRun
  }

  /** The run, read to its end. */
  async get(name: string): Promise<OpenRun> {
    const run = await this.peek(name)
    await run.loaded
    return run
  }

  /** A run at the moment that a request names. `now` is the time at that moment's right edge. */
  async look({ run: name, at }: { run: string; at?: number }) {
    return lookAt(await this.peek(name), at)
  }

  /** Resolves when a run that this process launched has ended, and rejects if it could not be recorded. */
  async ended(dir: string): Promise<void> {
    await this.#launched.get(dir)
  }

  /** This process has joined an eval, as the run in `member`. Its end is when the eval shows that. */
  async adoptEval(dir: string, member: string): Promise<void> {
    if (!this.#live.has(dir)) this.forget(dir)
    const shown = async () => {
      await this.ended(member)
      const until = performance.now() + OTHERS_END_WITHIN_MS
      const isAwaited = ({ members, hasEveryResult }: EvalRun) =>
        (members.find((each) => each.dir === member)?.isLive ?? true) ||
        (performance.now() < until && hasEveryResult)
      for (let run = await this.getEval(dir); run.live && isAwaited(run); run = await this.getEval(dir))
        await sleep(10)
    }
    await this.getEval(dir)
    this.#launched.set(dir, shown())
    this.#launched.get(dir)?.catch(() => {})
  }

  announce(dir: string): void {
    this.#changes.run(dir)
  }

  /** Forgets what was read, after this process has changed the run. */
  forget(dir: string): void {
    this.#open.delete(dir)
    this.#changes.run(dir)
  }

  /** Shares the owner's own view, so that nothing is shown before it is on disk. `follow` goes along with the run, and resolves to a warning if it has one. */
  adopt(owned: LiveRun, follow: (run: OpenRun) => Promise<string | undefined>): void {
    const { dir, manifest, journal } = owned
    const problems: Problem[] = []
    const run: OpenRun = {
      dir,
      format: 'treeline',
      manifest,
      view: journal.view,
      payloads: storedPayloads(journal),
      live: true,
      problems,
      progress: 1,
      loaded: Promise.resolve(),
    }
    this.owned.set(dir, owned)
    const followed = follow(run)
      .catch(messageOf)
      .then((warning) => {
        run.warning = warning
        if (warning) this.#changes.run(dir)
      })
    this.#launched.set(
      dir,
      Promise.allSettled([owned.finished, followed]).then(() => owned.finished),
    )
    this.#launched.get(dir)?.catch(() => {})
    this.#open.set(dir, Promise.resolve(run))
    this.#live.set(dir, run)
    journal.listen(() => this.#changes.run(dir))
    void owned.finished
      .catch((error) => problems.push({ file: JOURNAL, message: messageOf(error) }))
      .then(() => {
        run.live = false
        this.owned.delete(dir)
        // Another process may resume it, and this view would not follow that.
        if (!journal.view.ended && problems.length === 0) this.#open.delete(dir)
        this.#end(run)
      })
    this.#changes.run(dir)
  }

  async #read(dir: string): Promise<OpenRun> {
    if (isRunDirectory(dir)) return this.#readStored(dir)
    if (isEvalDirectory(dir)) return this.#readEval(dir)
    return isClaimDirectory(dir)
      ? (await import('../library/eval/claims-run.ts')).ClaimsRun.open(dir)
      : this.#readImport(dir)
  }

  async #readEval(dir: string): Promise<OpenRun> {
    const run = await (await import('../library/eval/eval-run.ts')).EvalRun.open(dir)
    if (run.live && !this.#live.has(dir)) void this.#follow(run)
    return run
  }

  async #readImport(path: string): Promise<OpenRun> {
    const { ImportedRun } = await import('../library/imported-run.ts')
    const run = await ImportedRun.open(path, this.#home, () => this.#changes.run(path))
    if (!this.#options.progressive) await run.loaded
    void this.#followImport(run)
    return run
  }

  /** Its files may grow at any time, so it is followed for as long as it is open. */
  async #followImport(run: ImportedRun): Promise<void> {
    await run.loaded.catch(() => {})
    await poll(PACES.import, async () => {
      if ((await this.#open.get(run.dir)?.catch(() => undefined)) !== run) return false
      // The next request for it finds the copy.
      const isLost = !existsSync(run.dir) && this.#kept.has(run.dir)
      if (isLost) this.forget(run.dir)
      else await this.#refresh(run)
      return !isLost
    })
  }

  async #readStored(dir: string): Promise<OpenRun> {
    const run = await StoredRun.open(dir, this.#checkpoints, () => this.#changes.run(dir))
    if (run.live && !this.#live.has(dir)) void this.#follow(run)
    if (!this.#options.progressive) await run.loaded
    return run
  }

  async #follow(run: StoredRun | EvalRun): Promise<void> {
    this.#live.set(run.dir, run)
    await poll(PACES[run.format], async () => {
      await this.#refresh(run)
      return run.live
    })
    this.#end(run)
  }

  async #refresh(run: StoredRun | EvalRun | ImportedRun): Promise<void> {
    if (await run.refresh()) this.#changes.run(run.dir)
  }

  #end(run: OpenRun): void {
    if (this.#live.get(run.dir) === run) this.#live.delete(run.dir)
    this.#letGoOfIdle()
    this.#options.onEnded(run)
    this.#changes.run(run.dir)
  }

  #letGoOfIdle(): void {
    const idle = [...this.#open.keys()].filter((other) => !this.#live.has(other))
    for (const other of idle.slice(0, -ENDED_RUNS_KEPT)) this.#open.delete(other)
  }
}
