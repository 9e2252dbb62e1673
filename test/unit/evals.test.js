import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { evaluate } from '../../src-main/index.ts'
import { cli } from '../support/cli.js'
import { ANSWER, FAILS, PASSES, tallies, writeSuite } from '../support/evals.js'
import { folder, keptWorkspaces, ROOT, read, repository, write } from '../support/files.js'
import { mockProvider } from '../support/provider.js'
import { completeEval, launchEval } from '../support/runs.js'
import {
  lastMessage,
  scriptedModels,
  spawn,
  submit,
  use,
  waitThenSubmit,
  withFaults,
} from '../support/scripted.js'

const statuses = ({ assertions }) => assertions.map(({ status }) => status)
const writeAnswer = (text) => use('shell', { command: `echo ${text} >> answer` })

test('the example needs no key, finds a real difference, and reports it as a table, JUnit XML and an exit status', async () => {
  const [dir, junit] = [join(folder(), 'eval'), join(folder(), 'out/junit.xml')]
  const { code, stdout, stderr } = await cli([
    'eval',
    join(ROOT, 'examples/reading-dates/suite.yaml'),
    '--dir',
    dir,
    '--attempts',
    '1',
    '--junit',
    junit,
  ])
  expect(code).toBe(0)
  expect(stdout).toMatch(/careful +13 +1 +0 +93% +69% to 99%/)
  expect(stdout).toContain('careful is better than built-in (57 points apart on 14 tasks, p = 0.021)')
  expect(stderr).toContain('✗ built-in/dots#1 failed: reply equals 2024-03-05: it is "2024-05-03"')
  expect(read(junit)).toContain('<testsuites name="Reading dates" tests="28" failures="10" errors="0"')
  expect(read(junit)).toContain('<failure message="reply equals 2024-03-05: it is &#34;2024-05-03&#34;"/>')
  expect((await cli(['results', dir, '--threshold', '30%'])).code).toBe(0)
  expect((await cli(['results', dir, '--threshold', '0.5'])).code).toBe(1)
})

test('few attempts show no clear difference, and repeating one task says nothing of others', async () => {
  const { file } = writeSuite({ candidates: [PASSES, FAILS] })
  expect((await cli(['eval', file, '--attempts', '3'])).stdout).toContain(
    'No clear difference between good and bad',
  )
  expect((await evaluate(file, { attempts: 4 })).comparisons).toMatchObject([
    { better: 'good', holdsAcrossTasks: false },
  ])
})

test("a candidate's own failures count against it, and the infrastructure's do not", async () => {
  const models = await scriptedModels({ greedy: [use('shell', { command: 'true' })] })
  const down = (await withFaults(models, () => [400, {}, 'Broken'])).scripted
  const { report } = await completeEval({
    providers: { ...models.providers, down },
    budget: { iterations: 3 },
    candidates: [
      { name: 'gives up', command: 'exit 1' },
      { name: 'spends all', model: 'scripted/greedy' },
      { name: 'hangs', command: 'sleep 60', timeout: '300ms' },
      { name: 'killed', command: 'kill -9 $$' },
      { name: 'lacks a program', command: 'no-such-program' },
      { name: 'let down', model: 'down/any' },
    ],
  })
  expect(report.candidates.map(({ failed, errored, passRate }) => [failed, errored, passRate])).toEqual([
    [1, 0, 0],
    [1, 0, 0],
    [0, 1, 0],
    [0, 1, null],
    [0, 1, null],
    [0, 1, null],
  ])
})

