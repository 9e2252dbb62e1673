import { execFile } from 'node:child_process'
import { cpSync, existsSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import Ajv from 'ajv'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { repositorySchema } from '../../src-shared/run/repository.ts'
import { specSchema } from '../../src-shared/run/spec.ts'
import { CLI, cleanEnvironment, cli } from '../support/cli.js'
import { EXAMPLES, exampleWith, PAGES } from '../support/docs.js'
import { tallies } from '../support/evals.js'
import { folder, ROOT, read, repository, withIdentity, write } from '../support/files.js'
import { generateClaudeHistory } from '../support/generate-history.js'
import { connectMcp } from '../support/mcp.js'
import { complete } from '../support/runs.js'
import {
  gate,
  scriptedModels,
  spawn,
  submit,
  toolNames,
  turnOf,
  use,
  waitThenSubmit,
} from '../support/scripted.js'
import { pathWith } from '../support/stand-ins.js'

const ajv = new Ajv({ strict: false, validateFormats: false })
const fits = Object.fromEntries(
  ['spec', 'suite'].map((kind) => [kind, ajv.compile(JSON.parse(read(ROOT, `out/schemas/${kind}.json`)))]),
)

const withTreeline = (env) =>
  cleanEnvironment(process.env.TREELINE_HOME, {
    PATH: pathWith({ treeline: `exec node ${CLI} "$@"` }),
    ...env,
  })

const shell = (script, cwd, env) =>
  promisify(execFile)('bash', ['-e', '-o', 'pipefail', '-c', script], {
    cwd,
    env: withTreeline(env),
  })

const project = () =>
  withIdentity(
    repository({
      'package.json': '{"scripts":{"test":"node check.js"}}',
      'check.js': "require('./fixed.js')",
      'fix.js': "require('fs').writeFileSync('fixed.js', '')",
    }),
  )

/** A scripted model in the place of the one that the examples name. */
async function standingIn(script) {
  const { providers } = await scriptedModels({ 'claude-sonnet-4-5': script })
  return `\nproviders: ${JSON.stringify({ anthropic: providers.scripted })}\n`
}

const FIX = use('shell', { command: 'node fix.js' })

/** Most show a field or a few workers, and not a whole spec. */
function asSpec(given) {
  const fields = Array.isArray(given) ? { plan: given } : given
  return { task: 'An example', model: 'anthropic/claude-sonnet-4-5', ...fields }
}

const YAML_EXAMPLES = EXAMPLES.filter(({ language }) => language === 'yaml')

test('the pages have YAML to check', () => {
  expect(YAML_EXAMPLES.length).toBeGreaterThan(10)
})

test.each(YAML_EXAMPLES)(
  'YAML in $page is taken by Treeline, and by its schema for editors (%#)',
  ({ text }) => {
    for (const given of text.split('# or\n').map((part) => parse(part))) {
      if (given.setup) expect(repositorySchema.safeParse(given).error).toBeUndefined()
      else if (given.candidates) expect(fits.suite(given) || fits.suite.errors).toBe(true)
      else
        expect([
          specSchema.safeParse(asSpec(given)).error,
          fits.spec(asSpec(given)) || fits.spec.errors,
        ]).toEqual([undefined, true])
    }
  },
)

test('the schemas for editors take the files in examples/, and refuse slips', () => {
  const example = (path) => parse(read(ROOT, 'examples', path))
  expect([
    fits.spec(example('date-parser/plan.yaml')),
    fits.spec(example('date-parser/supervised.yaml')),
    fits.suite(example('reading-dates/suite.yaml')),
  ]).toEqual([true, true, true])
  expect([
    fits.spec({ task: 'Go', plan: [{ key: 'a', comand: 'true' }] }),
    fits.spec({ plan: [] }),
    fits.suite({ candidates: [{ name: 'a', modle: 'x/y' }], tasks: ['t.csv'] }),
    fits.suite({ candidates: ['saved'], tasks: [{ name: 't', assert: [{ replies: 'x' }] }] }),
  ]).toEqual([false, false, false, false])
})

test("the README's run is launched, steered, verified and landed from a terminal", async () => {
  const [asked, steered] = [gate(), gate()]
  const supervise = [
    async () => {
      asked.open()
      await steered.promise
      return spawn({ key: 'fixer' })
    },
    waitThenSubmit,
  ]
  const providers = await standingIn((request) => {
    const script = toolNames(request).includes('spawn_worker') ? supervise : [() => FIX, () => submit()]
    return script[Math.min(1, turnOf(request))](request)
  })
  const [cwd, HOME] = [folder({ 'fix.yaml': exampleWith('# fix.yaml') + providers }), folder()]
  cpSync(project(), join(cwd, 'repo'), { recursive: true })
  generateClaudeHistory(join(HOME, '.claude'), { bytes: 1, seed: 1 })
  const [run, steer, land, race, evaluate, show] = exampleWith('treeline run fix.yaml').split('\n')

  const running = shell(run, cwd)
  await asked.promise
  await shell(steer, cwd)
  steered.open()
  await running
  expect((await shell(land, cwd)).stdout).toContain('fix/dates')
  // The real agents race in test/agents.
  await expect(shell(race, cwd)).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No coding agent is ready'),
  })
  expect(exampleWith('# needs no key')).toContain(evaluate.split('  ')[0])
  expect((await shell(evaluate, ROOT)).stdout).toContain('careful is better than built-in')
  expect((await shell(show, cwd, { HOME })).stdout).toContain('tokens')
}, 120_000)

