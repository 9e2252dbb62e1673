import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { ApplyResult } from '../../src-shared/api/shapes.ts'
import { findFiles, findObstacles } from './destinations.ts'
import { type Git, hostGit, joinNames, line, readableName, splitNames } from './git.ts'
import { replaceFiles } from './replace-files.ts'
import { temporaryGitDir } from './scratch.ts'

interface Version {
  mode: string
  id: string
}

/** A side that has no such file is undefined. */
type Sides = Record<'base' | 'ours' | 'theirs', Version | undefined>

async function readIndex(git: Git): Promise<Map<string, Version>> {
  return new Map(
    splitNames(await git(['ls-files', '--stage', '-z'])).map((entry) => {
      const [, mode = '', id = '', name = ''] = /^(\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? []
      return [name, { mode, id }]
    }),
  )
}

/** A conflict is a change to the same lines on both sides, or to a file that is not text on every side. */
async function mergeFile(
  git: Git,
  scratch: string,
  { base, ours, theirs }: Sides,
): Promise<Version | undefined | 'conflict'> {
  if (isDeepStrictEqual(ours, base) || isDeepStrictEqual(ours, theirs)) return theirs
  if (!base || !ours || !theirs || ![base, ours, theirs].every(({ mode }) => mode.startsWith('100')))
    return 'conflict'
  const paths = await Promise.all(
    [ours, base, theirs].map(async ({ id }, index) => {
      const path = join(scratch, `side-${index}`)
      await writeFile(path, await git(['cat-file', 'blob', id]))
      return path
    }),
  )
  const merged = await git(['merge-file', '--stdout', ...paths]).catch(() => undefined)
  if (!merged) return 'conflict'
  return {
    mode: (ours.mode === base.mode ? theirs : ours).mode,
    id: line(await git(['hash-object', '-w', '--stdin'], merged)),
  }
}

/** The three sides of each file that the patch changes. */
async function readSides(scratch: string, folder: string, patch: Buffer, originals: Buffer) {
  const patched = hostGit(scratch, folder, 'theirs')
  const apply = (bytes: Buffer) => patched(['apply', '--whitespace=nowarn', '--cached'], bytes)
  if (originals.length > 0) await apply(originals)
  const base = await readIndex(patched)
  await apply(patch)
  const theirs = await readIndex(patched)
  const names = [...new Set([...base.keys(), ...theirs.keys()])]
    .filter((name) => !isDeepStrictEqual(base.get(name), theirs.get(name)))
    .sort()

  const present = hostGit(scratch, folder, 'ours')
  await present(['update-index', '--add', '-z', '--stdin'], joinNames(await findFiles(folder, names)))
  const ours = await readIndex(present)
  return new Map<string, Sides>(
    names.map((name) => [name, { base: base.get(name), ours: ours.get(name), theirs: theirs.get(name) }]),
  )
}

const conflict = (names: string[], detail: string): ApplyResult => ({
  status: 'conflict',
  files: names.map(readableName),
  detail,
})

/**
 * A three-way merge of the patch into the user's folder: all of it, or none. Matching by context alone
 * could land a change in the wrong place, or twice. `originals` creates the files as they were at launch.
 * The user's index and history are left alone, and git refuses a patch that names a path in a .git.
 */
export async function applyPatch(folder: string, patch: Buffer, originals: Buffer): Promise<ApplyResult> {
  await using scratch = await temporaryGitDir()
  const git = hostGit(scratch.path, folder)
  const changed = await readSides(scratch.path, folder, patch, originals)
  const files = [...changed.keys()].map(readableName)

  const conflicts: string[] = []
  const removed: string[] = []
  const written = new Map<string, Version>()
  for (const [name, sides] of changed) {
    const merged = await mergeFile(git, scratch.path, sides)
    if (isDeepStrictEqual(merged, sides.ours)) continue
    if (merged === 'conflict') conflicts.push(name)
    else if (merged) written.set(name, merged)
    else removed.push(name)
  }
  if (conflicts.length > 0) return conflict(conflicts, 'Changed there since the run began')
  if (written.size + removed.length === 0) return { status: 'already-applied', files }

  const changes = { written: [...written.keys()], removed }
  const obstacles = await findObstacles(folder, changes)
  if (obstacles.length > 0) return conflict(obstacles, 'In the way of a file or folder that the patch makes')

  const contents = join(scratch.path, 'merged')
  const entries = [...written].map(([name, { mode, id }]) => `${mode} ${id}\t${name}`)
  await git(['update-index', '-z', '--index-info'], joinNames(entries))
  await git(['checkout-index', '--all', `--prefix=${contents}/`])
  await replaceFiles(folder, contents, changes)
  return { status: 'applied', files }
}
