import { workerData } from 'node:worker_threads'
import { serveThread } from '../transport/thread.ts'
import { Checkpoints } from './checkpoint.ts'
import { deleteIndex, IndexDatabase } from './index-database.ts'
import { RunIndex } from './run-index.ts'

export interface IndexPaths {
  index: string
  checkpoints: string
}

const paths: IndexPaths = workerData

let opened: { db: IndexDatabase; index: RunIndex } | undefined
let lastFolders: string[] = []
let queue: Promise<unknown> = Promise.resolve()

function open(): RunIndex {
  if (!opened) {
    const db = new IndexDatabase(paths.index)
    opened = { db, index: new RunIndex(db, new Checkpoints(paths.checkpoints)) }
  }
  return opened.index
}

/** One request at a time. The index is only a cache, so the cure for any fault in it is to start it afresh. */
function withIndex<Result>(use: (index: RunIndex) => Result | Promise<Result>): Promise<Result> {
  const attempt = async () => {
    try {
      return await use(open())
    } catch {
      opened?.db.close()
      opened = undefined
      deleteIndex(paths.index)
      await open().scan(lastFolders, true)
      return use(open())
    }
  }
  const result = queue.then(attempt, attempt)
  queue = result
  return result
}

const methods = {
  listings: () => withIndex((index) => index.listings),
  scan({ folders, thorough }: { folders: string[]; thorough: boolean }) {
    lastFolders = folders
    return withIndex((index) => index.scan(folders, thorough))
  },
  work: ({ withText, first }: { withText: boolean; first?: string }) =>
    withIndex((index) => index.work(withText, first)),
  search: ({ query, within }: { query: string; within?: string }) =>
    withIndex((index) => index.search(query, within)),
}

export type IndexMethods = typeof methods

serveThread(methods)
