import { hash } from 'node:crypto'
import { appendFileSync, existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { folder, read, write } from '../support/files.js'
import { iso, jsonl, runtimeTree, START } from '../support/formats.js'
import { opened, openFiles, told } from '../support/imports.js'

const sha256 = (text) => hash('sha256', text)
const JOURNAL = 'spawn-journal.jsonl'

function nested({ managerEnds = true } = {}) {
  const [top, inner] = [runtimeTree('r'), runtimeTree('r/r:s0')]
  return jsonl([
    top.begin,
    top.event('edge', 'r:s0', 0, {
      edge: { kind: 'delegates', from: 'root', to: 'lead' },
      outcome: 'delivered',
    }),
    top.spawned(0, 'r', undefined, { label: 'root' }),
    top.metered(1, 'r', [1000, 1]),
    top.spawned(1, 'r:s0', 'r', { label: 'lead', ownedTreeRoot: 'r/r:s0' }),
    { ...inner.begin, at: '1970-01-01T00:00:00.000Z' },
    inner.spawned(1, 'r:s0'),
    inner.metered(2, 'r:s0', [200, 1]),
    inner.spawned(2, 'r:s0:s0', 'r:s0', { label: 'coder' }),
    inner.event('progress', 'r:s0:s0', 3, { spend: inner.spend([25, 1]) }),
    inner.settled(4, 'r:s0:s0', [30, 1]),
    ...(managerEnds
      ? [
          top.metered(5, 'r:s0', [200, 1]),
          top.settled(5, 'r:s0', [34, 1], { outRef: 'sha256:out', verdict: { valid: true, score: 2 } }),
        ]
      : []),
  ])
}

test("the total is the root tree's, shown on the nodes that spent it", async () => {
  const result = JSON.stringify({ kind: 'winner', outRef: 'sha256:out', tree: { root: 'r' } })
  const run = await openFiles({ [JOURNAL]: nested(), 'result.json': result })
  expect(run).toMatchObject({
    format: 'agent-runtime',
    status: 'delivered',
    winner: { key: 'lead' },
    tokens: [1234, 3],
    parents: { coder: 'lead', lead: 'root' },
  })
  expect(run.nodes.map(({ totals }) => totals.inputTokens)).toEqual([1000, 204, 30])
  expect(told(await run.transcript('lead'))).toContain('note: delegates edge: root → lead, delivered')
})

test('a manager that never settled leaves the run interrupted, and its total a floor', async () => {
  const run = await openFiles({ [JOURNAL]: nested({ managerEnds: false }) }, JOURNAL)
  expect(run).toMatchObject({ status: 'interrupted', tokens: [1000, 1], totals: { tokensComplete: false } })
  expect(run.nodes.map(({ status }) => status)).toEqual(['interrupted', 'interrupted', 'done'])
})

test('streams, blobs, questions and steers go to their nodes', async () => {
  const tree = runtimeTree('r')
  const said = (second, event) => ({
    runId: 'r',
    at: second === 2 ? iso(second) : START + second * 1000,
    event,
  })
  const streamed = (seq, event) => ({ seq, at: iso(1), attempt: 1, event })
  const run = await openFiles({
    [JOURNAL]: jsonl([
      tree.begin,
      tree.spawned(0, 'r'),
      tree.spawned(0, 'r:s0', 'r'),
      tree.settled(9, 'r:s0', [1, 1], { outRef: `sha256:${sha256('"Fixed"')}` }),
    ]),
    [`blobs/sha256-${sha256('"Fixed"')}.json`]: '"Fixed"',
    [`streams/r_s0.${sha256('r:s0').slice(0, 12)}.jsonl`]: jsonl([
      streamed(1, { kind: 'text_delta', text: 'Hel' }),
      streamed(2, { kind: 'text_delta', text: 'lo' }),
      streamed(3, { kind: 'tool_call', toolName: 'bash', toolCallId: 'c', args: { command: 'ls' } }),
      streamed(4, { kind: 'tool_result', toolName: 'bash', toolCallId: 'c', result: 'a.js' }),
    ]),
    'coordination-log.jsonl': jsonl([
      said(2, {
        type: 'question',
        question: { id: 'q', from: 'r:s0', question: 'Which?', urgency: 'blocks-step' },
      }),
      said(3, {
        type: 'instruction',
        instruction: { receiptId: 'i', toWorker: 'r:s0', instruction: 'That', questionId: 'q' },
      }),
      said(4, { type: 'answer', down: { receiptId: 'i', toWorker: 'r:s0', delivered: true } }),
      said(5, {
        type: 'instruction',
        instruction: { receiptId: 'j', toWorker: 'r:s0', instruction: 'Hurry' },
      }),
    ]),
  })
  expect((await run.transcript('s0')).filter(({ kind }) => kind !== 'note')).toMatchObject([
    { kind: 'reply', text: 'Hello' },
    { kind: 'tool', end: { output: 'a.js' } },
    { kind: 'question', question: { text: 'Which?', status: 'answered' } },
    { kind: 'answer', delivery: 'delivered' },
    { kind: 'steer', text: 'Hurry', delivery: 'unknown' },
  ])
  expect((await run.call('node', { node: 'r:s0' })).result).toBe('Fixed')
})

test("verify checks blobs' addresses, the observer's chain and the journal's order", async () => {
  const chain = []
  for (const phase of ['before', 'event', 'after']) {
    const record = {
      schemaVersion: 1,
      pursuitId: 'r',
      sequence: chain.length + 1,
      kind: 'event',
      observedAt: START,
      previousDigest: chain.at(-1)?.digest,
      event: { runId: 'r', target: 'agent.run', phase },
    }
    chain.push({ ...record, digest: sha256(JSON.stringify(record)) })
  }
  const blob = `blobs/sha256-${sha256('{"a":[1],"b":"é"}')}.json`
  const files = { [JOURNAL]: nested(), 'observer.jsonl': jsonl(chain), [blob]: '{ "b": "é", "a": [1.0] }' }
  const verify = async (changes) => {
    const { code, json } = await cli(['verify', folder({ ...files, ...changes }), '--json'])
    return [
      code,
      ...json.problems.map(({ file, line, message }) => [file, line, message].filter(Boolean).join(' ')),
    ]
  }
  expect(await verify({})).toEqual([0])
  expect(await verify({ [blob]: '{"a":[2],"b":"é"}' })).toEqual([1, `${blob} does not match its address`])
  expect(await verify({ 'observer.jsonl': jsonl(chain).replace('"after"', '"error"') })).toEqual([
    1,
    'observer.jsonl 3 does not match its digest',
  ])
  expect(await verify({ 'observer.jsonl': jsonl([chain[0], chain[2]]) })).toEqual([
    1,
    'observer.jsonl 2 has sequence 3, where 2 should be',
  ])
  expect(await verify({ 'observer.jsonl': 'overwritten\n' })).toEqual([
    1,
    expect.stringContaining('observer.jsonl'),
  ])
  expect(
    await verify({ [JOURNAL]: nested() + jsonl([runtimeTree('r').settled(9, 'r:s7', [0, 0], { seq: 9 })]) }),
  ).toEqual([1, `${JOURNAL} 14 ends r:s7, which was never spawned`])
})

test('a live run is followed, steered and cancelled through its request files', async () => {
  const tree = runtimeTree('r')
  const workspace = folder({
    [`runs/r/${JOURNAL}`]: jsonl([
      tree.begin,
      tree.spawned(0, 'r'),
      tree.spawned(1, 'r:s0', 'r', { key: 'coder' }),
    ]),
    'runs/r/supervise.lock': JSON.stringify({ pid: process.pid, runId: 'r' }),
    '.agent/supervisor/r/workers/r_s0.ndjson': '',
  })
  const [dir, events] = [join(workspace, 'runs/r'), join(workspace, '.agent/supervisor/r')]
  const run = await opened(dir)
  expect(run.status).toBe('running')

  const steered = cli(['steer', dir, 'coder', 'Use UTC', '--json'])
  const requests = join(events, 'steers/requests')
  await expect
    .poll(() => existsSync(requests) && readdirSync(requests).some((name) => name.endsWith('.json')))
    .toBe(true)
  const [name] = readdirSync(requests)
  const { operationId, ...request } = JSON.parse(read(requests, name))
  const canonical = `{"interrupt":false,"kind":"worker-steer-request.v1","message":"Use UTC","operationId":"${operationId}","source":"human","worker":"r:s0"}`
  expect(name).toBe(`${sha256(operationId)}.json`)
  expect(request).toMatchObject({
    schemaVersion: 1,
    worker: 'r:s0',
    message: 'Use UTC',
    requestDigest: `sha256:${sha256(canonical)}`,
  })
  write(events, { [`steers/acks/${name}`]: JSON.stringify({ effect: 'delivered' }) })
  expect(await steered).toMatchObject({ code: 0, json: { delivery: 'delivered' } })

  write(events, { 'cancellations/op.json': JSON.stringify({ effect: 'cancelled' }) })
  const command = (id, verb, input) => run.call('command', { command: { id, verb, input } })
  expect(await command('op', 'cancel_worker', { worker: 'coder' })).toMatchObject({ status: 'cancelled' })
  expect(JSON.parse(read(events, 'cancellations/requests.ndjson'))).toMatchObject({
    operationId: 'op',
    worker: 'r:s0',
  })
  await command('all', 'stop')
  expect(JSON.parse(read(events, 'cancellations/run.request.json'))).toMatchObject({
    operationId: 'all',
    source: 'human',
  })

  appendFileSync(
    join(dir, JOURNAL),
    jsonl([tree.event('cancelled', 'r:s0', 2, { spent: tree.spend([5, 5]) })]),
  )
  write(dir, { 'result.json': JSON.stringify({ kind: 'no-winner', reason: 'cancelled', tree: {} }) })
  await expect
    .poll(() => run.call('summary'))
    .toMatchObject({ status: 'cancelled', totals: { inputTokens: 5 } })
  await expect(command('late', 'stop')).rejects.toThrow('not live')
})
