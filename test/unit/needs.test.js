import { expect, test } from 'vitest'
import { folder, read, write } from '../support/files.js'
import { complete, launch } from '../support/runs.js'
import { calls, lastMessage, scriptedModels, spawn, submit, waitThenSubmit } from '../support/scripted.js'

const LINES = '1\n2\n3\n4\n5\n6\n7\n8\n9\n'
const workspace = () => folder({ 'list.txt': LINES })
const standings = ({ nodes }) =>
  Object.fromEntries(
    Object.values(nodes)
      .slice(1)
      .map(({ key, verdict, status }) => [key, verdict ?? status]),
  )

test('a worker starts from the patches that it needs, merged from their common ancestor, and is given their results', async () => {
  const dir = workspace()
  const run = await complete({
    workspace: dir,
    check: 'grep one new.txt && grep nine new.txt && test -e told.txt',
    plan: [
      { key: 'last', needs: ['left', 'right'], command: 'cat > told.txt' },
      { key: 'first', command: 'cp list.txt new.txt', check: 'test -e new.txt' },
      { key: 'left', needs: 'first', command: 'sed -i s/1/one/ new.txt; echo Spelt one' },
      { key: 'right', needs: 'first', command: 'sed -i s/9/nine/ new.txt' },
    ],
  })
  expect(standings(run)).toEqual({ first: 'passed', left: 'rejected', right: 'rejected', last: 'delivered' })
  expect(run.nodes.first.delivered).toBe(false)
  await run.call('apply')
  expect(read(dir, 'new.txt')).toBe(LINES.replace('1', 'one').replace('9', 'nine'))
  expect(read(dir, 'told.txt')).toContain('the work of "left". Its result:\nSpelt one')
})

test('a worker whose need fails, or does not pass its own check, never starts', async () => {
  const run = await complete({
    workspace: workspace(),
    plan: [
      { key: 'broken', command: 'false' },
      { key: 'wrong', command: 'touch a', check: 'false' },
      { key: 'b', needs: 'broken', command: 'touch b' },
      { key: 'c', needs: 'wrong', command: 'touch c' },
      { key: 'd', needs: 'c', command: 'touch d' },
    ],
  })
  expect(['b', 'c', 'd'].map((key) => run.nodes[key].reason)).toEqual([
    'It needs broken, which failed',
    'It needs wrong, which did not pass its check',
    'It needs c, which was refused',
  ])
  expect(run.events('node.started')).toHaveLength(3)
})

test('needs that name nobody, or lead in a circle, are refused', async () => {
  const plan = (...needs) => needs.map((need, index) => ({ key: 'abc'[index], command: 'true', needs: need }))
  await expect(complete({ plan: plan([], 'z') })).rejects.toThrow('plan.1.needs: there is no worker "z"')
  await expect(complete({ plan: plan([], 'c', 'b') })).rejects.toThrow(
    'plan.1.needs: lead in a circle, so these could never start: b, c',
  )
})

test('passing only a narrower check delivers nothing', async () => {
  const run = await complete({
    workspace: workspace(),
    check: 'false',
    plan: [{ key: 'a', command: 'touch a', check: 'test -e a' }],
  })
  expect(run).toMatchObject({
    status: 'failed',
    winner: null,
    reason: expect.stringContaining('passed only a narrower check'),
  })
})

test('with no check, the end of a chain wins, and a wait passes on what it waited for', async () => {
  const run = await complete({
    workspace: workspace(),
    plan: [
      { key: 'a', command: 'touch a' },
      { key: 'pause', needs: 'a', wait: '10ms' },
      { key: 'b', needs: 'pause', command: 'cp a b' },
    ],
  })
  expect(run).toMatchObject({ status: 'unchecked', winner: { key: 'b' } })
})

test('a team starts from what it needs, and passes up what its own check accepted', async () => {
  const run = await complete({
    workspace: workspace(),
    check: 'test -e a -a -e b -a -e c -a -e d',
    plan: [
      { key: 'a', command: 'touch a' },
      {
        key: 'team',
        needs: 'a',
        check: 'test -e b -a -e c',
        finalize: 'merge',
        plan: [
          { key: 'b', command: 'cp a b' },
          { key: 'c', command: 'cp a c' },
        ],
      },
      { key: 'd', needs: 'team', command: 'cp c d' },
    ],
  })
  expect(standings(run)).toEqual({
    a: 'rejected',
    team: 'passed',
    'team/b': 'unchecked',
    'team/c': 'unchecked',
    'team/merged': 'passed',
    d: 'delivered',
  })
})

