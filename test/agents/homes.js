import { fixture } from '../support/files.js'

export const TOKEN = 'signed-in-0123456789-abcdefghijklmnop'

const json = JSON.stringify
const SKILL = '---\nname: medlar\ndescription: A skill\n---\nDo it well.\n'
const RULE = 'Always mention DAMSON.\n'
const SERVER = { command: 'node', args: [fixture('mcp/server.js')] }
const COST = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 }

/** For each agent, the home folder of a person who has signed in, and has an instruction, a skill and an MCP server. */
export const HOMES = {
  claude: (origin) => ({
    '.claude/.credentials.json': json({
      claudeAiOauth: {
        accessToken: TOKEN,
        refreshToken: `${TOKEN}-2`,
        expiresAt: Date.now() + 86_400_000,
        scopes: ['user:inference'],
      },
    }),
    '.claude/settings.json': json({ model: 'claude-sonnet-4-5', env: { ANTHROPIC_BASE_URL: origin } }),
    '.claude/CLAUDE.md': '@~/.claude/docs/rule.md\n',
    '.claude/docs/rule.md': RULE,
    '.claude/projects/other/session.jsonl': 'signed-in history',
    '.claude/skills/medlar/SKILL.md': SKILL,
    '.claude.json': json({ mcpServers: { mine: { ...SERVER, alwaysLoad: true } } }),
  }),
  codex: (origin) => ({
    '.codex/auth.json': json({ OPENAI_API_KEY: TOKEN }),
    '.codex/config.toml': [
      'model = "gpt-4.1"',
      'model_provider = "own"',
      `model_providers.own = { name = "own", base_url = "${origin}/v1", requires_openai_auth = true }`,
      `mcp_servers.mine = { command = "node", args = ${json(SERVER.args)}, required = true }`,
    ].join('\n'),
    '.codex/AGENTS.md': RULE,
    '.codex/skills/medlar/SKILL.md': SKILL,
  }),
  pi: (origin) => ({
    '.pi/agent/auth.json': json({ own: { type: 'api_key', key: TOKEN } }),
    '.pi/agent/models.json': json({
      providers: {
        own: { baseUrl: `${origin}/v1`, api: 'openai-completions', models: [{ id: 'm', cost: COST }] },
      },
    }),
    '.pi/agent/settings.json': json({ defaultProvider: 'own', defaultModel: 'm' }),
    '.pi/agent/mcp.json': json({ mcpServers: { mine: { ...SERVER, exposure: 'direct' } } }),
    '.pi/agent/AGENTS.md': RULE,
    '.pi/agent/skills/medlar/SKILL.md': SKILL,
  }),
  opencode: (origin) => ({
    '.local/share/opencode/auth.json': json({ own: { type: 'api', key: TOKEN } }),
    '.config/opencode/opencode.json': json({
      model: 'own/m',
      provider: {
        own: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${origin}/v1` },
          models: { m: { cost: { input: 3, output: 15 }, limit: { context: 100_000, output: 8000 } } },
        },
      },
      mcp: { mine: { type: 'local', command: [SERVER.command, ...SERVER.args] } },
    }),
    '.config/opencode/AGENTS.md': RULE,
    '.config/opencode/skills/medlar/SKILL.md': SKILL,
  }),
  // A Google sign-in cannot be pointed at a mock, so the key that it keeps for itself stands in.
  gemini: (origin) => ({
    '.gemini/.env': `GEMINI_API_KEY=${TOKEN}\nGOOGLE_GEMINI_BASE_URL=${origin}\n`,
    '.gemini/settings.json': json({
      model: { name: 'gemini-2.5-pro' },
      security: { auth: { selectedType: 'gemini-api-key' } },
      mcpServers: { mine: SERVER },
    }),
    '.gemini/GEMINI.md': '@./rule.md\n',
    '.gemini/rule.md': RULE,
    '.gemini/skills/medlar/SKILL.md': SKILL,
  }),
}
