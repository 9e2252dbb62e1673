import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { everythingIn, fixture, folder, textOf } from '../support/files.js'
import { rawRequest } from '../support/http.js'
import { connectMcpOverHttp } from '../support/mcp.js'
import { shellGate } from '../support/processes.js'
import { complete, launch } from '../support/runs.js'
import { lastMessage, scriptedModels, submit, use } from '../support/scripted.js'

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
