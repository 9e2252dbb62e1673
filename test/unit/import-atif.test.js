import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folder } from '../support/files.js'
import { atif, claudeRows, jsonl, pi } from '../support/formats.js'
import { opened, openFiles } from '../support/imports.js'

const refer = (...refs) => ({
  source: 'system',
  message: 'Delegated',
  observation: { results: [{ subagent_trajectory_ref: refs }] },
})
const one = (task, usage, fields, ...more) =>
  atif.trajectory([atif.user(task), atif.agent('Done', usage), ...more], fields)

test('continuations and subagents, in files or embedded, count once and copied steps not at all', async () => {
  const copied = { ...atif.agent('Done', [100, 10]), is_copied_context: true }
  const run = await openFiles(
    {
      'top.json': JSON.stringify(
        one(
          'Top',
          [100, 10],
          {
            continued_trajectory_ref: 'next.json',
            final_metrics: { total_prompt_tokens: 9999 },
            subagent_trajectories: [one('Inner', [3, 3], { trajectory_id: 'e' })],
          },
          refer({ trajectory_id: 'e' }, { trajectory_path: '/logs/agent/sub.json' }),
        ),
      ),
      'next.json': JSON.stringify(
        atif.trajectory([copied, atif.agent('More', [20, 2])], { continued_trajectory_ref: 'top.json' }),
      ),
      'sub.json': JSON.stringify(one('Sub', [1, 1])),
    },
    'top.json',
  )
  expect(run).toMatchObject({
    tokens: [124, 16],
    nodeCount: 4,
    problems: [],
    parents: { Inner: 'Top', Sub: 'Top', continuation: 'Top' },
  })
})

test('a second copy, and a trajectory beside the session that it was made from, are not counted again', async () => {
  const trajectory = JSON.stringify(one('Top', [10, 1], { session_id: 's1' }))
  expect((await openFiles({ a: trajectory, 'backup/a': trajectory })).tokens).toEqual([10, 1])
  const session = jsonl([claudeRows({ sessionId: 's1' }).reply(1, 'm', 'Done', [10, 1])])
  expect(await openFiles({ a: trajectory, session })).toMatchObject({
    format: 'claude-code',
    tokens: [10, 1],
  })
})

test('a trajectory outside the folder is brought in by neither a reference nor a link', async () => {
  const top = (trajectory_path) => JSON.stringify(one('Top', [1, 1], {}, refer({ trajectory_path })))
  const root = folder({
    'up/top.json': top('../own/sub.json'),
    'linked/top.json': top('own/sub.json'),
    'own/sub.json': JSON.stringify(one('Private', [5, 5], { session_id: 'private' })),
    'beside/top.json': JSON.stringify(one('Top', [1, 1])),
  })
  symlinkSync(join(root, 'own'), join(root, 'linked/own'))
  symlinkSync(join(root, 'own/sub.json'), join(root, 'beside/sub.json'))
  for (const [path, message] of [
    ['up/top.json', 'was not found'],
    ['linked/top.json', 'is a link out of this folder'],
    ['beside', 'is a link out of this folder'],
  ]) {
    const run = await opened(join(root, path))
    expect(run, path).toMatchObject({ tokens: [1, 1], totals: { tokensComplete: false } })
    expect(run.problems[0].message, path).toContain(message)
  }
  const both = { 'up/top.json': top('../own/sub.json'), 'own/sub.json': JSON.stringify(one('Sub', [5, 5])) }
  expect(await openFiles(both)).toMatchObject({ tokens: [6, 6], problems: [] })
})

test.each([
  ['../out.json', 'out.json'],
  ['out.json', 'in/out.json'],
])('a reference to %s, which is no trajectory, leaves the total a floor', async (reference, file) => {
  const run = await openFiles(
    {
      'in/top.json': JSON.stringify(one('Top', [1, 1], {}, refer({ trajectory_path: reference }))),
      [file]: jsonl([pi.header('a'), pi.reply(1, 'Out', [5, 5])]),
    },
    'in/top.json',
  )
  expect(run).toMatchObject({
    tokens: [1, 1],
    totals: { tokensComplete: false },
    problems: [{ message: `refers to ${reference}, which was not found` }],
  })
})
