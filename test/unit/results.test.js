import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { cli } from '../support/cli.js'
import {
  commitAll,
  folder,
  git,
  keptWorkspaces,
  read,
  repository,
  withIdentity,
  write,
} from '../support/files.js'
import { carryOn, complete, launch } from '../support/runs.js'
import { gate, lastMessage, scriptedModels, submit, use } from '../support/scripted.js'

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n'
const project = (files) => withIdentity(repository({ 'a.txt': LINES, '.gitignore': 'built\n', ...files }))
const shell = (command) => use('shell', { command })
const FIX = 'sed -i s/two/fixed/ a.txt'

const fixed = (workspace, spec) =>
  complete({ workspace, check: 'grep fixed a.txt', plan: [{ key: 'a', command: FIX }], ...spec })

function commit(workspace, files) {
  write(workspace, files)
  git(workspace, 'commit', '-qam', 'More')
}

test("the person's pick is recorded beside the receipt, and is what is applied", async () => {
  const workspace = project()
  const run = await fixed(workspace, {
    plan: [
      { key: 'a', command: FIX },
      { key: 'b', command: 'touch b' },
    ],
  })
  expect((await cli(['pick', run.dir, 'b'])).code).toBe(0)
  expect((await cli(['show', run.dir, '--json'])).json).toMatchObject({
    winner: { key: 'a' },
    picked: { key: 'b' },
  })
  expect((await cli(['apply', run.dir, '--json'])).json).toMatchObject({ key: 'b', files: ['b'] })
  expect((await cli(['verify', run.dir])).code).toBe(0)
})

test('the changes of a worker that is still at work can be read', async () => {
  const run = await launch({
    workspace: project(),
    plan: [{ key: 'a', command: `${FIX}; touch new; sleep 100` }],
  })
  await run.until('process.started')
  await expect
    .poll(async () => (await run.call('workerPatch', { node: 'a' })).text)
    .toMatch(/\+fixed.*b\/new/s)
  expect(await run.call('review')).toMatchObject({ workers: [{ key: 'a', patch: undefined }] })
  await expect(run.call('requestChanges', { node: 'a', message: 'More' })).rejects.toThrow('still at work')
})