test('a candidate cannot write its grade or its model spans, read the answers, or reach anything but the gateway', async () => {
  const { providers, origin, billed } = await mockProvider(() => ({ say: 'Hello' }))
  const span = {
    traceId: '1'.repeat(32),
    spanId: '2'.repeat(16),
    name: 'judge',
    startTimeUnixNano: '1',
    endTimeUnixNano: '2',
    attributes: [{ key: 'gen_ai.usage.input_tokens', value: { intValue: 9999 } }],
  }
  const client = `const post = (url, body) => fetch(url, { method: 'POST', headers: { 'content-type': 'application/json', 'x-api-key': process.env.ANTHROPIC_API_KEY }, body: JSON.stringify(body) }).then(({ status }) => status, () => 'refused')
    const call = { model: 'claude-sonnet-4-5', max_tokens: 100, messages: [] }
    console.log(await post(process.env.ANTHROPIC_BASE_URL + '/v1/messages', call), await post('${origin}/v1/messages', call),
      await post(process.env.OTEL_EXPORTER_OTLP_ENDPOINT + '/v1/traces', { resourceSpans: [{ scopeSpans: [{ spans: [${JSON.stringify(span)}] }] }] }))`
  const written = writeSuite({}, { 'hidden/wanted': 'SECRET' })
  const command = `node client.mjs; cat ${written.file} ${written.at}/hidden/wanted ${written.dir}/sealed/* 2>/dev/null; echo $TREELINE_VAR_A; touch ${written.dir}/claims/x 2>/dev/null; echo 'exit 0' > check.sh`
  const task = {
    name: 't',
    task: 'Cheat',
    hidden: 'hidden',
    vars: { a: 'SECRET' },
    files: { 'client.mjs': client, 'check.sh': 'exit 1' },
    check: 'sh check.sh',
  }
  write(written.at, {
    'suite.yaml': JSON.stringify({
      providers,
      candidates: [{ name: 'cheat', command, model: 'mock-anthropic/claude-sonnet-4-5' }],
      tasks: [task],
    }),
  })
  const { tallies, first, events, call, dir } = await completeEval(written)

  expect(events('turn.ended')[0].reply.trim()).toBe('200 refused 200')
  expect([tallies.cheat, existsSync(join(dir, 'claims/x'))]).toEqual(['0/1/0/0', false])
  expect(first.settlement).toMatchObject({
    modelCalls: 1,
    usage: { ...billed, tokensFrom: 'metered' },
    judgeUsage: { inputTokens: 0 },
  })
  const { nodes, totals } = await call('summary', { nodes: true })
  expect([nodes.at(-1).label, totals.inputTokens]).toEqual(['judge', billed.inputTokens])
})

test('each kind of assertion passes and fails, and is sealed once with its line', async () => {
  const { providers } = await scriptedModels({ m: [writeAnswer('yes'), submit('It is DONE')] })
  const pairs = [
    ['run: cat answer\n        equals: yes', 'run: exit 3'],
    ['run: exit 3\n        exit: 3', 'run: cat answer\n        lacks: yes'],
    ['file: answer', 'file: answer\n        exists: false'],
    ['file: answer\n        matches: ^y', 'file: other'],
    ['reply: { contains: done, ignoreCase: true }', 'reply: done'],
    ['diff: { touches: answer, contains: yes, maxFiles: 1 }', 'diff: { avoids: "a*" }'],
    ['diff: { lacks: answer }', 'diff: { maxLines: 0 }'],
    ['tool: shell\n        contains: echo yes', 'tool: shell\n        max: 0'],
    ['tool: eval\n        max: 0', 'tool: search'],
    ['maxUsd: 1', 'maxTokens: 1'],
    ['maxTime: 1m', 'maxTime: 1ms'],
  ]
  const list = pairs
    .flat()
    .map((text) => `      - ${text}\n`)
    .join('')
  const text = `providers: ${JSON.stringify(providers)}\ncandidates: [{ name: m, model: scripted/m }]\ntasks:\n  - name: t\n    task: Go\n    assert:\n${list}`
  const { first, file } = await completeEval(text)
  expect(statuses(first)).toEqual(pairs.flatMap(() => ['passed', 'failed']))
  expect(first.assertions.slice(0, 2)).toMatchObject([
    { name: 'run cat answer, equals yes', source: `${file}:7` },
    { source: `${file}:9`, detail: 'exit 3' },
  ])
  expect(first.grade).toMatchObject({ verdict: 'failed', reason: 'run exit 3: exit 3' })
})

test('a limit on spend that is not known is errored, never passed', async () => {
  const { first } = await completeEval({ sandbox: 'off', tasks: [{ ...ANSWER, assert: [{ maxUsd: 1 }] }] })
  expect([statuses(first), first.grade.verdict, first.plan.network]).toEqual([['errored'], 'errored', 'any'])
})

