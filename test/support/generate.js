import { hash } from 'node:crypto'
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const WORDS =
  'parser offset century token branch module cache retry budget handler stream buffer schema socket layout cursor fixture commit deploy render'.split(
    ' ',
  )
const TOOLS = ['read', 'search', 'edit', 'shell']
const MODELS = ['generated/large', 'generated/small']

/** Mulberry32 */
export function randomFrom(seed) {
  let state = seed
  return () => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
}

/** Writes a run directory by the format's description, apart from Treeline's own writer. */
export function writeRun(dir, { name, spec = {}, createdAt = 1.8e12 }, events) {
  mkdirSync(join(dir, 'blobs'), { recursive: true })
  const manifest = JSON.stringify({
    formatVersion: 1,
    id: hash('sha256', dir).slice(0, 12),
    name,
    createdAt,
    spec: { task: name, ...spec },
  })
  writeFileSync(join(dir, 'run.json'), manifest)
  const budget = { tokens: 1e9, nanoUsd: 5e12, iterations: 1e6 }
  let [seq, previous, lines] = [0, '0'.repeat(64), []]
  const add = ({ at = 0, ...event }) => {
    const json = JSON.stringify({ seq: ++seq, at: createdAt + Math.round(at), ...event })
    previous = hash('sha256', previous + json)
    if (lines.push(`${json.slice(0, -1)},"hash":"${previous}"}\n`) === 10_000)
      appendFileSync(join(dir, 'journal.jsonl'), lines.splice(0).join(''))
  }
  add({ type: 'run.started', manifest: hash('sha256', manifest), budget, timeLimit: 864e5, sandbox: 'on' })
  for (const event of events) add(event)
  appendFileSync(join(dir, 'journal.jsonl'), lines.join(''))
  return dir
}

/** For each shape: the events that a node has, and how many nodes a chain has before the next starts under the root. */
const SHAPES = { wide: [50, 1], deep: [50, 200], chatty: [5000, 1] }

/**
 * About `total` events of a made-up run, in which 16 workers take turns. A fifth of the events open a span.
 * What a worker does depends on `seed` and its number alone; `timing` changes only when it does it.
 */
export function* generateEvents({ shape = 'wide', total, seed, timing = seed }) {
  const [perNode, chain] = SHAPES[shape]
  const workers = Math.max(2, Math.round(total / perNode))
  const clock = randomFrom(timing)
  let at = 0
  yield {
    at,
    type: 'node.spawned',
    node: 'root',
    parent: null,
    key: 'supervisor',
    profile: { agent: 'plan' },
  }
  yield { at, type: 'node.started', node: 'root' }
  const active = []
  for (let started = 0; started < workers || active.length > 0;) {
    const isNew = started < workers && active.length < 16
    if (isNew)
      active.push(
        workerEvents(
          ++started,
          (started - 1) % chain === 0 ? 'root' : `w${started - 1}`,
          total / workers,
          seed,
        ),
      )
    const index = isNew ? active.length - 1 : Math.floor(clock() * active.length)
    const { value, done } = active[index].next()
    // Now and then nothing happens for minutes.
    at += clock() * 20 + (clock() < 2 / total ? 300_000 : 0)
    if (done) active.splice(index, 1)
    else yield { at, ...value }
  }
  yield { at, type: 'node.settled', node: 'root', ending: 'done' }
  yield { at, type: 'run.ended', outcome: 'failed', winner: null, reason: 'This run was generated.' }
}

function* workerEvents(number, parent, events, seed) {
  const random = randomFrom(seed + number * 7919)
  const pick = (items) => items[Math.floor(random() * items.length)]
  const words = (count) =>
    Array.from({ length: 1 + Math.floor(random() * count) }, () => pick(WORDS)).join(' ')
  const node = `w${number}`
  const model = pick(MODELS)
  yield {
    type: 'node.spawned',
    node,
    parent,
    key: `${pick(WORDS)}-${number}`,
    profile: { agent: 'model', model, scripted: true, tools: TOOLS },
  }
  yield { type: 'budget.reserved', node, amount: { tokens: 1e6, nanoUsd: 5e9, iterations: 1000 } }
  yield { type: 'node.started', node }
  yield { type: 'prompt', node, role: 'user', text: `Work on ticket${number}: ${words(20)}` }
  const turns = Math.round(events / 10)
  let context = 0
  for (let turn = 0; turn < turns; turn++) {
    const [call, tool] = [`${node}.${2 * turn}`, `${node}.${2 * turn + 1}`]
    yield { type: 'call.started', node, call, model }
    for (let chunk = turn < 5 ? 1 : 0; chunk < 6; chunk++)
      yield { type: 'text', node, channel: 'reply', text: `${words(24)} ` }
    const cacheReadTokens = random() < 0.9 ? context : 0
    context += 100 + Math.floor(random() * 400)
    const outputTokens = 20 + Math.floor(random() * 300)
    const nanoUsd =
      ((context - cacheReadTokens) * 1000 + cacheReadTokens * 100 + outputTokens * 5000) *
      (model === MODELS[0] ? 3 : 1)
    const usage = {
      inputTokens: context,
      cacheReadTokens,
      cacheWriteTokens: 0,
      outputTokens,
      nanoUsd,
      tokensFrom: 'metered',
      usdFrom: 'estimated',
    }
    yield {
      type: 'call.ended',
      node,
      call,
      ending: 'done',
      usage,
      charged: { tokens: context - cacheReadTokens + outputTokens, nanoUsd, iterations: 1 },
    }
    yield {
      type: 'tool.started',
      node,
      call: tool,
      name: pick(TOOLS),
      input: JSON.stringify({ path: `src/${pick(WORDS)}.ts` }),
    }
    yield { type: 'tool.ended', node, call: tool, failed: random() < 0.05, output: words(80) }
  }
  if (random() < 0.1) {
    const instruction = `${node}.steer`
    yield { type: 'finding.raised', node, text: 'It has read the same file three times' }
    yield {
      type: 'question.asked',
      node,
      question: `q${number}`,
      kind: 'question',
      to: 'person',
      urgency: 'blocks-step',
      text: 'Go on?',
      choices: [],
    }
    yield {
      type: 'instruction.sent',
      node,
      instruction,
      by: 'person',
      text: words(6),
      interrupt: false,
      question: random() < 0.5 ? `q${number}` : undefined,
    }
    yield { type: 'instruction.ended', node, instruction, delivery: 'delivered' }
  }
  const outcomes = [
    { ending: 'done', verdict: 'delivered', score: Math.round(random() * 100) },
    { ending: 'done', verdict: 'rejected' },
    { ending: 'failed', reason: 'exit 1' },
  ]
  yield { type: 'node.settled', node, ...outcomes[Math.floor(random() ** 2 * 3)] }
}

export const generateRun = (dir, options) =>
  writeRun(
    dir,
    {
      name: options.name ?? `Generated: ${options.shape ?? 'wide'}, ${options.total} events`,
      createdAt: options.createdAt,
    },
    generateEvents(options),
  )
