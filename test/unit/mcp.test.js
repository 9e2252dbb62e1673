import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { expect, test } from 'vitest'
import { CLI, cleanEnvironment, cli, writeSpec } from '../support/cli.js'
import { everythingIn, fixture, folder, textOf } from '../support/files.js'
import { rawRequest } from '../support/http.js'
import { connectMcp, connectMcpOverHttp } from '../support/mcp.js'
import { processesWith, shellGate } from '../support/processes.js'
import { complete, launch } from '../support/runs.js'
import { lastMessage, scriptedModels, submit, toolResults, use } from '../support/scripted.js'

async function outsideRun(spec, key = 'supervisor') {
  const run = await launch({ supervisor: 'mcp', grants: { commands: true }, ...spec })
  const id = await run.idOf(key)
  await run.until('usage.reported', ({ node }) => node === id)
  return { run, connection: await run.send('connect', { worker: key }) }
}

async function post({ url, token }, message, more) {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...more,
  }
  return (await rawRequest(url, { headers, body: JSON.stringify(message) })).status
}

const callOf = (name, input = {}) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: input },
})
const LIST = callOf('list_questions')
const notesOf = (run) =>
  run
    .events('note')
    .map(({ title }) => title)
    .join('\n')

test('an MCP client drives a whole run, and every call is on the record', async () => {
  const { providers } = await scriptedModels({
    m: [
      use('ask_parent', { question: 'Which name?' }),
      (request) => use('edit', { path: lastMessage(request), new: 'x' }),
      submit(),
    ],
  })
  const { run, connection } = await outsideRun({
    providers,
    model: 'scripted/m',
    workspace: folder(),
    check: 'test -e chosen.txt',
  })
  const { client, call } = await connectMcpOverHttp(connection)
  expect(client.getInstructions()).toContain('The task: Do the task')
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('spawn_worker')

  await expect(call('spawn_worker', { key: 'a', model: 'openai/dear' })).rejects.toThrow(
    'must be one of scripted/m',
  )
  await call('spawn_worker', { key: 'a' })
  const [{ question }] = (await call('await_event')).events
  await expect(call('submit_result', { result: 'Too soon' })).rejects.toThrow('Not finished')
  await run.send('steer_agent', { worker: 'supervisor', text: 'Be brief' })
  expect((await call('await_event')).messages).toEqual(['A steer from the person: Be brief'])
  await call('answer_question', { question, answer: 'chosen.txt' })
  expect((await call('await_event')).events).toMatchObject([{ key: 'a', verdict: 'delivered' }])
  expect(await call('submit_result', { result: 'Named' })).toEqual({ accepted: true })

  expect(await run.ended()).toMatchObject({
    status: 'delivered',
    winner: { key: 'a' },
    totals: { usdComplete: false },
  })
  expect(await run.resultOf('@0')).toBe('Named')
  expect(run.events('tool.ended').filter(({ node }) => node === '@0')).toHaveLength(8)
  expect(everythingIn(run.dir)).not.toContain(connection.token)
  expect((await run.call('verify')).ok).toBe(true)
})

test('a token can be replaced, and is refused from another Host or Origin', async () => {
  const { run, connection } = await outsideRun()
  expect(await post(connection, LIST)).toBe(200)
  expect(await post(connection, LIST, { host: 'evil.example' })).toBe(403)
  expect(await post(connection, LIST, { origin: 'https://evil.example' })).toBe(403)
  expect(await post({ ...connection, token: 'guess' }, LIST)).toBe(401)
  expect(await post(connection, [LIST, LIST])).toBe(400)
  expect(await post(connection, LIST, { 'content-length': 2 << 20 })).toBe(413)

  const { json: rotated } = await cli(['connect', run.dir, '--rotate', '--json'])
  expect([await post(connection, LIST), await post(rotated, LIST)]).toEqual([401, 200])
  expect(notesOf(run)).toMatch(/Host[\s\S]*Origin[\s\S]*not known[\s\S]*1 MiB[\s\S]*been replaced/)
})

