import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { untilRecorded } from '../support/background.js'
import { CLI, cleanEnvironment, cli, startCli, withTinyDisk, writeSpec } from '../support/cli.js'
import { dateParser, eventsOf, folder, ROOT, read } from '../support/files.js'
import { newMark, processesWith, shellGate } from '../support/processes.js'
import { scriptedModels, submit, submitLastMessage, use } from '../support/scripted.js'
import { pathWithGitThat } from '../support/stand-ins.js'

test('the demo runs with no key: a question, a steer, a replaced worker, and a patch that fixes the tests', async () => {
  const dir = join(folder(), 'run')
  const { code, json, stderr } = await cli(['demo', '--dir', dir, '--json'])
  expect(code).toBe(0)
  expect(json).toMatchObject({
    format: 'treeline',
    status: 'delivered',
    scripted: true,
    winner: { key: 'careful' },
    nodeCount: 4,
    problems: [],
  })
  expect(json.nodes.map(({ key, delivered }) => [key, delivered])).toEqual([
    ['supervisor', false],
    ['quick-fix', false],
    ['rewrite', true],
    ['careful', true],
  ])
  expect(stderr).toMatch(/scripted[\s\S]*rewrite: steer from the supervisor, delivered[\s\S]*careful asks/)
  expect((await cli(['show', dir, '--nodes', '--json'])).json).toEqual(json)
  expect((await cli(['verify', dir, '--json'])).json).toMatchObject({ ok: true, problems: [] })

  const { folder: workspace } = (await cli(['apply', json.id, '--json'])).json
  expect(execFileSync(process.execPath, ['check.js'], { cwd: workspace, encoding: 'utf8' })).toContain(
    '{"score":4}',
  )
})

test('the example plan is run, listed, shown at an earlier event, applied and verified', async () => {
  const { code, stdout } = await cli(['run', join(ROOT, 'examples/date-parser/plan.yaml')])
  expect([code, stdout]).toEqual([0, expect.stringContaining('both-bugs passed the check')])
  const [{ id, dir }] = (await cli(['list', '--json'])).json
  expect((await cli(['show', id, '--at', '3', '--json'])).json).toMatchObject({
    status: 'running',
    events: 3,
    nodeCount: 1,
    winner: null,
  })

  const into = dateParser()
  writeFileSync(join(into, 'src/parse-date.js'), 'mine\n')
  expect(await cli(['apply', id, '--into', into])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('nothing was changed\n  src/parse-date.js'),
  })
  appendFileSync(join(dir, 'receipt.json'), ' ')
  expect(await cli(['verify', id])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('receipt.json'),
  })
})

test('failed work exits with 1, and bad input with 2 and its cause', async () => {
  const plan = [{ key: 'a', command: 'false' }]
  const taken = folder({ mine: 'x' })
  expect((await cli(['run', writeSpec({ plan }).file])).code).toBe(1)
  for (const [args, cause] of [
    [
      ['run', writeSpec({ plan, workspace: 'absent' }).file],
      /run\.json:1: workspace: .*absent does not exist/,
    ],
    [['run', writeSpec({ plan }).file, '--dir', taken], /is not empty/],
    [['run', 'absent.yaml'], /absent\.yaml: does not exist/],
    [['show', taken], /has no run, transcript or trace in it/],
    [['show', taken, '--at', 'x'], /--at/],
    [['nonsense'], /unknown command/],
  ]) {
    expect(await cli([...args, '--json'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(cause),
      json: { error: expect.stringMatching(cause) },
    })
  }
})

test('a run is watched, steered, answered and added to from another process', async () => {
  const { providers } = await scriptedModels({
    m: [use('ask_parent', { question: 'Which?' }), submitLastMessage],
  })
  const { file, dir } = writeSpec({ providers, model: 'scripted/m', supervisor: 'you' })
  const owner = startCli(['run', file, '--dir', dir])
  await untilRecorded(dir, 'node.started')
  const watcher = startCli(['show', dir, '--follow', '--json'])
  expect((await cli(['spawn', dir, 'a'])).code).toBe(0)
  await untilRecorded(dir, 'question.asked')
  expect((await cli(['show', dir, '--json'])).json).toMatchObject({
    status: 'running',
    questions: [{ id: 'q1', text: 'Which?' }],
  })
  expect((await cli(['steer', dir, 'a', 'Use', 'tabs'])).stdout).toBe('Steer queued for its next turn\n')
  expect((await cli(['answer', dir, 'q1', 'That'])).stdout).toBe('Answer delivered\n')
  await untilRecorded(dir, 'node.settled')
  expect((await cli(['cancel', dir])).code).toBe(0)
  expect((await owner.done).code).toBe(0)
  expect(await watcher.done).toMatchObject({
    json: { winner: { key: 'a' } },
    stderr: expect.stringContaining('steer from the person, delivered: Use tabs'),
  })
  expect(eventsOf(dir, 'node.settled')[0].result).toContain('Use tabs')
})

test('the owner takes no command without the token in its lock', async () => {
  const { file, dir } = writeSpec({ supervisor: 'you' })
  const owner = startCli(['run', file, '--dir', dir])
  await untilRecorded(dir, 'node.started')
  const { port } = JSON.parse(read(dir, 'owner-1.lock')).address
  expect(
    (await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body: '{"id":"1","verb":"stop"}' })).status,
  ).toBe(401)
  owner.child.kill('SIGINT')
  expect((await owner.done).code).toBe(1)
  expect(eventsOf(dir, 'run.ended')).toMatchObject([
    { outcome: 'cancelled', reason: 'Cancelled from the terminal.' },
  ])
  expect((await cli(['verify', dir])).code).toBe(0)
})

