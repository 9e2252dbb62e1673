import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { listen } from '../../src-main/transport/loopback.ts'
import { cli } from '../support/cli.js'
import {
  copyOf,
  eventsOf,
  everythingIn,
  fingerprint,
  folder,
  git,
  read,
  STORED_RUN,
  write,
} from '../support/files.js'
import { claudeRows, jsonl, runtimeTree } from '../support/formats.js'
import { opened } from '../support/imports.js'
import { completeEval, newService } from '../support/runs.js'

const SECRET = 'not-for-the-sender'
const STRAY = 'is a link, a pipe or a device'

/** Each puts something else in the place of a file or a folder. */
const SWAPS = {
  link(path) {
    const outside = join(folder(), 'moved')
    if (existsSync(path)) renameSync(path, outside)
    symlinkSync(outside, path)
  },
  pipe(path) {
    rmSync(path, { recursive: true, force: true })
    execFileSync('mkfifo', [path])
  },
}

const firstIn = (dir, part) => join(part, readdirSync(join(dir, part))[0])

async function expectRefused(original, part, swap) {
  const run = copyOf(original)
  swap(join(run, part))
  const service = newService()
  const path = join(folder(), 'out')
  for (const [method, input] of [
    ['summary', { run }],
    ['diff', { a: { run: original }, b: { run } }],
    ['exportRun', { run, path, format: 'otlp', content: true }],
    ['shareRun', { run, path, withToolOutput: true, hidesFlagged: true }],
    ['resume', { run }],
    ['command', { run, command: { id: 'one', verb: 'stop', input: {} } }],
  ])
    await expect(service.call(method, input), `${method} with ${part}`).rejects.toThrow(`${part}: ${STRAY}`)
  expect(await service.call('verify', { run })).toMatchObject({
    ok: false,
    problems: [{ file: part, message: expect.stringContaining(STRAY) }],
  })
}

test.each(Object.entries(SWAPS))('a run with a %s for any of its parts is refused', async (_, swap) => {
  for (const part of [
    ...readdirSync(STORED_RUN),
    firstIn(STORED_RUN, 'blobs'),
    'receipt.dsse.json',
    'owner-1.lock',
  ])
    await expectRefused(STORED_RUN, part, swap)
})

test('an eval with a link or a pipe for any of its parts is refused', async () => {
  const { dir } = await completeEval({})
  const inner = ['sealed', 'claims', 'receipts', 'runs'].map((part) => firstIn(dir, part))
  for (const part of [...readdirSync(dir), ...inner, join(inner[3], 'journal.jsonl')])
    for (const swap of Object.values(SWAPS)) await expectRefused(dir, part, swap)
})

test("a link of the person's own beside a run's files, or to the run, is no obstacle", async () => {
  const [run, link] = [copyOf(STORED_RUN), join(folder(), 'link')]
  symlinkSync(folder(), join(run, 'notes'))
  symlinkSync(run, link)
  expect(await newService().call('verify', { run: link })).toMatchObject({ ok: true })
  expect(await opened(link)).toMatchObject({ status: 'delivered', problems: [] })
})

test('a watched folder lists and searches its sound runs, and passes over the others', async () => {
  const top = folder()
  for (const name of ['sound', 'link', 'pipe']) cpSync(STORED_RUN, join(top, name), { recursive: true })
  for (const [name, swap] of Object.entries(SWAPS)) swap(join(top, name, 'journal.jsonl'))
  expect((await cli(['import', top, '--json'])).json).toMatchObject([{ dir: join(top, 'sound') }])
  const hits = (await cli(['search', 'leap', '--json'])).json
  expect(new Set(hits.map(({ run }) => run))).toEqual(new Set([join(top, 'sound')]))
})

