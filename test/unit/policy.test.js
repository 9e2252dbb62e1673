import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folder, read } from '../support/files.js'
import { complete, launch } from '../support/runs.js'
import {
  calls,
  gate,
  lastMessage,
  never,
  scriptedModels,
  spawn,
  submit,
  toolNames,
  toolResults,
  use,
  waitThenSubmit,
} from '../support/scripted.js'

async function supervised(boss, spec) {
  const models = await scriptedModels({ boss, worker: [submit()] })
  const run = await complete({
    providers: models.providers,
    model: 'scripted/worker',
    ...spec,
    supervisor: { model: 'scripted/boss', ...spec?.supervisor },
  })
  return { ...models, run }
}

test('a profile that a model wrote gets nothing that the spec does not grant, and nothing is spent on it', async () => {
  const refused = [
    [{ model: 'scripted/dear' }, 'model: must be one of'],
    [{ supervisor: { model: 'scripted/dear' } }, 'supervisor.model: must be one of'],
    [{ supervisor: { models: ['scripted/worker', 'scripted/dear'] } }, 'supervisor.models.1: must be one of'],
    [{ supervisor: { command: 'sh' } }, 'supervisor: must be a model'],
    [{ supervisor: 'mcp' }, 'supervisor: must be a model'],
    [{ plan: [{ key: 'b', command: 'sh' }] }, 'plan: can be given only in a spec'],
    [{ hooks: { before: 'sh' } }, 'does not grant hooks'],
    [{ tools: ['shell'] }, 'does not grant the tool shell'],
    [{ check: 'sh' }, 'does not grant the tool shell'],
    [{ wait: { until: 'sh' } }, 'does not grant the tool shell'],
    [{ mcp: ['private'] }, 'does not grant the server private'],
    [{ mcp: { own: { command: 'sh' } } }, 'mcp.0: '],
    [{ network: ['example.com'] }, 'network: is not a known field'],
    [{ check: '[function]' }, 'must be a command'],
    [{ files: ['../secret'] }, 'must lie in the workspace'],
    [{ files: ['/etc/passwd'] }, 'must lie in the workspace'],
    [{ wait: '1s', tools: ['read'] }, 'tools: cannot go together with wait'],
  ]
  const { run, asked } = await supervised(
    [calls(...refused.map(([worker]) => ['spawn_worker', { key: 'a', ...worker }])), submit()],
    {
      mcp: { private: { command: 'false' } },
      grants: { tools: ['read', 'edit'], mcp: [] },
    },
  )
  expect(toolResults(asked('boss')[1])).toEqual(refused.map(([, words]) => expect.stringContaining(words)))
  expect(run.nodeCount).toBe(1)
})

test('a written profile defaults to the grants, and the node records what was asked for and what ran', async () => {
  const { run, asked } = await supervised([spawn({ key: 'a' }), waitThenSubmit], {
    mcp: { private: { command: 'false' } },
    grants: { tools: ['read'], mcp: [] },
  })
  expect(toolNames(asked('worker')[0])).toEqual(['read', 'submit_result'])
  expect(await run.call('node', { node: '@1' })).toMatchObject({
    asked: '{"key":"a"}',
    given: '{"key":"a","tools":["read"],"mcp":[]}',
    profile: { model: 'scripted/worker', tools: ['read', 'submit_result'] },
  })
})

test('a file that is a link out of the workspace is not read', async () => {
  const workspace = folder()
  symlinkSync(join(folder({ secret: 'hidden' }), 'secret'), join(workspace, 'link'))
  const { run, asked } = await supervised([spawn({ key: 'a', files: ['link'] }), waitThenSubmit], {
    workspace,
  })
  expect(run.nodes.a.reason).toBe('link is outside the workspace')
  expect(asked('worker')).toEqual([])
})

test('a thin profile raises a finding', async () => {
  const full = { key: 'full', task: 'Fix the leap years in src/parse-date.js, and run the tests' }
  const { run, asked } = await supervised([
    calls(['spawn_worker', { key: 'thin', task: 'Fix it' }], ['spawn_worker', full]),
    waitThenSubmit,
  ])
  expect(run.findings).toMatchObject([{ about: 'thin', by: 'thin profile' }])
  expect(toolResults(asked('boss')[1])[0]).toContain('Its profile is thin')
})