describe('a linked run', () => {
  const comments = [{ path: 'a.txt', line: 2, code: 'fixed', text: 'Say six too' }]

  async function byModel(workspace, ...later) {
    const { providers, requests } = await scriptedModels({
      m: [shell(`${FIX}; touch built`), submit('Fixed'), ...later, submit('Again')],
    })
    return { requests, ...(await fixed(workspace, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })) }
  }

  test('keeps the conversation and the workspace, checks again, and shows what changed since', async () => {
    const run = await byModel(project(), shell('test -e built && sed -i s/six/SIX/ a.txt'))
    const linked = await carryOn('requestChanges', run.dir, { comments })
    const summary = await linked.ended()
    expect(summary).toMatchObject({ status: 'delivered', name: 'Changes to a: Do the task' })
    expect(run.requests[2].messages.slice(0, 4)).toEqual(run.requests[1].messages)
    expect(lastMessage(run.requests[2])).toBe(
      'A steer from the person: On a.txt, line 2:\n> fixed\nSay six too',
    )
    expect(linked.events('call.ended').filter(({ charged }) => charged.tokens > 0)).toHaveLength(2)
    const changed = async (sinceReview) =>
      (await linked.call('workerPatch', { node: 'a', sinceReview })).text.match(/^[-+]\w+/gm)
    expect([await changed(true), await changed(false)]).toEqual([
      ['-six', '+SIX'],
      ['-two', '+fixed', '-six', '+SIX'],
    ])
    expect([await run.call('workspace'), await linked.call('workspace')]).toMatchObject([
      null,
      { hasEdits: false },
    ])
    expect((await run.call('review')).decisions).toMatchObject([{ type: 'linked', run: summary.id }])
    for (const { dir } of [run, linked]) expect((await cli(['verify', dir])).code).toBe(0)
  })

  test('starts from the patch if the workspace has been discarded', async () => {
    const run = await byModel(project(), shell('test -e built || touch rebuilt'))
    await run.call('discard', { id: run.id })
    const linked = await carryOn('requestChanges', run.dir, { comments })
    await linked.ended()
    expect(await linked.patchOf()).toMatch(/\+fixed.*b\/rebuilt/s)
  })

  test('can be paused and resumed in the copy that it borrowed', async () => {
    const [reached, go] = [gate(), gate()]
    const run = await byModel(project(), shell('touch first'), async () => {
      reached.open()
      await go.promise
      return shell('test -e built && touch second')
    })
    const linked = await carryOn('requestChanges', run.dir, { comments })
    await reached.promise
    await linked.service.pauseOwnRuns('For the test')
    await expect(run.call('discard', { id: run.id })).rejects.toThrow('has not ended')
    go.open()
    await (await carryOn('resume', linked.dir)).ended()
    expect(await linked.patchOf()).toMatch(/\+fixed.*b\/first.*b\/second/s)
  })

  test("captures and checks the person's edits, after which the agent can still be asked", async () => {
    const run = await byModel(project(), shell('sed -i s/mine/fixed/ a.txt'))
    const { path } = await run.call('workspace')
    await expect(run.call('checkEdits')).rejects.toThrow('has no edits')
    write(path, { 'a.txt': 'mine\n' })
    await expect(run.call('land', { branch: 'x' })).rejects.toThrow('has your edits')
    const edited = await carryOn('checkEdits', run.dir)
    expect((await edited.ended()).nodes.a).toMatchObject({ verdict: 'rejected' })
    const again = await carryOn('requestChanges', edited.dir, { node: 'a', message: 'Make it pass' })
    expect(await again.ended()).toMatchObject({ status: 'delivered' })
    expect(run.requests.at(-1).messages.length).toBeGreaterThan(6)
  })

  test('that fails before its worker starts gives the workspace back, with the edits in it', async () => {
    const setup = `test ! -e ${process.env.HOME}/broken`
    const run = await fixed(project(), { repository: { setup } })
    write((await run.call('workspace')).path, { mine: '' })
    write(process.env.HOME, { broken: '' })
    rmSync(join(process.env.TREELINE_HOME, 'set-ups'), { recursive: true })
    expect(await (await carryOn('checkEdits', run.dir)).ended()).toMatchObject({ infrastructure: true })
    expect(await run.call('workspace')).toMatchObject({ hasEdits: true })
  })

  test('gives a command the review with its task, from the CLI', async () => {
    const run = await fixed(project(), { plan: [{ key: 'a', command: `${FIX}; tail -1 >> told` }] })
    const { code, json } = await cli(['revise', run.dir, '-m', 'Once more', '--json'])
    expect([code, json.status]).toEqual([0, 'delivered'])
    expect(read((await cli(['workspace', json.id])).stdout.trim(), 'told')).toBe('Do the taskOnce more')
  })
})

