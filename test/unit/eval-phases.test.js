import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { ClaimStore } from '../../src-main/store/claims/store.ts'
import { WorkingCopy } from '../../src-main/workspace/working-copy.ts'
import { PHASES } from '../../src-shared/run/phases.ts'
import { ANSWER, claimsIn, terminalsOf, writeSuite } from '../support/evals.js'
import { folder, keptWorkspaces, read, write } from '../support/files.js'
import { newMark, processesWith } from '../support/processes.js'
import { completeEval, launchEval, newService } from '../support/runs.js'
import { gate, never, scriptedModels, submit, use } from '../support/scripted.js'
import { pathWithGitThat } from '../support/stand-ins.js'

const MARK = newMark()
const STUCK = `sleep ${MARK} & sleep ${MARK}`

/** Puts a git first on the PATH that does `fault` in place of one of its commands, in an attempt's copy. */
function faultyGit(words, fault) {
  process.env.PATH = pathWithGitThat(`case "$GIT_DIR $*" in */@*"${words}"*) ${fault} ;; esac`)
}

/** An attempt that goes through every phase, with a fault in one. */
async function withFault(phase, kind) {
  const marks = folder()
  const fault = kind === 'failure' ? 'no-such-program; exit' : `touch ${marks}/reached; ${STUCK}`
  const inPhase = (name) => (name === phase ? fault : 'true')
  const hang = () => {
    write(marks, { reached: '' })
    return never()
  }
  const misjudge = kind === 'failure' ? { say: 'Hmm' } : hang
  const { providers } = await scriptedModels({
    m: [use('shell', { command: 'echo yes > answer' }), submit()],
    judge: phase === 'judge' ? misjudge : { say: '{"score": 1}' },
  })
  if (phase === 'prepare') faultyGit('read-tree', fault)
  if (phase === 'capture') faultyGit('--update', fault)
  const [isHang, isEarly] = [kind === 'hang', phase === 'set up' || phase === 'prepare']
  const run = await launchEval(
    writeSuite({
      providers,
      judge: 'scripted/judge',
      sandbox: 'off',
      timeout: isHang && !isEarly && phase !== 'clean up' ? '4s' : '1m',
      prepareTimeout: isHang && isEarly ? '2s' : '1m',
      cleanUpTimeout: '2s',
      candidates: [{ name: 'm', model: 'scripted/m', memory: 'isolated', hooks: { after: inPhase('run') } }],
      tasks: [
        {
          ...ANSWER,
          files: { README: 'Something to check out' },
          setup: inPhase('set up'),
          check: inPhase('check'),
          teardown: inPhase('clean up'),
          assert: [{ file: 'answer' }, { run: inPhase('assert') }, { judge: 'Good' }],
        },
      ],
    }),
  )
  if (kind === 'cancel') {
    await expect.poll(() => existsSync(join(marks, 'reached'))).toBe(true)
    await run.send('stop')
  }
  return { run, report: await run.ended() }
}

async function expectNothingLeft(run) {
  expect(processesWith(MARK)).toEqual([])
  expect(keptWorkspaces()).toEqual([])
  expect(terminalsOf(run.dir)).toHaveLength(claimsIn(run.dir).length)
}

// An eval runs no tests of the candidate's own, and publishing has its own tests below.
const FAULTY = PHASES.filter((phase) => phase !== 'own tests' && phase !== 'publish')

test.each(FAULTY.flatMap((phase) => ['failure', 'hang', 'cancel'].map((kind) => [kind, phase])))(
  'a %s in %s keeps the evidence so far, and leaves nothing running',
  async (kind, phase) => {
    const { run, report } = await withFault(phase, kind)
    await expectNothingLeft(run)
    const [attempt] = report.tasks[0].attempts[0]
    if (phase === 'set up' && kind === 'cancel')
      return expect([attempt.state, run.events('process.started').length]).toEqual(['queued', 1])

    const { grade, settlement, outcome, assertions } = await run.receipt(attempt.key)
    if (phase === 'clean up') expect(grade).toMatchObject({ verdict: 'passed', diagnostics: [{ phase }] })
    else expect(grade).toMatchObject({ verdict: kind === 'cancel' ? 'skipped' : 'errored', error: { phase } })
    const hasPassed = (earlier) => FAULTY.indexOf(phase) > FAULTY.indexOf(earlier)
    expect(settlement.usage.inputTokens > 0).toBe(hasPassed('prepare'))
    expect(Boolean(outcome.patch)).toBe(hasPassed('prepare') && phase !== 'capture')
    expect(assertions).toHaveLength(hasPassed('prepare') ? 3 : 0)
    expect(assertions[0]?.status === 'passed').toBe(hasPassed('capture'))
    expect((await run.call('verify')).problems).toEqual([])
  },
)

