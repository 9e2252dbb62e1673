import { mkdir, realpath } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { createGitDir, hostGit, joinNames, line } from './git.ts'
import { ALWAYS_IGNORED, anchored, type Listing, listWorkspace } from './listing.ts'
import { copyTree } from './scratch.ts'

/** The workspace as it was at launch. It shares nothing with the user's repository. */
export interface Snapshot {
  /** The folder that holds the snapshot and every copy of it. */
  root: string
  gitDir: string
  tree: string
  commit: string
  /** Folders such as node_modules, which are copied beside the files and never enter a patch. */
  dependencies: string[]
  ignored: string[]
  envFiles: string[]
}

const NO_FILES: Listing = { files: [], dependencies: [], envFiles: [] }

export async function copyDependencies(dependencies: string[], from: string, to: string): Promise<void> {
  for (const path of dependencies) {
    await mkdir(dirname(join(to, path)), { recursive: true })
    await copyTree(join(from, path), join(to, path))
  }
}

export const dependencyStore = (snapshot: Pick<Snapshot, 'root'>): string =>
  join(snapshot.root, 'dependencies')

/** With no `source`, the snapshot is empty. Paths in `without` are left out, should they lie inside the source. */
export async function takeSnapshot(
  source: string | undefined,
  into: string,
  without: string[],
): Promise<Snapshot> {
  await createGitDir(join(into, 'base.git'))
  const root = await realpath(into)
  const gitDir = join(root, 'base.git')
  const folder = source ?? root
  const { files, dependencies, envFiles } = source ? await listWorkspace(source, without) : NO_FILES
  const git = hostGit(gitDir, folder)
  // Counting every file as big sends them all into one pack, in place of a file each.
  const onePack = ['-c', 'core.bigFileThreshold=1', '-c', 'pack.compression=1']
  await git([...onePack, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'], joinNames(files))
  await copyDependencies(dependencies, folder, dependencyStore({ root }))
  const tree = line(await git(['write-tree']))
  const commit = line(await git(['commit-tree', '-m', 'The workspace at launch', tree]))
  return {
    root,
    gitDir,
    tree,
    commit,
    dependencies,
    ignored: [...ALWAYS_IGNORED, ...dependencies.map(anchored)],
    envFiles: envFiles.map((path) => join(folder, path)),
  }
}
