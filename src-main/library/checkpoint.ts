import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import { crc32 } from 'node:zlib'
import eventsSource from '../../src-shared/run/events.ts?raw'
import type { Problem } from '../../src-shared/run/manifest.ts'
import foldSource from '../../src-shared/view/fold.ts?raw'
import { trimmed } from '../../src-shared/view/table.ts'
import type { RunView } from '../../src-shared/view/view.ts'
import viewSource from '../../src-shared/view/view.ts?raw'
import { sha256 } from '../store/digest.ts'
import { writeWhole } from '../store/files.ts'

const KEPT = 24
const SUM_BYTES = 4

interface Checkpoint {
  view: RunView
  problems: Problem[]
}

/**
 * Folded views of large runs, kept outside their directories. They are only a cache: one is used
 * if the journal and the code that folds it are both unchanged, and any failure means folding again.
 */
export class Checkpoints {
  readonly #folder: string

  constructor(folder: string) {
    this.#folder = folder
  }

  /** `stamp` stands for the journal as it is now. */
  async load(stamp: string): Promise<Checkpoint | undefined> {
    try {
      const file = await readFile(this.#path(stamp))
      const body = file.subarray(0, -SUM_BYTES)
      return crc32(body) === file.readUInt32LE(body.length) ? deserialize(body) : undefined
    } catch {
      return undefined
    }
  }

  async save(stamp: string, { view, problems }: Checkpoint): Promise<void> {
    const tables = { events: trimmed(view.events), spans: trimmed(view.spans), ledger: trimmed(view.ledger) }
    const body = serialize({ view: { ...view, ...tables }, problems })
    const sum = Buffer.alloc(SUM_BYTES)
    sum.writeUInt32LE(crc32(body))
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 })
      await writeWhole(this.#path(stamp), [body, sum])
      await this.#prune()
    } catch {
      // The next open folds the journal again.
    }
  }

  #path(stamp: string): string {
    return join(this.#folder, sha256(stamp + eventsSource + viewSource + foldSource))
  }

  async #prune(): Promise<void> {
    const paths = (await readdir(this.#folder)).map((name) => join(this.#folder, name))
    const files = await Promise.all(
      paths.map(async (path) => ({ path, written: (await stat(path)).mtimeMs })),
    )
    for (const { path } of files.sort((a, b) => b.written - a.written).slice(KEPT))
      await rm(path, { force: true })
  }
}
