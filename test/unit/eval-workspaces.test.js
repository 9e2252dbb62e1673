import { existsSync, readdirSync, rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { ANSWER, FAILS, PASSES, writeSuite } from '../support/evals.js'
import { folder, keptWorkspaces, read, repository, write } from '../support/files.js'
import { completeEval } from '../support/runs.js'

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

test('an eval is rechecked from its own files, those that git tracked though it ignores them included', async () => {
  const workspace = repository({ 'build/fixture': '' })
  write(workspace, { '.gitignore': 'build' })
  const { call } = await completeEval({ tasks: [{ ...ANSWER, workspace, check: 'test -f build/fixture' }] })
  rmSync(workspace, { recursive: true })
  expect(await call('verify', { recheck: true })).toMatchObject({ problems: [], rechecked: 1 })
})