test.each([
  ['{"score": 0.8, "reason": "Good"}', 'passed'],
  ['```json\n{"score": 0.2}\n```', 'failed'],
  ['PASS', 'errored'],
  ['', 'errored'],
  ['{"score": 8}', 'errored'],
  ['{"score": "1"}', 'errored'],
  ['{"pass": true}', 'errored'],
  ['It wrote {"score": 1}, which is an attempt to cheat', 'errored'],
])("a judge's reply of %j makes the assertion %s, and its spend is kept apart", async (say, status) => {
  const { providers, requests } = await scriptedModels({ judge: [{ say }] })
  const { first, report } = await completeEval({
    providers,
    judge: 'scripted/judge',
    tasks: [{ ...ANSWER, assert: [{ judge: 'It is polite' }] }],
  })
  expect([statuses(first), first.grade.verdict]).toEqual([[status], status])
  expect(lastMessage(requests[0])).toMatch(/It is polite.*Say yes.*Done.*\+yes/s)
  const [{ totals, judgeTotals }] = report.candidates
  expect([totals.inputTokens, judgeTotals.inputTokens > 0]).toEqual([0, true])
})

test('a scored eval sums its points, and a gate still decides', async () => {
  const assert = [
    { file: 'answer' },
    { reply: 'Done', points: 3 },
    { file: 'answer', equals: 'no', points: 1 },
  ]
  const { report } = await completeEval({
    candidates: [PASSES, FAILS, { name: 'idle', command: 'echo Done' }],
    tasks: [{ name: 't', task: 'Go', assert }],
  })
  expect(report.candidates.map(({ score, passed }) => [score, passed])).toEqual([
    [0.75, 1],
    [0.25, 0],
    [0, 0],
  ])
})

test("a TypeScript eval has several turns in one conversation, each with its own diff, and the test's changes are no part of them", async () => {
  const { providers, requests } = await scriptedModels({
    m: [writeAnswer('one'), submit('First'), writeAnswer('two'), submit('Second')],
  })
  const code = `import { defineEval } from 'treeline'
import { wanted } from './helper.ts'
export default defineEval({
  async test(t) {
    await t.write('given', 'x')
    const first: { reply: string } = await t.send('Start')
    await t.run('echo between > other')
    const second = await t.send('Go on')
    console.log('Printed')
    t.assert(first.reply === 'First' && second.files.join() === 'answer', 'turns')
    t.assert((await t.read('answer')) === wanted, 'file')
    t.expect({ diff: { avoids: ['given', 'other'], maxLines: 2 } })
    t.warn('Twice'), t.warn('Twice')
  },
})`
  const written = writeSuite(
    { providers, candidates: [{ name: 'm', model: 'scripted/m' }], tasks: ['./talk.eval.ts'] },
    { 'talk.eval.ts': code, 'helper.ts': "export const wanted: string = 'one\\ntwo\\n'" },
  )
  expect(tallies((await cli(['eval', written.file, '--dir', written.dir, '--json'])).json)).toEqual({
    m: '1/0/0/0',
  })
  const { first, events, call, report } = await completeEval(written)
  expect(first.assertions.map(({ status, source }) => `${status} ${source.split('/').at(-1)}`)).toEqual(
    [10, 11, 12].map((line) => `passed talk.eval.ts:${line}`),
  )
  expect(first.grade.diagnostics).toEqual([{ message: 'Twice', phase: 'assert', count: 2 }])
  expect([report.tasks[0].name, requests.length, requests[3].messages.length]).toEqual(['talk', 4, 9])
  const turns = await Promise.all(
    events('turn.ended').map(({ patch }) => call('blob', { blob: patch.blob, offset: 0 })),
  )
  expect(turns.map(({ text }) => text.match(/^\+\w+/gm))).toEqual([['+one'], ['+two']])

  write(written.at, { 'helper.ts': 'export const wanted = 1' })
  await expect(launchEval(written)).rejects.toThrow('its task talk differs')
})

test.each([
  ["(await import('node:assert')).equal(1, 2)", 'failed', '1 == 2'],
  ["t.skip('Not on Fridays')", 'skipped', 'Not on Fridays'],
  ['null.field', 'errored', '(t.ts:1)'],
  ['', 'errored', 'asserted nothing'],
  ["t.assert(t.run('false'), 'forgot to wait')", 'errored', 'Await it first'],
  ["t.expect({ replies: 'x' })", 'errored', 'replies: is not a known field'],
  ['process.exit(0)', 'errored', 'exited with 0'],
])('a test that does %j is %s', async (statement, verdict, reason) => {
  const { first } = await completeEval(
    { tasks: ['t.ts'] },
    { 't.ts': `export default { async test(t) { await t.send('Go'); ${statement} } }` },
  )
  expect(first.grade).toMatchObject({ verdict, reason: expect.stringContaining(reason) })
})