test('a token expires, even one that replaced another, and a new one can then be had', async () => {
  const { run } = await outsideRun({ serve: { tokenLife: '3s' } })
  const rotated = await run.send('connect', { rotate: true })
  expect(await post(rotated, LIST)).toBe(200)
  await expect.poll(() => post(rotated, LIST), { interval: 200 }).toBe(401)
  expect(await post(await run.send('connect'), LIST)).toBe(200)
  expect(notesOf(run)).toContain('expired')
})

test.each([
  [{ atOnce: 2 }, 'at once'],
  [{ perMinute: 3 }, 'in a minute'],
])('at the limit %j there is still room to cancel', async (serve, words) => {
  const { run, connection } = await outsideRun({ serve })
  await post(connection, callOf('spawn_worker', { key: 'a', command: 'sleep 600' }))
  const waits = [1, 2].map(() => post(connection, callOf('await_event')))
  await expect.poll(() => run.events('tool.started')).toHaveLength(3)
  expect(await post(connection, LIST)).toBe(429)
  expect(await post(connection, callOf('cancel_worker', { worker: 'a' }))).toBe(200)
  expect(await Promise.all(waits)).toEqual([200, 200])
  expect((await run.summary()).nodes.a.status).toBe('cancelled')
  expect(run.events('note').at(-1).title).toContain(words)
})

test('a wait that its client has given up on takes no steer and no event with it', async () => {
  const { run, connection } = await outsideRun()
  const { client, call } = await connectMcpOverHttp(connection)
  await call('spawn_worker', { key: 'a', command: 'sleep 600' })
  await expect(client.callTool({ name: 'await_event' }, { timeout: 500 })).rejects.toThrow('timed out')
  await run.until('tool.ended', ({ failed }) => failed)
  await run.send('steer_agent', { worker: 'supervisor', text: 'Hello' })
  await run.send('cancel_worker', { worker: 'a' })
  expect(await call('await_event')).toMatchObject({
    events: [{ key: 'a' }],
    messages: [expect.stringContaining('Hello')],
  })
})

test('a supervising program that has not read a steer is given it when it is started again', async () => {
  const held = shellGate()
  const run = await launch({ supervisor: { command: `grep "A steer" || ${held.wait}` } })
  await run.until('process.started')
  await run.send('steer_agent', { worker: 'supervisor', text: 'Hello' })
  held.open()
  await run.ended()
  expect(await run.resultOf('@0')).toBe('A steer from the person: Hello\n')
})

test('each outside supervisor has its own token, for its own workers, until it ends', async () => {
  const { run, connection } = await outsideRun(
    { supervisor: undefined, plan: ['x', 'y'].map((key) => ({ key, supervisor: 'mcp' })) },
    'y',
  )
  const [x, y] = [
    await connectMcpOverHttp(await run.send('connect', { worker: 'x' })),
    await connectMcpOverHttp(connection),
  ]
  await y.call('spawn_worker', { key: 'a', command: 'sleep 600' })
  await expect(x.call('cancel_worker', { worker: 'y/a' })).rejects.toThrow('no worker named')
  await y.call('stop')
  await run.until('node.settled', ({ node }) => node === '@2')
  expect(await post(connection, LIST)).toBe(401)
})

test('a supervising program in the sandbox is started again when killed, and when it leaves the check unmet', async () => {
  const run = await complete({
    workspace: folder(),
    check: 'test -e right',
    retries: { wait: '5ms' },
    grants: { commands: true },
    supervisor: { command: `node ${fixture('mcp/supervisor.js')}` },
  })
  expect(run).toMatchObject({
    winner: { key: 'right' },
    nodes: { supervisor: { status: 'done' }, wrong: { verdict: 'rejected' } },
  })
  expect(run.events('wait.started')).toMatchObject([{ cause: expect.stringContaining('killed') }])
  expect(textOf(run.dir)).toContain('My token is [redacted]')
})

