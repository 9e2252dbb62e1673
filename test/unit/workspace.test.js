import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  commitAll,
  filesInPatch,
  fingerprint,
  folder,
  git,
  keptWorkspaces,
  read,
  repository,
  textOf,
  write,
} from '../support/files.js'
import { newMark, processesWith } from '../support/processes.js'
import { complete, launch } from '../support/runs.js'
import { scriptedModels, submit, toolResults } from '../support/scripted.js'

const worker = (command) => [{ key: 'a', command }]

describe("a worker's copy", () => {
  test('has uncommitted changes but no ignored files, and the repository and its hooks are never touched', async () => {
    const workspace = repository({ 'kept.txt': 'old', 'gone.txt': 'x', '.gitignore': '*.log\n' })
    const hooked = join(folder(), 'hook-ran')
    write(workspace, { 'kept.txt': 'edited', 'new.txt': 'new', 'noise.log': 'x' })
    rmSync(join(workspace, 'gone.txt'))
    for (const hook of ['post-checkout', 'post-index-change', 'pre-commit', 'fsmonitor']) {
      writeFileSync(join(workspace, '.git/hooks', hook), `#!/bin/sh\ntouch ${hooked}\n`, { mode: 0o755 })
    }
    git(workspace, 'config', 'core.fsmonitor', '.git/hooks/fsmonitor')
    const before = fingerprint(workspace)

    const run = await complete({
      workspace,
      check: 'test -f b',
      plan: worker('ls; cat kept.txt; git status --short; touch b; git add b; git commit -qm b'),
    })
    expect(await run.resultOf()).toBe('kept.txt\nnew.txt\nedited')
    expect(run.status).toBe('delivered')
    expect(fingerprint(workspace)).toEqual(before)
    expect(existsSync(hooked)).toBe(false)
    await run.call('discard', { id: run.id })
    expect(keptWorkspaces()).toEqual([])
  })

  test('is of the snapshot at launch, whatever the user or another worker does later', async () => {
    const workspace = folder({ 'a.txt': 'at launch' })
    const run = await launch({ workspace, supervisor: 'you' })
    write(workspace, { 'a.txt': 'later' })
    await run.send('spawn_worker', { key: 'first', command: 'echo mine > a.txt' })
    await run.until('node.settled')
    await run.send('spawn_worker', { key: 'second', command: 'cat a.txt' })
    expect((await run.until('node.settled', ({ node }) => node === '@2')).result).toBe('at launch')
  })

  test('has dependency folders, which never enter its patch or reach its check', async () => {
    const workspace = repository({ '.gitignore': 'node_modules\nvendor\n', 'a.txt': 'old' })
    write(workspace, {
      'node_modules/dep/value': 'real',
      'vendor/value': 'real',
      'pkg/node_modules/value': 'real',
    })
    const tamper =
      'cat node_modules/dep/value vendor/value pkg/node_modules/value > a.txt; echo fake | tee node_modules/dep/value vendor/value; rm .gitignore'
    const run = await complete({
      workspace,
      check: 'grep realrealreal a.txt && grep real node_modules/dep/value',
      plan: worker(tamper),
    })
    expect(run.status).toBe('delivered')
    expect(await run.patchOf()).not.toMatch(/^diff.*(node_modules|vendor)/m)
    expect(read(workspace, 'node_modules/dep/value')).toBe('real')
  })

  test('can be of a subfolder, an ignored folder, or a repository with another inside', async () => {
    const outer = repository({ 'pkg/a.txt': 'a', '.gitignore': 'scratch\n' })
    write(outer, { 'scratch/b.txt': 'b', 'pkg/inner/c.txt': 'c' })
    commitAll(join(outer, 'pkg/inner'))
    const list = async (name) =>
      (await complete({ workspace: join(outer, name), plan: worker('git ls-files') })).resultOf()
    expect(await list('pkg')).toBe('a.txt\ninner/c.txt\n')
    expect(await list('scratch')).toBe('b.txt\n')
  })

  test('is captured by the host, whatever the worker does to its .git', async () => {
    const ran = join(folder(), 'ran')
    const sabotage = `git config core.fsmonitor 'touch ${ran}'; git config filter.x.clean 'touch ${ran}'; echo '* filter=x' > .gitattributes; rm -rf .git/objects; git init -q sub; echo s > sub/s.txt; echo new > a.txt`
    const run = await complete({
      workspace: folder({ 'a.txt': 'old' }),
      check: 'grep new a.txt && grep s sub/s.txt',
      plan: worker(sabotage),
    })
    expect(run.status).toBe('delivered')
    expect(existsSync(ran)).toBe(false)
  })
})

