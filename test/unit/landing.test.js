import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { commitAll, folder, git, keptWorkspaces, repository, withIdentity, write } from '../support/files.js'
import { FIX, fixed, LINES, project } from '../support/results.js'
import { carryOn, complete } from '../support/runs.js'
import { lastMessage, scriptedModels, shell, submit } from '../support/scripted.js'

function commit(workspace, files) {
  write(workspace, files)
  git(workspace, 'commit', '-qam', 'More')
}

test('landing commits the patch on the current base, checked again, and changes nothing else', async () => {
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

test('landing follows a rename on the base, and a revision of the result', async () => {
  const workspace = project()
  const run = await fixed(workspace, { check: 'grep fixed *.txt' })
  write((await run.call('workspace')).path, { mine: '' })
  await cli(['revise', run.dir, '--edits'])
  git(workspace, 'mv', 'a.txt', 'moved.txt')
  git(workspace, 'commit', '-qm', 'Move')
  expect((await cli(['land', run.dir, '-b', 'x'])).code).toBe(0)
  expect(git(workspace, 'diff', '--name-only', 'HEAD', 'x')).toBe('mine\nmoved.txt\n')
})

test('landing leaves out what the set-up does, and checks with the check that is approved by then', async () => {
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

test('landing refuses a patch from which a secret was blanked out', async () => {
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

test("landing keeps a workspace that has a branch of the person's, even through a linked run", async () => {
  const run = await fixed(project())
  const { path } = await run.call('workspace')
  git(path, 'branch', 'mine')
  write(path, { more: '' })
  const edited = await carryOn('checkEdits', run.dir)
  await edited.ended()
  expect(await edited.call('land', { branch: 'x' })).toMatchObject({ status: 'landed' })
  expect(git(path, 'branch', '--list', 'mine')).toContain('mine')
})

test('landing is refused if the check no longer passes', async () => {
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

test('landing hands a conflict back to the worker, and lands once no marker is left', async () => {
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

test('landing pushes only when asked', async () => {
  const [workspace, remote] = [project(), folder()]
  git(remote, 'init', '-q', '--bare')
  git(workspace, 'remote', 'add', 'origin', remote)
  const run = await fixed(workspace)
  await run.call('land', { branch: 'quiet' })
  await run.call('land', { branch: 'loud', isPushed: true })
  expect(git(remote, 'branch', '--format=%(refname:short)')).toBe('loud\n')
})

test("landing goes through the repository's line endings, and into a submodule", async () => {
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
