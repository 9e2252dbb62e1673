import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { listen } from '../../src-main/transport/loopback.ts'
import { cli } from '../support/cli.js'
import { exampleWith } from '../support/docs.js'
import { eventsOf, fixture, folder, read, repository, write } from '../support/files.js'
import {
  calls,
  closeWithModels,
  scriptedModels,
  submit,
  toolNames,
  toolResults,
  turnOf,
  use,
} from '../support/scripted.js'
import { pathWith } from '../support/stand-ins.js'

// The docs' pieces of a spec, each run in a whole one. Outside programs, servers and models have stand-ins.

async function run(fields, { programs = {}, env, files } = {}) {
  const spec = { task: 'An example', plan: [{ key: 'a', command: 'echo The result' }], ...fields }
  const cwd = folder({ 'spec.yaml': stringify(spec), ...files })
  const dir = join(cwd, 'run')
  const { json } = await cli(['run', 'spec.yaml', '--dir', dir, '--json'], {
    cwd,
    env: { PATH: pathWith(programs, Object.keys(programs)), ...env },
  })
  expect(json.error).toBeUndefined()
  const nodes = Object.fromEntries(json.nodes.map((node) => [node.key, node]))
  return { ...json, nodes, events: (type) => eventsOf(dir, type) }
}

async function serve(handle) {
  const listener = await listen(async (request, response) => handle(request, response))
  closeWithModels(listener[Symbol.asyncDispose])
  return `http://127.0.0.1:${listener.port}`
}

const fragment = (words) => parse(exampleWith(words))

test('a worker uses MCP servers by command and by URL', async () => {
  const tokens = new Set()
  const search = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: 'web', version: '1' })
      server.registerTool('search', {}, () => ({ content: [{ type: 'text', text: 'Found' }] }))
      return server
    }),
  )
  const fields = fragment('docs-server.js')
  fields.mcp.web.url = await serve((request, response) => {
    tokens.add(request.headers.authorization)
    return search(request, response)
  })
  const { providers, requests } = await scriptedModels({
    m: [calls(['docs__define', { word: 'leap' }], ['web__search', {}]), submit()],
  })
  const { events } = await run(
    { ...fields, providers, plan: [{ key: 'a', model: 'scripted/m' }] },
    {
      env: { DOCS_KEY: 'a-dummy-docs-key', SEARCH_KEY: 'a-dummy-search-key' },
      files: {
        'tools/docs-server.js': `import(${JSON.stringify(fixture('mcp/server.js'))})`,
      },
    },
  )
  expect(toolResults(requests.at(-1))).toEqual([expect.stringMatching(/^leap/), 'Found'])
  expect([...tokens]).toEqual(['Bearer a-dummy-search-key'])
  expect(events('resources.used')).toMatchObject([{ amount: { '#searches': 1 } }])
})

test('a collector is sent spans, in both its forms', async () => {
  const heard = []
  const url = await serve(async (request, response) => {
    heard.push([request.headers['x-key'], (await text(request)).includes('The result')])
    response.end()
  })
  for (const form of exampleWith('collector:').split('# or\n'))
    await run(parse(form.replace(/https?:[^\s,]+/, url)), { env: { OTLP_HEADERS: 'x-key=a-dummy-key' } })
  expect(heard).toContainEqual([undefined, false])
  expect(heard).toContainEqual(['a-dummy-key', true])
})

test("a repository's own settings set it up and check it", async () => {
  const workspace = repository({ 'treeline.yaml': exampleWith('setup: pnpm'), '.gitignore': '.env\nready\n' })
  write(workspace, { '.env': 'A=1' })
  await cli(['setup', workspace, '--approve'])
  const programs = {
    pnpm: 'case $1 in install) touch ready;; *) test -e ready -a -e .env -a -e done;; esac',
    docker: 'echo No daemon; exit 1',
  }
  const plan = [{ key: 'a', command: 'echo $APP_URL; touch done' }]
  const { status, events } = await run({ workspace, plan }, { programs })
  expect(status).toBe('delivered')
  expect(JSON.stringify(events('text'))).toMatch(/http:\/\/localhost:\d+/)
  expect(JSON.stringify(events('note'))).toContain('No daemon')
})

