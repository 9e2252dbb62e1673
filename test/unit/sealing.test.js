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
import { ANSWER, PASSES, writeSuite } from '../support/evals.js'
import {
  everythingIn,
  folder,
  git,
  keptWorkspaces,
  read,
  repository,
  SAMPLES,
  write,
} from '../support/files.js'
import { shellGate } from '../support/processes.js'
import { complete, completeEval, launchEval, newService } from '../support/runs.js'
import { scriptedModels, submit } from '../support/scripted.js'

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

test('a candidate has its code at a commit with its patch, its knowledge, and a memory of its own in each attempt', async () => {
  const agent = repository({ 'run.sh': 'echo old\n' })
  const script =
    'cat $TREELINE_KNOWLEDGE/notes.md $TREELINE_MEMORY/seen; echo more >> $TREELINE_MEMORY/seen; touch $TREELINE_CODE/x $TREELINE_KNOWLEDGE/x 2>/dev/null || echo $MOOD\n'
  write(agent, { 'run.sh': script })
  const patch = git(agent, 'diff')
  write(agent, { 'run.sh': 'echo uncommitted\n' })
  const { tallies, first, call } = await completeEval(
    {
      attempts: 2,
      concurrency: 1,
      candidates: [
        {
          name: 'own',
          command: 'bash $TREELINE_CODE/run.sh',
          env: { MOOD: 'sealed' },
          code: { repository: agent, commit: 'HEAD', patch: './change.patch' },
          knowledge: './notes.md',
          memory: { from: './memory' },
        },
      ],
      tasks: [
        {
          ...ANSWER,
          check: 'test -z "$MOOD$TREELINE_MEMORY"',
          assert: [{ reply: { equals: 'known\nonce\nsealed' } }],
        },
      ],
    },
    { 'change.patch': patch, 'notes.md': 'known\n', 'memory/seen': 'once\n' },
  )
  expect(tallies).toEqual({ own: '2/0/0/0' })
  const { bundle } = await call('attemptReceipt', { key: 'own/answer#1' })
  expect(digestOf(bundle)).toBe(first.bundle)
  expect(bundle.code.commit).toBe(git(agent, 'rev-parse', 'HEAD').trim())
  expect(first.materialization.roots).toMatchObject({
    code: bundle.code.tree,
    knowledge: bundle.knowledge,
    memory: bundle.memory.seed,
  })
  expect(keptWorkspaces()).toEqual([])
})

test('changes apply to a base in their order, and a digest follows content alone', async () => {
  const { providers, requests } = await scriptedModels({ m: [submit()] })
  const changes = [
    { append: { instructions: 'Second.' } },
    { remove: 'tools' },
    { append: { instructions: 'Third.' } },
  ]
  const { report, call } = await completeEval(
    {
      providers,
      candidates: [
        { name: 'a', model: 'scripted/m', instructions: 'First.', tools: ['read'] },
        { name: 'b', base: 'a', changes, knowledge: 'notes.md' },
        { name: 'twin', tools: ['read'], instructions: 'First.', model: 'scripted/m' },
      ],
    },
    { 'notes.md': 'Mind the gap' },
  )
  const [a, b, twin] = report.candidates.map((candidate) => candidate.digest)
  expect([twin === a, b === a]).toEqual([true, false])
  const { bundle } = await call('attemptReceipt', { key: 'b/answer#1' })
  expect(bundle).toMatchObject({
    base: a,
    profile: { model: 'scripted/m', instructions: 'First.\n\nSecond.\n\nThird.' },
  })
  expect(bundle.profile.tools).toBeUndefined()
  expect(requests.filter((request) => JSON.stringify(request).includes('Mind the gap'))).toHaveLength(1)
  expect(JSON.stringify(requests)).not.toContain(ANSWER.check)
})

test('a sealed file that changes between attempts is found before the next one runs', async () => {
  const [marks, held] = [folder(), shellGate()]
  const written = writeSuite(
    {
      sandbox: 'off',
      attempts: 2,
      concurrency: 1,
      candidates: [
        {
          name: 'good',
          knowledge: 'notes',
          command: `touch ${marks}/in; ${held.wait}; ${PASSES.command}`,
        },
      ],
    },
    { notes: 'true' },
  )
  const run = await launchEval(written)
  await expect.poll(() => existsSync(join(marks, 'in'))).toBe(true)
  write(run.dir, { [`sealed/${hash('sha256', 'true')}`]: 'lies' })
  held.open()
  const [first, second] = (await run.ended()).tasks[0].attempts[0]
  expect([first.state, second.state]).toEqual(['passed', 'errored'])
  expect(await run.receipt(second.key)).toMatchObject({
    failureClass: 'pre-model-infrastructure',
    grade: { error: { phase: 'prepare', message: 'Its knowledge is not what was sealed: notes differs' } },
  })
  expect(keptWorkspaces()).toEqual([])
})

test('no key enters an eval: a workspace file that has one is withheld, and a candidate that has one is refused', async () => {
  const key = 'sk-planted-0123456789'
  process.env.OPENAI_API_KEY = key
  const workspace = folder({
    '.env': 'PASSWORD=hunter2hunter2',
    'config.js': `key = '${key}'`,
    plain: 'open to all',
  })
  const { dir, call, tallies } = await completeEval({ tasks: [{ ...ANSWER, workspace }] })
  expect(tallies).toEqual({ good: '1/0/0/0' })
  expect(everythingIn(dir)).toContain('open to all')
  expect(everythingIn(dir)).not.toMatch(/hunter2|sk-planted/)
  expect(await call('verify', { recheck: true })).toMatchObject({ ok: true, rechecked: 1 })
  for (const more of [{ env: { KEY: key } }, { knowledge: join(workspace, 'config.js') }])
    await expect(completeEval({ candidates: [{ ...PASSES, ...more }] })).rejects.toThrow(
      'holds a key or a secret',
    )
})

test('any worker is saved as a candidate without its task, and a name is never given to other content', async () => {
  const { providers } = await scriptedModels({ m: [submit('Yes')] })
  const plan = [
    { key: 'thinker', instructions: 'Be brief', task: 'Its own' },
    { key: 'team', plan: [{ key: 'inner', command: 'echo Yes' }] },
    { key: 'code', run: () => 1 },
  ]
  const run = await complete({ providers, model: 'scripted/m', plan })
  const saved = await run.call('saveCandidate', { node: 'thinker', name: 'brief' })
  await run.call('saveCandidate', { node: 'team', name: 'team' })
  await expect(run.call('saveCandidate', { node: 'team/inner', name: 'brief' })).rejects.toThrow('is taken')
  await expect(run.call('saveCandidate', { node: 'code', name: 'code' })).rejects.toThrow('It is a function')
  expect((await newService().call('candidates', {})).map(({ name }) => name)).toEqual(['brief', 'team'])

  const suite = {
    providers,
    candidates: ['brief', 'team'],
    tasks: [{ name: 't', task: 'Agree', assert: [{ reply: 'Yes' }] }],
  }
  const { tallies, first, call } = await completeEval(suite)
  expect([tallies, first.bundle]).toEqual([{ brief: '1/0/0/0', team: '1/0/0/0' }, saved.digest])
  expect((await call('attemptReceipt', { key: 'brief/t#1' })).bundle.profile).toEqual({
    model: 'scripted/m',
    instructions: 'Be brief',
  })
  expect((await call('saveCandidate', { node: 'brief/t#1', name: 'again' })).digest).toBe(saved.digest)
  write(saved.folder, { [`sealed/${saved.digest}`]: '{}' })
  await expect(completeEval(suite)).rejects.toThrow('has changed since it was sealed')
})
