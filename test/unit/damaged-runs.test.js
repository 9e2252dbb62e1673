import { appendFileSync, cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { copyOf, fingerprint, read } from '../support/files.js'
import { newMark, processesWith } from '../support/processes.js'
import { complete, launch, newService } from '../support/runs.js'
import { call, node, scene } from '../support/scenes.js'

test.each([
  [
    'a newer format',
    (dir) =>
      writeFileSync(
        join(dir, 'run.json'),
        read(dir, 'run.json').replace('"formatVersion": 1', '"formatVersion": 2'),
      ),
    { file: 'run.json', message: expect.stringContaining('version 2') },
  ],
  [
    'an event of an unknown type',
    (dir) => appendFileSync(join(dir, 'journal.jsonl'), '{"seq":99,"type":"node.teleported"}\n'),
    { file: 'journal.jsonl', message: expect.stringContaining('node.teleported') },
  ],
  [
    'a line of 17 MiB',
    (dir) => appendFileSync(join(dir, 'journal.jsonl'), `${'x'.repeat(17 << 20)}\n`),
    { message: 'is longer than 16 MiB' },
  ],
  ['no manifest', (dir) => rmSync(join(dir, 'run.json')), { file: 'run.json', message: 'is missing' }],
  [
    'no blobs',
    (dir) => rmSync(join(dir, 'blobs'), { recursive: true }),
    { file: expect.stringMatching(/^blobs\//), message: expect.stringContaining('is missing') },
  ],
  [
    'half a journal',
    (dir) =>
      writeFileSync(
        join(dir, 'journal.jsonl'),
        `${read(dir, 'journal.jsonl').split('\n').slice(0, 6).join('\n')}\n`,
      ),
    { message: expect.stringContaining('stops before the end') },
  ],
])('a copy with %s opens, and names the problem', async (_, damage, problem) => {
  const copy = copyOf((await complete({ sandbox: 'off', plan: [{ key: 'a', command: 'touch a' }] })).dir)
  damage(copy)
  expect(await newService().call('summary', { run: copy })).toMatchObject({
    nodeCount: 2,
    problems: [problem],
  })
})

test('a node whose spawn is lost keeps its events and its spend', async () => {
  const dir = scene([node('a', 0, 1, [call(), call()])])
  const whole = await newService().call('summary', { run: dir })
  writeFileSync(join(dir, 'journal.jsonl'), read(dir, 'journal.jsonl').split('\n').with(3, 'junk').join('\n'))
  expect(await newService().call('summary', { run: dir })).toMatchObject({
    nodeCount: 2,
    totals: whole.totals,
    problems: [{ line: 4 }, { line: 5 }],
  })
})

test("closing a copy harms neither the live original's processes nor a receipt", async () => {
  const mark = newMark()
  const run = await launch({ sandbox: 'off', plan: [{ key: 'a', command: `echo ready; sleep ${mark}` }] })
  const close = (dir) => newService().call('command', { run: dir, command: { id: '1', verb: 'stop' } })
  await run.until('text')
  const [ofLive, halfCopied] = [copyOf(run.dir), copyOf(run.dir)]
  await close(ofLive)
  expect(processesWith(mark)).not.toEqual([])

  await run.send('stop')
  await run.ended()
  cpSync(join(run.dir, 'receipt.json'), join(halfCopied, 'receipt.json'))
  const before = fingerprint(halfCopied)
  await expect(close(halfCopied)).rejects.toThrow('already has a receipt')
  expect(fingerprint(halfCopied)).toEqual(before)
})
