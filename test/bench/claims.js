import { link, open } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import pLimit from 'p-limit'
import { ClaimStore } from '../../src-main/store/claims/store.ts'
import { identify } from '../../src-main/store/process-identity.ts'
import { folder } from '../support/files.js'
import { indexes, medians, timed } from './measure.js'

const SLOTS = 2000

export async function* claims() {
  const owner = { ...(await identify(process.pid)), host: hostname() }
  const request = (index) => ({
    executionId: `slot-${index}`,
    attempt: 1,
    maxAttempts: 1,
    bundleDigest: 'a'.repeat(64),
    retryLineageDigest: 'a'.repeat(64),
    leaseExpiresAtMs: Date.now() + 60_000,
    owner,
    cleanup: { run: 'run', workspaces: '/nowhere' },
  })
  async function bareClaim(dir, index) {
    const path = join(dir, String(index))
    await using file = await open(`${path}.tmp`, 'wx')
    await file.writeFile(JSON.stringify(request(index)))
    await file.sync()
    await link(`${path}.tmp`, path)
  }
  for (const atOnce of [1, 16]) {
    const perSecond = async (claim) =>
      (1000 * SLOTS) / (await timed(() => pLimit(atOnce).map(indexes(SLOTS), claim)))
    const { ours, bare } = await medians(5, {
      ours() {
        const store = new ClaimStore(folder())
        return perSecond((index) => store.claim(request(index)))
      },
      bare() {
        const dir = folder()
        return perSecond((index) => bareClaim(dir, index))
      },
    })
    yield {
      work: `Claims, ${atOnce} at once`,
      unit: 'a second',
      value: ours,
      beside: 'write, fsync and link',
      other: bare,
    }
  }
}
