import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeEach, describe, expect, test } from 'vitest'
import { cli, pathWithoutSandbox } from '../support/cli.js'
import { everythingIn, folder, read, repository, textOf, write } from '../support/files.js'
import { processesWith } from '../support/processes.js'
import { mockProvider } from '../support/provider.js'
import { carryOn, complete, launch, newService } from '../support/runs.js'
import { scriptedModels, spawn, submit, toolResults, waitThenSubmit } from '../support/scripted.js'
import { pathWith, SIGNED_IN_TO_PI, STAND_IN_PI } from '../support/stand-ins.js'

// What does not depend on the real programs, on stand-ins for them.

const OTHERS = {
  codex: 'echo codex-cli 0.2.0',
  claude: 'echo 3.0.1',
  gemini: 'echo "Error: no such module" >&2; exit 1',
}

beforeEach(() => {
  process.env.PATH = pathWith({ pi: STAND_IN_PI, ...OTHERS })
})

const workspace = () => repository({ 'README.md': 'A project\n' })

describe('an agent that misbehaves fails alone, with the cause', () => {
  test.each([
    ['GARBAGE', 'It wrote something that is not its protocol: <html>Bad gateway</html>'],
    ['MISSHAPEN', 'It broke its protocol (toolCallId: '],
    ['HANG', 'It hung: it said nothing for 3s'],
    ['CRASH', 'It ended before it had finished (exit 3: TypeError: it broke)'],
    ['CHATTER', 'It flooded its output'],
    ['ONE_LINE', 'It flooded its output, with a line of more than 32 MiB'],
    ['BABBLE', 'It flooded its transcript'],
  ])('%s', async (task, reason) => {
    const run = await complete({
      workspace: workspace(),
      agentTimeout: task === 'HANG' ? '3s' : undefined,
      plan: [
        { key: 'bad', agent: 'pi', task },
        { key: 'good', command: 'touch done' },
      ],
    })
    expect(run.nodes.bad).toMatchObject({ status: 'failed', reason: expect.stringContaining(reason) })
    expect(run.nodes.bad.totals.tokensComplete).toBe(false)
    expect(run.winner).toMatchObject({ key: 'good' })
    expect(textOf(run.dir).slice(0, 100)).toContain('I have begun.')
    expect(await run.patchOf()).toContain('+So far')
    expect(processesWith('765432')).toEqual([])
  })

  test.each([
    [
      'opencode',
      'opencode is not installed: there is no opencode on the PATH. Run `npm install -g opencode-ai@',
    ],
    ['codex', 'Codex is of a version that Treeline does not know: 0.2.0. Run `npm install'],
    ['claude', 'does not know: 3.0.1'],
    ['gemini', 'Gemini CLI does not start: Error: no such module'],
    [{ acp: 'no-such-agent --acp' }, 'no-such-agent: command not found'],
  ])('%j', async (agent, reason) => {
    const run = await complete({
      plan: [
        { key: 'bad', agent },
        { key: 'good', agent: 'pi' },
      ],
    })
    expect(run.nodes).toMatchObject({
      bad: { status: 'failed', reason: expect.stringContaining(reason) },
      good: { status: 'done' },
    })
  })
})

test('a secret is not stored, though other events come between its characters', async () => {
  process.env.DEPLOY_TOKEN = 'deploy-7f3a9c1e5b2d8046'
  const run = await complete({ secrets: 'DEPLOY_TOKEN', plan: [{ key: 'a', agent: 'pi', task: 'LEAK' }] })
  expect(textOf(run.dir)).toBe('I have begun. deploy-[redacted]')
  expect(everythingIn(run.dir)).not.toContain('7f3a9c1e')
})

