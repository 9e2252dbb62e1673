import { chmodSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { listWorkspace } from '../../src-main/workspace/listing.ts'
import { filesInPatch, folder, read, repository, write } from '../support/files.js'
import { complete } from '../support/runs.js'

test("an editable install and an absolute link lead to the copy, not to the user's folder", async () => {
  const workspace = repository({ 'src/value': 'broken' })
  const site = '.venv/lib/site-packages'
  write(workspace, {
    [`${site}/pkg.pth`]: `${workspace}/src\n`,
    [`${site}/pkg.egg-link`]: `${workspace}\n.`,
    [`${site}/__editable___pkg_finder.py`]: `MAPPING = {'pkg': '${workspace}/src'}\n`,
    [`${site}/other.pth`]: `${workspace}-2/src\n`,
    '.venv/bin/activate': `VIRTUAL_ENV="${workspace}/.venv"\n`,
    '.venv/bin/tool': `#!${workspace}/.venv/bin/python\ngrep fixed "$(head -1 "$0" | cut -c3- | xargs dirname)/../../src/value"\n`,
  })
  chmodSync(join(workspace, '.venv/bin/tool'), 0o555)
  symlinkSync('/bin/sh', join(workspace, '.venv/bin/python'))
  mkdirSync(join(workspace, 'node_modules'))
  symlinkSync(join(workspace, 'src'), join(workspace, 'node_modules/pkg'))
  const check = [
    `grep fixed "$(cat ${site}/pkg.pth)/value"`,
    `grep fixed "$(head -1 ${site}/pkg.egg-link)/src/value"`,
    `grep fixed "$(cut -d"'" -f4 ${site}/__editable__*)/value"`,
    `grep -x ${workspace}-2/src ${site}/other.pth`,
    '. .venv/bin/activate && grep fixed "$VIRTUAL_ENV/../src/value"',
    '.venv/bin/tool',
    'grep fixed node_modules/pkg/value',
    `grep broken ${workspace}/src/value`,
  ].join(' && ')
  const run = await complete({
    workspace,
    check,
    plan: [{ key: 'a', command: 'echo fixed > node_modules/pkg/value' }],
  })
  expect(run.status).toBe('delivered')
  expect(read(workspace, site, 'pkg.pth')).toBe(`${workspace}/src\n`)
})

test("a Python launcher still starts when the copy's path has a space", async () => {
  process.env.TREELINE_HOME = join(folder(), 'Application Support')
  const workspace = folder({ '.venv/bin/python': '#!/bin/sh\necho "$0"' })
  write(workspace, { '.venv/bin/tool': `#!${workspace}/.venv/bin/python\nimport tool\n` })
  for (const name of ['python', 'tool']) chmodSync(join(workspace, '.venv/bin', name), 0o755)
  const run = await complete({ workspace, plan: [{ key: 'a', command: '.venv/bin/tool' }] })
  expect(await run.resultOf()).toMatch(/Application Support.*bin\/python\n$/)
})

test('a package in a monorepo has the dependencies that are hoisted above it', async () => {
  const mono = repository({
    'packages/a/index.js': 'module.exports = 1',
    'packages/b/index.js': 'module.exports = 20',
  })
  write(mono, { 'node_modules/dep/index.js': 'module.exports = 100', '.venv': 'a name' })
  for (const name of ['a', 'b']) symlinkSync(`../packages/${name}`, join(mono, 'node_modules', name))
  const sum = `node -p "require('dep') + require('a') + require('b')"`
  const run = await complete({
    workspace: join(mono, 'packages/a'),
    check: `${sum} | grep 122`,
    plan: [
      { key: 'a', command: `${sum} | grep 121 && sed -i s/1/2/ index.js && rm -r ../../node_modules/dep` },
    ],
  })
  expect(run.status).toBe('delivered')
  expect(filesInPatch(await run.patchOf())).toEqual(['index.js'])
  expect(read(mono, 'node_modules/dep/index.js')).toContain('100')
})

test.each([
  [{}, {}, []],
  [{ workspaces: ['inner'] }, {}, ['../node_modules']],
  [{}, { devDependencies: { dep: '1' } }, ['../node_modules']],
])('inside the package %j, the package %j gets %j', async (outer, inner, dependencies) => {
  const root = repository({
    'package.json': JSON.stringify(outer),
    'inner/package.json': JSON.stringify(inner),
  })
  write(root, { 'node_modules/dep/index.js': '' })
  expect(await listWorkspace(join(root, 'inner'))).toMatchObject({ dependencies })
})
