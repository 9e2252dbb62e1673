import { randomUUID } from 'node:crypto'
import type { Stats } from 'node:fs'
import {
  chmod,
  lstat,
  mkdir,
  readFile,
  readlink,
  rename,
  rm,
  rmdir,
  symlink,
  writeFile,
} from 'node:fs/promises'
import { posix } from 'node:path'
import { messageOf } from '../../src-shared/errors.ts'
import { ifMissing } from '../store/files.ts'
import { type FileChanges, parentsOf, reach } from './destinations.ts'
import { pathOf, readableName } from './git.ts'

/** On the same disk as `name`, so that a rename between the two needs no space. */
const spareNameBeside = (name: string) => posix.join(posix.dirname(name), `.treeline-${randomUUID()}`)

/** Git knows only whether a file is executable, so the rest of its permissions stay as they are. */
function permissionsFor(old: Stats, incoming: Stats): number {
  const mode = old.mode & 0o7777
  if ((mode & 0o100) === (incoming.mode & 0o100)) return mode
  return incoming.mode & 0o100 ? mode | ((mode & 0o444) >> 2) : mode & ~0o111
}

/** Changes to a folder, each of which can be taken back until `finish`. */
class Transaction {
  readonly #folder: string
  readonly #undo: (() => Promise<unknown>)[] = []
  readonly #setAside: string[] = []

  constructor(folder: string) {
    this.#folder = folder
  }

  /** Writes the next version of `name` under a spare name, which it returns. */
  async draft(name: string, from: Buffer): Promise<string> {
    const { at, found } = await reach(this.#folder, name)
    const draft = spareNameBeside(at)
    const path = this.#path(draft)
    const incoming = await lstat(from)
    this.#undo.push(() => rm(path, { force: true }))
    if (incoming.isSymbolicLink()) {
      await symlink(await readlink(from, 'buffer'), path)
      return draft
    }
    const kept = at === name && found?.isFile() ? permissionsFor(found, incoming) : undefined
    await writeFile(path, await readFile(from), { flag: 'wx', flush: true, mode: kept ?? incoming.mode })
    // The umask narrows the mode of a new file.
    if (kept !== undefined) await chmod(path, kept)
    return draft
  }

  async remove(name: string): Promise<void> {
    const spare = spareNameBeside(name)
    await this.#move(name, spare)
    this.#setAside.push(spare)
  }

  async install(draft: string, name: string): Promise<void> {
    for (const parent of parentsOf(name)) {
      const path = this.#path(parent)
      if ((await lstat(path).catch(ifMissing))?.isDirectory()) continue
      await mkdir(path)
      this.#undo.push(() => rmdir(path))
    }
    if (await lstat(this.#path(name)).catch(ifMissing)) await this.remove(name)
    await this.#move(draft, name)
  }

  /** Resolves to the messages of any steps that could not be taken back. */
  async rollBack(): Promise<string[]> {
    const failures: string[] = []
    for (const step of this.#undo.toReversed()) await step().catch((error) => failures.push(messageOf(error)))
    return failures
  }

  async finish(): Promise<void> {
    // One may have gone with its folder, which a file has replaced.
    for (const spare of this.#setAside) await rm(this.#path(spare), { recursive: true }).catch(ifMissing)
  }

  async #move(from: string, to: string): Promise<void> {
    await rename(this.#path(from), this.#path(to))
    this.#undo.push(() => rename(this.#path(to), this.#path(from)))
  }

  #path(name: string): Buffer {
    return pathOf(this.#folder, name)
  }
}

/**
 * Makes all of the changes or none, taking the written files from `contents`. Everything that needs
 * space is written before anything of the user's moves. `findObstacles` must have found none.
 */
export async function replaceFiles(folder: string, contents: string, changes: FileChanges): Promise<void> {
  const transaction = new Transaction(folder)
  const drafts = new Map<string, string>()
  let name = ''
  try {
    for (name of changes.written) drafts.set(name, await transaction.draft(name, pathOf(contents, name)))
    for (name of changes.removed) await transaction.remove(name)
    for (name of changes.written) await transaction.install(drafts.get(name) as string, name)
  } catch (error) {
    const failures = await transaction.rollBack()
    const state =
      failures.length > 0
        ? `These steps could not be undone:\n${failures.join('\n')}`
        : 'Nothing was changed.'
    throw new Error(`Cannot change ${readableName(name)} in ${folder} (${messageOf(error)}). ${state}`)
  }
  await transaction.finish()
  // As in git, a folder goes with its last file. rmdir refuses any other.
  for (const parent of [...new Set(changes.removed.flatMap(parentsOf))].sort().reverse()) {
    if ((await reach(folder, parent)).at === parent) await rmdir(pathOf(folder, parent)).catch(() => {})
  }
}
