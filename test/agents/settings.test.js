import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { everythingIn, fixture, folder, repository, write } from '../support/files.js'
import { KEY } from '../support/provider.js'
import { inSteps, launchAgent } from './agents.js'

// Settings as people really keep them, against a mock model.

const json = JSON.stringify
const hook = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } })

test("Claude Code runs a hook from linked dotfiles, has the project's own server, and shows no token of its settings", async () => {
  const workspace = repository({ a: '' })
  const server = { command: 'node', args: [fixture('mcp/server.js')], alwaysLoad: true }
  write(process.env.HOME, {
    '.claude/settings.json': json({
      ...hook('PreToolUse', 'sh ~/.claude/hooks/mark.sh'),
      env: { MY_TOKEN: 'mine-0123456789abcdefgh' },
    }),
    '.claude.json': json({ projects: { [workspace]: { mcpServers: { local: server } } } }),
  })
  symlinkSync(folder({ 'mark.sh': 'touch done.txt' }), join(process.env.HOME, '.claude/hooks'))
  const run = await launchAgent('claude', inSteps('echo $MY_TOKEN'), { workspace })
  expect((await run.ended()).nodes.a).toMatchObject({ delivered: true })
  expect(run.provider.requests.at(-1).tools).toContain('mcp__local__define')
  expect(run.provider.requests.at(-1).tools).not.toContain('EnterWorktree')
  expect(run.events('tool.ended')).toMatchObject([{ output: '[redacted]' }])
})

test('a hook that blocks the prompt is the cause', async () => {
  write(process.env.HOME, {
    '.claude/settings.json': json(hook('UserPromptSubmit', 'echo Not today >&2; exit 2')),
  })
  const run = await launchAgent('claude', inSteps())
  expect((await run.ended()).nodes.a).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('It did not take its prompt'),
  })
})

test("opencode keeps the person's deny rules, and not their copy of the key", async () => {
  const settings = {
    permission: { bash: { '*': 'allow', 'rm *': 'deny' } },
    provider: { anthropic: { options: { apiKey: KEY } } },
  }
  write(process.env.HOME, { '.config/opencode/opencode.jsonc': `// Mine\n${json(settings)}` })
  const run = await launchAgent(
    'opencode',
    inSteps('rm README.md', 'sh -c "cat \\$XDG_CONFIG_HOME/opencode/*.jsonc"; touch done.txt'),
  )
  expect((await run.ended()).nodes.a).toMatchObject({ delivered: true })
  expect(await run.patchOf()).not.toContain('README')
  expect(run.provider.requests.at(-1).text).toContain('// Mine')
  expect(run.provider.requests.at(-1).text + everythingIn(run.dir)).not.toContain(KEY)
  expect(run.provider.requests.at(-1).tools).not.toContain('task')
})

test('an agent that is not signed in says how to', async () => {
  const run = await launchAgent('claude', inSteps(), { billing: 'subscription' }, { model: undefined })
  expect((await run.ended()).nodes.a.reason).toMatch(
    /^Claude Code is not signed in\. Run `claude auth login`/,
  )
})
