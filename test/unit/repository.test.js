import { existsSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import {
  commitAll,
  everythingIn,
  filesInPatch,
  fingerprint,
  folder,
  git,
  read,
  repository,
  textOf,
  write,
} from '../support/files.js'
import { ENV_SECRET, pnpmWorkspace } from '../support/monorepo.js'
import { shellGate } from '../support/processes.js'
import { complete, launch } from '../support/runs.js'
import { scriptedModels, submit } from '../support/scripted.js'

const notesOf = (run) => run.events('note').map(({ title }) => title)

test('a pnpm workspace gets a proposal, which sets it up once, with its packages linked in each copy', async () => {
  const { path: workspace, PATH } = await pnpmWorkspace()
  process.env.PATH = PATH
  const before = fingerprint(workspace)
  const { stdout } = await cli(['setup', workspace, '--approve'])
  expect(stdout).toMatch(
    /^setup: pnpm install --frozen-lockfile\ncheck: pnpm test\ndev: pnpm dev\ncopy:\n {2}- \.env\n/,
  )

  const fix = `sed -i 's|ms(text)|ms(text) / 1000|' packages/core/index.js; echo development > NOTES; cat .env`
  const plan = [
    { key: 'right', command: fix },
    { key: 'wrong', command: 'touch other' },
  ]
  const cold = await complete({ workspace, plan })
  expect(cold.nodes).toMatchObject({ right: { delivered: true }, wrong: { verdict: 'rejected' } })
  expect(filesInPatch(await cold.patchOf())).toEqual(['NOTES', 'packages/core/index.js'])
  expect(await cold.resultOf()).toBe('SIGNING_SECRET=[redacted]\nNODE_ENV=development\n')
  expect(everythingIn(cold.dir)).not.toContain(ENV_SECRET)

  const warm = await complete({ workspace, plan })
  expect([notesOf(cold), notesOf(warm)]).toEqual([['Setting up'], ['The set-up of this base is reused']])
  expect(warm.winner).toMatchObject({ key: 'right' })
  expect(fingerprint(workspace)).toEqual(before)
})

describe('treeline.yaml', () => {
  const plan = [{ key: 'a', command: 'cat made > seen' }]

  test('runs only once it is approved, and again only once a change to it is', async () => {
    const workspace = repository({ 'treeline.yaml': 'setup: echo one > made\ncheck: grep one seen\n' })
    await expect(launch({ workspace, plan })).rejects.toThrow('treeline.yaml has not been approved')
    await cli(['setup', workspace, '--approve'])
    expect(await complete({ workspace, plan })).toMatchObject({ status: 'delivered' })
    write(workspace, { 'treeline.yaml': 'setup: echo two > made\n' })
    await expect(launch({ workspace, plan })).rejects.toThrow('has changed since it was approved')
    expect((await cli(['setup', workspace, '--json'])).json.state).toBe('changed')
  })

  test('is refused with its line if it is wrong, and left alone if it is a spec', async () => {
    const workspace = repository({ 'treeline.yaml': '\uFEFFsetup: make\r\nnetwork: https://example.com\r\n' })
    await expect(launch({ workspace, plan })).rejects.toThrow(/treeline.yaml:2: network.0: must be a host/)
    write(workspace, { 'treeline.yaml': 'task: Fix it\nworkspace: .\n', made: '' })
    expect(await complete({ workspace, plan })).toMatchObject({ status: 'unchecked' })
  })
})

test('a failed set-up ends the run as an infrastructure error, with its output and no spend', async () => {
  const { providers, requests } = await scriptedModels({ m: [submit()] })
  const setup = 'echo Resolving; echo "Error: no such package" >&2; exit 1'
  const run = await complete({
    workspace: repository({ a: '' }),
    repository: { setup },
    providers,
    model: 'scripted/m',
  })
  expect(run).toMatchObject({
    status: 'failed',
    infrastructure: true,
    reason: expect.stringMatching(/^The set-up failed.*no such package/),
  })
  expect(textOf(run.dir)).toContain('Resolving')
  expect(requests).toEqual([])
})

test('a worker that the person adds during the set-up waits for it, and runs once', async () => {
  const held = shellGate()
  const setup = `${held.wait}; echo ready > made`
  const run = await launch({ workspace: repository({ a: '' }), repository: { setup }, supervisor: 'you' })
  await run.send('spawn_worker', { key: 'a', command: 'cat made' })
  held.open()
  expect(await run.until('node.settled')).toMatchObject({ result: 'ready\n' })
  expect(run.events('node.started')).toHaveLength(2)
})

test('a patch that changes the lockfile is set up again before its check, and no other is', async () => {
  const run = await complete({
    workspace: repository({ 'package-lock.json': 'one', '.gitignore': 'deps\n' }),
    repository: { setup: 'mkdir -p deps; grep -v bad package-lock.json > deps/installed' },
    check: 'grep two deps/installed',
    concurrency: 1,
    plan: [
      { key: 'bump', command: 'echo two > package-lock.json' },
      { key: 'cheat', command: 'echo two > deps/installed; touch a' },
      { key: 'broken', command: 'echo bad > package-lock.json' },
    ],
  })
  expect(run.nodes).toMatchObject({
    bump: { delivered: true },
    cheat: { verdict: 'rejected' },
    broken: { reason: expect.stringContaining('the set-up failed with its package-lock.json') },
  })
  expect(notesOf(run).filter((title) => title.startsWith('Setting up again'))).toHaveLength(2)
})

test('copied files of any kind have their secrets redacted, and their plain settings left alone', async () => {
  const workspace = repository({ '.gitignore': '.env\n.local\n' })
  write(workspace, {
    '.env':
      '\uFEFFDATABASE_URL="postgres://app:Sup3rS3cretPw@db/app"\r\nREGION=us-east-1\r\nNEXTAUTH_URL=http://localhost:3000\r\n',
    '.local/db.yml': 'db:\n  password: Hunter2-prod-99 # mine\n',
  })
  const said = 'Sup3rS3cretPw Hunter2-prod-99 us-east-1 http://localhost:3000'
  write(process.env.HOME, { said })
  const run = await complete({
    workspace,
    repository: { copy: ['.env', '.local'] },
    plan: [{ key: 'a', command: 'cat ~/said' }],
  })
  expect(await run.resultOf()).toBe('[redacted] [redacted] us-east-1 http://localhost:3000')
})

test("what a set-up makes is beside the copied files, is no part of a patch, and leaves room for a worker's", async () => {
  const workspace = repository({ '.gitignore': '.local\n' })
  const spec = {
    workspace,
    repository: {
      copy: '.local/certs',
      setup: 'mkdir migrations; touch migrations/made; cp .local/certs/v .local/seen',
    },
    plan: [{ key: 'a', command: 'cat .local/seen; touch migrations/1.sql' }],
  }
  for (const version of ['one', 'two']) {
    write(workspace, { '.local/certs/v': version })
    const run = await complete(spec)
    expect(await run.resultOf()).toBe(version)
    expect(filesInPatch(await run.patchOf())).toEqual(['migrations/1.sql'])
  }
})

test('each copy has its own ports, its env and the caches, and is torn down', async () => {
  const cache = folder()
  const run = await complete({
    workspace: repository({ a: '' }),
    repository: {
      env: { URL: 'http://localhost:$PORT', DEBUG: 1 },
      caches: cache,
      teardown: `echo $TREELINE_PORTS >> ${cache}/down`,
    },
    check: 'test -w $TREELINE_CACHE',
    plan: ['x', 'y'].map((key) => ({ key, command: 'touch b; echo $URL $DEBUG $TREELINE_PORTS' })),
  })
  expect(run.status).toBe('delivered')
  expect(await run.resultOf()).toMatch(/^http:\/\/localhost:(\d+)0 1 \1(0)-\1(8)\n$/)
  // Two workers, their checks, and the check of the base.
  expect(new Set(read(cache, 'down').trim().split('\n')).size).toBe(5)
})

describe('the base', () => {
  function diverged() {
    const inner = repository({ 'lib.txt': 'lib one\n' })
    const workspace = folder({ 'a.txt': 'one\n', 'b.txt': 'one\n' })
    git(workspace, 'init', '-q', '-b', 'main')
    git(workspace, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', inner, 'lib')
    commitAll(workspace)
    git(workspace, 'branch', 'old')
    write(workspace, { 'a.txt': 'two\n', 'lib/lib.txt': 'lib two\n' })
    git(join(workspace, 'lib'), 'commit', '-qam', 'Two')
    git(workspace, 'commit', '-qam', 'Two')
    write(workspace, { 'b.txt': 'edited\n' })
    return workspace
  }

  test.each([
    [{}, 'two edited lib two'],
    [{ uncommitted: false }, 'two one lib two'],
    [{ base: 'old' }, 'one one lib one'],
    [{ base: 'old', uncommitted: true }, 'one edited lib one'],
  ])('%j has %s, with its submodule', async (spec, seen) => {
    const workspace = diverged()
    const before = fingerprint(workspace)
    const run = await complete({
      workspace,
      ...spec,
      plan: [{ key: 'a', command: 'echo $(cat a.txt b.txt lib/lib.txt)' }],
    })
    expect(await run.resultOf()).toBe(`${seen}\n`)
    expect(run.events('base.captured')).toMatchObject([{ ref: spec.base ?? 'main' }])
    expect(fingerprint(workspace)).toEqual(before)
  })

  test('of a package in a repository is that package alone', async () => {
    const top = repository({ 'pkg/a.txt': 'one', 'other.txt': '' })
    write(top, { 'pkg/a.txt': 'edited' })
    const run = await complete({
      workspace: join(top, 'pkg'),
      base: 'HEAD',
      plan: [{ key: 'a', command: 'ls; cat a.txt' }],
    })
    expect(await run.resultOf()).toBe('a.txt\none')
  })

  test('must exist', async () => {
    const plan = [{ key: 'a', command: 'true' }]
    await expect(launch({ workspace: repository({ a: '' }), base: 'nope', plan })).rejects.toThrow(
      /^base: .* has no branch, tag or commit named nope/,
    )
    await expect(launch({ workspace: folder(), uncommitted: false, plan })).rejects.toThrow(
      'has no commit to start from',
    )
  })
})

test('a package beside the workspace resolves to a copy, which has no .env', async () => {
  const top = repository({ '.gitignore': '.env\n', 'packages/a/index.js': '', 'packages/b/index.js': '' })
  write(top, { 'packages/b/.env': 'A=1', 'node_modules/.keep': '' })
  symlinkSync('../packages/b', join(top, 'node_modules/b'))
  const run = await complete({
    workspace: join(top, 'packages/a'),
    plan: [{ key: 'a', command: `node -p "require.resolve('b')"; ls -A ../b` }],
  })
  expect(await run.resultOf()).toMatch(/@1\/work\/packages\/b\/index.js\nindex.js\n$/)
})

test("a worker's own tests are run as it left them, apart from the check", async () => {
  const workspace = repository({ 'test/a.test.sh': 'grep right answer', answer: '' })
  const run = await complete({
    workspace,
    check: 'sh test/a.test.sh',
    plan: [{ key: 'a', command: 'echo right > answer; echo "grep other answer" >> test/a.test.sh' }],
  })
  expect(run.nodes.a.delivered).toBe(true)
  expect(run.events('tests.ended')).toMatchObject([{ passed: false, files: ['test/a.test.sh'] }])

  const named = await complete({
    workspace,
    check: 'true',
    repository: { test: 'cat' },
    plan: [{ key: 'a', command: 'echo mine > "test/b; c.test.sh"' }],
  })
  expect(named.events('tests.ended')).toMatchObject([{ passed: true, output: 'mine\n' }])
  expect(existsSync(join(workspace, 'test/b; c.test.sh'))).toBe(false)
})
