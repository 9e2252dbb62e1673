import { NO_USAGE } from '../../src-shared/run/usage.ts'
import { folder } from './files.js'
import { writeRun } from './generate.js'

// Small made-up runs, for tests that need exact times and figures. Times are in milliseconds from the start.

const profile = { agent: 'model', model: 'scripted/m', scripted: true, tools: [] }

/** A node that runs from `from` to `to`, with `events` in between. */
export const node = (key, from, to, events = [], { parent = 'root', settled, ...spawned } = {}) => [
  {
    at: from,
    type: 'node.spawned',
    node: key,
    parent: key === 'root' ? null : parent,
    key,
    profile,
    ...spawned,
  },
  { at: from, type: 'node.started', node: key },
  ...events.flat().map((event) => ({ at: from, node: key, ...event })),
  { at: to, type: 'node.settled', node: key, ending: 'done', ...settled },
]

let calls = 0

/** Priced at `rate` nanodollars for a fresh input token, a tenth of that from the cache, and five times that for output. */
export function call({
  input = 1000,
  cached = 0,
  output = 100,
  rate = 1000,
  model = 'scripted/m',
  ending = 'done',
  from,
  to,
} = {}) {
  const id = `call-${++calls}`
  const nanoUsd = (input - cached + cached / 10 + output * 5) * rate
  const usage = { ...NO_USAGE, inputTokens: input, cacheReadTokens: cached, outputTokens: output, nanoUsd }
  const charged = { tokens: input - cached + output, nanoUsd, iterations: 1 }
  return [
    { type: 'call.started', call: id, model, ...(from !== undefined && { at: from }) },
    { type: 'call.ended', call: id, ending, usage, charged, ...(to !== undefined && { at: to }) },
  ]
}

export function tool(name, output, failed = false) {
  const id = `call-${++calls}`
  return [
    { type: 'tool.started', call: id, name, input: '{}' },
    { type: 'tool.ended', call: id, output, failed },
  ]
}

export const say = (...chunks) => chunks.map((text) => ({ type: 'text', channel: 'reply', text }))

/** A run directory with these workers under one supervisor. */
export function scene(
  workers,
  {
    name = 'A scene',
    dir = folder(),
    end = Math.max(0, ...workers.flat().map(({ at }) => at)),
    ...options
  } = {},
) {
  const [spawned, started, settled] = node('root', 0, end)
  const ended = {
    at: end,
    type: 'run.ended',
    outcome: 'failed',
    winner: null,
    reason: 'This run was made up.',
  }
  return writeRun(dir, { name, spec: { task: 'The task' }, ...options }, [
    spawned,
    started,
    ...workers.flat().toSorted((a, b) => a.at - b.at),
    settled,
    ended,
  ])
}