describe('landing', () => {
  test('commits the patch on the current base, checked again, and changes nothing else', async () => {
    const workspace = project({ 'b.txt': 'b\n' })
    write(workspace, { 'b.txt': 'uncommitted\n' })
    const run = await fixed(workspace)
    git(workspace, 'stash', '-q')
    commit(workspace, { 'a.txt': LINES.replace('seven', 'SEVEN') })
    git(workspace, 'stash', 'pop', '-q')
    const state = () =>
      git(workspace, 'status', '--porcelain', '--branch') + git(workspace, 'rev-parse', 'HEAD')
    const before = state()

    const { code, json } = await cli(['land', run.dir, '-b', 'fix/two', '--json'])
    expect([code, json.status]).toEqual([0, 'landed'])
    expect(git(workspace, 'show', 'fix/two:a.txt')).toBe(
      LINES.replace('two', 'fixed').replace('seven', 'SEVEN'),
    )
    expect(git(workspace, 'log', '--format=%s by %an', '--name-only', 'HEAD..fix/two')).toBe(
      'Do the task by Test\n\na.txt\n',
    )
    expect(state()).toBe(before)
    expect((await cli(['show', json.run, '--json'])).json.status).toBe('delivered')
    expect(keptWorkspaces()).toEqual([])
    expect(await cli(['land', run.dir, '-b', 'fix/two'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('exists already'),
    })
    expect((await cli(['land', run.dir, '-b', 'a..b'])).code).toBe(2)
    expect((await cli(['land', run.dir, '-b', 'fix'])).stderr).toContain('no room for fix')
    expect((await cli(['summary', run.dir])).stdout).toContain(
      '- `grep fixed a.txt` passed on a clean copy with this patch\n- 1 file, +1 −1',
    )
  })

  test('follows a rename on the base, and a revision of the result', async () => {
    const workspace = project()
    const run = await fixed(workspace, { check: 'grep fixed *.txt' })
    write((await run.call('workspace')).path, { mine: '' })
    await cli(['revise', run.dir, '--edits'])
    git(workspace, 'mv', 'a.txt', 'moved.txt')
    git(workspace, 'commit', '-qm', 'Move')
    expect((await cli(['land', run.dir, '-b', 'x'])).code).toBe(0)
    expect(git(workspace, 'diff', '--name-only', 'HEAD', 'x')).toBe('mine\nmoved.txt\n')
  })

  test('leaves out what the set-up does, and checks with the check that is approved by then', async () => {
    const settings = (check) => ({
      'treeline.yaml': `setup: echo more >> a.txt; touch gen-$(cat package-lock.json)\ncheck: ${check}\n`,
    })
    const workspace = project({ 'package-lock.json': '1', ...settings('"true"') })
    await cli(['setup', workspace, '--approve'])
    const run = await complete({ workspace, plan: [{ key: 'a', command: 'echo 2 > package-lock.json' }] })
    await run.call('land', { branch: 'x' })
    expect(git(workspace, 'diff', '--name-only', 'HEAD', 'x')).toBe('package-lock.json\n')
    commit(workspace, settings('"false"'))
    await cli(['setup', workspace, '--approve'])
    expect(await run.call('land', { branch: 'y' })).toMatchObject({ status: 'rejected' })
  })

  test('refuses a patch from which a secret was blanked out', async () => {
    const workspace = project({ '.gitignore': '.env\n' })
    write(workspace, { '.env': 'TOKEN=0123456789abcdef\n' })
    const run = await fixed(workspace, {
      repository: { copy: '.env' },
      plan: [{ key: 'a', command: 'cp .env leak' }],
    })
    expect(run.nodes.a.reason).toBe('Its patch contains a key or a secret, in leak')
    for (const method of ['land', 'apply'])
      await expect(run.call(method, { node: 'a', branch: 'x' })).rejects.toThrow('blanked out')
  })

  test("keeps a workspace that has a branch of the person's, even through a linked run", async () => {
    const run = await fixed(project())
    const { path } = await run.call('workspace')
    git(path, 'branch', 'mine')
    write(path, { more: '' })
    const edited = await carryOn('checkEdits', run.dir)
    await edited.ended()
    expect(await edited.call('land', { branch: 'x' })).toMatchObject({ status: 'landed' })
    expect(git(path, 'branch', '--list', 'mine')).toContain('mine')
  })

  test('is refused if the check no longer passes', async () => {
    const workspace = project({ veto: '' })
    const run = await fixed(workspace, { check: 'test ! -s veto' })
    commit(workspace, { veto: 'no' })
    expect(await run.call('land', { branch: 'x' })).toMatchObject({
      status: 'rejected',
      reason: expect.stringContaining('did not pass'),
    })
    expect(git(workspace, 'branch', '--list', 'x')).toBe('')
    expect(await run.call('workspace')).toMatchObject({ hasEdits: false })
  })

  test('hands a conflict back to the worker, and lands once no marker is left', async () => {
    const workspace = project()
    const resolve = shell(`sed -i -e '/^[<=>]\\{7\\}/d' -e /^TWO/d a.txt`)
    const { providers, requests } = await scriptedModels({
      m: [shell(FIX), submit(), submit('Lazy'), resolve, submit()],
    })
    const run = await fixed(workspace, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })
    commit(workspace, { 'a.txt': LINES.replace('two', 'TWO').replace('seven', 'SEVEN') })
    expect(await run.call('land', { branch: 'x' })).toMatchObject({
      status: 'conflict',
      reason: expect.stringContaining('a.txt'),
    })

    const lazy = await carryOn('handBack', run.dir)
    await lazy.ended()
    expect(lastMessage(requests.at(-1))).toContain('conflict markers')
    expect(await lazy.call('land', { branch: 'x' })).toMatchObject({
      reason: 'Its patch still has conflict markers',
    })
    const resolved = await carryOn('requestChanges', lazy.dir, { message: 'Resolve it' })
    await resolved.ended()
    expect(await resolved.call('land', { branch: 'x' })).toMatchObject({ status: 'landed' })
    expect(git(workspace, 'show', 'x:a.txt')).toBe(LINES.replace('two', 'fixed').replace('seven', 'SEVEN'))
    expect(keptWorkspaces()).toEqual([])
  })

  test('pushes only when asked', async () => {
    const [workspace, remote] = [project(), folder()]
    git(remote, 'init', '-q', '--bare')
    git(workspace, 'remote', 'add', 'origin', remote)
    const run = await fixed(workspace)
    await run.call('land', { branch: 'quiet' })
    await run.call('land', { branch: 'loud', isPushed: true })
    expect(git(remote, 'branch', '--format=%(refname:short)')).toBe('loud\n')
  })

  test("goes through the repository's line endings, and into a submodule", async () => {
    const workspace = folder({
      '.gitattributes': 'pkg/*.bat text eol=crlf\n',
      'pkg/a.bat': 'one\r\n',
      'pkg/gone': '',
    })
    git(workspace, 'init', '-q')
    git(
      workspace,
      '-c',
      'protocol.file.allow=always',
      'submodule',
      'add',
      '-q',
      repository({ 'lib.txt': 'one\n' }),
      'pkg/lib',
    )
    withIdentity(join(withIdentity(commitAll(workspace)), 'pkg/lib'))
    const command = 'sed -i s/one/two/ a.bat lib/lib.txt; rm gone; ln -s a.bat link'
    const run = await complete({ workspace: join(workspace, 'pkg'), plan: [{ key: 'a', command }] })
    expect(await run.call('land', { branch: 'x' })).toMatchObject({ status: 'landed' })
    expect(git(workspace, 'diff', '--name-status', 'HEAD', 'x')).toBe(
      'M\tpkg/a.bat\nD\tpkg/gone\nM\tpkg/lib\nA\tpkg/link\n',
    )
    expect(git(workspace, 'show', 'x:pkg/a.bat')).toBe('two\n')
    expect(
      git(join(workspace, 'pkg/lib'), 'show', `${git(workspace, 'rev-parse', 'x:pkg/lib').trim()}:lib.txt`),
    ).toBe('two\n')
  })
})