test('a failure in publishing ends the launch with its cause, and recovery then ends the slot', async () => {
  vi.spyOn(ClaimStore.prototype, 'stage').mockRejectedValue(new Error('The disk is full'))
  const run = await launchEval(writeSuite({ attempts: 3, concurrency: 1 }))
  expect(await run.ended()).toMatchObject({ status: 'failed', candidates: [{ passed: 0, unfinished: 3 }] })
  expect((await run.call('overview')).reason).toContain('The disk is full')
  vi.restoreAllMocks()
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 864e5)
  expect(await newService().call('recover', { run: run.dir })).toEqual({ recovered: 1 })
  expect(terminalsOf(run.dir)).toMatchObject([{ result: { error: { phase: 'publish' } } }])
  await expectNothingLeft(run)
})

test.each([
  ['hang that outlasts the lease', 'errored'],
  ['cancel', 'passed'],
])('after a %s in publishing, the attempt is %s', async (kind, state) => {
  const [reached, go] = [gate(), gate()]
  const { stage } = ClaimStore.prototype
  vi.spyOn(ClaimStore.prototype, 'stage').mockImplementation(async function (...args) {
    reached.open()
    await go.promise
    return stage.apply(this, args)
  })
  const run = await launchEval(writeSuite({}))
  await reached.promise
  const stopped =
    kind === 'cancel' ? run.send('stop') : vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 864e5)
  go.open()
  await stopped
  expect((await run.ended()).tasks[0].attempts[0][0].state).toBe(state)
  expect((await run.receipt('good/answer#1')).outcome.patch).toBeDefined()
  await expectNothingLeft(run)
})

test.each([
  ['spins', 'for (;;);'],
  ['waits for a process', `(await import('node:child_process')).execSync('${STUCK}')`],
  ['never resolves', 'await new Promise(() => setInterval(() => {}, 100))'],
])('the timeout holds against a test that %s', async (_, statement) => {
  const code = `export default { async test(t) { await t.send('Go'); await t.expect({ file: 'answer' }); ${statement} } }`
  const run = await completeEval({ timeout: '4s', tasks: ['t.ts'] }, { 't.ts': code })
  expect(run.first).toMatchObject({
    grade: { error: { code: 'timeout', phase: 'assert' } },
    assertions: [{ status: 'passed' }],
  })
  await expectNothingLeft(run)
})

test('clean-up runs in reverse, each step with its own deadline, and never hides the first error', async () => {
  const log = join(folder(), 'log')
  const code = `export default { teardown: 'echo teardown >> ${log}', async test(t) {
    t.cleanUp(() => t.run('echo first >> ${log}'))
    for (const _ of [1, 2]) t.cleanUp(() => { throw new Error('Again') })
    t.cleanUp(() => t.run('echo last >> ${log}; ${STUCK}'))
    await t.send('Go')
    throw new Error('The first error')
  } }`
  const run = await completeEval({ sandbox: 'off', cleanUpTimeout: '2s', tasks: ['t.ts'] }, { 't.ts': code })
  expect(read(log)).toBe('last\nfirst\nteardown\n')
  expect(run.first.grade).toMatchObject({
    reason: expect.stringContaining('The first error'),
    diagnostics: [
      { message: expect.stringContaining('timed out after 2s'), count: 1 },
      { message: expect.stringContaining('Again'), count: 2 },
    ],
  })
  await expectNothingLeft(run)
})

test('provisioning has its own limit, which one that is backing off does not hold', async () => {
  const { create } = WorkingCopy
  const order = []
  let [inHand, most] = [0, 0]
  vi.spyOn(WorkingCopy, 'create').mockImplementation(async (snapshot, name, ...rest) => {
    if (!/^@\d+$/.test(name)) return create(snapshot, name, ...rest)
    if (order.push(name) === 1) throw new Error('Busy')
    most = Math.max(most, ++inHand)
    return create(snapshot, name, ...rest).finally(() => inHand--)
  })
  const { tallies } = await completeEval({ attempts: 4, provisioning: 1 })
  expect([tallies, most, order.at(-1)]).toEqual([{ good: '4/0/0/0' }, 1, order[0]])
})
