import { randomUUID } from 'node:crypto'
import { appendFileSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { startCli, writeSpec } from '../support/cli.js'
import { eventsOf, folder, keptWorkspaces, read } from '../support/files.js'
import { expectConserved } from '../support/ledger.js'
import { processesWith } from '../support/processes.js'
import { newService } from '../support/runs.js'
import { calls, scriptedModels, submit, toolResults, use, waitThenSubmit } from '../support/scripted.js'

const KILLS = Number(process.env.TREELINE_KILLS ?? 12)
const SEED = Number(process.env.TREELINE_SEED ?? 1)
const KILLS_PER_RUN = 4

const IN_DOUBT = 'may have taken effect'
const WRITING = [
  use('edit', { path: 'draft', new: 'draft' }),
  use('ask_parent', { question: 'Go on?' }),
  use('shell', { command: 'cp draft final' }),
  submit(),
]

/** Two model supervisors, a model worker that asks, commands, a need, a timer and a merge. Each command counts its runs in `tally`. */
async function scenario(tally, sandbox) {
  const command = (key, work) => ({
    key,
    command: `echo >> ${tally}/${key}; (setsid sleep 600 &); sleep 0.1; ${work}`,
  })
  const spawning = (...workers) => calls(...workers.map((worker) => ['spawn_worker', worker]))
  const models = await scriptedModels({
    boss: [
      spawning(
        { ...command('first', 'echo 1 >> first'), check: 'test -e first' },
        { key: 'writer', model: 'scripted/writer' },
        { key: 'rest', wait: '200ms' },
        { key: 'team', needs: ['first', 'rest'], supervisor: { model: 'scripted/lead' } },
      ),
      waitThenSubmit,
    ],
    lead: [spawning(command('second', 'cat first >> second')), waitThenSubmit],
    // Like a careful model, it repeats a step that was cut off.
    writer: (request) =>
      WRITING[Math.min(3, toolResults(request).filter((result) => !result.includes(IN_DOUBT)).length)],
  })
  const spec = {
    providers: models.providers,
    sandbox,
    workspace: folder({ 'readme.txt': 'Hello' }),
    check: 'test "$(cat first second)" = "$(printf "1\\n1")"',
    finalize: 'merge',
    concurrency: 2,
    grants: { commands: true },
    supervisor: { model: 'scripted/boss', models: ['scripted/lead', 'scripted/writer'] },
  }
  return { ...models, ...writeSpec(spec) }
}

const journalOf = (dir) =>
  existsSync(join(dir, 'journal.jsonl')) ? read(dir, 'journal.jsonl').replace(/[^\n]*$/, '') : ''

/** Steers and answers as a person would, until the process has gone. Resolves to the texts that were acknowledged. */
async function meddle(dir, child) {
  const acknowledged = []
  const service = newService()
  const send = (verb, input, text) =>
    service.command(dir, verb, input).then(
      () => acknowledged.push(text),
      () => {},
    )
  for (let steers = 0; child.exitCode === null && child.signalCode === null; await sleep(30)) {
    const text = randomUUID()
    const journal = journalOf(dir)
    if (journal.includes('"question.asked"'))
      await send('answer_question', { question: 'q1', answer: text }, text)
    else if (journal.includes('"key":"writer"') && steers++ < 1)
      await send('steer_agent', { worker: 'writer', text }, text)
  }
  return acknowledged
}

async function killAndResume(points, sandbox) {
  const tally = folder()
  const { file, dir, requests } = await scenario(tally, sandbox)
  const runsOf = (key) => (existsSync(join(tally, key)) ? read(tally, key).length : 0)
  const acknowledged = []
  const finished = new Map()
  let kills = 0
  let outcome
  for (const point of [...points, undefined]) {
    const before = journalOf(dir)
    const { child, done } = startCli(
      existsSync(dir) ? ['resume', dir, '--json'] : ['run', file, '--dir', dir, '--json'],
    )
    const meddling = meddle(dir, child)
    if (point) {
      const lines = before.split('\n').length + point.events
      while (child.exitCode === null && journalOf(dir).split('\n').length < lines) await sleep(1)
      await sleep(point.ms)
      child.kill('SIGKILL')
    }
    outcome = await done
    acknowledged.push(...(await meddling))
    expect(journalOf(dir).startsWith(before)).toBe(true)
    if (outcome.code !== null) break
    kills++
    const events = eventsOf(dir)
    for (const { node, key } of events.filter(({ type }) => type === 'node.spawned')) {
      const name = key.split('/').at(-1)
      if (
        !finished.has(name) &&
        events.some((event) => event.node === node && /^(work.ended|node.settled)$/.test(event.type))
      )
        finished.set(name, runsOf(name))
    }
    if (point.isTorn && !existsSync(join(dir, 'receipt.json')))
      appendFileSync(join(dir, 'journal.jsonl'), '{"seq":9,"at":1,"type":"node.set')
  }

  expect(outcome, outcome.stderr).toMatchObject({
    code: 0,
    json: { status: 'delivered', winner: { key: 'merged' }, nodeCount: 7 },
  })
  const events = eventsOf(dir)
  const count = (matches) => events.filter(matches).length
  for (const text of acknowledged) {
    expect(count((event) => event.type === 'instruction.sent' && event.text === text)).toBe(1)
    for (const { messages } of requests)
      expect(messages.filter(({ content }) => content?.includes(text)).length).toBeLessThanOrEqual(1)
  }
  expect(count(({ type }) => type === 'instruction.ended')).toBe(
    count(({ type }) => type === 'instruction.sent'),
  )
  expect(count(({ type }) => type === 'question.asked')).toBe(1)
  for (const [key, runs] of finished) expect(runsOf(key)).toBe(runs)
  for (const { node, seq } of eventsOf(dir, 'work.ended'))
    expect(
      count(
        (event) =>
          event.node === node &&
          event.seq > seq &&
          (event.type === 'workspace.prepared' || event.type === 'call.started'),
      ),
    ).toBe(0)
  // No turn that was committed is paid for again, and no call that was made is missing.
  const { node: writer } = events.find(({ key }) => key === 'writer')
  const ofWriter = (matches) => count((event) => event.node === writer && matches(event))
  expect(ofWriter(({ messages }) => /"(edit|shell)"/.test(messages))).toBe(
    2 + ofWriter(({ output }) => output?.includes(IN_DOUBT)),
  )
  expect(count(({ type }) => type === 'call.ended')).toBe(count(({ type }) => type === 'call.started'))
  expect(count(({ type }) => type === 'call.started')).toBeGreaterThanOrEqual(requests.length)
  expect(outcome.json.totals.tokensComplete).toBe(
    sandbox === 'on' && count(({ ending }) => ending === 'interrupted') === 0,
  )
  expect(read(dir, 'blobs', JSON.parse(read(dir, 'receipt.json')).evidence.at(-1).patch.blob)).toContain(
    '+++ b/final',
  )
  expectConserved(events)
  expect(await newService().call('verify', { run: dir })).toMatchObject({ ok: true, problems: [] })
  expect(processesWith(outcome.json.id, 'environ')).toEqual([])
  await newService().call('discard', { id: outcome.json.id })
  expect(keptWorkspaces()).toEqual([])
  return { kills, acknowledged: acknowledged.length, finished: finished.size }
}

test(`a run that is killed at ${KILLS} seeded points loses nothing, redoes nothing and leaves nothing`, {
  timeout: KILLS * 15_000,
}, async () => {
  const point = fc.record({ events: fc.integer({ min: 1, max: 70 }), ms: fc.nat(15), isTorn: fc.boolean() })
  const runs = await fc.sample(
    fc.noBias(fc.array(point, { minLength: KILLS_PER_RUN, maxLength: KILLS_PER_RUN })),
    {
      seed: SEED,
      numRuns: KILLS,
    },
  )
  const totals = { kills: 0, acknowledged: 0, finished: 0 }
  for (const [index, points] of runs.entries()) {
    if (totals.kills >= KILLS) break
    const counts = await killAndResume(points, index % 2 ? 'on' : 'off')
    for (const name in totals) totals[name] += counts[name]
  }
  expect(totals.kills).toBeGreaterThanOrEqual(KILLS)
  // Without these, there was nothing to lose or to redo.
  expect(totals.acknowledged).toBeGreaterThan(0)
  expect(totals.finished).toBeGreaterThan(0)
})