test('a full disk stops the run with that cause, and what was recorded still opens', async () => {
  const mark = newMark()
  const { file } = writeSpec({
    sandbox: 'off',
    concurrency: 1,
    plan: [
      { key: 'a', command: 'true' },
      { key: 'b', command: `seq 200000; sleep ${mark}` },
    ],
  })
  const kept = folder()
  const { stdout, stderr } = withTinyDisk(
    `treeline run ${file} --dir $DISK/run; echo $?; cp -r $DISK/run ${kept}`,
  )
  expect([stdout, stderr]).toEqual(['1\n', expect.stringContaining('the disk is full')])
  expect(processesWith(mark)).toEqual([])
  expect((await cli(['show', join(kept, 'run'), '--nodes', '--json'])).json).toMatchObject({
    status: 'interrupted',
    nodes: [{}, { key: 'a', status: 'done' }, { key: 'b' }],
  })
})

test("an agent's text cannot drive the terminal", async () => {
  const { file } = writeSpec({
    plan: [{ key: 'a\x1b]0;title\x07', command: String.raw`printf 'Error: \033[2J\233boo\r' >&2; false` }],
  })
  const { stdout, stderr } = await cli(['run', file])
  expect(stdout).toContain('exit 1: Error:')
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u)
})

test('the built package exports supervise()', () => {
  const program =
    "import { supervise } from 'treeline'; console.log((await supervise({ task: 't', check: (n) => n === 2, plan: [1, 2].map((n) => ({ key: 'k' + n, run: () => n })) })).winner.key)"
  expect(
    execFileSync(process.execPath, ['--input-type=module', '-e', program], {
      cwd: ROOT,
      encoding: 'utf8',
      env: cleanEnvironment(folder()),
    }),
  ).toBe('k2\n')
})

test('a check whose command is not found is reported with its line of output', async () => {
  const { file } = writeSpec({
    workspace: folder({ 'a.txt': '' }),
    check: 'no-such-runner --all',
    plan: [{ key: 'a', command: 'touch b' }],
  })
  const { stderr, json } = await cli(['run', file, '--json'])
  expect(stderr).toMatch(/the check's command was not found.*no-such-runner: command not found/)
  expect(json.nodes[1].reason).toMatch(/exit 127: .*no-such-runner: command not found/)
})

test("Ctrl-C does not kill the host's own git", async () => {
  const [marks, held] = [folder(), shellGate()]
  process.env.PATH = pathWithGitThat(
    `case "$*" in *'add --update') touch ${marks}/capturing; ${held.wait};; esac`,
  )
  const { file, dir } = writeSpec({ sandbox: 'off', plan: [{ key: 'a', command: 'touch b' }] })
  const owner = spawn(process.execPath, [CLI, 'run', file, '--dir', dir], {
    env: cleanEnvironment(folder()),
    detached: true,
    stdio: 'ignore',
  })
  await expect.poll(() => existsSync(join(marks, 'capturing'))).toBe(true)
  process.kill(-owner.pid, 'SIGINT')
  held.open()
  await once(owner, 'close')
  expect(eventsOf(dir, 'patch.captured')).toHaveLength(1)
})

test('Ctrl-D at a question says how to answer it later', async () => {
  const { providers } = await scriptedModels({ m: [use('ask_parent', { question: 'Which?' }), submit()] })
  const { file, dir } = writeSpec({
    providers,
    budget: { time: '30s' },
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  const terminal = spawn(
    'script',
    ['-qec', `${process.execPath} ${CLI} run ${file} --dir ${dir}`, '/dev/null'],
    {
      env: cleanEnvironment(folder()),
    },
  )
  const closed = once(terminal, 'close')
  let screen = ''
  terminal.stdout.on('data', (text) => {
    screen += text
  })
  await expect.poll(() => screen).toContain('> ')
  terminal.stdin.write('\x04')
  await expect.poll(() => screen).toMatch(/treeline answer \S+ q1 ANSWER/)
  await cli(['answer', dir, 'q1', 'That'])
  expect(await closed).toEqual([0, null])
})
