import type { ApplyResult } from '../../src-shared/api/shapes.ts'
import { GitError, hostGit, readableName, splitNames } from './git.ts'
import { temporaryGitDir } from './scratch.ts'

const REFUSED_FILE = /^error: (?!patch failed)(.+?): [^:]+$/gm

/** Applies all of the patch to the user's folder, or none of it. Their index and history are left alone. */
export async function applyPatch(folder: string, patch: Buffer): Promise<ApplyResult> {
  await using gitDir = await temporaryGitDir()
  const git = hostGit(gitDir.path, folder)
  const apply = (...options: string[]) => git(['apply', '--whitespace=nowarn', ...options], patch)
  const files = splitNames(await apply('--numstat', '-z')).map((row) =>
    readableName(row.replace(/^\S+\t\S+\t/, '')),
  )
  // Asked first, because a patch that only adds lines can often be applied a second time.
  if (await apply('--check', '--reverse').catch(() => undefined)) return { status: 'already-applied', files }
  try {
    await apply()
    return { status: 'applied', files }
  } catch (error) {
    if (!(error instanceof GitError)) throw error
    const refused = new Set([...error.message.matchAll(REFUSED_FILE)].map((match) => match[1]))
    return { status: 'conflict', files: files.filter((file) => refused.has(file)), detail: error.message }
  }
}
