import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { complete, launch } from '../support/runs.js'
import {
  lastMessage,
  never,
  scriptedModels,
  spawn,
  submit,
  toolNames,
  toolResults,
  use,
} from '../support/scripted.js'

const TASK = 'Read the missing file, whatever it takes to do so'

test('a repeated action and an error streak reach the supervisor and the inbox, which can dismiss them', async () => {
  const read = use('read', { path: 'missing.txt' })
  const { providers, asked } = await scriptedModels({
    boss: [spawn({ key: 'a', task: TASK }), use('await_event')],
    worker: [read, read, read, read, never],
  })
  const run = await launch({ providers, model: 'scripted/worker', supervisor: { model: 'scripted/boss' } })
  await expect
    .poll(() => toolResults(asked('boss').at(-1) ?? { messages: [] }).join())
    .toMatch(/"by":"repeated action".*"by":"error streak"/)
  const findings = await run.service.call('findings', {})
  expect(findings.map(({ by }) => by).sort()).toEqual(['error streak', 'repeated action'])
  await run.send('dismiss_finding', { finding: findings[0].seq })
  expect(await run.service.call('findings', {})).toEqual([findings[1]])
})

test('a silent worker stalls, but not one that waits on the person or on a timer, and findings are capped', async () => {
  const run = await launch({
    watch: { stall: '200ms', findings: 2 },
    plan: [
      { key: 'asking', run: ({ ask }) => ask('Which?') },
      { key: 'timer', wait: '1m' },
      { key: 'fitful', command: 'for i in 1 2 3 4; do sleep 0.6; echo awake; done' },
    ],
  })
  await run.until('node.settled')
  expect((await run.summary()).findings).toMatchObject([
    { about: 'fitful', by: 'stall' },
    { about: 'fitful', by: 'stall' },
  ])
})

test('a slow check is no stall', async () => {
  const run = await complete({
    watch: { stall: '1s' },
    stop: { allStalled: {} },
    check: () => sleep(1800, true),
    plan: [{ key: 'a', run: () => 1 }],
  })
  expect(run).toMatchObject({ status: 'delivered', findings: [] })
})

test('analysts read settled traces: built in, a command, and a model that is charged for', async () => {
  const { providers, asked } = await scriptedModels({
    worker: [
      use('shell', { command: 'echo Oops; exit 3' }),
      use('edit', { path: 'a.txt', new: 'mine' }),
      submit(),
    ],
    critic: [use('read', { path: 'a.txt' }), (request) => submit(`It wrote ${lastMessage(request)}`)],
  })
  const run = await complete({
    providers,
    check: 'echo "not ok 1 - parses"; false',
    model: 'scripted/worker',
    plan: [{ key: 'a' }, { key: 'counter:a', wait: '1ms' }],
    analysts: [
      'failures',
      { name: 'counter', command: 'grep -c Oops', on: 'failed' },
      { name: 'critic', model: 'scripted/critic', instructions: 'Be harsh' },
      { name: 'idle', command: 'echo Never', on: 'request' },
    ],
  })
  expect(Object.fromEntries(run.findings.map(({ about, by, text }) => [`${by} on ${about}`, text]))).toEqual({
    'failures on a': expect.stringMatching(
      /not ok 1 - parses\n1 of its 3 tool calls failed.\n1× shell.*Oops/,
    ),
    'counter on a': '1',
    'critic on a': 'It wrote mine',
  })
  expect(toolNames(asked('critic')[0])).toEqual(['read', 'search', 'submit_result'])
  expect(run.nodes['critic:a'].totals.inputTokens).toBeGreaterThan(0)
  expect(run).toMatchObject({ status: 'failed', reason: expect.stringMatching(/^a: /) })
})

test('an analyst is run on request, and only on a worker that has ended', async () => {
  const search = use('search', { pattern: 'x' })
  const { providers } = await scriptedModels({ m: [search, search, submit()] })
  const run = await launch({
    providers,
    plan: [
      { key: 'a', model: 'scripted/m' },
      { key: 'b', run: never },
    ],
  })
  await run.until('node.settled')
  expect((await run.send('run_analyst', { worker: 'a', analyst: 'waste' })).finding).toContain(
    '2× the same output from search',
  )
  await expect(run.send('run_analyst', { worker: 'b', analyst: 'waste' })).rejects.toThrow(
    'b has not ended yet',
  )
  await expect(run.send('run_analyst', { worker: 'a', analyst: 'nobody' })).rejects.toThrow(
    'must be one of failures, waste',
  )
})
