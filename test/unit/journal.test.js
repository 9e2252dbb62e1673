import { appendFileSync, existsSync, mkdirSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { describe, expect, test, vi } from 'vitest'
import { Journal } from '../../src-main/store/journal.ts'
import { foldJournal, readEvents } from '../../src-main/store/journal-reader.ts'
import { NodeLog } from '../../src-main/store/node-log.ts'
import { Redactor } from '../../src-main/store/redactor.ts'
import { createView } from '../../src-shared/view/view.ts'
import { eventsOf, everythingIn, folder, read, textOf } from '../support/files.js'

const spawned = (node) => ({
  type: 'node.spawned',
  node,
  parent: null,
  key: node,
  profile: { agent: 'function' },
})

async function newJournal(secrets = []) {
  const dir = folder()
  mkdirSync(join(dir, 'blobs'))
  return { dir, journal: await Journal.open(dir, new Redactor(secrets)) }
}

async function spyOnSyncs() {
  const file = await open(process.execPath)
  await file.close()
  return vi.spyOn(Object.getPrototypeOf(file), 'datasync')
}

describe('the journal', () => {
  test('gives its last event to a reader, though the view grows during the read', async () => {
    const { dir, journal } = await newJournal()
    await journal.commit(spawned('first'))
    const view = { ...journal.view, events: { ...journal.view.events } }
    await journal.commit(spawned('second'))
    const reading = readEvents(dir, view, [1])
    Object.assign(view, journal.view)
    expect((await reading).get(1)).toMatchObject({ node: 'first' })
    await journal[Symbol.asyncDispose]()
  })

  test('shares one sync among the commits of a tick, and shows none of them before it', async () => {
    const syncs = await spyOnSyncs()
    const { journal } = await newJournal()
    const commits = Array.from({ length: 500 }, (_, index) => journal.commit(spawned(`n${index}`)))
    expect(journal.view.nodes).toHaveLength(0)
    await Promise.all(commits)
    expect(journal.view.nodes).toHaveLength(500)
    expect(syncs).toHaveBeenCalledTimes(1)
    await journal[Symbol.asyncDispose]()
  })

  test('acknowledges nothing once a sync has failed', async () => {
    const { dir, journal } = await newJournal()
    await journal.commit(spawned('a'))
    ;(await spyOnSyncs()).mockRejectedValueOnce(Object.assign(new Error('ENOSPC'), { code: 'ENOSPC' }))
    await expect(journal.commit(spawned('b'))).rejects.toThrow('the disk is full')
    await expect(journal.commit(spawned('c'))).rejects.toThrow('the disk is full')
    expect(journal.view.nodes.map(({ id }) => id)).toEqual(['a'])
    expect(read(dir, 'journal.jsonl')).not.toContain('"c"')
    await journal[Symbol.asyncDispose]()
  })

  test('keeps a value under 16 KB inline, and a larger one in a blob that is there before its event', async () => {
    const { dir, journal } = await newJournal()
    expect(journal.value('a'.repeat(16_000))).toHaveLength(16_000)
    const text = journal.value('é'.repeat(9000))
    const blobWasThere = new Promise((resolve) =>
      journal.listen(() => resolve(existsSync(join(dir, 'blobs', text.blob)))),
    )
    journal.append({ ...spawned('a'), task: text })
    expect(await blobWasThere).toBe(true)
    expect(read(dir, 'blobs', text.blob)).toBe('é'.repeat(9000))
    await journal[Symbol.asyncDispose]()
  })

  test('is read up to a torn last line, which the next writer cuts off', async () => {
    const { dir, journal } = await newJournal()
    await journal.commit(spawned('a'))
    await journal[Symbol.asyncDispose]()
    appendFileSync(join(dir, 'journal.jsonl'), '{"seq":2,"at":17')
    const reading = { view: createView(), problems: [] }
    expect(await foldJournal(dir, reading)).toBe(16)
    expect(reading.problems).toEqual([])

    const next = await Journal.open(dir, new Redactor([]))
    await next.commit(spawned('b'))
    await next[Symbol.asyncDispose]()
    expect(eventsOf(dir).map(({ seq, node }) => [seq, node])).toEqual([
      [1, 'a'],
      [2, 'b'],
    ])
  })

  test('gives a reader the same view and events as its writer, for any text', async () => {
    const texts = fc.array(fc.oneof(fc.string({ unit: 'binary' }), fc.constant('€'.repeat(200_000))), {
      maxLength: 8,
    })
    await fc.assert(
      fc.property(texts, async (chunks) => {
        const { dir, journal } = await newJournal()
        journal.append(spawned('a'))
        for (const text of chunks) journal.append({ type: 'text', node: 'a', channel: 'output', text })
        await journal[Symbol.asyncDispose]()
        const view = createView()
        await foldJournal(dir, { view, problems: [] })
        expect(view).toEqual(journal.view)
        const events = await readEvents(
          dir,
          view,
          chunks.map((_, index) => index + 2),
        )
        expect([...events.values()].map(({ text }) => text)).toEqual(chunks)
      }),
      { seed: 1, numRuns: 25 },
    )
  })

  test('stores no key, however the stream cuts it', async () => {
    const key = 'sk-planted-0123456789'
    await fc.assert(
      fc.property(fc.integer({ min: 1, max: key.length - 1 }), async (cut) => {
        const { dir, journal } = await newJournal([key])
        const log = new NodeLog(journal, 'a')
        journal.append({ ...spawned('a'), label: key, task: journal.value(key.padStart(20_000)) })
        log.stream('output', `before ${key.slice(0, cut)}`)
        await expect.poll(() => eventsOf(dir, 'text')).not.toEqual([])
        log.stream('output', `${key.slice(cut)} after`)
        await log.commit({ type: 'node.started' })
        await journal[Symbol.asyncDispose]()
        expect(textOf(dir)).toBe('before [redacted] after')
        expect(everythingIn(dir)).not.toContain(key)
      }),
      { seed: 2, numRuns: 6 },
    )
  })
})
