import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { cli, startCli, writeSpec } from '../support/cli.js'
import { exampleWith } from '../support/docs.js'
import { eventsOf, fixture, repository } from '../support/files.js'
import { newMark, processesWith, sleepersWith } from '../support/processes.js'
import { KEY, mockProvider } from '../support/provider.js'
import {
  AGENTS,
  expectBilledExactly,
  inSteps,
  launchAgent,
  MODELS,
  served,
  shell,
  withSideCalls,
} from './agents.js'

describe.each(AGENTS)('%s, against a mock model', (agent) => {
  test('supervises through the verbs, and is told of its workers when it goes quiet', async () => {
    const worker = {
      key: 'fix',
      task: 'Write the file that the check looks for',
      command: 'sleep 1; touch done.txt',
    }
    const script = withSideCalls((request) => {
      if (request.results === 0) return served(request, 'spawn_worker', worker)
      if (request.results > 1) return { say: 'Goodbye.' }
      return request.text.includes('liveWorkers\\":0')
        ? served(request, 'submit_result', { result: 'It is fixed' })
        : { say: 'Waiting.' }
    })
    const run = await launchAgent(agent, script, {
      plan: undefined,
      permissions: 'ask',
      supervisor: { agent, model: MODELS[agent] },
      grants: { commands: true },
    })
    const summary = await run.ended()
    expect(summary).toMatchObject({ status: 'delivered', winner: { key: 'fix' } })
    expect(await run.resultOf('@0')).toBe('It is fixed')
    expect(run.events('tool.started').map(({ name }) => name)).toEqual(['spawn_worker', 'submit_result'])
    expect(run.events('question.asked')).toEqual([])
    expectBilledExactly(summary, run.provider)
  })

  test("uses the spec's MCP servers, through Treeline", async () => {
    const mcp = { notes: { command: 'node', args: [fixture('mcp/server.js')] } }
    const run = await launchAgent(
      agent,
      inSteps((request) => served(request, 'notes__define', { word: 'fig' }), 'touch done.txt'),
      { mcp },
    )
    expect((await run.ended()).nodes.a).toMatchObject({ delivered: true })
    expect(run.events('tool.started')[0]).toMatchObject({ name: 'notes__define' })
    expect(run.events('tool.ended')).toMatchObject([{ failed: false }, { failed: false }])
  })
})

test('all five race on one task, and the one whose patch passes wins', async () => {
  const script = inSteps((request) =>
    shell(request, request.text.includes('You are codex') ? 'touch done.txt' : 'touch other.txt'),
  )
  const plan = AGENTS.map((agent) => ({
    key: agent,
    agent,
    model: MODELS[agent],
    instructions: `You are ${agent}`,
  }))
  const run = await launchAgent('codex', script, { plan, concurrency: 5 })
  const summary = await run.ended()
  expect(summary.winner).toMatchObject({ key: 'codex' })
  expect(AGENTS.map((agent) => summary.nodes[agent].status)).toEqual(AGENTS.map(() => 'done'))
  expectBilledExactly(summary, run.provider)
})

test("the docs' plan of three agents runs, with each billed by key to a mock", async () => {
  const example = parse(exampleWith('agent: codex'))
  const plan = example.plan.map((worker) => ({ ...worker, model: MODELS[worker.agent] }))
  const workspace = repository({ 'package.json': '{"scripts":{"test":"test -f done.txt"}}' })
  const run = await launchAgent('codex', inSteps('touch done.txt'), {
    ...example,
    billing: 'key',
    workspace,
    plan,
  })
  const { nodes } = await run.ended()
  expect(plan.map(({ key }) => nodes[key].delivered)).toEqual([true, true, true])
})

test('an agent that Treeline does not know by name is driven over ACP', async () => {
  const run = await launchAgent(
    'gemini',
    inSteps('touch done.txt'),
    {},
    {
      agent: { acp: 'GEMINI_CLI_TRUST_WORKSPACE=true gemini --acp --model "$TREELINE_MODEL"' },
    },
  )
  const summary = await run.ended()
  expect(summary.nodes.a).toMatchObject({ delivered: true })
  expectBilledExactly(summary, run.provider)
})

test("Claude Code's own question reaches the inbox", async () => {
  const options = ['Tabs', 'Spaces'].map((label) => ({ label, description: label }))
  const questions = [{ question: 'Which?', header: 'Style', multiSelect: false, options }]
  const run = await launchAgent('claude', inSteps({ call: ['AskUserQuestion', { questions }] }))
  expect(await run.until('question.asked')).toMatchObject({
    kind: 'question',
    text: 'Which?',
    choices: ['Tabs', 'Spaces'],
  })
  await run.send('answer_question', { question: 'q1', answer: 'Whichever' })
  await run.ended()
  expect(run.provider.requests.at(-1).text).toContain('Whichever')
})

test('after kill -9 of the CLI, a resume ends what was left and goes on with each conversation', async () => {
  const mark = newMark()
  const { providers, requests } = await mockProvider(
    withSideCalls((request) => {
      if (!request.text.includes('has been resumed'))
        return shell(request, ['echo QUINCE', `sleep ${mark}`][request.results])
      return request.text.includes('touch done') ? { say: 'Resumed.' } : shell(request, 'touch done.txt')
    }),
  )
  const plan = ['claude', 'pi'].map((agent) => ({ key: agent, agent, model: MODELS[agent] }))
  const { file, dir } = writeSpec({
    workspace: repository({ a: '' }),
    check: 'test -f done.txt',
    providers,
    billing: 'key',
    plan,
  })
  const env = { MOCK_API_KEY: KEY }
  const { child, done } = startCli(['run', file, '--dir', dir], { env })
  await expect.poll(() => sleepersWith(mark)).toHaveLength(2)
  child.kill('SIGKILL')
  await done

  expect(await cli(['resume', dir, '--json'], { env })).toMatchObject({
    code: 0,
    json: { status: 'delivered' },
  })
  expect(processesWith(mark)).toEqual([])
  const resumed = requests.filter(({ text }) => text.includes('has been resumed'))
  expect(resumed.map(({ text }) => text.includes('QUINCE'))).toEqual([true, true, true, true])
  expect(eventsOf(dir, 'node.settled').filter(({ verdict }) => verdict === 'delivered')).toHaveLength(2)
  expect((await cli(['verify', dir])).code).toBe(0)
})