const merging = (check, ...commands) =>
  complete({
    workspace: workspace(),
    check,
    finalize: 'merge',
    plan: commands.map((command, index) => ({ key: 'abc'[index], command })),
  })

test("only the run's check on the union decides a merge", async () => {
  const both = await merging(
    'grep one list.txt && grep nine list.txt',
    'sed -i s/1/one/ list.txt',
    'sed -i s/9/nine/ list.txt',
    'false',
  )
  expect(both).toMatchObject({ status: 'delivered', winner: { key: 'merged' } })
  const clashing = await merging('test $(ls *.lock | wc -l) = 1', 'touch a.lock', 'touch b.lock')
  expect(clashing).toMatchObject({
    status: 'failed',
    reason: expect.stringMatching(/^merged: Its check did not pass/),
  })
})

test.each([undefined, 'test -e a -a -e b'])(
  'a merge of some parts never stands in for the union, with the check %s',
  async (check) => {
    const parts = ['a', 'b', 'c'].map((key) => ({ key, command: `touch ${key}` }))
    const run = await complete({
      workspace: workspace(),
      check,
      finalize: 'merge',
      plan: [...parts, { key: 'ab', merge: ['a', 'b'] }],
    })
    expect(run.winner).toEqual({ key: 'merged' })
    expect(await run.patchOf(run.nodes.merged.id)).toContain('b/c')
  },
)

test('a part that is cancelled after it has ended is left out of the merge', async () => {
  const run = await launch({ workspace: workspace(), supervisor: 'you', finalize: 'merge' })
  for (const key of ['one', 'uno'])
    await run.send('spawn_worker', { key, command: `sed -i s/1/${key}/ list.txt` })
  await expect.poll(() => run.events('node.settled')).toHaveLength(2)
  await run.send('cancel_worker', { worker: 'one' })
  await run.send('stop')
  const { winner, nodes } = await run.ended()
  expect([winner.key, await run.patchOf(nodes.merged.id)]).toEqual([
    'merged',
    expect.stringContaining('+uno'),
  ])
})

test('a conflict fails the merge, and names the workers and the file', async () => {
  const run = await merging(undefined, 'sed -i s/1/one/ list.txt', 'sed -i s/1/uno/ list.txt')
  expect(run).toMatchObject({
    status: 'failed',
    reason: 'merged: The patch of b conflicts with that of a, in list.txt.',
  })
})

test('a supervisor whose union falls short is told so, and can add the missing part', async () => {
  const { providers, asked } = await scriptedModels({
    boss: [
      calls(['spawn_worker', { key: 'a', command: 'touch a' }], ['await_event', {}]),
      submit(),
      spawn({ key: 'b', command: 'touch b' }),
      waitThenSubmit,
    ],
  })
  const run = await complete({
    providers,
    model: 'scripted/boss',
    workspace: workspace(),
    check: 'ls a b',
    finalize: 'merge',
    grants: { commands: true },
  })
  expect(lastMessage(asked('boss')[2])).toMatch(/Not finished[\s\S]*cannot access 'b'/)
  expect(run).toMatchObject({ status: 'delivered', winner: { key: 'merged-2' } })
})

test('`finalize: all` lists each distinct delivered result, the best first', async () => {
  const run = await complete({
    finalize: 'all',
    concurrency: 1,
    check: (score) => ({ passed: score > 0, score }),
    plan: [1, 3, 0, 1, 2].map((score, index) => ({ key: `w${index}`, run: () => score })),
  })
  expect(run.results).toEqual([{ key: 'w1' }, { key: 'w4' }, { key: 'w0' }])
  expect((await run.call('verify')).ok).toBe(true)
})

test('a polled wait takes no slot and no budget, and ends when its command succeeds', async () => {
  const outside = folder()
  const run = await launch({
    concurrency: 1,
    plan: [
      { key: 'ready', wait: { until: `cat ${outside}/flag`, every: '20ms' } },
      { key: 'other', run: () => {} },
      { key: 'after', needs: 'ready', run: ({ needs }) => needs.ready },
      { key: 'hopeless', wait: { until: 'false' }, budget: { time: '300ms' } },
      { key: 'mistyped', wait: { until: 'no-such-program' } },
    ],
  })
  await run.until('wait.started', ({ node }) => node === '@1')
  await run.until('node.settled', ({ node }) => node === '@2')
  write(outside, { flag: 'Go' })
  const { nodes } = await run.ended()
  expect(await run.resultOf(nodes.after.id)).toBe('Go')
  expect([nodes.hopeless.reason, nodes.mistyped.reason]).toEqual([
    'Out of time after 300ms',
    expect.stringContaining('cannot be run'),
  ])
  expect(run.events('budget.reserved')).toEqual([])
})