test.each([
  ['treeline export RUN', /nodes.csv,trace.json/],
  ['treeline verify DIR', /1 check run again.*ed25519:/s],
])('the commands that start with `%s` succeed', async (words, outcome) => {
  const { dir } = await complete({
    workspace: project(),
    check: 'node check.js',
    plan: [{ key: 'a', command: 'node fix.js' }],
  })
  const cwd = folder()
  const { stdout } = await shell(exampleWith(words).replace(/RUN|DIR/g, dir), cwd)
  expect(stdout + readdirSync(cwd)).toMatch(outcome)
})

test("the evals' examples pass", async () => {
  const providers = await standingIn([
    FIX,
    submit(),
    use('shell', { command: 'mkdir test; touch test/new.js' }),
    submit(),
  ])
  const cwd = folder({
    'suite.yaml': exampleWith('# suite.yaml') + providers,
    'talk.yaml': `candidates: [{ name: m, model: anthropic/claude-sonnet-4-5 }]\ntasks: [talk.eval.ts]${providers}`,
    'talk.eval.ts': exampleWith('// talk.eval.ts'),
    'tables.yaml': exampleWith('# tables.yaml'),
  })
  cpSync(project(), join(cwd, 'repo'), { recursive: true })
  cpSync(join(ROOT, 'examples/reading-dates/readers'), join(cwd, 'readers'), { recursive: true })
  write(cwd, { 'dates.csv': 'written,meaning\n5 March 2024,2024-03-05' })
  const run = async (file) => tallies((await cli(['eval', file, '--attempts', '1', '--json'], { cwd })).json)
  expect({
    ...(await run('suite.yaml')),
    ...(await run('talk.yaml')),
    ...(await run('tables.yaml')),
  }).toEqual(
    Object.fromEntries(['sonnet', 'terse', 'script', 'm', 'careful'].map((name) => [name, '1/0/0/0'])),
  )
})

test("the library's example prints what it says", async () => {
  const code = exampleWith('Guess the number')
  const { stdout } = await shell('node --input-type=module -e "$CODE"', ROOT, { CODE: code })
  expect(stdout).not.toBe('')
  expect(code).toContain(`// ${stdout}`)
})

test("an MCP client starts Treeline from the example's settings", async () => {
  const { command, args } = JSON.parse(exampleWith('mcpServers')).mcpServers.treeline
  const defaults = join(folder({ 'defaults.yaml': 'model: ollama/any' }), 'defaults.yaml')
  const env = withTreeline()
  const { client } = await connectMcp(
    new StdioClientTransport({ command, args: args.with(-1, defaults), env }),
  )
  const { tools } = await client.listTools()
  expect(tools.length).toBeGreaterThan(1)
})

test('every link between the pages leads somewhere', () => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const links = PAGES.flatMap((page) =>
    [...read(ROOT, page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)].map(([, file, anchor]) => ({
      page,
      file,
      anchor,
    })),
  )
  const broken = links.filter(({ page, file, anchor }) => {
    const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page)
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor))
  })
  expect(links.length).toBeGreaterThan(PAGES.length)
  expect(broken).toEqual([])
})
