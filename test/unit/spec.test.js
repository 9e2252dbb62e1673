import { join } from 'node:path'
import { expect, test } from 'vitest'
import { loadSpec } from '../../src-main/service/spec-file.ts'
import { specSchema } from '../../src-shared/run/spec.ts'
import { folder, ROOT, read } from '../support/files.js'
import { newService } from '../support/runs.js'

const CLEAN =
  'task: Fix it\nworkspace: ./repo\nbudget: { tokens: 2000000, usd: 5, time: 90m }\nplan:\n  - { key: a, command: node fix.js }\n'

async function load(text) {
  const dir = folder({ 'run.yaml': text })
  const { spec } = await loadSpec(join(dir, 'run.yaml'))
  return { ...specSchema.parse(spec), workspace: spec.workspace?.replace(dir, '') }
}

test.each([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['2M and $5', CLEAN.replace('2000000', '2M').replace('usd: 5', 'usd: $5')],
  ['underscores', CLEAN.replace('2000000', '2_000_000')],
  ['a blank field', `${CLEAN}check:\n`],
  [
    'JSON',
    JSON.stringify(
      {
        task: 'Fix it',
        workspace: 'repo',
        budget: { tokens: 2e6, usd: 5, time: '90m' },
        plan: [{ key: 'a', command: 'node fix.js' }],
      },
      null,
      '\t',
    ),
  ],
])('a spec with %s reads as the clean one', async (_, text) => {
  expect(await load(text)).toEqual({ ...(await load(CLEAN)), workspace: '/repo' })
})

test.each([
  [CLEAN.replace('workspace', 'worksapce'), 'run.yaml:2: worksapce: is not a known field'],
  [CLEAN.replace('90m', '90'), 'run.yaml:3: budget.time: must be a time with its unit'],
  [CLEAN.replace('usd: 5', 'usd: "1,500"'), 'run.yaml:3: budget.usd: must be a number'],
  [CLEAN.replace('2000000', '-1'), 'run.yaml:3: budget.tokens: must be more than 0'],
  [CLEAN.replace('task: Fix it\n', ''), 'run.yaml: task: is required'],
  [`${CLEAN}  - { key: a, command: x }\n`, 'run.yaml:6: plan.1.key: "a" is used twice'],
  [`${CLEAN}  - key: b\n`, 'run.yaml:6: plan.1: needs a command or a model'],
  [
    `${CLEAN}  - { key: b, run: npm test }\n`,
    'run.yaml:6: plan.1.run: takes a function. For a program, use command',
  ],
  [`${CLEAN}supervisor: you\n`, 'run.yaml:6: supervisor: cannot go together with plan'],
  ['task: t\nsupervisor:\n  model: sonnet\n', 'run.yaml:3: supervisor.model: must be provider/model'],
  [`${CLEAN}task: Again\n`, 'run.yaml:6: Map keys must be unique'],
  [`${CLEAN}\tcheck: x\n`, 'run.yaml:6: Tabs are not allowed'],
  [`${CLEAN}protect:\n  - !test\n`, 'run.yaml:7:'],
  ['', 'a spec must be a mapping'],
  [Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), 'is not UTF-8 text'],
])('a wrong spec names the line and the field (%#)', async (text, message) => {
  await expect(load(text)).rejects.toThrow(message)
})

test('a spec that is saved beside its workspace names it relatively', async () => {
  const dir = folder()
  const spec = { task: 'Fix: it', workspace: join(dir, 'repo'), supervisor: 'you' }
  const service = newService()
  await service.call('saveSpec', { path: join(dir, 'run.yaml'), spec })
  expect(read(dir, 'run.yaml')).toContain('workspace: repo\n')
  expect(await service.call('loadSpec', { path: join(dir, 'run.yaml') })).toEqual({ spec })
})

test.each(['plan.yaml', 'supervised.yaml'])('the example %s is a valid spec', async (name) => {
  expect((await loadSpec(join(ROOT, 'examples/date-parser', name))).spec.workspace).toBe(
    join(ROOT, 'examples/date-parser/repo'),
  )
})
