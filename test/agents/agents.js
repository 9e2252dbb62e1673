import { expect } from 'vitest'
import { repository } from '../support/files.js'
import { dollarsFor, mockProvider } from '../support/provider.js'
import { launch } from '../support/runs.js'

/** Each real program, with a model of the mock provider's that it can call. */
export const MODELS = {
  claude: 'mock-anthropic/claude-sonnet-4-5',
  codex: 'mock-openai/mock-model',
  pi: 'mock-chat/mock-model',
  opencode: 'mock-chat/mock-model',
  gemini: 'mock-google/gemini-2.5-flash',
}
export const AGENTS = Object.keys(MODELS)

/** A call of whichever tool the agent runs commands with. */
export function shell({ tools }, command) {
  const name = tools.find((tool) => /^(Bash|bash|exec_command|run_shell_command)$/.test(tool))
  return { call: [name, name === 'exec_command' ? { cmd: command } : { command, description: 'A step' }] }
}

/** A call of a tool of an MCP server's, however the agent has named it. */
export const served = ({ tools }, name, input = {}) => ({
  call: [tools.find((tool) => tool.endsWith(name)), input],
})

/** A call with no tools is a side call, such as for a title, which the script never sees. */
export const withSideCalls = (script) => (request) =>
  request.tools.length === 0 ? { say: 'A title' } : script(request)

/** One step for each tool result so far; text is a command. */
export const inSteps = (...steps) =>
  withSideCalls((request) => {
    const step = steps[request.results] ?? { say: 'All done here.' }
    if (typeof step === 'string') return shell(request, step)
    return typeof step === 'function' ? step(request) : step
  })

/** A run of one agent, billed by key, that is to write done.txt. */
export async function launchAgent(agent, script, spec = {}, worker = {}) {
  const provider = await mockProvider(script)
  const run = await launch({
    workspace: repository({ 'README.md': 'A project\n' }),
    check: 'test -f done.txt',
    providers: provider.providers,
    billing: 'key',
    permissions: 'allow',
    plan: [{ key: 'a', agent, model: MODELS[agent], ...worker }],
    ...spec,
  })
  return { ...run, provider }
}

export function expectBilledExactly({ totals }, { billed }) {
  expect(totals).toMatchObject({ ...billed, tokensComplete: true, tokensFrom: 'metered' })
  expect(totals.usd).toBeCloseTo(dollarsFor(billed), 7)
}
