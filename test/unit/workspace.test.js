import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  commitAll,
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

describe('apply', () => {
  const lines = (...changes) =>
    `${Object.assign(
      Array.from({ length: 20 }, (_, index) => `line ${index}`),
      ...changes,
    ).join('\n')}\n`

  test('reproduces every kind of change, byte for byte', async () => {
    const workspace = repository({
      '.gitattributes': '* text=auto\n',
      'crlf.txt': 'a\r\n',
      'gone.txt': 'x',
      'run.sh': 'x',
      'latin.txt': Buffer.from([0xe9, 10]),
    })
    const change = String.raw`printf 'b\r\n' >> crlf.txt; rm gone.txt; chmod +x run.sh; printf '\350\n' >> latin.txt; printf '\0\1' > 'bin ary é'; ln -s run.sh link`
    const run = await complete({ workspace, plan: worker(change) })
    expect(await run.call('apply')).toMatchObject({
      status: 'applied',
      files: expect.arrayContaining(['bin ary é']),
    })
    expect(read(workspace, 'crlf.txt')).toBe('a\r\nb\r\n')
    expect([...readFileSync(join(workspace, 'latin.txt'))]).toEqual([0xe9, 10, 0xe8, 10])
    expect(read(workspace, 'bin ary é')).toBe('\0\x01')
    expect(readlinkSync(join(workspace, 'link'))).toBe('run.sh')
    expect(statSync(join(workspace, 'run.sh')).mode & 0o100).toBe(0o100)
    expect(existsSync(join(workspace, 'gone.txt'))).toBe(false)
    expect((await run.call('apply')).status).toBe('already-applied')
  })

  test("keeps the user's later edits, and changes nothing at all if one conflicts", async () => {
    const workspace = repository({ 'a.txt': lines(), 'b.txt': 'b\n' })
    const run = await complete({
      workspace,
      plan: worker("sed -i 's/^line 2$/worker/' a.txt; echo B > b.txt; echo c > c.txt"),
    })
    write(workspace, { 'a.txt': lines({ 2: 'mine' }), 'c.txt': 'mine' })
    const before = fingerprint(workspace)
    expect(await run.call('apply')).toMatchObject({ status: 'conflict', files: ['a.txt', 'c.txt'] })
    expect(fingerprint(workspace)).toEqual(before)

    write(workspace, { 'a.txt': lines({ 18: 'mine' }) })
    rmSync(join(workspace, 'c.txt'))
    expect((await run.call('apply')).status).toBe('applied')
    expect(read(workspace, 'a.txt')).toBe(lines({ 2: 'worker', 18: 'mine' }))
  })

  test('changes the place that the worker changed, in a file that repeats itself', async () => {
    const block = (middle) => `a\nb\nc\n${middle}\nd\ne\nf\n`
    const workspace = folder({ 'a.txt': `top\n${block('right')}${block('wrong')}end\n` })
    const run = await complete({ workspace, plan: worker('sed -i s/wrong/right/ a.txt') })
    expect((await run.call('apply')).status).toBe('applied')
    expect((await run.call('apply')).status).toBe('already-applied')
    expect(read(workspace, 'a.txt')).toBe(`top\n${block('right')}${block('right')}end\n`)
  })

  test('refuses a patch that has changed since it was recorded', async () => {
    const workspace = folder({ 'a.txt': 'old\n' })
    const run = await complete({ workspace, plan: worker('echo new > a.txt') })
    const { patch } = await run.call('node', { node: '@1' })
    writeFileSync(join(run.dir, 'blobs', patch.blob), (await run.patchOf()).replace('+new', '+bad'))
    await expect(run.call('apply')).rejects.toThrow('has changed since it was recorded')
    expect(read(workspace, 'a.txt')).toBe('old\n')
  })
})
