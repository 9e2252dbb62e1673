import { mkdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite'
import { MATCH_END, MATCH_START, type RunListing, type SearchHit } from '../../src-shared/api/shapes.ts'
import type { Bookmark, Document } from './documents.ts'

export interface IndexedRun {
  id: number
  /** The journal as it was when `listing` was made. */
  stamp: string
  listing: Omit<RunListing, 'tags'>
  /** Of an import, every file that is part of it. */
  files: string[] | null
  /** The stamp up to which its text is indexed. */
  textStamp: string | null
}

/** Raise it with any change to what is stored, and the index is rebuilt. */
const VERSION = 3

// Ids are never reused, since the app and the CLI may each hold some at once.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY AUTOINCREMENT, dir TEXT UNIQUE, stamp TEXT, listing TEXT, files TEXT, textStamp TEXT, bookmark TEXT);
  CREATE VIRTUAL TABLE IF NOT EXISTS documents USING fts5(text, node UNINDEXED, key UNINDEXED, source UNINDEXED);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5vocab(documents, instance);
  PRAGMA user_version = ${VERSION};`

/** A document's rowid is its run's id and then its seq, so that a run is one range of rowids. */
const SEQS_PER_RUN = 2 ** 30

const rangeOf = (id: number) => [id * SEQS_PER_RUN, (id + 1) * SEQS_PER_RUN - 1] as const

export function deleteIndex(path: string): void {
  for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true })
}

/** The SQLite file. Everything in it can be made again from the run directories. */
export class IndexDatabase {
  readonly #db: DatabaseSync
  readonly #statements = new Map<string, StatementSync>()

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    this.#db = new DatabaseSync(path)
    this.#db.exec('PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF')
    const [stored] = this.#all<{ user_version: number }>('PRAGMA user_version')
    if (stored?.user_version === 0) this.#db.exec(SCHEMA)
    else if (stored?.user_version !== VERSION) throw new Error('The index is of another version')
  }

  close(): void {
    this.#db.close()
  }

  runs(): IndexedRun[] {
    // One JSON text crosses from SQLite several times faster than ten thousand rows.
    const sql = `SELECT json_group_array(json_object('id', id, 'stamp', stamp, 'textStamp', textStamp, 'listing', json(listing), 'files', json(files))) AS runs FROM runs`
    return JSON.parse(this.#all<{ runs: string }>(sql)[0]?.runs ?? '[]')
  }

  /** Returns the run's id. */
  putRun(stamp: string, listing: IndexedRun['listing'], files: IndexedRun['files']): number {
    const sql =
      'INSERT INTO runs (dir, stamp, listing, files) VALUES (?, ?, ?, ?) ON CONFLICT (dir) DO UPDATE SET stamp = excluded.stamp, listing = excluded.listing, files = excluded.files RETURNING id'
    return (
      this.#all<{ id: number }>(sql, listing.dir, stamp, JSON.stringify(listing), JSON.stringify(files))[0]
        ?.id ?? 0
    )
  }

  removeRun(id: number): void {
    this.#atomically(() => {
      this.#removeDocuments(id, 0)
      this.#all('DELETE FROM runs WHERE id = ?', id)
    })
  }

  /** Moves a run's bookmark back, and forgets the text after it. */
  rewind(id: number, bookmark: Bookmark): void {
    this.#removeDocuments(id, bookmark.seq + 1)
    this.addDocuments(id, [], bookmark, null)
  }

  bookmark(id: number): Bookmark | null {
    return JSON.parse(
      this.#all<{ bookmark: string | null }>('SELECT bookmark FROM runs WHERE id = ?', id)[0]?.bookmark ??
        'null',
    )
  }

  addDocuments(id: number, documents: Document[], bookmark: Bookmark, textStamp: string | null): void {
    const rows = documents
      .sort((a, b) => a.seq - b.seq)
      .map(({ seq, text, node, key, source }) => [
        rangeOf(id)[0] + seq,
        text.replaceAll('\0', ' '),
        node,
        key,
        source,
      ])
    this.#atomically(() => {
      const insert =
        'INSERT OR REPLACE INTO documents (rowid, text, node, key, source) SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4 FROM json_each(?)'
      this.#all(insert, JSON.stringify(rows))
      this.#all(
        'UPDATE runs SET bookmark = ?, textStamp = ? WHERE id = ?',
        JSON.stringify(bookmark),
        textStamp,
        id,
      )
    })
  }

  /** The first indexed words that start with `prefix`. FTS5's own `prefix*` would read every list of a common word. */
  completions(prefix: string, limit: number): string[] {
    const found: string[] = []
    for (let from = prefix; found.length < limit; from = `${found.at(-1)}\x01`) {
      const [next] = this.#all<{ term: string }>('SELECT term FROM words WHERE term >= ? LIMIT 1', from)
      if (!next?.term.startsWith(prefix)) break
      found.push(next.term)
    }
    return found
  }

  /** The id of the latest run before `beforeId` that has a match. */
  nextRunWith(query: string, beforeId: number): number | undefined {
    const sql =
      'SELECT rowid FROM documents WHERE documents MATCH ? AND rowid < CAST(? AS INTEGER) ORDER BY rowid DESC LIMIT 1'
    const [found] = this.#all<{ rowid: number }>(sql, query, rangeOf(beforeId)[0])
    return found && Math.floor(found.rowid / SEQS_PER_RUN)
  }

  /** A run's first matches, in the order in which they happened. */
  matches(query: string, id: number, limit: number): Omit<SearchHit, 'run' | 'runName'>[] {
    const sql = `SELECT rowid % ${SEQS_PER_RUN} AS seq, node, key, source, snippet(documents, 0, ?, ?, '…', 14) AS snippet FROM documents
      WHERE documents MATCH ? AND rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER) ORDER BY rowid LIMIT ?`
    return this.#all(sql, MATCH_START, MATCH_END, query, ...rangeOf(id), limit)
  }

  #removeDocuments(id: number, fromSeq: number): void {
    const [first, last] = rangeOf(id)
    this.#all(
      'DELETE FROM documents WHERE rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER)',
      first + fromSeq,
      last,
    )
  }

  #atomically(change: () => void): void {
    this.#db.exec('BEGIN IMMEDIATE')
    try {
      change()
      this.#db.exec('COMMIT')
    } finally {
      if (this.#db.isTransaction) this.#db.exec('ROLLBACK')
    }
  }

  #all<Row>(sql: string, ...parameters: SQLInputValue[]): Row[] {
    return this.#statements.getOrInsertComputed(sql, () => this.#db.prepare(sql)).all(...parameters) as Row[]
  }
}
