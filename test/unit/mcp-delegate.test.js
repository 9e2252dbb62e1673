import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { expect, test } from 'vitest'
import { CLI, cleanEnvironment, cli, writeSpec } from '../support/cli.js'
import { folder } from '../support/files.js'
import { connectMcp } from '../support/mcp.js'
import { complete } from '../support/runs.js'
import { lastMessage, scriptedModels, submit, use } from '../support/scripted.js'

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
