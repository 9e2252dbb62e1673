import { appendFileSync, existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { fileWith, fingerprint, folder, write } from '../support/files.js'
import { claudeRows, codex, jsonl, pi, START } from '../support/formats.js'
import { generateClaudeHistory } from '../support/generate-history.js'
import { opened, told } from '../support/imports.js'
import { newService } from '../support/runs.js'

const [main, helper] = [claudeRows({ sessionId: 's1' }), claudeRows({ sessionId: 's1', agentId: 'a' })]
const SESSION = '.claude/projects/-work-app/s1.jsonl'

const history = () =>
  folder({
    [SESSION]: jsonl([main.user(0, 'Fix the parser'), main.reply(9, 'm1', 'Done', [10, 1])]),
    '.claude/projects/-work-app/s1/subagents/agent-a.jsonl': jsonl([
      helper.user(1, 'Look around'),
      helper.reply(2, 'm2', 'Found a zeppelin', [5, 1]),
    ]),
    '.claude/projects/-work-app/notes.txt': 'Not a session',
    '.codex/sessions/2026/05/01/rollout-1-p.jsonl': jsonl([
      codex.meta('p'),
      codex.message(20, 'user', 'Add retries'),
      codex.count(21, [7, 1]),
    ]),
    '.pi/agent/sessions/app/1.jsonl': jsonl([
      pi.header('q'),
      pi.user(30, 'Write docs'),
      pi.reply(31, 'Written', [3, 1]),
    ]),
  })

const listed = (runs) =>
  runs.map(({ name, format, nodeCount, usage }) => `${name}, ${format}, ${nodeCount}, ${usage.inputTokens}`)

test('`import` lists the usual folders, each session once with its subagents, and search reaches into them', async () => {
  const env = { HOME: history() }
  const before = fingerprint(env.HOME)
  const { json } = await cli(['import', '--json'], { env })
  expect(listed(json)).toEqual([
    'Write docs, pi, 1, 3',
    'Add retries, codex, 1, 7',
    'Fix the parser, claude-code, 2, 15',
  ])
  expect(listed((await cli(['list', 'codex', '--json'])).json)).toEqual(['Add retries, codex, 1, 7'])
  expect((await cli(['search', 'zeppelin', '--json'])).json).toMatchObject([
    { runName: 'Fix the parser', node: 'a' },
  ])
  expect((await cli(['search', 'zeppelin', '--in', env.HOME, '--json'])).json).toMatchObject([
    { run: env.HOME, node: 'a' },
  ])
  expect((await cli(['list', '--json'])).json).toHaveLength(3)
  expect((await cli(['show', 's1', '--json'])).json.nodeCount).toBe(2)
  expect(fingerprint(env.HOME)).toEqual(before)
})

test('a history large enough to be read on threads is listed and kept as a small one is', async () => {
  const env = { HOME: history() }
  const projects = generateClaudeHistory(join(env.HOME, '.claude'), { bytes: 140e6, seed: 1 })
  const { json } = await cli(['import', '--keep', '--json'], { env })
  expect(listed(json)).toContain('Fix the parser, claude-code, 2, 15')
  expect(json.filter(({ dir }) => dir.includes('subagents'))).toEqual([])
  const whole = (await cli(['show', projects, '--json'])).json
  const sessions = json.filter(({ format }) => format === 'claude-code')
  expect(sessions.reduce((sum, { usage }) => sum + usage.inputTokens, 0)).toBe(whole.totals.inputTokens)
  rmSync(projects, { recursive: true })
  expect(listed((await cli(['list', '--json'])).json).sort()).toEqual(listed(json).sort())
})

test('a kept copy grows with its original, outlasts its being cut, and takes its place once that is deleted', async () => {
  const dir = history()
  const path = join(dir, SESSION)
  expect((await cli(['import', path, '--keep', '--json'])).json).toMatchObject([{ dir: path, kept: true }])
  appendFileSync(path, jsonl([main.user(10, 'More'), main.reply(11, 'm3', 'Done again', [100, 1])]))
  expect(listed((await cli(['list', '--json'])).json)).toEqual(['Fix the parser, claude-code, 2, 115'])
  write(dir, {
    [SESSION.replace('.jsonl', '/subagents/agent-b.jsonl')]: jsonl([
      claudeRows({ sessionId: 's1', agentId: 'b' }).reply(3, 'm4', 'Late', [1000, 1]),
    ]),
  })
  await cli(['import', join(dir, '.claude')])
  const whole = 'Fix the parser, claude-code, 3, 1115'
  const library = async () => listed((await cli(['list', '--json'])).json)
  expect(await library()).toEqual([whole])
  rmSync(join(path, '../s1'), { recursive: true })
  expect(await library()).toEqual([whole])
  writeFileSync(path, '')
  expect(await library()).toContain(whole)

  rmSync(join(dir, '.claude'), { recursive: true })
  expect(await library()).toEqual([whole])
  expect((await cli(['search', 'zeppelin', '--json'])).json).toHaveLength(1)
  expect((await cli(['show', path, '--json'])).json.totals.inputTokens).toBe(1115)
})

test('a file that is written afresh does not take its old copy with it', async () => {
  const session = (id, task) => jsonl([pi.header(id), pi.user(1, task), pi.reply(2, 'Done', [3, 1])])
  const path = fileWith(session('a', 'Before'))
  await cli(['import', path, '--keep'])
  writeFileSync(path, session('b', 'After, and longer'))
  await cli(['list'])
  expect((await cli(['list', '--json'])).json.map(({ name, kept }) => [name, kept]).sort()).toEqual([
    ['After, and longer', true],
    ['Before', true],
  ])
})

test("removing an import gives up Treeline's own copy, and never the original", async () => {
  const path = join(history(), SESSION)
  const service = newService()
  await service.call('openRun', { run: path })
  const { copy } = await service.call('keepCopy', { run: path })
  const released = await service.library.release(path)
  expect(released).toEqual([copy, join(copy, '../s1/subagents/agent-a.jsonl')])
  for (const file of released) rmSync(file)
  expect((await cli(['list', '--json'])).json).toEqual([])
  expect(existsSync(path)).toBe(true)
})

test('a session that is being written is followed, through half lines and new subagents, and so is its index', async () => {
  const now = (Date.now() - START) / 1000
  const dir = folder({ 's1.jsonl': jsonl([main.user(now, 'Begin')]) })
  const path = join(dir, 's1.jsonl')
  const service = newService()
  const run = await opened(path, service)
  const found = async (query) =>
    (await service.call('search', { query, within: path })).hits.map(({ node }) => node)
  expect(run.status).toBe('running')
  expect(await found('Begin')).toContain('s1')

  const reply = jsonl([main.reply(now + 9, 'm1', 'Finished with a gondola', [10, 1])])
  appendFileSync(path, reply.slice(0, 50))
  write(dir, {
    's1/subagents/agent-a.jsonl': jsonl([
      helper.user(now + 1, 'Help'),
      helper.reply(now + 2, 'm2', 'A zeppelin', [5, 1]),
    ]),
  })
  await expect
    .poll(() => run.call('summary'))
    .toMatchObject({ status: 'running', nodeCount: 2, problems: [] })
  expect(await found('zeppelin')).toEqual(['a'])

  appendFileSync(path, reply.slice(50))
  await expect
    .poll(() => run.call('summary'))
    .toMatchObject({ status: 'done', totals: { inputTokens: 15 }, problems: [] })
  expect(told(await run.transcript())).toEqual(['prompt: Begin', 'reply: Finished with a gondola'])
  expect([await found('gondola'), await found('zeppelin')]).toEqual([['s1'], ['a']])

  writeFileSync(path, jsonl([main.user(0, 'Written again, and at greater length. '.repeat(40))]))
  await expect.poll(() => run.call('summary')).toMatchObject({ totals: { inputTokens: 5 }, problems: [] })
  expect(await found('gondola')).toEqual([])
})

test('imports can be replayed and compared', async () => {
  const session = (answer) =>
    fileWith(jsonl([pi.header('q'), pi.user(1, 'Add 2 and 2'), pi.reply(2, answer, [3, 1, 0, 0.5])]))
  const [a, b] = [session('4'), session('5')]
  expect((await cli(['show', a, '--at', '3', '--json'])).json).toMatchObject({
    status: 'running',
    totals: { inputTokens: 0 },
  })
  expect((await cli(['diff', a, session('4'), '--json'])).json).toMatchObject({
    nodes: [{ change: 'same' }],
    divergence: null,
  })
  expect((await cli(['diff', a, b, '--json'])).json.divergence).toMatchObject({
    kind: 'reply',
    b: { text: expect.stringMatching(/^5/) },
  })
  for (const args of [
    ['verify', a],
    ['steer', a, 'q', 'Stop'],
    ['apply', a],
  ])
    expect((await cli(args)).code, args[0]).toBe(2)
})