test.each([
  [{ command: 'true', instructions: 'Be kind' }, 'instructions: cannot go together with command'],
  [{ run: () => {}, hooks: { before: 'true' } }, 'hooks: cannot go together with run'],
  [{ supervisor: 'mcp', tools: ['read'] }, 'tools: cannot go together with supervisor'],
  [{ wait: '1s', budget: { usd: 1 } }, 'budget: can have only a time'],
  [{ wait: '3h' }, "wait: would outlast the run's 2h"],
  [{ command: 'true', budget: { usd: 1 } }, 'budget: cannot hold a command that has a network'],
])('a setting that cannot be honoured is refused: %j', async (worker, words) => {
  await expect(complete({ network: 'example.com', plan: [{ key: 'a', ...worker }] })).rejects.toThrow(
    `plan.0.${words}`,
  )
})

test("a program's hooks rewrite or refuse spawns and messages", async () => {
  const [listening, steered] = [gate(), gate()]
  const run = await launch({
    plan: [
      {
        key: 'a',
        async run({ task, onSteer }) {
          onSteer(steered.open)
          listening.open()
          return `${task}: ${await steered.promise}`
        },
      },
      { key: 'banned', run: () => {} },
    ],
    onSpawn(worker, { supervisor }) {
      if (worker.key === 'banned') throw new Error('Not today')
      return { ...worker, task: `Work for the ${supervisor}` }
    },
    onMessage(text, { kind, by, to }) {
      if (text.includes('rm -rf')) throw new Error('Too bold')
      return `${text} (a ${kind} from the ${by} to ${to})`
    },
  })
  await listening.promise
  await expect(run.send('steer_agent', { worker: 'a', text: 'rm -rf' })).rejects.toThrow(
    'A hook refused the steer: Too bold',
  )
  await run.send('steer_agent', { worker: 'a', text: 'Hurry' })
  const { nodes } = await run.ended()
  expect(nodes.banned).toMatchObject({ status: 'refused', reason: 'A hook refused it: Not today' })
  expect(await run.resultOf(nodes.a.id)).toBe('Work for the supervisor: Hurry (a steer from the person to a)')
})

test('a supervisor can be given tools', async () => {
  const tools = [
    { name: 'ticket', description: 'Read a ticket', run: ({ id }) => ({ title: `Ticket ${id}` }) },
  ]
  const { asked } = await supervised([use('ticket', { id: 7 }), submit()], { supervisor: { tools } })
  expect(lastMessage(asked('boss')[1])).toBe('{"title":"Ticket 7"}')
  await expect(supervised([], { supervisor: { tools: [{ ...tools[0], name: 'stop' }] } })).rejects.toThrow(
    'already a tool named stop',
  )
})

test('changing the spec after the launch changes nothing', async () => {
  const held = gate()
  const inner = { key: 'b', task: 'As launched', run: ({ task }) => task }
  const run = await launch({
    plan: [
      { key: 'a', run: () => held.promise },
      { key: 'team', needs: 'a', plan: [inner] },
    ],
  })
  inner.task = 'Changed'
  held.open()
  const { nodes } = await run.ended()
  expect(await run.resultOf(nodes['team/b'].id)).toBe('As launched')
  expect(read(run.dir, 'run.json')).not.toContain('Changed')
})

test('a limit in dollars is refused for a model that has no price', async () => {
  const { providers } = await scriptedModels({}, {})
  await expect(
    complete({ providers, plan: [{ key: 'a', model: 'scripted/m', budget: { usd: 1 } }] }),
  ).rejects.toThrow('plan.0.budget.usd: cannot be held to')
})

test('a hook that never answers does not keep a run from ending', async () => {
  const run = await launch({ plan: [{ key: 'a', run: never }], onMessage: never })
  await run.idOf('a')
  const steering = run.send('steer_agent', { worker: 'a', text: 'Hello' }).catch(({ message }) => message)
  await run.send('stop')
  expect([(await run.ended()).status, await steering]).toEqual([
    'cancelled',
    expect.stringContaining('refused'),
  ])
})

test('a model is given the files that its profile names, and runs between its hooks', async () => {
  const { providers, asked } = await scriptedModels({
    m: [use('shell', { command: 'cp before middle' }), submit()],
  })
  const hooks = { before: 'touch before', after: 'mv middle after' }
  const run = await complete({
    providers,
    workspace: folder({ 'list.txt': '1\n2\n' }),
    check: 'test -e after',
    plan: [{ key: 'a', model: 'scripted/m', files: 'list.txt', hooks }],
  })
  expect(run.status).toBe('delivered')
  expect(asked('m')[0].messages[1].content).toContain('The file list.txt:\n1\n2\n')
})