describe('permissions', () => {
  const asking = (key) => ({ key, agent: 'pi', task: 'ASK' })

  test('allowing for the run answers every worker that asks the same, and outlasts a resume', async () => {
    const run = await launch({
      plan: [
        asking('a'),
        asking('b'),
        { ...asking('c'), needs: 'pause' },
        { key: 'pause', wait: { until: `test -e ${process.env.HOME}/go`, every: '100ms' } },
      ],
    })
    await run.until('question.asked', ({ question }) => question === 'q2')
    await run.send('answer_question', { question: 'q1', answer: 'allow for this run' })
    await expect.poll(() => run.events('node.settled')).toHaveLength(2)
    await run.service.pauseOwnRuns('For the test')
    writeFileSync(join(process.env.HOME, 'go'), '')
    await (await carryOn('resume', run.dir)).ended()
    expect(textOf(run.dir).match(/I was told: allow/g)).toHaveLength(3)
    expect(run.events('question.asked')).toHaveLength(2)
  })

  test('any other answer denies, and is the reason; the wait for it is no hang', async () => {
    const run = await launch({ agentTimeout: '2s', plan: [asking('a')] })
    expect(await run.until('question.asked')).toMatchObject({
      text: 'pi asks to use bash.\n\nnpm test',
      to: 'person',
    })
    await sleep(2500)
    await run.send('answer_question', { question: 'q1', answer: 'Use pnpm' })
    await run.ended()
    expect(textOf(run.dir)).toContain('I was told: The person denied this, and said: Use pnpm')
  })

  test('with no sandbox the person is asked before it starts, however long they take', async () => {
    process.env.PATH = pathWith({ pi: STAND_IN_PI }, ['bwrap', 'sandbox-exec'])
    const run = await launch({ agentTimeout: '2s', plan: [{ key: 'a', agent: 'pi' }] })
    expect((await run.until('question.asked')).text).toContain('without a sandbox')
    await sleep(2500)
    await run.send('answer_question', { question: 'q1', answer: 'Allow' })
    expect((await run.ended()).nodes.a.status).toBe('done')
  })

  test.each([
    [{}, 'allow'],
    [{ sandbox: 'off' }, 'Nobody is present'],
    [{ sandbox: 'off', permissions: 'allow' }, 'allow'],
    [{ permissions: 'deny' }, 'This run denies'],
  ])('with nobody present, %j', async (spec, told) => {
    expect(textOf((await complete({ ...spec, plan: [asking('a')] }, { attended: false })).dir)).toContain(
      `I was told: ${told}`,
    )
  })
})

describe('billing', () => {
  const plan = [{ key: 'a', agent: 'pi' }]

  test('saving a key leaves a subscription as it is, and its dollars are notional', async () => {
    const service = newService()
    await service.call('saveKey', { id: 'anthropic', key: 'sk-ant-0123456789' })
    const { run } = await service.call('launch', {
      spec: { task: 'Work', model: 'anthropic/claude-sonnet-4-5', plan },
    })
    await service.runs.ended(run)
    expect(await service.call('summary', { run })).toMatchObject({
      notional: true,
      totals: { usd: 0.25, usdFrom: 'reported' },
    })
    expect(await service.call('receipt', { run })).toMatchObject({ notional: true })
    expect((await cli(['show', run])).stdout).toContain('$0.25 (notional)')
    expect((await cli(['verify', run])).code).toBe(0)
  })

  test("the choice in Settings goes into the run's spec, which can overrule it", async () => {
    const { providers } = await mockProvider(() => ({}))
    await newService().call('setBilling', { agent: 'pi', billing: 'key' })
    const byKey = await complete({ providers, model: 'mock-chat/m', plan })
    expect(JSON.parse(read(byKey.dir, 'run.json')).spec.billing).toEqual({ pi: 'key' })
    expect(byKey).toMatchObject({ notional: false, totals: { usd: 0 } })
    expect(await complete({ billing: { pi: 'subscription' }, plan })).toMatchObject({ notional: true })
  })

  test('a sign-in that the agent has renewed into a new file is kept', async () => {
    const renew = `f="$PI_CODING_AGENT_DIR/auth.json"; test -e "$f" && rm "$f" && echo '{"access":"renewed-0123456789abcdef"}' > "$f"`
    process.env.PATH = pathWith({ pi: `${renew}; ${STAND_IN_PI}` })
    write(process.env.HOME, SIGNED_IN_TO_PI)
    await complete({ plan })
    expect(read(process.env.HOME, '.pi/agent/auth.json')).toContain('renewed-')
  })
})

