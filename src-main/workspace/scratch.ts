import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { createGitDir } from './git.ts'

const run = promisify(execFile)

/** `cp` is several times faster than fs.cp on a node_modules, and clones blocks where the disk can. */
export const copyTree = (from: string, to: string) => run('cp', ['-pRH', '--', from, to])

export async function removeTree(path: string): Promise<void> {
  const remove = () => rm(path, { recursive: true, force: true })
  // Some tools, such as Go, leave folders that their owner may not write.
  await remove().catch(() => run('chmod', ['-R', 'u+rwX', path]).then(remove))
}

export async function temporaryGitDir(): Promise<AsyncDisposable & { path: string }> {
  const path = await mkdtemp(join(tmpdir(), 'treeline-'))
  await createGitDir(path)
  return { path, [Symbol.asyncDispose]: () => removeTree(path) }
}
