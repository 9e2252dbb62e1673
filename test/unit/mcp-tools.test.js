import { expect, test } from 'vitest'
import { fixture } from '../support/files.js'
import { processesWith } from '../support/processes.js'
import { complete } from '../support/runs.js'
import { scriptedModels, submit, toolResults, use } from '../support/scripted.js'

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
