import { expect, test } from 'vitest'
import { ANSWER, FAILS, PASSES, tallies, writeAnswer, writeSuite } from '../support/evals.js'
import { folder } from '../support/files.js'
import { completeEval, launchEval } from '../support/runs.js'
import { scriptedModels, spawn, submit, waitThenSubmit } from '../support/scripted.js'

test('a supervised tree is a candidate, whose spend is the whole tree and whose second turn starts from its first', async () => {
  const { providers, requests } = await scriptedModels({
    lead: [spawn({ key: 'hand', model: 'scripted/hand' }), waitThenSubmit],
    hand: [writeAnswer('yes'), submit()],
  })
  const { tallies, first, call } = await completeEval({
    providers,
    concurrency: 1,
    candidates: [{ name: 'tree', supervisor: { model: 'scripted/lead', models: ['scripted/hand'] } }],
    tasks: [
      {
        name: 't',
        task: 'Once',
        turns: 'Again',
        workspace: folder({ file: '' }),
        check: 'test $(wc -l < answer) = 2',
      },
    ],
  })
  expect(tallies).toEqual({ tree: '1/0/0/0' })
  const { nodes, totals } = await call('summary', { nodes: true })
  expect(nodes.slice(1).map(({ key }) => key)).toEqual(
    ['', '/turn 1', '/turn 1/hand', '/turn 2', '/turn 2/hand'].map((end) => `tree/t#1${end}`),
  )
  expect(first.settlement).toMatchObject({
    modelCalls: requests.length,
    usage: { inputTokens: totals.inputTokens },
  })
})

test.each([
  ['flag', { flag: '201ms', experiment: '1m', eval: '1m', config: '1m' }, '--timeout flag'],
  ['experiment', { experiment: '201ms', eval: '1m', config: '1m' }, 'experiment'],
  ['eval', { eval: '201ms', config: '1m' }, 'eval'],
  ['config', { config: '201ms' }, 'config'],
])('the timeout of the %s wins, and the error says so', async (source, set, words) => {
  const suite = {
    timeout: set.config,
    candidates: [{ name: 'slow', command: 'sleep 30', timeout: set.experiment }],
    tasks: [{ ...ANSWER, timeout: set.eval }],
  }
  const { first } = await completeEval(suite, {}, { timeout: set.flag })
  expect(first.grade.error).toMatchObject({
    code: 'timeout',
    timeout: { limitMs: 201, source },
    message: expect.stringContaining(`set by the ${words}`),
  })
})

test.each([
  ['attempt', { good: '2/0/2/0', bad: '0/4/0/0' }, 0],
  ['eval', { good: '2/0/1/0', bad: '0/4/0/0' }, 1],
  ['experiment', { good: '0/0/1/0', bad: '0/4/0/0' }, 3],
])('an error whose scope is the %s stops only that', async (scope, expected, unfinished) => {
  const code = `import { ScopedError } from 'treeline'
    export default { check: 'false', async test(t) { if ((await t.send('Go')).reply) throw new ScopedError('Down', { scope: '${scope}' }) } }`
  const { tallies, report } = await completeEval(
    { attempts: 2, concurrency: 1, candidates: [PASSES, FAILS], tasks: ['first.ts', ANSWER] },
    { 'first.ts': code },
  )
  expect([tallies, report.candidates[0].unfinished]).toEqual([expected, unfinished])
})

test('stopping at the first pass skips the rest, and rates tasks in place of attempts', async () => {
  const outside = folder()
  const second = {
    name: 'second',
    command: `test -e ${outside}/tried && echo yes > answer; touch ${outside}/tried`,
  }
  const { tallies, report, call } = await completeEval({
    sandbox: 'off',
    attempts: 3,
    stopAtFirstPass: true,
    candidates: [second, FAILS],
  })
  expect([tallies, report.status]).toEqual([{ second: '1/1/0/1', bad: '0/3/0/0' }, 'done'])
  expect(report.candidates.map(({ passRate }) => passRate)).toEqual([1, 0])
  expect((await call('verify')).ok).toBe(true)
})

test('an attempt cannot be steered, and can be cancelled by itself', async () => {
  const run = await launchEval(writeSuite({ candidates: [{ name: 'slow', command: 'sleep 30' }, PASSES] }))
  await expect.poll(async () => (await run.call('evalReport')).tasks[0].attempts[0][0].activity).toBe('run')
  await expect(run.send('steer_agent', { worker: 'slow/answer#1', text: 'Hint' })).rejects.toThrow(
    'can only be cancelled',
  )
  await run.send('cancel_worker', { worker: 'slow/answer#1' })
  expect(tallies(await run.ended())).toEqual({ slow: '0/0/0/1', good: '1/0/0/0' })
})
