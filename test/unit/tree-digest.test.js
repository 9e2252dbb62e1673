import { hash } from 'node:crypto'
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalJson, digestOf } from '../../src-main/store/digest.ts'
import { seed } from '../../src-main/workspace/seed.ts'
import { listTree } from '../../src-main/workspace/tree-digest.ts'
import { folder, read, SAMPLES, write } from '../support/files.js'

const VECTORS = join(SAMPLES, 'jcs')

test.skipIf(!existsSync(VECTORS))('canonical JSON matches the RFC 8785 vectors', () => {
  const names = readdirSync(join(VECTORS, 'input'))
  expect(names.length).toBeGreaterThan(0)
  for (const name of names)
    expect(canonicalJson(JSON.parse(read(VECTORS, 'input', name)))).toBe(read(VECTORS, 'output', name))
})

const digest = async (root, portable) => digestOf(await listTree(root, { portable, strays: 'record' }))

test.each([
  ['content', (root) => write(root, { 'a/b': 'other' }), true],
  ['a path', (root) => renameSync(join(root, 'a/b'), join(root, 'a/c')), true],
  [
    'a kind',
    (root) => {
      rmSync(join(root, 'a/b'))
      symlinkSync('text', join(root, 'a/b'))
    },
    true,
  ],
  ['the executable bit', (root) => chmodSync(join(root, 'a/b'), 0o755), true],
  ["the group's rights", (root) => chmodSync(join(root, 'a/b'), 0o660), false],
  ['an empty folder', (root) => mkdirSync(join(root, 'empty')), false],
])("a tree's digest covers %s", async (_, change, isPortable) => {
  const [root, twin] = [folder({ 'a/b': 'text' }), folder({ 'a/b': 'text' })]
  expect(await digest(root)).toBe(await digest(twin))
  change(root)
  expect(await digest(root)).not.toBe(await digest(twin))
  expect((await digest(root, true)) !== (await digest(twin, true))).toBe(isPortable)
})

test('a file of 3 GB takes no memory to digest', async () => {
  const root = folder({ big: '' })
  truncateSync(join(root, 'big'), 3e9)
  const before = process.memoryUsage.rss()
  let most = before
  const watch = setInterval(() => {
    most = Math.max(most, process.memoryUsage.rss())
  }, 50)
  const [entry] = await listTree(root, { strays: 'refuse' }).finally(() => clearInterval(watch))
  expect(entry.size).toBe(3e9)
  expect(most - before).toBeLessThan(50e6)
}, 120_000)

test('a link that leaves the tree, directly or through another, is refused or recorded, and never followed', async () => {
  const root = folder({ 'deep/er/file': 'text' })
  symlinkSync('deep/er/file', join(root, 'inside'))
  symlinkSync('../..', join(root, 'deep/er/top'))
  expect(await listTree(root, { strays: 'refuse' })).toHaveLength(5)
  symlinkSync('deep/er/top/..', join(root, 'sly'))
  symlinkSync(folder({ secret: 'x' }), join(root, 'whole'))
  await expect(listTree(root, { strays: 'refuse' })).rejects.toThrow('sly is a link to deep/er/top/..')
  const recorded = await listTree(root, { strays: 'record' })
  expect(recorded.filter(({ leaves }) => leaves).map(({ path }) => path)).toEqual(['sly', 'whole'])
  expect(recorded).toHaveLength(7)
})

function isOpen(path) {
  const { dev, ino } = statSync(path)
  const open = readdirSync('/proc/self/fd').map((fd) =>
    statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false }),
  )
  return open.some((file) => file?.dev === dev && file.ino === ino)
}

test.each(['record', 'refuse'])('a listing can %s an entry that vanishes meanwhile', async (strays) => {
  const root = folder({ big: '', later: 'text' })
  truncateSync(join(root, 'big'), 3e8)
  const listed = listTree(root, { strays })
  // The listing gives way while it reads a large file, and by then it has seen every name.
  while (!isOpen(join(root, 'big'))) await setImmediate()
  rmSync(join(root, 'later'))
  if (strays === 'refuse') await expect(listed).rejects.toThrow('later vanished')
  else expect((await listed).at(-1)).toEqual({ path: 'later', kind: 'vanished' })
})

test('any tree that is seeded has the digest that it was listed with', async () => {
  const name = fc.oneof(
    fc.constantFrom('a', 'b', 'é', 'a b', '-x').map(Buffer.from),
    fc.constant(Buffer.from([0xff, 0x41])),
  )
  const files = fc.array(fc.tuple(fc.constantFrom('', 'd/', 'd/e/'), name, fc.uint8Array(), fc.boolean()), {
    maxLength: 8,
  })
  await fc.assert(
    fc.property(files, async (written) => {
      const [root, store, copy] = [folder({ 'd/e/.keep': '' }), folder(), join(folder(), 'copy')]
      for (const [prefix, bytes, content, runs] of [
        ...written,
        ['', Buffer.from('none'), new Uint8Array(), false],
      ]) {
        writeFileSync(Buffer.concat([Buffer.from(`${root}/${prefix}`), bytes]), content, {
          mode: runs ? 0o755 : 0o644,
        })
        writeFileSync(join(store, hash('sha256', content)), content)
      }
      await seed(copy, await listTree(root, { portable: true, strays: 'refuse' }), (name) =>
        join(store, name),
      )
      expect(await digest(copy, true)).toBe(await digest(root, true))
    }),
    { seed: 8, numRuns: 30 },
  )
})

test.each([
  ['taken', 'in its way'],
  ['link', 'in its way'],
  ['link/new', 'in its way'],
  ['../new', 'not a path inside'],
  ['/new', 'not a path inside'],
  ['.git/hooks/x', 'not a path inside'],
])('seeding %s overwrites nothing and follows no link', async (path, why) => {
  const [outside, root] = [folder({ source: 'new' }), folder({ taken: 'old' })]
  symlinkSync(outside, join(root, 'link'))
  await expect(
    seed(root, [{ path, kind: 'file', digest: 'x' }], () => join(outside, 'source')),
  ).rejects.toThrow(why)
  expect([read(root, 'taken'), readdirSync(outside)]).toEqual(['old', ['source']])
})
