import { mkdir, open, readdir, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import { crc32 } from 'node:zlib'
import eventsSource from '../../src-shared/run/events.ts?raw'
import type { Problem } from '../../src-shared/run/manifest.ts'
import foldSource from '../../src-shared/view/fold.ts?raw'
import type { Table } from '../../src-shared/view/table.ts'
import type { RunView } from '../../src-shared/view/view.ts'
import viewSource from '../../src-shared/view/view.ts?raw'
import { sha256 } from '../store/digest.ts'
import { writeWhole } from '../store/files.ts'

const KEPT = 24
const TABLES = ['events', 'spans', 'ledger'] as const

interface Checkpoint {
  view: RunView
  problems: Problem[]
}

// A file is a CRC-32 of the rest, the header's length, the header, and then each column as it lies
// in memory. Columns start on a multiple of 8, so that they are used in place and never copied.
const PREFIX_BYTES = 8

const padded = (bytes: number) => Math.ceil(bytes / 8) * 8

function encode({ view, problems }: Checkpoint): Uint8Array[] {
  const columns: Uint8Array[] = []
  const hollow = ({ rows, columns: own }: Table<string>) => {
    for (const { buffer, byteOffset } of Object.values(own))
      columns.push(new Uint8Array(buffer, byteOffset, rows * 8))
    return { rows, capacity: rows, columns: Object.fromEntries(Object.keys(own).map((name) => [name, null])) }
  }
  const header = serialize({
    view: { ...view, ...Object.fromEntries(TABLES.map((name) => [name, hollow(view[name])])) },
    problems,
  })
  const prefix = Buffer.alloc(PREFIX_BYTES)
  prefix.writeUInt32LE(header.length, 4)
  const parts = [header, Buffer.alloc(padded(header.length) - header.length), ...columns].filter(
    ({ length }) => length > 0,
  )
  prefix.writeUInt32LE(parts.reduce((sum, part) => crc32(part, sum), crc32(prefix.subarray(4))))
  return [prefix, ...parts]
}

function decode(file: Buffer): Checkpoint | undefined {
  if (crc32(file.subarray(4)) !== file.readUInt32LE()) return undefined
  const headerBytes = file.readUInt32LE(4)
  const checkpoint: Checkpoint = deserialize(file.subarray(PREFIX_BYTES, PREFIX_BYTES + headerBytes))
  let offset = file.byteOffset + PREFIX_BYTES + padded(headerBytes)
  for (const { rows, columns } of TABLES.map((name): Table<string> => checkpoint.view[name])) {
    for (const name in columns) {
      columns[name] = new Float64Array(file.buffer, offset, rows)
      offset += rows * 8
    }
  }
  return checkpoint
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
      // In one read: readFile would take a hundred turns of the event loop.
      await using file = await open(this.#path(stamp))
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow((await file.stat()).size))
      return decode(buffer.subarray(0, bytesRead))
    } catch {
      return undefined
    }
  }

  async save(stamp: string, checkpoint: Checkpoint): Promise<void> {
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 })
      await writeWhole(this.#path(stamp), encode(checkpoint))
      await this.#prune()
    } catch {
      // The next open folds the journal again.
    }
  }

  #path(stamp: string): string {
    return join(this.#folder, sha256([stamp, eventsSource, viewSource, foldSource, encode].join()))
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