test.each([
  [
    { agent: 'cursor' },
    'plan.0.agent: must be claude, codex, pi, opencode, gemini, { acp: COMMAND } or { bridge: URL }',
  ],
  [{ agent: 'pi', tools: ['read'] }, 'plan.0.tools: cannot be set for an agent, which has tools of its own'],
  [{ agent: 'pi', command: 'true' }, 'plan.0.agent: cannot go together with command'],
  [{ agent: 'claude' }, 'plan.0.model: is required: Claude Code is billed by key'],
  [{ agent: 'claude', model: 'ollama/qwen' }, 'plan.0.model: Claude Code cannot call ollama/qwen'],
  [{ agent: 'claude', model: 'anthropic/claude-sonnet-4-5' }, 'plan.0.model: anthropic has no key'],
  [
    { agent: 'pi', model: 'a/b', models: ['a/c'] },
    'plan.0.models: is only for an agent that is billed by key',
  ],
  [{ agent: { bridge: 'http://127.0.0.1:1' } }, 'plan.0.model: is required, as the bridge names it'],
  [
    { agent: { bridge: 'http://127.0.0.1:1', tokenEnv: 'UNSET' }, model: 'a/b' },
    'plan.0.agent.tokenEnv: UNSET is not set',
  ],
  [{ agent: { acp: 'x', home: '../x' } }, 'plan.0.agent.home.0: must lie in your home folder'],
])('%j is refused at launch', async (worker, message) => {
  await expect(launch({ billing: { claude: 'key' }, plan: [{ key: 'a', ...worker }] })).rejects.toThrow(
    message,
  )
})

test('a model supervisor may spawn only the agents that the spec grants', async () => {
  const task = 'Do the whole of the task, and say what you did'
  const { providers, requests } = await scriptedModels({
    m: [
      spawn({ key: 'a', agent: 'codex', task }),
      spawn({ key: 'b', agent: { acp: 'sh' }, task }),
      spawn({ key: 'c', agent: 'pi', task }),
      waitThenSubmit,
      submit(),
    ],
  })
  const run = await complete({ providers, model: 'scripted/m', grants: { agents: 'pi' } })
  expect(Object.keys(run.nodes)).toEqual(['supervisor', 'c'])
  expect(toolResults(requests.at(-1)).slice(0, 2)).toEqual([
    expect.stringContaining('does not grant the agent codex'),
    expect.stringContaining('does not grant the agent acp'),
  ])
})

describe('the CLI', () => {
  test('doctor gives the state of each agent, with the fix for each problem', async () => {
    const { code, json } = await cli(['doctor', '--json'], { env: { HOME: folder(SIGNED_IN_TO_PI) } })
    expect(code).toBe(1)
    expect(json).toMatchObject({ ok: false, sandbox: { works: true } })
    expect(
      json.agents.map(({ name, version, isSignedIn, problem }) => [name, version, isSignedIn, problem?.fix]),
    ).toEqual([
      ['claude', '3.0.1', false, expect.stringContaining('npm install -g @anthropic-ai/claude-code@')],
      ['codex', '0.2.0', false, expect.stringContaining('npm install -g @openai/codex@')],
      ['pi', '1.11.0', true, undefined],
      ['opencode', undefined, false, expect.stringContaining('npm install -g opencode-ai@')],
      ['gemini', undefined, false, expect.stringContaining('gemini --version')],
    ])
    const PATH = pathWith({ pi: STAND_IN_PI })
    expect((await cli(['doctor'], { env: { PATH } })).stdout).toContain(
      'pi is not signed in. Run `pi`, and type /login',
    )
    expect((await cli(['doctor'], { env: { PATH, HOME: folder(SIGNED_IN_TO_PI) } })).code).toBe(0)
    expect(await cli(['doctor'], { env: { PATH: pathWithoutSandbox() } })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('install bubblewrap'),
    })
  })

  test('race takes the agents that are ready, on the current folder', async () => {
    const [cwd, HOME] = [workspace(), folder(SIGNED_IN_TO_PI)]
    const race = () =>
      cli(['race', 'Write it', '--check', 'test -f partial.txt', '--json'], { cwd, env: { HOME } })
    expect(await race()).toMatchObject({
      code: 0,
      json: { status: 'delivered', nodeCount: 2, winner: { key: 'pi' } },
    })
    rmSync(join(HOME, '.pi'), { recursive: true })
    expect(await race()).toMatchObject({ code: 2, stderr: expect.stringContaining('treeline doctor') })
  })
})
