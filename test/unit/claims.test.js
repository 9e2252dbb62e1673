import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { hostname } from 'node:os'
import * as fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { slotIdOf } from '../../src-main/store/claims/records.ts'
import { ClaimStore } from '../../src-main/store/claims/store.ts'
import { sha256 } from '../../src-main/store/digest.ts'
import { identify } from '../../src-main/store/process-identity.ts'
import { NO_USAGE } from '../../src-shared/run/usage.ts'
import { cli } from '../support/cli.js'
import { everythingIn, fingerprint, fixture, folder, read } from '../support/files.js'

const DIGEST = 'a'.repeat(64)
const self = { ...(await identify(process.pid)), host: hostname() }
const dead = { ...self, startTime: 'earlier' }

const request = (more) => ({
  executionId: 'one',
  attempt: 1,
  maxAttempts: 3,
  bundleDigest: DIGEST,
  retryLineageDigest: DIGEST,
  leaseExpiresAtMs: Date.now() + 60_000,
  owner: self,
  cleanup: { run: 'run', workspaces: '/nowhere' },
  ...more,
})

const ending = (failureClass, modelCalls = 0) => ({
  status: failureClass ? 'failed' : 'succeeded',
  failureClass,
  receipt: DIGEST,
  result: {
    verdict: failureClass ? 'errored' : 'passed',
    usage: NO_USAGE,
    judgeUsage: NO_USAGE,
    modelCalls,
    ms: 0,
    endedAt: 0,
  },
})

const expire = ({ claim }) => vi.spyOn(Date, 'now').mockReturnValue(claim.leaseExpiresAtMs)

async function claimed(more) {
  const dir = folder()
  const store = new ClaimStore(dir)
  return { dir, store, lease: await store.claim(request(more)) }
}

test('16 processes that race for 1,000 slots give each exactly one winner', async () => {
  const dir = folder()
  const racers = Array.from({ length: 16 }, (_, index) =>
    fork(fixture('claimant.mjs'), [dir, 1000, (index % 2) * 500], { execArgv: [] }),
  )
  await Promise.all(racers.map((racer) => once(racer, 'message')))
  const wins = await Promise.all(
    racers.map((racer) => racer.send('go') && once(racer, 'message').then(([won]) => won)),
  )

  expect(
    wins
      .flat()
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...Array(1000).keys()])
  expect(wins.filter((won) => won.length > 0).length).toBeGreaterThan(2)
  expect(readdirSync(dir)).toHaveLength(1000)
  const store = new ClaimStore(dir)
  for (const [index, won] of wins.entries())
    for (const id of won) expect(store.read(slotIdOf(id, 1)).claim.owner.pid).toBe(racers[index].pid)
}, 120_000)

test('a step can be repeated, but not with another result, and the secret is never stored', async () => {
  const { dir, store, lease } = await claimed()
  expect(await store.claim(request())).toEqual({ refused: 'already-claimed' })
  await expect(store.stage(lease, ending())).rejects.toThrow('without leave to run')
  await expect(store.publish(lease)).rejects.toThrow('has not been staged')
  await expect(store.markMayRun({ ...lease, secret: 'guess' }, DIGEST)).rejects.toThrow('not its lease')

  for (const _ of [1, 2]) await store.markMayRun(lease, DIGEST)
  await expect(store.markMayRun(lease, 'b'.repeat(64))).rejects.toThrow('another result')
  await expect(store.stage(lease, ending('pre-model-infrastructure'))).rejects.toThrow('after leave to run')
  for (const _ of [1, 2]) await store.stage(lease, ending())
  await expect(store.stage(lease, ending('execution'))).rejects.toThrow('another result')
  expect(await store.publish(lease)).toEqual(await store.publish(lease))

  expect(readdirSync(dir).map((name) => name.slice(65))).toEqual([
    'claim.json',
    'terminal.json',
    'transition-1.json',
    'transition-2.json',
  ])
  expect(everythingIn(dir)).not.toContain(lease.secret)
  expect(everythingIn(dir)).toContain(sha256(lease.secret))
})

test('an expired lease can take no step, and what it had staged in time is published by recovery', async () => {
  const late = await claimed()
  const timely = await claimed()
  for (const { store, lease } of [late, timely]) await store.markMayRun(lease, DIGEST)
  await timely.store.stage(timely.lease, ending())
  expire(timely.lease)

  await expect(late.store.stage(late.lease, ending())).rejects.toThrow('expired')
  await expect(timely.store.publish(timely.lease)).rejects.toThrow('expired')
  const close = async () => ending('unknown')
  expect((await late.store.recover(late.lease.slot, close)).status).toBe('failed')
  expect((await timely.store.recover(timely.lease.slot, close)).status).toBe('succeeded')
})