test('reading a run starts none of its commands, and follows no path or id in it', async () => {
  const run = copyOf(STORED_RUN)
  const outside = folder({ secret: SECRET })
  const command = `touch ${outside}/ran`
  const manifest = JSON.parse(read(run, 'run.json'))
  const spec = { ...manifest.spec, workspace: outside, check: command, notify: command, plan: [{ command }] }
  const journal = jsonl(eventsOf(run)).replace(/(?<="blob":")\w+/g, `../../../../../..${outside}/secret`)
  write(run, {
    'run.json': JSON.stringify({ ...manifest, id: `../../../../../..${outside}`, spec }),
    'journal.jsonl': journal,
  })
  git(run, 'init', '-q')
  git(run, 'config', 'core.fsmonitor', command)
  const before = [outside, run].map(fingerprint)

  const [service, out] = [newService(), folder()]
  const replies = [
    await service.call('summary', { run, nodes: true }),
    await service.call('diff', { a: { run: STORED_RUN }, b: { run } }),
    await service.call('verify', { run, recheck: true }),
    await service.call('exportRun', { run, path: join(out, 'spans'), format: 'otlp', content: true }),
    await cli(['export', run, '--html', '--keep-flagged'], { cwd: out }),
  ]
  expect(replies[0].problems[0].message).toContain('is not a valid event')
  expect(readdirSync(out)).toHaveLength(2)
  expect(JSON.stringify(replies) + everythingIn(out)).not.toContain(SECRET)
  expect([outside, run].map(fingerprint)).toEqual(before)
})

test.each([-1, 2 ** 31])('a blob that claims %d bytes does not stop an export', async (bytes) => {
  const run = copyOf(STORED_RUN)
  write(run, { 'journal.jsonl': jsonl(eventsOf(run)).replace(/(?<="bytes":)\d+/g, bytes) })
  const { code, stderr } = await cli(['export', run, '--html'], { cwd: folder() })
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
})

test('a forged lock cannot have a command sent to a port of this machine', async () => {
  const requests = []
  await using server = await listen(async (request, response) => {
    response.end(String(requests.push(request.url)))
  })
  const run = copyOf(STORED_RUN)
  const address = { port: server.port, token: 'forged' }
  const owner = {
    pid: 1,
    startTime: '',
    bootId: '',
    host: 'elsewhere',
    directory: statSync(run).ino,
    address,
  }
  write(run, { 'owner-1.lock': JSON.stringify(owner) })
  await expect(newService().command(run, 'stop', {})).rejects.toThrow('in use on elsewhere')
  expect(requests).toEqual([])
})

test.each(Object.entries(SWAPS))('a %s beside an import is neither read nor kept', async (_, swap) => {
  const tree = runtimeTree('r')
  const runtime = {
    'spawn-journal.jsonl': jsonl([tree.begin, tree.spawned(0, 'r', undefined, { taskRef: 'key' })]),
    'blobs/key.json': JSON.stringify(SECRET),
  }
  const claude = {
    'agent-a.jsonl': jsonl([claudeRows({ sessionId: 's', agentId: 'a' }).reply(0, 'm', 'Hello', [1, 1])]),
    'agent-a.meta.json': JSON.stringify({ description: SECRET }),
  }
  const seenIn = async (dir) => {
    const run = await opened(dir)
    await run.call('keepCopy')
    const nodes = await Promise.all(run.nodes.map(({ id }) => run.call('node', { node: id })))
    return [JSON.stringify(nodes), everythingIn(process.env.TREELINE_HOME)].map((text) =>
      text.includes(SECRET),
    )
  }
  for (const [files, parts] of [
    [runtime, ['blobs/key.json', 'supervise.lock']],
    [runtime, ['blobs']],
    [claude, ['agent-a.meta.json']],
  ]) {
    const dir = folder(files)
    for (const part of parts) swap(join(dir, part))
    expect(await seenIn(dir)).toEqual([false, false])
  }
  for (const files of [runtime, claude]) expect(await seenIn(folder(files))).toEqual([true, true])
})
