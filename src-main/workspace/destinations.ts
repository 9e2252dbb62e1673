import type { Stats } from 'node:fs'
import { lstat, readdir } from 'node:fs/promises'
import { ifMissing } from '../store/files.ts'
import { pathOf } from './git.ts'

/** Names are in the form of `splitNames`. */
export interface FileChanges {
  written: string[]
  removed: string[]
}

/** Outermost first: `a/b/c` has `a` and `a/b`. */
export const parentsOf = (name: string): string[] =>
  [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index))

/**
 * Walks down to `name` through real folders only, so never through a link. Gives the name where
 * that ended, and what is there.
 */
export async function reach(folder: string, name: string): Promise<{ at: string; found: Stats | undefined }> {
  const look = (at: string) => lstat(pathOf(folder, at)).catch(ifMissing)
  for (const at of parentsOf(name)) {
    const found = await look(at)
    if (!found?.isDirectory()) return { at, found }
  }
  return { at: name, found: await look(name) }
}

/** The names that are files or links in the folder itself. */
export async function findFiles(folder: string, names: string[]): Promise<string[]> {
  const files: string[] = []
  for (const name of names) {
    const { at, found } = await reach(folder, name)
    if (at === name && (found?.isFile() || found?.isSymbolicLink())) files.push(name)
  }
  return files
}

/** What stands where a written file or its folder must go, and is not itself to be removed. */
export async function findObstacles(folder: string, { written, removed }: FileChanges): Promise<string[]> {
  const going = new Set(removed)
  const goes = async (name: string): Promise<boolean> => {
    const path = pathOf(folder, name)
    if (!(await lstat(path)).isDirectory()) return going.has(name)
    for (const inner of await readdir(path, 'latin1')) if (!(await goes(`${name}/${inner}`))) return false
    return true
  }
  const obstacles = new Set<string>()
  for (const name of written) {
    const { at, found } = await reach(folder, name)
    const isOldVersion = at === name && (found?.isFile() || found?.isSymbolicLink())
    if (found && !isOldVersion && !(await goes(at))) obstacles.add(at)
  }
  return [...obstacles]
}
