import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { folder, repository } from '../support/files.js'
import { mockProvider } from '../support/provider.js'
import { inSteps, served } from './agents.js'
import { HOMES } from './homes.js'

const TASK = 'Count the quinces'

/** How a person gives each program one task, goes on with a session or forks it, and where it keeps them. */
const PROGRAMS = {
  claude: {
    args: ['--allowed-tools=Bash,Agent', '--print'],
    resume: (id) => ['--resume', id],
    fork: (id) => ['--resume', id, '--fork-session'],
    history: '.claude/projects',
    format: 'claude-code',
  },
  codex: {
    args: ['exec', '--sandbox=danger-full-access'],
    resume: (id) => ['resume', id],
    fork: (id) => ['fork', id],
    history: '.codex/sessions',
    format: 'codex',
  },
  pi: {
    args: ['--offline', '--print'],
    resume: (id) => ['--session', id],
    fork: (id) => ['--fork', id],
    history: '.pi/agent/sessions',
    format: 'pi',
  },
}

/** The program with no Treeline around it. `run` runs it, and gives the summary of all its history. */
async function byItself(program, script) {
  const { args, history } = PROGRAMS[program]
  const { origin, billed, requests } = await mockProvider(script)
  const [HOME, cwd] = [folder(HOMES[program](origin)), repository({ 'README.md': '' })]
  const env = { HOME, PATH: process.env.PATH, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }
  async function run(...more) {
    const running = promisify(execFile)(program, [...args, ...more], { cwd, env })
    running.child.stdin.end()
    await running
    const summary = (await cli(['show', join(HOME, history), '--nodes', '--json'])).json
    expect(summary.problems).toEqual([])
    expect(summary.totals, 'what the mock model billed').toMatchObject({ ...billed, tokensComplete: true })
    return summary
  }
  return { run, requests }
}

describe.each(Object.keys(PROGRAMS))('the history that %s leaves', (program) => {
  test('has each call once, after a session, a resume and a fork', async () => {
    const { format, resume, fork } = PROGRAMS[program]
    const { run } = await byItself(program, inSteps('echo one', 'echo two'))
    const first = await run(TASK)
    expect(first).toMatchObject({ format, name: TASK, nodeCount: 1 })
    expect(await run(...resume(first.id), 'And the pears')).toMatchObject({ id: first.id, nodeCount: 1 })
    const [all, ...sessions] = (await run(...fork(first.id), 'And the plums')).nodes
    expect(sessions).toMatchObject([{ parent: all.id }, { parent: all.id }])
  })
})

test("Claude Code's subagent is under its session", async () => {
  const errand = {
    description: 'Look in the orchard',
    prompt: 'Go and look',
    subagent_type: 'general-purpose',
  }
  const { run } = await byItself('claude', (request) =>
    inSteps(request.text.includes(TASK) ? { call: ['Agent', errand] } : 'echo three')(request),
  )
  const [session, ...subagents] = (await run(TASK)).nodes
  expect(subagents).toMatchObject([{ parent: session.id, label: errand.description }])
})

test("Claude Code's compaction is counted", async () => {
  const { run, requests } = await byItself('claude', inSteps('echo one'))
  const { id } = await run(TASK)
  const before = requests.length
  await run('--resume', id, '/compact')
  expect(requests.length).toBeGreaterThan(before)
})

test("Codex's fast mode makes the cost a floor", async () => {
  const { run } = await byItself('codex', inSteps())
  expect((await run('--config', 'service_tier="fast"', TASK)).totals.usdComplete).toBe(false)
})

test("Codex's subagent is under its session, without the history that it was given", async () => {
  const errand = { message: 'Go and look', fork_context: true }
  const outputOf = ({ body }) => body.input.findLast(({ type }) => type === 'function_call_output').output
  const lead = inSteps(
    'echo one',
    (request) => served(request, 'spawn_agent', errand),
    (request) => served(request, 'wait_agent', { targets: [JSON.parse(outputOf(request)).agent_id] }),
  )
  const { run } = await byItself('codex', (request) =>
    request.headers['x-openai-subagent'] ? { say: 'I looked.' } : lead(request),
  )
  const [session, ...subagents] = (await run(TASK)).nodes
  expect(subagents).toMatchObject([{ parent: session.id, totals: { outputTokens: 40 } }])
})
