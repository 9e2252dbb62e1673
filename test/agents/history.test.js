import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { folder, repository } from '../support/files.js'
import { mockProvider } from '../support/provider.js'
import { inSteps } from './agents.js'
import { HOMES } from './homes.js'

const TASK = 'Count the quinces'

/** How a person runs each program for one task, and where it then keeps the session. */
const PROGRAMS = {
  claude: {
    args: ['--allowed-tools=Bash,Agent', '--print'],
    history: '.claude/projects',
    format: 'claude-code',
  },
  codex: { args: ['exec', '--sandbox=danger-full-access'], history: '.codex/sessions', format: 'codex' },
  pi: { args: ['--offline', '--print'], history: '.pi/agent/sessions', format: 'pi' },
}

/** Runs the program with no Treeline around it, and opens what it leaves. */
async function historyOf(program, script, flags = []) {
  const { args, history } = PROGRAMS[program]
  const { origin, billed } = await mockProvider(script)
  const HOME = folder(HOMES[program](origin))
  const env = { HOME, PATH: process.env.PATH, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }
  const running = promisify(execFile)(program, [...args, ...flags, TASK], {
    cwd: repository({ 'README.md': '' }),
    env,
  })
  running.child.stdin.end()
  await running
  return { billed, summary: (await cli(['show', join(HOME, history), '--nodes', '--json'])).json }
}

test.each(Object.keys(PROGRAMS))(
  'what %s leaves on disk opens with the totals that a mock model billed',
  async (program) => {
    const { summary, billed } = await historyOf(program, inSteps('echo one', 'echo two'))
    expect(summary).toMatchObject({
      format: PROGRAMS[program].format,
      name: TASK,
      nodeCount: 1,
      problems: [],
    })
    expect(summary.totals).toMatchObject({ ...billed, tokensComplete: true })
  },
)

test("Claude Code's subagent is under its session, and its calls are counted once", async () => {
  const errand = {
    description: 'Look in the orchard',
    prompt: 'Go to the ORCHARD',
    subagent_type: 'general-purpose',
  }
  const { summary, billed } = await historyOf('claude', (request) =>
    (request.text.includes(TASK) ? inSteps({ call: ['Agent', errand] }) : inSteps('echo three'))(request),
  )
  const [session, subagent] = summary.nodes
  expect(summary).toMatchObject({ nodeCount: 2, problems: [] })
  expect(subagent).toMatchObject({ parent: session.id, label: errand.description })
  expect(summary.totals).toMatchObject({ ...billed, tokensComplete: true })
})

test("Codex's fast mode makes the cost a floor", async () => {
  const { summary, billed } = await historyOf('codex', inSteps(), ['--config', 'service_tier="fast"'])
  expect(summary.totals).toMatchObject({ ...billed, tokensComplete: true, usdComplete: false })
})
