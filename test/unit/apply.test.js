import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { applyPatch } from '../../src-main/workspace/apply.ts'
import { replaceFiles } from '../../src-main/workspace/replace-files.ts'
import { withTinyDisk } from '../support/cli.js'
import { fingerprint, folder, read, repository, write } from '../support/files.js'
import { complete } from '../support/runs.js'

const work = (workspace, command) => complete({ workspace, sandbox: 'off', plan: [{ key: 'a', command }] })
const entries = (root) => readdirSync(root, { recursive: true }).sort()

test("a file of the user's where the patch needs a folder is a conflict, and nothing changes", async () => {
  const workspace = folder({ z: '1\n2\n3\n4\n5\n' })
  const run = await work(workspace, 'sed -i s/1/one/ z; mkdir notes; echo n > notes/n')
  write(workspace, { z: '1\n2\n3\n4\nfive\n', notes: 'mine' })
  const before = fingerprint(workspace)
  expect(await run.call('apply')).toMatchObject({ status: 'conflict', files: ['notes'] })
  expect(fingerprint(workspace)).toEqual(before)
})

test('nothing is written through a linked folder, or into .git', async () => {
  const [workspace, outside] = [repository({ a: 'a' }), folder()]
  const run = await work(workspace, 'mkdir notes; echo n > notes/n')
  symlinkSync(outside, join(workspace, 'notes'))
  expect(await run.call('apply')).toMatchObject({ status: 'conflict', files: ['notes'] })
  expect(entries(outside)).toEqual([])

  const intoGit = Buffer.from((await run.patchOf()).replaceAll('notes/', '.git/'))
  await expect(applyPatch(workspace, { patch: intoGit, originals: Buffer.alloc(0) })).rejects.toThrow(
    'invalid path',
  )
})

test('a file keeps its permissions', async () => {
  const workspace = folder({ secret: 'a', tool: 'a' })
  const run = await work(workspace, 'echo b > secret; chmod +x tool')
  chmodSync(join(workspace, 'secret'), 0o600)
  chmodSync(join(workspace, 'tool'), 0o660)
  await run.call('apply')
  expect(['secret', 'tool'].map((name) => statSync(join(workspace, name)).mode & 0o777)).toEqual([
    0o600, 0o770,
  ])
})

test("a file can become a folder and a folder a file, unless that holds something of the user's", async () => {
  const workspace = folder({ a: 'file', 'b/c/d': 'inner', 'e/f': 'last' })
  const run = await work(workspace, 'rm -r a b e; mkdir a; echo 1 > a/x; echo 2 > b')
  write(workspace, { 'b/c/mine': 'mine' })
  expect(await run.call('apply')).toMatchObject({ status: 'conflict', files: ['b'] })
  rmSync(join(workspace, 'b/c/mine'))
  expect((await run.call('apply')).status).toBe('applied')
  expect(entries(workspace)).toEqual(['a', 'a/x', 'b'])
  expect(read(workspace, 'a/x') + read(workspace, 'b')).toBe('1\n2\n')
  expect((await run.call('apply')).status).toBe('already-applied')
})

test('a failure after files have begun to move puts them all back', async () => {
  const workspace = folder({ a: 'old', gone: 'kept', blocked: 'mine' })
  const incoming = { a: 'new', 'made/b': 'new', 'blocked/c': 'new' }
  const before = fingerprint(workspace)
  await expect(
    replaceFiles(workspace, folder(incoming), { written: Object.keys(incoming), removed: ['gone'] }),
  ).rejects.toThrow('Nothing was changed')
  expect(fingerprint(workspace)).toEqual(before)
})

test('a full disk changes nothing', async () => {
  const run = await work(folder({ a: 'old\n', z: 'old\n' }), 'echo new > a; seq 100000 > z')
  const { stdout, stderr } = withTinyDisk(
    `cd $DISK; echo old | tee a > z; treeline apply ${run.dir} --into .; ls -A; cat a z`,
  )
  expect([stdout, stderr]).toEqual([
    'a\nz\nold\nold\n',
    expect.stringMatching(/no space.*Nothing was changed/),
  ])
})

