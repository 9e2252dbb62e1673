import { join } from 'node:path'
import { expect, test } from 'vitest'
import { evaluate } from '../../src-main/index.ts'
import { cli } from '../support/cli.js'
import { FAILS, PASSES, writeSuite } from '../support/evals.js'
import { folder, ROOT, read } from '../support/files.js'
import { completeEval } from '../support/runs.js'
import { scriptedModels, use, withFaults } from '../support/scripted.js'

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