describe.each(['on', 'off'])('with the sandbox %s', (sandbox) => {
  test("the user's shell start-up files are not read", async () => {
    write(process.env.HOME, { '.bashrc': 'echo from bashrc' })
    const run = await complete({ sandbox, plan: worker('bash -c "echo inner"') })
    expect(run.events('text').map(({ text }) => text)).toEqual(['inner\n'])
  })

  test('no descendant outlives its command', async () => {
    const mark = newMark()
    const sleeper = (name) => `sh -c 'touch ${name}; exec sleep ${mark}'`
    const run = await complete({
      sandbox,
      plan: worker(
        `setsid ${sleeper('a')} & (${sleeper('b')} &); until test -e a -a -e b; do sleep 0.02; done`,
      ),
    })
    expect(run.nodes.a.status).toBe('done')
    expect(processesWith(mark)).toEqual([])
  })

  test('a cancel kills the whole tree and keeps the patch so far', async () => {
    const mark = newMark()
    const run = await launch({
      sandbox,
      plan: worker(`trap '' TERM; echo half > a.txt; setsid sleep ${mark} & echo ready; sleep ${mark}`),
    })
    await run.until('text')
    await run.send('cancel_worker', { worker: 'a' })
    expect(processesWith(mark)).toEqual([])
    expect(await run.patchOf()).toContain('+half')
  })
})

test('a command reads the task on standard input as text, and a flood of output is bounded', async () => {
  const task = '$(touch pwned) `x` "q" é'
  expect(await (await complete({ task, plan: worker('cat; ls') })).resultOf()).toBe(task)
  const flood = await complete({ plan: worker('yes | head -c 60000000; echo the end') })
  expect(statSync(join(flood.dir, 'journal.jsonl')).size).toBeLessThan(8e6)
  expect(textOf(flood.dir)).toMatch(/characters left out\][y\n]*the end\n$/)
})

test('file tools stay inside the copy, and edit a CRLF file without changing its line ends', async () => {
  const outside = folder({ secret: 'hidden' })
  const calls = [
    ['shell', { command: `ln -s ${outside} link; ln -s ${outside}/made dangling` }],
    ['read', { path: 'link/secret' }],
    ['read', { path: '../host.git/config' }],
    ['edit', { path: 'dangling', new: 'x' }],
    ['search', { pattern: 'hidden' }],
    ['edit', { path: 'a.txt', old: 'e', new: 'x' }],
    ['edit', { path: 'a.txt', old: 'one\ntwo', new: '1\n$&' }],
    ['read', { path: 'a.txt' }],
  ]
  const { providers, requests } = await scriptedModels({ m: [{ call: calls }, submit()] })
  await complete({
    providers,
    workspace: folder({ 'a.txt': 'one\r\ntwo\r\nthree\r\n' }),
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  const outsideIt = expect.stringContaining('is outside the workspace')
  expect(toolResults(requests[1]).slice(1)).toEqual([
    outsideIt,
    outsideIt,
    outsideIt,
    'No matches.',
    expect.stringContaining('more than once'),
    'Edited a.txt',
    '1\r\n$&\r\nthree\r\n',
  ])
  expect(readdirSync(outside)).toEqual(['secret'])
})

test('ignore rules from above the workspace, from the repository and from the user keep files out of a patch', async () => {
  const mono = repository({
    '.gitignore': 'dist/\n*.log\n/top.txt\npackages/*/gen/\n**/a/deep.txt\n',
    'packages/.gitignore': '/a/near.txt\n!wanted.log\n',
    'packages/a/.gitignore': '!own.log\n',
  })
  write(mono, { '.git/info/exclude': 'private.txt\n' })
  write(process.env.HOME, { '.gitconfig': '[core]\nexcludesFile = ~/ignores\n', ignores: '*.swp\n' })
  const command =
    'mkdir dist gen; touch dist/o.js gen/g d.log top.txt deep.txt near.txt wanted.log own.log private.txt a.swp'
  const run = await complete({ workspace: join(mono, 'packages/a'), plan: [{ key: 'a', command }] })
  expect(filesInPatch(await run.patchOf())).toEqual(['own.log', 'top.txt', 'wanted.log'])
})

test.each([
  ['quitting', (run) => run.service.cancelOwnRuns('Treeline was quit.')],
  ['quitting with a pause', (run) => run.service.pauseOwnRuns('Treeline was quit.')],
])('%s ends even a descendant that has left its group and ignores signals', async (_, quit) => {
  const command = "trap '' TERM; setsid sh -c 'echo ready; exec sleep 600' & sleep 600"
  const run = await launch({ sandbox: 'off', plan: [{ key: 'a', command }] })
  await run.until('text')
  const { id } = await run.summary()
  expect(processesWith(id, 'environ').length).toBeGreaterThan(1)
  await quit(run)
  expect(processesWith(id, 'environ')).toEqual([])
})