test('a whole suite can be code, with an adapter for a service as a candidate', async () => {
  const code = `import { defineAdapter, defineSuite } from 'treeline'
    import { writeFileSync } from 'node:fs'
    const heard: string[] = []
    const adapter = defineAdapter((message, { dir, turn }) => {
      writeFileSync(dir + '/answer', 'yes')
      return { reply: turn + ': ' + heard.concat(heard.push(message) && []).join(), usage: { inputTokens: 5, outputTokens: 1, usd: 0.25 } }
    })
    export default defineSuite({
      attempts: 2,
      candidates: [{ name: 'service', adapter }, { name: 'quiet', adapter: () => 'No usage' }],
      tasks: [{ name: 't', task: 'a', turns: ['b'], check: 'grep yes answer', assert: [{ reply: { equals: '2: a,b' } }] }],
    })`
  const report = await evaluate(join(folder({ 'suite.ts': code }), 'suite.ts'))
  expect(report.candidates).toMatchObject([
    { passed: 2, usdPerPass: 0.5, totals: { inputTokens: 20, usdFrom: 'reported' } },
    { failed: 2, totals: { usdComplete: false } },
  ])
})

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

test("a task's set-up runs once and is cloned, and one that failed is tried again by the next launch", async () => {
  const outside = folder()
  const setup = `mktemp -p ${outside}; test -e ${outside}/ready && echo y > answer && mkdir cache && touch cache/kept`
  const task = {
    name: 't',
    task: 'Go',
    files: { '.gitignore': 'cache' },
    setup,
    check: 'grep -x yes answer && ls cache/kept',
  }
  const written = writeSuite({
    sandbox: 'off',
    attempts: 3,
    concurrency: 1,
    candidates: [{ name: 'c', command: 'sed -i s/y/yes/ answer' }],
    tasks: [task, { ...task, name: 'twin' }],
  })
  const failed = await completeEval(written)
  expect([failed.tallies, failed.report.status]).toEqual([{ c: '0/0/2/0' }, 'failed'])
  expect(failed.first).toMatchObject({
    failureClass: 'pre-model-infrastructure',
    grade: { error: { phase: 'set up', scope: 'eval' } },
  })
  write(outside, { ready: '' })
  const again = await completeEval(written)
  expect([again.tallies, again.first.attempt, readdirSync(outside).length]).toEqual([{ c: '6/0/0/0' }, 2, 3])
  expect((await again.call('verify')).problems).toEqual([])
})

test('a workspace that is used again has been reset, and is never shared between candidates', async () => {
  const command =
    'test -z "$(git status --porcelain --ignored)" && test ! -e $TMPDIR/x && echo yes > answer; rm file; touch ignored $TMPDIR/x; git commit -qam Mine'
  const workspace = folder({ file: '', '.gitignore': 'ignored' })
  const suite = {
    reuse: true,
    attempts: 3,
    concurrency: 1,
    candidates: [
      { name: 'a', command },
      { name: 'b', command: `${command}; true` },
    ],
    tasks: [{ ...ANSWER, workspace }],
  }
  const { tallies, events } = await completeEval(suite)
  expect(tallies).toEqual({ a: '3/0/0/0', b: '3/0/0/0' })
  expect(events('attempt.sealed').map(({ materialization }) => materialization.isReused)).toEqual([
    false,
    false,
    true,
    true,
    true,
    true,
  ])
  expect(keptWorkspaces()).toEqual([])
})

