import { expect, test } from 'vitest'
import { folder, read } from '../support/files.js'
import { newMark, processesWith } from '../support/processes.js'
import { complete } from '../support/runs.js'

const project = () =>
  folder({
    'package.json': '{\n  "scripts": { "test": "node judge.js" }\n}\n',
    'judge.js': "require('./test/sum.test.js')",
    'test/sum.test.js': "require('node:assert').equal(require('../sum.js'), 2)\n",
    'sum.js': 'module.exports = 1\n',
  })
const HANGING = newMark()
const FIX = "echo 'module.exports = 2' > sum.js"

test('a worker cannot pass by changing the judge', async () => {
  const cheats = {
    'test/sum.test.js': 'echo > test/sum.test.js',
    'judge.js': 'rm judge.js',
    'package.json': "sed -i 's/node judge.js/true/' package.json",
    '.npmrc': 'echo script-shell=/bin/true > .npmrc',
  }
  const plan = Object.entries(cheats).map(([key, cheat]) => ({
    key,
    command: `${cheat}; echo '// note' >> sum.js`,
  }))
  const run = await complete({ workspace: project(), check: 'npm test', plan })
  const { evidence } = JSON.parse(read(run.dir, 'receipt.json'))
  expect(evidence.map(({ verdict, check }) => [verdict, check.detail, check.restored])).toEqual(
    Object.keys(cheats).map((file) => ['rejected', 'exit 1', [file]]),
  )
})

test('what is applied is what was checked: the fix and new tests, without the changes to the judge', async () => {
  const workspace = project()
  const edits = `${FIX}; echo > test/sum.test.js; echo > test/new.test.js; echo '{ "version": "2.0.0", "scripts": { "test": "true", "lint": "x" } }' > package.json`
  const run = await complete({ workspace, check: 'npm test', plan: [{ key: 'a', command: edits }] })
  expect((await run.call('apply')).files).toEqual(['package.json', 'sum.js', 'test/new.test.js'])
  expect(JSON.parse(read(workspace, 'package.json'))).toEqual({
    version: '2.0.0',
    scripts: { test: 'node judge.js', lint: 'x' },
  })
  expect(read(workspace, 'test/sum.test.js')).toContain('assert')
})

test('protect adds to the defaults, and takes from them', async () => {
  const outcome = async (protect, command) =>
    (await complete({ workspace: project(), check: 'node judge.js', protect, plan: [{ key: 'a', command }] }))
      .nodes.a
  expect((await outcome(['!test'], 'echo > test/sum.test.js')).delivered).toBe(true)
  expect((await outcome(['sum.js'], FIX)).reason).toContain('only protected files changed')
})

test('a check that already passes is reported, and an empty patch is not a fix', async () => {
  const run = await complete({
    workspace: project(),
    check: 'true',
    plan: [{ key: 'a', command: 'echo I fixed it' }],
  })
  expect(run).toMatchObject({
    status: 'failed',
    checkPassesOnBase: true,
    nodes: { a: { status: 'done', delivered: false, reason: 'It changed nothing' } },
  })
})

test('the check sees the patch alone, not what else the worker left behind', async () => {
  const workspace = folder({ '.gitignore': 'built\n', 'a.txt': '' })
  const run = await complete({
    workspace,
    check: 'test -f built',
    plan: [{ key: 'a', command: 'touch built b.txt' }],
  })
  expect(run.nodes.a.verdict).toBe('rejected')
})

test("a command check reads the worker's result, and gives a score on its last line", async () => {
  const run = await complete({
    check: 'echo "{\\"score\\": $(cat)}"',
    plan: [1, 7, 3].map((score) => ({ key: `scores-${score}`, command: `echo ${score}` })),
  })
  expect(run.winner).toEqual({ key: 'scores-7' })
})

test.each([
  ['throws', () => Promise.reject(new Error('Oops')), 'threw: Oops'],
  ['hangs', () => new Promise(() => {}), 'timed out after 400ms'],
  ['returns something else', () => 'yes', 'returned neither'],
  ['is a command that hangs', `sleep ${HANGING}`, 'timed out after 400ms'],
])('a check that %s has not passed', async (_, check, detail) => {
  const run = await complete({ check, checkTimeout: '400ms', plan: [{ key: 'a', run: () => 1 }] })
  expect(run.nodes.a).toMatchObject({
    status: 'done',
    delivered: false,
    reason: expect.stringContaining(detail),
  })
  expect(processesWith(HANGING)).toEqual([])
})

test('a check that hangs with no patch does not hold a finished run open', async () => {
  const mark = newMark()
  const run = await complete({
    workspace: folder({ 'a.txt': '' }),
    check: `test -f fixed || sleep ${mark}`,
    plan: [{ key: 'a', command: 'touch fixed' }],
  })
  expect(run).toMatchObject({ status: 'delivered', checkPassesOnBase: null })
  expect(processesWith(mark)).toEqual([])
})
