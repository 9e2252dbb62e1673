import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { InputError, messageOf } from '../../src-shared/errors.ts'
import { FORMAT_VERSION, type Manifest, type Problem } from '../../src-shared/run/manifest.ts'
import { createView, type RunView } from '../../src-shared/view/view.ts'
import { ifMissing } from '../store/files.ts'
import { foldJournal } from '../store/journal-reader.ts'
import { JOURNAL, MANIFEST, RECEIPT } from '../store/layout.ts'
import { findOwner } from '../store/lock.ts'
import { readManifest } from '../store/run-directory.ts'

/** A run as any reader sees it, whichever process owns it. */
export interface OpenRun {
  dir: string
  manifest: Manifest
  view: RunView
  /** Whether it has an owner. */
  live: boolean
  problems: Problem[]
}

/** The run directory that a path means: the directory itself, or one of its files. */
export async function locateRun(path: string): Promise<string> {
  const real = await realpath(path).catch(ifMissing)
  if (!real) throw new InputError(`${path} does not exist`)
  const dir = [MANIFEST, JOURNAL, RECEIPT].includes(basename(real)) ? dirname(real) : real
  if (existsSync(join(dir, MANIFEST)) || existsSync(join(dir, JOURNAL))) return dir
  throw new InputError(`${path} is not a run directory: it has no ${MANIFEST} or ${JOURNAL}`)
}

export const unreadable = (file: string, error: unknown): Problem => ({
  file,
  message:
    (error as NodeJS.ErrnoException).code === 'ENOENT'
      ? 'is missing'
      : `cannot be read: ${messageOf(error).split('\n')[0]}`,
})

/** A run with a damaged manifest still opens, under its folder's name. */
export async function readManifestOrStandIn(dir: string, problems: Problem[]): Promise<Manifest> {
  const manifest = await readManifest(dir).catch((error): Manifest => {
    problems.push(
      unreadable(MANIFEST, error.name === 'ZodError' ? new Error('it is not a run manifest') : error),
    )
    return {
      formatVersion: FORMAT_VERSION,
      id: basename(dir),
      name: basename(dir),
      createdAt: 0,
      spec: { task: '' },
    }
  })
  if (manifest.formatVersion > FORMAT_VERSION) {
    problems.push({
      file: MANIFEST,
      message: `has format version ${manifest.formatVersion}, from a newer Treeline, so parts may be missing`,
    })
  }
  return manifest
}

/** A run that this process does not own. Reading it never writes to it. */
export class StoredRun implements OpenRun {
  readonly dir: string
  readonly manifest: Manifest
  readonly view = createView()
  live = false
  readonly #problems: Problem[]
  #trouble: Problem[] = []
  #refreshed: Promise<unknown> = Promise.resolve()

  private constructor(dir: string, manifest: Manifest, problems: Problem[]) {
    this.dir = dir
    this.manifest = manifest
    this.#problems = problems
  }

  static async open(dir: string): Promise<StoredRun> {
    const problems: Problem[] = []
    const run = new StoredRun(dir, await readManifestOrStandIn(dir, problems), problems)
    await run.refresh()
    return run
  }

  get problems(): Problem[] {
    return [...this.#problems, ...this.#trouble]
  }

  /** Reads what was appended since the last time. Resolves to whether anything changed. */
  refresh(): Promise<boolean> {
    const refreshed = this.#refreshed.then(() => this.#catchUp())
    this.#refreshed = refreshed
    return refreshed
  }

  async #catchUp(): Promise<boolean> {
    const { dir, view } = this
    const [wasLive, hadEvents] = [this.live, view.events.rows]
    // The lock is read first: an owner that has gone by now has already written its last event.
    const owner = await findOwner(dir).catch(() => undefined)
    try {
      const tornBytes = await foldJournal(dir, { view, problems: this.#problems })
      const isTorn = tornBytes > 0 && !owner
      this.#trouble = isTorn
        ? [{ file: JOURNAL, line: view.events.rows + 1, message: 'is cut short, and was left out' }]
        : []
    } catch (error) {
      this.#trouble = [unreadable(JOURNAL, error)]
    }
    this.live = owner !== undefined
    return this.live !== wasLive || view.events.rows !== hadEvents
  }
}
