import { hash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { digestOf } from '../../src-main/store/digest.ts'
import { ANSWER, PASSES, writeSuite } from '../support/evals.js'
import { everythingIn, folder, git, keptWorkspaces, repository, write } from '../support/files.js'
import { shellGate } from '../support/processes.js'
import { complete, completeEval, launchEval, newService } from '../support/runs.js'
import { scriptedModels, submit } from '../support/scripted.js'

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
