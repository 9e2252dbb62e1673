import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { acquireLock, findOwner } from '../../src-main/store/lock.ts'
import { copyOf, folder, read } from '../support/files.js'

test("the lock has one holder, however many race for a dead owner's", async () => {
  const dir = folder()
  await acquireLock(dir)
  const path = join(dir, 'owner-1.lock')
  // The same pid with another start time is another process.
  writeFileSync(path, JSON.stringify({ ...JSON.parse(read(path)), startTime: '1' }))
  expect(await findOwner(dir)).toBeUndefined()

  const attempts = await Promise.allSettled(Array.from({ length: 12 }, () => acquireLock(dir)))
  const held = attempts.filter(({ status }) => status === 'fulfilled')
  expect(held).toHaveLength(1)
  expect(attempts.find(({ reason }) => reason).reason.message).toContain(`in use by process ${process.pid}`)
  await held[0].value[Symbol.asyncDispose]()
  expect(await findOwner(dir)).toBeUndefined()
  expect(readdirSync(dir)).toEqual(['owner-1.lock'])
})

test('the lock does not travel with a copy of its directory', async () => {
  const dir = folder()
  await acquireLock(dir)
  const copy = copyOf(dir)
  expect(await findOwner(dir)).toMatchObject({ pid: process.pid })
  expect(await findOwner(copy)).toBeUndefined()
})
