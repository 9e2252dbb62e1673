import { join } from 'node:path'
import { Service } from '../../src-main/service/service.ts'
import { copyOf, eventsOf, folder, ROOT } from '../support/files.js'
import { connectMcpOverHttp } from '../support/mcp.js'
import { closeModels } from '../support/scripted.js'
import { count, figuresOf, inFreshProcess, medians, quantile, timed } from './measure.js'

const LEAF = "(index) => ({ key: 'k' + index, run: async () => index })"

/** Each is source for a plan of `size` workers. */
const SHAPES = {
  flat: (size) => `Array.from({ length: ${size} }, (_, index) => leaf(index))`,
  'in teams of 10': (size) =>
    `(function teams(size) { return Array.from({ length: 10 }, (_, index) => size > 10 ? { key: 't' + index, plan: teams(size / 10) } : leaf(index)) })(${size})`,
  'each needing one of an earlier hundred': (size) =>
    `Array.from({ length: ${size} }, (_, index) => ({ ...leaf(index), needs: index < 100 ? [] : ['k' + (index - 100)] }))`,
}

const library = (plan, statement, options) =>
  inFreshProcess(
    `const { supervise, resume } = await import('treeline')
    const leaf = ${LEAF}
    const plan = ${plan}
    const start = performance.now()
    const { status } = await ${statement}
    ms = performance.now() - start
    if (status !== 'unchecked') throw new Error(status)`,
    { cwd: ROOT, ...options },
  )

const shaped = (shape, size) =>
  library(SHAPES[shape](size), "supervise({ task: 'Nothing', concurrency: 100, plan })")

const parse = (dir) =>
  inFreshProcess(`const { readFileSync } = await import('node:fs')
    const start = performance.now()
    for (const line of readFileSync(${JSON.stringify(join(dir, 'journal.jsonl'))}, 'utf8').split('\\n').slice(0, -1)) JSON.parse(line)
    ms = performance.now() - start`)

/** A run whose process died in its last worker, after that had reported so many calls. */
async function crashed(workers, calls) {
  const dir = join(folder(), 'run')
  const last = `async ({ reportUsage, ask }) => {
    for (let n = 0; n < ${calls}; n++) {
      reportUsage({ inputTokens: 5, outputTokens: 1, usd: 0 })
      if (n % 1000 === 0) await new Promise((resolve) => setTimeout(resolve, 10))
    }
    setTimeout(() => process.exit(), 2000)
    await ask('Is it time?')
  }`
  const plan = (run) =>
    `[...${SHAPES.flat(workers)}, { key: 'last', needs: ['k${workers - 1}'], run: ${run} }]`
  await library(
    plan(last),
    `supervise({ task: 'Nothing', concurrency: 1000, plan, dir: ${JSON.stringify(dir)} })`,
  ).catch((error) => {
    // It exits before it has printed its figures.
    if (!(error instanceof SyntaxError)) throw error
  })
  const resumeCopy = () => library(plan('() => {}'), `resume({ plan, dir: ${JSON.stringify(copyOf(dir))} })`)
  return { dir, resumeCopy }
}

async function* overMcp() {
  process.env.TREELINE_HOME = folder()
  const service = new Service({ attended: false })
  const { run } = await service.call('launch', {
    spec: { task: 'Nothing', supervisor: 'mcp', serve: { perMinute: 10_000 } },
  })
  while (eventsOf(run, 'usage.reported').length === 0) await new Promise(setImmediate)
  const { client } = await connectMcpOverHttp(await service.command(run, 'connect', {}))
  const times = { verb: [], ping: [] }
  for (let trial = 0; trial < 200; trial++) {
    times.verb.push(await timed(() => client.callTool({ name: 'list_questions' })))
    times.ping.push(await timed(() => client.ping()))
  }
  await closeModels()
  await service.cancelOwnRuns('Measured')
  yield {
    work: 'A verb over MCP, with its audit synced, p95',
    value: quantile(times.verb, 0.95),
    beside: 'an MCP ping',
    other: quantile(times.ping, 0.95),
  }
}

export async function* supervision() {
  for (const shape of Object.keys(SHAPES).slice(1)) {
    const { small, large, flat } = await medians(3, {
      small: () => shaped(shape, 1000),
      large: () => shaped(shape, 10_000),
      flat: () => shaped('flat', 10_000),
    })
    const work = `10,000 no-op workers, ${shape}`
    yield { work, ...figuresOf(large, small), beside: 'a flat plan', other: flat.ms }
  }
  for (const [workers, calls] of [
    [100, 0],
    [50_000, 0],
    [100, 1_000_000],
  ]) {
    const { dir, resumeCopy } = await crashed(workers, calls)
    const tenth =
      workers + calls > 100 && (await (calls > 0 ? crashed(workers, calls / 10) : crashed(workers / 10, 0)))
    const { ours, floor, smaller } = await medians(3, {
      ours: resumeCopy,
      floor: () => parse(dir),
      ...(tenth && { smaller: tenth.resumeCopy }),
    })
    const work = `resume() to the receipt, ${count(workers)} finished workers, ${count(eventsOf(dir).length)} events`
    yield {
      work,
      ...figuresOf(ours, smaller),
      beside: 'read and JSON.parse',
      other: floor.ms,
      target: calls > 0 ? 2 : undefined,
    }
  }
  yield* overMcp()
}
