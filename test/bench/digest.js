import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { digestOfTree } from '../../src-main/workspace/tree-digest.ts'
import { folder, removeFolders } from '../support/files.js'
import { indexes, medians, timed } from './measure.js'

export async function* treeDigest() {
  for (const [files, bytes, what] of [
    [20_000, 4096, '20,000 files of 4 KB'],
    [1, 1e9, 'one file of 1 GB'],
  ]) {
    const root = folder()
    for (const index of indexes(files)) {
      mkdirSync(join(root, String(index % 200)), { recursive: true })
      writeFileSync(join(root, String(index % 200), String(index)), randomBytes(bytes))
    }
    const { ours, peer } = await medians(3, {
      ours: () => timed(() => digestOfTree(root)),
      peer: () =>
        timed(() =>
          promisify(execFile)('sh', ['-c', 'find . -type f -exec sha256sum {} + >/dev/null'], { cwd: root }),
        ),
    })
    yield { work: `Tree digest, ${what}`, value: ours, beside: 'sha256sum', other: peer }
    removeFolders()
  }
}