test('an unattended run answers by default, and notifies', async () => {
  const told = join(folder(), 'told')
  const fields = fragment('unattended:')
  fields.unattended.wait = '10ms'
  const { providers, requests } = await scriptedModels({
    m: [use('ask_parent', { question: 'Which?' }), submit()],
  })
  const programs = { 'notify-send': `echo "$1" >> ${told}` }
  await run({ ...fields, providers, plan: [{ key: 'a', model: 'scripted/m' }] }, { programs })
  expect(toolResults(requests.at(-1))[0]).toContain('Choose the smaller change')
  await expect.poll(() => existsSync(told) && read(told)).toContain('An example')
})

test('protected files are restored, but for the exception', async () => {
  const { nodes } = await run({
    ...fragment('protect:'),
    workspace: repository({ 'expected.txt': 'a', 'fixtures/b': 'a', 'test/helpers.js': 'a' }),
    check: 'grep a expected.txt && grep a fixtures/b && grep edited test/helpers.js',
    plan: [
      {
        key: 'a',
        command: 'for file in expected.txt fixtures/b test/helpers.js; do echo edited > $file; done',
      },
    ],
  })
  expect(nodes.a.delivered).toBe(true)
})

test('a provider of your own is called with its limit, at its price', async () => {
  const { url, requests } = await scriptedModels({ qwen3: [submit()] })
  const fields = fragment('LOCAL_API_KEY')
  fields.providers.local.url = url
  const { totals } = await run(
    { ...fields, plan: [{ key: 'a' }] },
    { env: { LOCAL_API_KEY: 'a-dummy-local-key' } },
  )
  expect(requests).toMatchObject([{ model: 'qwen3', max_tokens: 8192 }])
  expect(totals.usd).toBeCloseTo((0.2 * totals.inputTokens + totals.outputTokens) / 1e6, 9)
})

test('a worker starts once the team that it needs has passed', async () => {
  const { providers } = await scriptedModels({
    'claude-sonnet-4-5': (request) => {
      const turn = turnOf(request)
      const leads = toolNames(request).includes('spawn_worker')
      if (!leads && turn === 0) return use('shell', { command: 'echo >> a' })
      if (!leads || toolResults(request).at(-1)?.includes('"liveWorkers":0')) return submit()
      return turn === 0 ? use('spawn_worker', { key: 'api' }) : use('await_event')
    },
  })
  const { nodes } = await run(
    {
      ...fragment('key: backend'),
      workspace: repository({ a: '' }),
      model: 'anthropic/claude-sonnet-4-5',
      providers: { anthropic: providers.scripted },
    },
    { programs: { npm: 'true' } },
  )
  expect(nodes).toMatchObject({ 'backend/api': { verdict: 'passed' }, screen: { status: 'done' } })
})

test('a timer and a polled wait both end', async () => {
  const plan = parse(exampleWith('cool-off').replace('10m', '10ms'))
  const { nodes } = await run({ plan }, { programs: { curl: 'true' } })
  expect(nodes).toMatchObject({ 'cool-off': { status: 'done' }, deployed: { status: 'done' } })
})

test('both analysts raise findings', async () => {
  const { providers } = await scriptedModels({ 'gpt-5-mini': [submit('A test was weakened')] })
  const { findings } = await run({
    ...fragment('analysts:'),
    providers: { openai: providers.scripted },
    plan: [{ key: 'a', command: 'exit 1' }],
  })
  expect(findings.map(({ by }) => by).sort()).toEqual(['failures', 'reviewer'])
})

test('the stop rules end a run that makes no progress', async () => {
  const plan = Array.from({ length: 20 }, (_, key) => ({ key, command: 'true' }))
  const { nodes } = await run({ ...fragment('plateau:'), check: 'false', concurrency: 1, plan })
  expect([nodes[3].status, nodes[19].status]).toEqual(['done', 'cancelled'])
})