test("a model worker uses the spec's MCP server, at a cost, and the server ends with it", async () => {
  process.env.LOOKUP_KEY = 'a-dummy-lookup-key'
  process.env.OTHER_KEY = 'not-for-it'
  const define = use('lookup__define', { word: 'leap' })
  const { providers, requests } = await scriptedModels({ m: [define, define, submit()] })
  const run = await complete({
    providers,
    budget: { resources: { lookups: 1 } },
    mcp: {
      lookup: {
        command: process.execPath,
        args: [fixture('mcp/server.js')],
        env: 'LOOKUP_KEY',
        costs: { lookups: 1 },
      },
    },
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  expect(toolResults(requests.at(-1))).toEqual([
    'leap [redacted] undefined',
    expect.stringContaining('Out of budget: this call needs 1 lookups'),
  ])
  expect(processesWith(run.id, 'environ')).toEqual([])
})

test('a server that cannot start is tried again, and then fails its worker before any spend', async () => {
  const { providers, requests } = await scriptedModels({ m: [submit()] })
  const run = await complete({
    providers,
    retries: { wait: '1ms' },
    mcp: { broken: { command: 'sh', args: ['-c', 'echo No database >&2'] } },
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  expect(run.nodes.a.reason).toMatch(/Cannot reach the MCP server "broken".*No database/)
  expect([run.events('wait.started').length, requests.length]).toEqual([2, 0])
})

const delegator = (spec) =>
  connectMcp(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', writeSpec({ task: undefined, ...spec }).file],
      env: cleanEnvironment(process.env.TREELINE_HOME),
    }),
  )

test('`treeline mcp` takes a task, a steer and an answer, and gives the result with its cost', async () => {
  const { providers, requests } = await scriptedModels({
    m: [
      use('ask_parent', { question: 'Which name?' }),
      use('edit', { path: 'a.txt', new: 'a' }),
      submit('Written'),
    ],
  })
  const { call } = await delegator({
    providers,
    workspace: folder(),
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  const { run } = await call('delegate', { task: 'Write a file', check: 'test -e a.txt', budget: { usd: 1 } })
  const { questions } = await call('status', { run })
  await expect(call('result', { run })).rejects.toThrow('has not ended')
  await call('steer', { run, worker: 'a', text: 'Keep it short' })
  await call('answer', { run, question: questions[0].id, answer: 'a.txt' })
  expect(await call('status', { run })).toMatchObject({ status: 'delivered', winner: 'a' })
  const result = await call('result', { run })
  expect(result).toMatchObject({
    outcome: 'delivered',
    result: 'Written',
    patch: expect.stringContaining('+++ b/a.txt'),
    scripted: true,
  })
  expect(result.totals.usd).toBeGreaterThan(0)
  expect(lastMessage(requests[1])).toContain('Keep it short')
})

test("a client of `treeline mcp` gets no more than the person's spec allows, and its runs pause when it leaves", async () => {
  const other = await complete({ workspace: folder(), plan: [{ key: 'a', run: () => {} }] })
  const { client, call } = await delegator({
    workspace: folder(),
    check: 'true',
    budget: { usd: 2 },
    plan: [{ key: 'a', command: 'sleep 600' }],
  })
  const refusals = [
    [{ workspace: '..' }, 'workspace: must be in'],
    [{ budget: { usd: 3 } }, 'budget.usd: must be at most 2'],
    [{ check: 'false' }, 'check: is set by the server'],
    [{ sandbox: 'off' }, 'sandbox: is not a known field'],
  ]
  for (const [input, words] of refusals)
    await expect(call('delegate', { task: 'Work', ...input })).rejects.toThrow(words)
  await expect(call('result', { run: other.id })).rejects.toThrow('There is no run')
  const { run } = await call('delegate', { task: 'Work' })
  await client.close()
  expect((await cli(['show', run, '--json'])).json.status).toBe('paused')
})
