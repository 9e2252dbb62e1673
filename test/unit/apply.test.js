import { chmodSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs'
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
