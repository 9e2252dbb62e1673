import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Checkpoints } from '../../src-main/library/checkpoint.ts'
import { StoredRun, stampOf } from '../../src-main/library/stored-run.ts'
import { acquireLock } from '../../src-main/store/lock.ts'
import { eventsOf, fingerprint, folder, read } from '../support/files.js'
import { generateRun } from '../support/generate.js'
import { newService } from '../support/runs.js'

const checkpointFolder = () => join(process.env.TREELINE_HOME, 'cache/checkpoints')

/** A run that is large enough to get a checkpoint, and has one. */
async function checkpointed(shape, seed = 1) {
  const dir = generateRun(folder(), { shape, total: 6000, seed })
  const summary = await newService().call('summary', { run: dir })
  await expect.poll(() => new Checkpoints(checkpointFolder()).load(stampOf(dir)).then(Boolean)).toBe(true)
  return { dir, summary }
}

/** What every pane shows. */
async function panes(service, run, at, node) {
  const ask = (method, input) => service.call(method, { run, at, ...input })
  const { dir: _dir, lastSeq: _last, hasOwner: _owner, ...overview } = await ask('overview')
  const tree = await ask('tree', { collapsed: [], from: 0, count: 1000 })
  return {
    overview,
    tree,
    summary: await ask('summary', { nodes: true }),
    node: await ask('node', { node }),
    transcript: await ask('transcript', { node, count: 50 }),
    timeline: await ask('timeline', {
      nodes: tree.rows.slice(0, 30).map(({ id }) => id),
      pixels: 500,
      collapseGaps: true,
      critical: true,
    }),
    spend: await ask('spend'),
    receipt: await ask('receipt'),
  }
}

test.each(['wide', 'deep', 'chatty'])(
  'in a %s run, seeking by checkpoint equals folding from the start',
  async (shape) => {
    const { dir } = await checkpointed(shape)
    const lines = read(dir, 'journal.jsonl').split(/(?<=\n)/)
    const fromCheckpoint = newService()
    await fc.assert(
      fc.property(fc.integer({ min: 1, max: lines.length - 1 }), async (seq) => {
        // The directory as it was at that moment, with a live owner.
        const then = folder({
          'run.json': read(dir, 'run.json'),
          'journal.jsonl': lines.slice(0, seq).join(''),
        })
        await using _owner = await acquireLock(then)
        const fromStart = newService()
        await fromStart.runs.get(then)
        const node = JSON.parse(lines[seq - 1]).node ?? 'root'
        expect(await panes(fromCheckpoint, dir, seq, node)).toEqual(await panes(fromStart, then, seq, node))
      }),
      { seed: 6, numRuns: 15, examples: [[1], [lines.length - 1]] },
    )
  },
)

test('a second open reads the checkpoint and not the journal, and neither open changes the run', async () => {
  const { dir } = await checkpointed('wide')
  const before = fingerprint(dir)
  const checkpoints = new Checkpoints(checkpointFolder())
  const { view, problems } = await checkpoints.load(stampOf(dir))
  view.nodes[1].label = 'only in the checkpoint'
  await checkpoints.save(stampOf(dir), { view, problems })
  expect((await StoredRun.open(dir, checkpoints)).view.nodes[1].label).toBe('only in the checkpoint')
  expect(fingerprint(dir)).toEqual(before)
})

test('a damaged checkpoint, or one of a journal that has since changed, is not used', async () => {
  const { dir, summary } = await checkpointed('wide')
  const path = join(checkpointFolder(), readdirSync(checkpointFolder())[0])
  const bytes = readFileSync(path)
  writeFileSync(path, Buffer.from(bytes).fill(7, 100_000, 104_000))
  const service = newService()
  expect(await service.call('summary', { run: dir })).toEqual(summary)

  writeFileSync(join(dir, 'journal.jsonl'), read(dir, 'journal.jsonl').replace('{"seq":500,', '{"seq";500,'))
  expect((await service.call('summary', { run: dir })).problems[0]).toEqual({
    file: 'journal.jsonl',
    line: 500,
    message: 'is not valid JSON',
  })
})

test('a large run shows its first rows while the rest is still being read', async () => {
  const run = generateRun(folder(), { total: 300_000, seed: 1 })
  const service = newService({ progressive: true })
  const first = await service.call('overview', { run })
  expect(first.progress).toBeLessThan(1)
  expect((await service.call('tree', { run, collapsed: [], from: 0, count: 5 })).rows).toHaveLength(5)
  expect((await service.call('summary', { run })).nodeCount).toBe(6001)
  expect((await service.call('overview', { run })).progress).toBe(1)
})

test('a seek finds each failure, steer and question in turn, in both directions', async () => {
  const run = generateRun(folder(), { total: 4000, seed: 2 })
  const service = newService()
  const events = eventsOf(run)
  const expected = {
    failure: ({ failed, ending, verdict }) => failed || ending === 'failed' || verdict === 'rejected',
    steer: ({ type, question }) => type === 'instruction.sent' && !question,
    question: ({ type }) => type === 'question.asked',
  }
  for (const [landmark, matches] of Object.entries(expected)) {
    const walk = async (from, direction) => {
      const found = await service.call('seek', { run, to: { landmark, from, direction } })
      return found ? [found.seq, ...(await walk(found.seq, direction))] : []
    }
    const seqs = events.filter(matches).map(({ seq }) => seq)
    expect(seqs.length).toBeGreaterThan(1)
    expect([await walk(0, 1), await walk(1e6, -1)]).toEqual([seqs, seqs.toReversed()])
  }
})