const lines = (...changes) =>
  `${Object.assign(
    Array.from({ length: 20 }, (_, index) => `line ${index}`),
    ...changes,
  ).join('\n')}\n`

test('applying reproduces every kind of change, byte for byte', async () => {
  const workspace = repository({
    '.gitattributes': '* text=auto\n',
    'crlf.txt': 'a\r\n',
    'gone.txt': 'x',
    'run.sh': 'x',
    'latin.txt': Buffer.from([0xe9, 10]),
  })
  const change = String.raw`printf 'b\r\n' >> crlf.txt; rm gone.txt; chmod +x run.sh; printf '\350\n' >> latin.txt; printf '\0\1' > 'bin ary é'; ln -s run.sh link`
  const run = await complete({ workspace, plan: [{ key: 'a', command: change }] })
  expect(await run.call('apply')).toMatchObject({
    status: 'applied',
    files: expect.arrayContaining(['bin ary é']),
  })
  expect(read(workspace, 'crlf.txt')).toBe('a\r\nb\r\n')
  expect([...readFileSync(join(workspace, 'latin.txt'))]).toEqual([0xe9, 10, 0xe8, 10])
  expect(read(workspace, 'bin ary é')).toBe('\0\x01')
  expect(readlinkSync(join(workspace, 'link'))).toBe('run.sh')
  expect(statSync(join(workspace, 'run.sh')).mode & 0o100).toBe(0o100)
  expect(existsSync(join(workspace, 'gone.txt'))).toBe(false)
  expect((await run.call('apply')).status).toBe('already-applied')
})

test("applying keeps the user's later edits, and changes nothing at all if one conflicts", async () => {
  const workspace = repository({ 'a.txt': lines(), 'b.txt': 'b\n' })
  const run = await complete({
    workspace,
    plan: [{ key: 'a', command: "sed -i 's/^line 2$/worker/' a.txt; echo B > b.txt; echo c > c.txt" }],
  })
  write(workspace, { 'a.txt': lines({ 2: 'mine' }), 'c.txt': 'mine' })
  const before = fingerprint(workspace)
  expect(await run.call('apply')).toMatchObject({ status: 'conflict', files: ['a.txt', 'c.txt'] })
  expect(fingerprint(workspace)).toEqual(before)

  write(workspace, { 'a.txt': lines({ 18: 'mine' }) })
  rmSync(join(workspace, 'c.txt'))
  expect((await run.call('apply')).status).toBe('applied')
  expect(read(workspace, 'a.txt')).toBe(lines({ 2: 'worker', 18: 'mine' }))
})

test('applying changes the place that the worker changed, in a file that repeats itself', async () => {
  const block = (middle) => `a\nb\nc\n${middle}\nd\ne\nf\n`
  const workspace = folder({ 'a.txt': `top\n${block('right')}${block('wrong')}end\n` })
  const run = await complete({ workspace, plan: [{ key: 'a', command: 'sed -i s/wrong/right/ a.txt' }] })
  expect((await run.call('apply')).status).toBe('applied')
  expect((await run.call('apply')).status).toBe('already-applied')
  expect(read(workspace, 'a.txt')).toBe(`top\n${block('right')}${block('right')}end\n`)
})

test('applying refuses a patch that has changed since it was recorded', async () => {
  const workspace = folder({ 'a.txt': 'old\n' })
  const run = await complete({ workspace, plan: [{ key: 'a', command: 'echo new > a.txt' }] })
  const { patch } = await run.call('node', { node: '@1' })
  writeFileSync(join(run.dir, 'blobs', patch.blob), (await run.patchOf()).replace('+new', '+bad'))
  await expect(run.call('apply')).rejects.toThrow('has changed since it was recorded')
  expect(read(workspace, 'a.txt')).toBe('old\n')
})