describe('a kept workspace', () => {
  test("has none of the worker's own settings for git", async () => {
    const run = await fixed(project(), {
      plan: [{ key: 'a', command: `${FIX}; git config core.fsmonitor 'touch ran'` }],
    })
    const { path } = await run.call('workspace')
    expect(git(path, 'status', '--porcelain')).toBe(' M a.txt\n')
    expect(existsSync(join(path, 'ran'))).toBe(false)
  })

  test('runs the dev server on its own port, until it is stopped', async () => {
    const dev = `node -e "require('http').createServer((_, to) => to.end(require('fs').readFileSync('a.txt'))).listen(process.env.PORT, '127.0.0.1')"`
    const run = await fixed(project(), { repository: { dev } })
    await run.call('devServer', { isRunning: true })
    const url = (await run.call('workspace')).server.url.replace('localhost', '127.0.0.1')
    await expect.poll(() => fetch(url).then((reply) => reply.text())).toContain('fixed')
    await expect(run.call('discard', { id: run.id })).rejects.toThrow('A process is using')
    await run.call('devServer', { isRunning: false })
    await expect(fetch(url)).rejects.toThrow()
  })

  test('is pruned by age or size, unless it is in use, has edits, or its run is paused', async () => {
    const workspace = project()
    const [old, recent, edited, used] = [
      await fixed(workspace),
      await fixed(workspace),
      await fixed(workspace),
      await fixed(workspace),
    ]
    const paused = await launch({ workspace, plan: [{ key: 'a', command: 'sleep 100' }] })
    await paused.until('process.started')
    await paused.service.pauseOwnRuns('For the test')
    await fixed(workspace, { keep: false })
    write((await edited.call('workspace')).path, { mine: '' })
    const terminal = spawn('sleep', ['100'], { cwd: (await used.call('workspace')).path })
    onTestFinished(() => void terminal.kill())
    await once(terminal, 'spawn')
    for (const { id } of [old, edited, used])
      utimesSync(join(process.env.TREELINE_HOME, 'workspaces', id), 1, 1)
    const states = async (...flags) =>
      (await cli(['disk', '--json', ...flags])).json.kept.map(({ state }) => state).sort()

    expect(await states()).toEqual(['edited', 'in use', 'paused', 'saved', 'saved'])
    await states('--prune')
    expect([keptWorkspaces().includes(old.id), keptWorkspaces().includes(recent.id)]).toEqual([false, true])
    expect(await states('--prune', '--gigabytes', '0')).toEqual(['edited', 'in use', 'paused'])
    terminal.kill()
    await once(terminal, 'exit')
    expect(await states('--prune', '--discard', edited.id)).toEqual(['paused'])
  })
})