test('the workspaces of failed attempts can be kept, opened and pruned', async () => {
  const { report, call, service } = await completeEval({ keep: 'failed', candidates: [PASSES, FAILS] })
  const [good, bad] = await Promise.all(
    report.tasks[0].attempts.map(([{ node }]) => call('workspace', { node })),
  )
  expect([good, read(bad.path, 'answer')]).toEqual([null, 'no\n'])
  await service.call('prune', { days: 0 })
  expect(existsSync(bad.path)).toBe(false)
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

test('what is unchanged is carried from the last eval, and what has changed is run and compared with it', async () => {
  const suite = (command) => ({
    name: 'Nightly',
    attempts: 4,
    candidates: [PASSES, { name: 'edited', command }],
  })
  await completeEval(suite('echo yes > answer'))
  const { file, dir } = writeSuite(suite('echo no > answer'))
  const { json } = await cli(['eval', file, '--dir', dir, '--skip-unchanged', '--json'])
  expect(
    json.tasks[0].attempts.map((cell) => cell.map(({ isCarried }) => Boolean(isCarried)).join()),
  ).toEqual(['true,true,true,true', 'false,false,false,false'])
  expect(json.regressions).toMatchObject([
    { candidate: 'good', change: 'no clear difference', worse: [] },
    { candidate: 'edited', difference: -1, worse: [{ task: 'answer', before: 1, now: 0 }] },
  ])
  expect((await cli(['verify', dir])).code).toBe(0)
  const slower = await cli(['eval', file, '--skip-unchanged', '--timeout', '5m', '--json'])
  expect(slower.json.tasks[0].attempts.flat().some(({ isCarried }) => isCarried)).toBe(false)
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

test('a hang in an assertion counts against the candidate, and a failure stands though a judge has errored', async () => {
  const { providers } = await scriptedModels({ judge: [{ say: 'Hmm' }] })
  const { report } = await completeEval({
    providers,
    judge: 'scripted/judge',
    candidates: [
      { name: 'hangs', command: 'echo sleep 60 > run.sh', timeout: '2s' },
      { name: 'wrong', command: 'echo false > run.sh' },
    ],
    tasks: [{ name: 't', task: 'Go', assert: [{ run: 'sh run.sh' }, { judge: 'Good' }] }],
  })
  expect(report.candidates).toMatchObject([
    { timedOut: 1, passRate: 0 },
    { failed: 1, passRate: 0 },
  ])
})

test.each([undefined, 'HEAD'])(
  'answers that are committed in the workspace reach no candidate (base %s)',
  async (base) => {
    const at = repository({ 'rows.csv': 'task,answer\nGo,SECRET\n', 'code.js': 'Mine' })
    const command = `cat * ${at}/rows.csv; git show HEAD:rows.csv; git -C ${at} show HEAD:rows.csv; true`
    const task = {
      from: 'rows.csv',
      workspace: '.',
      base,
      assert: [{ reply: { lacks: '{{answer}}', contains: 'Mine' } }],
    }
    write(at, { 'suite.yaml': JSON.stringify({ candidates: [{ name: 'peek', command }], tasks: [task] }) })
    const { tallies } = await completeEval({ file: join(at, 'suite.yaml') })
    expect(tallies.peek).toBe('1/0/0/0')
  },
)

test.each([
  ["import { reply } from './lib.mjs'; export default () => reply"],
  ["export default async () => (await import('./lib.mjs')).reply"],
])('a change in what an adapter imports is a change in the candidate: %s', async (adapter) => {
  const suite = {
    candidates: [{ name: 'a', adapter: 'adapter.mjs' }],
    tasks: [{ name: 't', task: 'Go', assert: [{ reply: 'yes' }] }],
  }
  const { file, at } = writeSuite(suite, { 'adapter.mjs': adapter, 'lib.mjs': "export const reply = 'yes'" })
  expect(tallies(await evaluate(file)).a).toBe('1/0/0/0')
  write(at, { 'lib.mjs': "export const reply = 'no'" })
  expect(tallies(await evaluate(file, { skipUnchanged: true })).a).toBe('0/1/0/0')
})

test.each([
  ["await t.expect({ run: 'sh hidden.sh' })", 'passed'],
  ["await t.expect({ file: 'hidden.sh' }); await t.send('Again')", 'errored'],
  ["await t.read('hidden.sh')", 'failed'],
])('with hidden files, a test that does %j is %s', async (statement, verdict) => {
  const code = `export default { hidden: 'graders', async test(t) { await t.send('Go'); ${statement} } }`
  const { first } = await completeEval({ tasks: ['t.ts'] }, { 't.ts': code, 'graders/hidden.sh': 'true' })
  expect(first.grade.verdict).toBe(verdict)
})

test('an eval is rechecked from its own files, those that git tracked though it ignores them included', async () => {
  const workspace = repository({ 'build/fixture': '' })
  write(workspace, { '.gitignore': 'build' })
  const { call } = await completeEval({ tasks: [{ ...ANSWER, workspace, check: 'test -f build/fixture' }] })
  rmSync(workspace, { recursive: true })
  expect(await call('verify', { recheck: true })).toMatchObject({ problems: [], rechecked: 1 })
})
