import { existsSync } from 'node:fs'
import { lstat, realpath, stat } from 'node:fs/promises'
import { basename, join, relative } from 'node:path'
import { InputError } from '../../src-shared/errors.ts'
import { ifMissing, isWithin } from '../store/files.ts'
import { hostGit, pathOf, readableName, splitNames, usersGit } from './git.ts'
import { inheritedIgnores } from './inherited-ignores.ts'
import { standsAlone } from './monorepo.ts'
import { temporaryGitDir } from './scratch.ts'

/** Left out of snapshots and patches even where no .gitignore says so. */
export const ALWAYS_IGNORED = ['node_modules', '.venv', '__pycache__', '.pytest_cache']

/** Ignored folders of these names are copied in for workers and checks. */
const DEPENDENCY_FOLDERS = new Set([
  'node_modules',
  '.venv',
  'venv',
  'vendor',
  'bower_components',
  'Pods',
  'deps',
])

const MOST_FILES = 200_000
const STAT_BATCH = 256

export const untrackedArgs = (ignored: string[]) => [
  'ls-files',
  '-z',
  '--others',
  '--exclude-standard',
  // On the command line, these outrank a `!` line in a .gitignore.
  ...ignored.map((pattern) => `--exclude=${pattern}`),
]

/** The real path of the spec's workspace. */
export async function realWorkspace(path: string): Promise<string> {
  const found = await stat(path).catch(ifMissing)
  if (found?.isDirectory()) return realpath(path)
  throw new InputError({
    field: 'workspace',
    message: `${path} ${found ? 'is not a folder' : 'does not exist'}`,
  })
}

/**
 * Keeps the names that are files or links now, and opens up nested repositories, which git lists as one name.
 * Names are in the form of `splitNames`.
 */
export async function expand(folder: string, names: string[], list: (nested: string) => Promise<string[]>) {
  const files: string[] = []
  const visit = async (name: string) => {
    const found = await lstat(pathOf(folder, name)).catch(ifMissing)
    if (found?.isFile() || found?.isSymbolicLink()) return void files.push(name)
    const nested = join(folder, readableName(name))
    if (!found?.isDirectory() || !existsSync(join(nested, '.git'))) return
    for (const inner of await list(nested)) files.push(`${name.replace(/\/$/, '')}/${inner}`)
  }
  for (let start = 0; start < names.length; start += STAT_BATCH) {
    await Promise.all(names.slice(start, start + STAT_BATCH).map(visit))
  }
  return files.sort()
}

/** Lists a folder without consulting any .git in it. */
export async function listUntrusted(folder: string): Promise<string[]> {
  await using empty = await temporaryGitDir()
  return await expand(
    folder,
    splitNames(await hostGit(empty.path, folder)(untrackedArgs(ALWAYS_IGNORED))),
    listUntrusted,
  )
}

interface Listing {
  /** In the form of `splitNames`. */
  files: string[]
  dependencies: string[]
  /** Ignored files, and ignored folders as a whole. */
  others: string[]
}

export interface WorkspaceListing extends Listing {
  /** The workspace's path in its repository. */
  prefix: string
  inheritedIgnores: string[]
}

const isIgnored = (folder: string, path: string): Promise<boolean> =>
  usersGit(folder)(['check-ignore', '-q', path]).then(
    () => true,
    () => false,
  )

/** The folders from the top of its repository down to it. Undefined for a plain folder, or one that is ignored. */
async function placeInRepository(folder: string): Promise<string[] | undefined> {
  const prefix = await usersGit(folder)(['rev-parse', '--show-prefix']).catch(() => undefined)
  const folders = prefix?.toString().split('/').slice(0, -1)
  return folders?.length && (await isIgnored(folder, '.')) ? undefined : folders
}

/** Dependency folders up to `depth` levels above, where a monorepo's package manager hoists them. */
async function findHoisted(folder: string, depth: number): Promise<string[]> {
  const hoisted: string[] = []
  for (let level = 1; level <= depth; level++) {
    for (const name of DEPENDENCY_FOLDERS) {
      const path = '../'.repeat(level) + name
      if (!existsSync(join(folder, path)) || isWithin(join(folder, path), folder)) continue
      if (name === 'node_modules' && (await standsAlone(folder, join(folder, path, '..')))) continue
      if (ALWAYS_IGNORED.includes(name) || (await isIgnored(folder, path))) hoisted.push(path)
    }
  }
  return hoisted
}

/** What a snapshot of the user's folder holds: tracked and untracked files as they are now, but no ignored ones. */
export async function listWorkspace(folder: string, without: string[] = []): Promise<WorkspaceListing> {
  const place = await placeInRepository(folder)
  const listing = await listFolder(folder, place !== undefined, without)
  if (!place) return { ...listing, prefix: '', inheritedIgnores: [] }
  return {
    ...listing,
    dependencies: [...listing.dependencies, ...(await findHoisted(folder, place.length))],
    prefix: place.join('/'),
    inheritedIgnores: await inheritedIgnores(folder, place),
  }
}

async function listFolder(folder: string, inRepository: boolean, without: string[]): Promise<Listing> {
  await using empty = await temporaryGitDir()
  const git = inRepository ? usersGit(folder) : hostGit(empty.path, folder)
  const skipped = without.filter((path) => path !== folder && isWithin(folder, path))
  const args = untrackedArgs([...ALWAYS_IGNORED, ...skipped.map((path) => anchored(relative(folder, path)))])
  const [present, ignored] = await Promise.all([
    git([...args, '--cached']),
    git([...args, '--ignored', '--directory']),
  ])
  const names = [...new Set(splitNames(present))]
  if (names.length > MOST_FILES) {
    throw new InputError({
      field: 'workspace',
      message: `${folder} has more than 200,000 files that are not ignored`,
    })
  }

  const others = splitNames(ignored).map((name) => readableName(name).replace(/\/$/, ''))
  const dependencies = others.filter(
    (path) => DEPENDENCY_FOLDERS.has(basename(path)) && existsSync(join(folder, path)),
  )
  const files = await expand(folder, names, async (nested) => {
    const inner = await listFolder(nested, (await placeInRepository(nested)) !== undefined, without)
    const rebase = (path: string) => relative(folder, join(nested, path))
    dependencies.push(...inner.dependencies.map(rebase))
    others.push(...inner.others.map(rebase))
    return inner.files
  })
  const outermost = (path: string) => !dependencies.some((other) => path.startsWith(`${other}/`))
  return { files, dependencies: dependencies.filter(outermost).sort(), others }
}

/** An ignore pattern for exactly this path. */
export const anchored = (path: string): string => `/${path.replace(/[\\*?[]/g, '\\$&')}`