test('recovery needs a dead owner or an expired lease, and records nothing until all is proven closed', async () => {
  const close = async () => ending('pre-model-infrastructure')
  for (const owner of [self, { ...dead, host: 'elsewhere' }]) {
    const { store, lease } = await claimed({ owner })
    await expect(store.recover(lease.slot, close)).rejects.toThrow('has not expired')
  }
  const { dir, store, lease } = await claimed({ owner: dead })
  await expect(store.recover(lease.slot, () => Promise.reject(new Error('Still running')))).rejects.toThrow(
    'Still running',
  )
  expect(readdirSync(dir)).toHaveLength(1)
  expect((await store.recover(lease.slot, close)).failureClass).toBe('pre-model-infrastructure')
})

test.each([
  ['is still running', undefined, 'prior-attempt-running'],
  ['succeeded', ending(), 'prior-attempt-succeeded'],
  ['called a model', ending('execution', 1), 'prior-attempt-spent-model-calls'],
  ['may have run', ending('unknown'), 'prior-attempt-not-pre-model-infrastructure'],
  ['never started', ending('pre-model-infrastructure'), undefined],
])('a retry of an attempt that %s', async (_, end, refused) => {
  const { store, lease } = await claimed()
  if (end?.failureClass !== 'pre-model-infrastructure') await store.markMayRun(lease, DIGEST)
  if (end) await store.stage(lease, end).then(() => store.publish(lease))
  expect(await store.claim(request({ attempt: 3 }))).toEqual({ refused: 'prior-attempt-missing' })
  expect(await store.claim(request({ attempt: 2, bundleDigest: 'b'.repeat(64) }))).toEqual({
    refused: 'retry-lineage-mismatch',
  })
  expect((await store.claim(request({ attempt: 2 }))).refused).toBe(refused)
})

test('however an owner and two recoveries interleave, all of them see one and the same end', async () => {
  await fc.assert(
    fc.property(fc.scheduler(), async (scheduler) => {
      const { dir, store, lease } = await claimed({ owner: dead })
      const turn = () => scheduler.schedule(Promise.resolve())
      const own = async () => {
        await turn().then(() => store.markMayRun(lease, DIGEST))
        await turn().then(() => store.stage(lease, ending()))
        return turn().then(() => store.publish(lease))
      }
      const recover = async (calls) => {
        await turn()
        return store.recover(lease.slot, async ({ mayRun }) =>
          turn().then(() => (mayRun ? ending('unknown', calls) : ending('pre-model-infrastructure'))),
        )
      }
      const ends = await scheduler.waitFor(Promise.all([own().catch(() => []), recover(1), recover(2)]))
      const { terminal } = JSON.parse(read(dir, `${lease.slot}.terminal.json`))
      for (const end of ends.flat()) expect(end).toEqual(terminal)
      expect(store.read(lease.slot).staged).toEqual(terminal)
    }),
    { seed: 8, numRuns: 60 },
  )
})

test("agent-runtime's claim directory opens in the same table, and is not written to", async () => {
  const usage = { inputTokens: 90, outputTokens: 10, cachedInputTokens: 5, modelCalls: 2, costUsdNanos: 5e8 }
  const slot = (executionId, steps) =>
    Object.entries({
      claim: { version: 1, executionId, attempt: 1, leaseExpiresAtMs: 5, phase: 'claimed' },
      ...steps,
    }).map(([step, record]) => [`${slotIdOf(executionId, 1)}.${step}.json`, `${JSON.stringify(record)}\n`])
  const mayRun = { 'transition-1': { kind: 'candidate-execution-phase', phase: 'candidate-may-run' } }
  const failed = { terminal: { status: 'failed', failureClass: 'execution', usage } }
  const dir = folder(
    Object.fromEntries([
      ...slot('a', {}),
      ...slot('b', mayRun),
      ...slot('c', { 'transition-1': failed }),
      ...slot('d', { ...mayRun, 'transition-2': failed, terminal: failed }),
      ...slot('e', { terminal: 'damaged' }),
    ]),
  )
  const before = fingerprint(dir)
  const { json: rows } = await cli(['claims', dir, '--json'])
  expect(rows.map(({ phase, ending }) => ending ?? phase)).toEqual([
    'claimed',
    'may run',
    'terminal staged',
    'failed, execution',
  ])
  const { json: summary } = await cli(['show', dir, '--json'])
  expect(summary.totals).toMatchObject({ inputTokens: 90, usd: 0.5, usdComplete: false })
  expect(summary.problems).toEqual([
    { file: `${slotIdOf('e', 1)}.terminal.json`, message: 'is not a claim record' },
  ])
  expect((await cli(['claims', dir, '--recover'])).code).toBe(2)
  expect(fingerprint(dir)).toEqual(before)
})
