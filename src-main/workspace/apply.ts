import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { ApplyResult } from '../../src-shared/api/shapes.ts'
import { type Git, GitError, hostGit, joinNames, line, PATCH, readableName, splitNames } from './git.ts'
import { expand } from './listing.ts'
import { temporaryGitDir } from './scratch.ts'

interface Version {
  mode: string
  id: string
}

/** Undefined if both sides changed the same lines, or if the file is not text on every side. */
async function mergeFile(
  git: Git,
  scratch: string,
  [base, ours, theirs]: (Version | undefined)[],
): Promise<Version | undefined> {
  if (!base || !ours || !theirs || ![base, ours, theirs].every(({ mode }) => mode.startsWith('100')))
    return undefined
  const paths = await Promise.all(
    [ours, base, theirs].map(async ({ id }, index) => {
      const path = join(scratch, `side-${index}`)
      await writeFile(path, await git(['cat-file', 'blob', id]))
      return path
    }),
  )
  const merged = await git(['merge-file', '--stdout', ...paths]).catch(() => undefined)
  return (
    merged && {
      mode: (ours.mode === base.mode ? theirs : ours).mode,
      id: line(await git(['hash-object', '-w', '--stdin'], merged)),
    }
  )
}

/** Merges, in the index, the files that both sides changed. Returns the names of those that conflict. */
async function mergeIndex(git: Git, scratch: string): Promise<string[]> {
  const unmerged = new Map<string, (Version | undefined)[]>()
  for (const entry of splitNames(await git(['ls-files', '--unmerged', '-z']))) {
    const [, mode = '', id = '', stage, name = ''] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(entry) ?? []
    const versions = unmerged.get(name) ?? []
    versions[Number(stage) - 1] = { mode, id }
    unmerged.set(name, versions)
  }
  const conflicts: string[] = []
  for (const [name, versions] of unmerged) {
    const merged = await mergeFile(git, scratch, versions)
    if (merged)
      await git(['update-index', '-z', '--index-info'], joinNames([`${merged.mode} ${merged.id}\t${name}`]))
    else conflicts.push(readableName(name))
  }
  return conflicts
}

/**
 * A three-way merge of the patch into the user's folder: all of it, or none. Matching by context alone
 * could land a change in the wrong place, or twice. `originals` creates the files as they were at launch.
 * The user's index and history are left alone.
 */
export async function applyPatch(folder: string, patch: Buffer, originals: Buffer): Promise<ApplyResult> {
  await using scratch = await temporaryGitDir()
  const git = hostGit(scratch.path, folder)
  const apply = (bytes: Buffer, ...options: string[]) =>
    git(['apply', '--whitespace=nowarn', ...options], bytes)
  const tree = async () => line(await git(['write-tree']))

  if (originals.length > 0) await apply(originals, '--cached')
  const base = await tree()
  await apply(patch, '--cached')
  const theirs = await tree()
  const names = splitNames(await git(['diff-tree', '-r', '--name-only', '-z', base, theirs]))
  const files = names.map(readableName)
  try {
    await git(['read-tree', base])
    await git(['update-index', '--force-remove', '-z', '--stdin'], joinNames(names))
    await git(
      ['update-index', '--add', '--replace', '-z', '--stdin'],
      joinNames(await expand(folder, names, async () => [])),
    )
    const ours = await tree()
    await git(['read-tree', '-i', '-m', '--aggressive', base, ours, theirs])
    const conflicts = await mergeIndex(git, scratch.path)
    if (conflicts.length > 0)
      return { status: 'conflict', files: conflicts, detail: 'Changed there since the run began' }

    const change = await git([...PATCH, ours])
    if (change.length === 0) return { status: 'already-applied', files }
    await apply(change)
    return { status: 'applied', files }
  } catch (error) {
    if (!(error instanceof GitError)) throw error
    // Such as a folder where the patch has a file.
    return { status: 'conflict', files: [], detail: error.message }
  }
}
