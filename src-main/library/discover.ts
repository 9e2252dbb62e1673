import { type Dirent, existsSync, readdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { JOURNAL } from '../store/layout.ts'

// These run on the index's own thread, where blocking calls are the fastest.

const DEEPEST = 3

function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read()
  } catch {
    // A folder that is gone or unreadable holds no runs.
    return undefined
  }
}

/** The real paths of the runs in a folder, up to three levels down. Links are followed only at the top. */
export function* discoverRuns(
  folder: string,
  isKnown: (dir: string) => boolean,
  depth = 0,
): Generator<string> {
  const real = depth === 0 ? attempt(() => realpathSync(folder)) : folder
  if (!real) return
  if (isKnown(real) || existsSync(join(real, JOURNAL))) return yield real
  if (depth === DEEPEST) return
  for (const entry of attempt<Dirent[]>(() => readdirSync(real, { withFileTypes: true })) ?? []) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue
    const path = `${real}/${entry.name}`
    if (entry.isDirectory()) yield* discoverRuns(path, isKnown, depth + 1)
    else if (entry.isSymbolicLink() && depth === 0)
      yield* discoverRuns(attempt(() => realpathSync(path)) ?? path, isKnown, DEEPEST)
  }
}
