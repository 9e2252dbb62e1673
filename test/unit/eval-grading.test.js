import { expect, test } from 'vitest'
import { ANSWER, FAILS, PASSES, writeAnswer } from '../support/evals.js'
import { completeEval } from '../support/runs.js'
import { lastMessage, scriptedModels, submit } from '../support/scripted.js'

const statuses = ({ assertions }) => assertions.map(({ status }) => status)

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
