import { join } from 'node:path'
import { button, launchApp, quit } from '../e2e/app.js'
import { folder, removeFolders } from '../support/files.js'
import { generateRun } from '../support/generate.js'
import { command, count, figuresOf, medians, node, peakMemory, SEED, timed } from './measure.js'

export const SHAPES = process.env.SHAPES?.split(',') ?? ['wide', 'deep', 'chatty']

/** The floor: read the journal and parse each line. It is also run inside Electron, so it names nothing outside itself. */
export function bareRead(_, path) {
  const fs = process.getBuiltinModule('node:fs')
  const start = performance.now()
  const [file, buffer] = [fs.openSync(path), Buffer.alloc(1 << 20)]
  const { isAscii } = process.getBuiltinModule('node:buffer')
  for (let position = 0; ;) {
    const chunk = buffer.subarray(0, fs.readSync(file, buffer, 0, buffer.length, position))
    const lines = chunk.subarray(0, chunk.lastIndexOf(10) + 1)
    if (lines.length === 0) break
    position += lines.length
    // Whichever way of decoding is the faster for these bytes.
    if (isAscii(lines))
      for (const line of lines.toString('latin1', 0, lines.length - 1).split('\n')) JSON.parse(line)
    else {
      for (let from = 0, to = 0; from < lines.length; from = to + 1) {
        to = lines.indexOf(10, from)
        JSON.parse(lines.toString('utf8', from, to))
      }
    }
  }
  return performance.now() - start
}

/** Runs in the page. It times what the window asks of the host, until it has the whole run and its first rows. */
export async function openAndSeek({ run, seeks }) {
  const call = async (method, input) => {
    const { value, error } = JSON.parse(await window.treeline.call(method, { run, ...input }))
    if (error) throw new Error(`${method}: ${error}`)
    return value
  }
  const show = (at, node) =>
    Promise.all([
      call('overview', { at }),
      call('tree', { at, collapsed: [], from: 0, count: 90 }),
      node && call('node', { at, node }),
      node && call('transcript', { at, node, count: 60 }),
    ])
  const start = performance.now()
  const { root } = await call('overview')
  let [overview] = await show(undefined, root)
  if (overview.progress < 1) {
    await call('summary')
    ;[overview] = await show(undefined, root || (await call('overview')).root)
  }
  const ms = performance.now() - start
  const times = []
  for (const share of seeks) {
    const before = performance.now()
    await show(Math.ceil(share * overview.lastSeq), 'w1')
    times.push(performance.now() - before)
  }
  return { ms, seek: times.sort((a, b) => a - b)[Math.floor(0.95 * times.length)] }
}

export async function inFreshApp(home, measure) {
  const { app, page } = await launchApp(home)
  await button(page, 'Settings').waitFor()
  // Start-up, and the first use of the code, must not be counted against either side.
  const run = generateRun(folder(), { total: 3000, seed: SEED + 1 })
  await page.evaluate(openAndSeek, { run, seeks: [0.5, 0.2, 0.9] })
  await app.evaluate(bareRead, join(run, 'journal.jsonl'))
  await page.waitForTimeout(500)
  const result = await measure(app, page)
  await page.waitForTimeout(300)
  await quit(app)
  return result
}

export const bareReadInNode = (...paths) =>
  timed(() => node(['-e', `for (const path of process.argv.slice(1)) (${bareRead})(0, path)`, ...paths]))

async function measureOpening(shape, total) {
  const run = generateRun(folder(), { shape, total, seed: SEED })
  const seeks = Array.from({ length: 40 }, (_, index) => (((index * 17) % 40) + 1) / 40)
  const opening = async (app, page) => ({
    ...(await page.evaluate(openAndSeek, { run, seeks })),
    mb: await app.evaluate(peakMemory),
  })
  let home
  const trials = await medians(3, {
    bare: () => inFreshApp(folder(), (app) => app.evaluate(bareRead, join(run, 'journal.jsonl'))),
    first() {
      home = folder()
      return inFreshApp(home, opening)
    },
    second: () => inFreshApp(home, opening),
  })
  removeFolders()
  return trials
}

export async function* open() {
  const inputs = [['wide', 10_000], ['wide', 100_000], ...SHAPES.map((shape) => [shape, 1_000_000])]
  let last
  for (const [shape, total] of inputs) {
    const { bare, first, second } = await measureOpening(shape, total)
    const smaller = shape === 'wide' ? last : undefined
    const what = `${shape}, ${count(total)} events`
    const floor = { beside: 'read and JSON.parse', other: bare }
    const isLarge = total === 1_000_000
    yield {
      work: `First open, ${what}`,
      ...figuresOf(first, smaller?.first),
      ...floor,
      target: isLarge ? 1.5 : undefined,
    }
    yield {
      work: `Second open, ${what}`,
      ...figuresOf(second, smaller?.second),
      ...floor,
      target: isLarge ? 0.2 : undefined,
    }
    if (isLarge)
      yield {
        work: `Seek, p95, ${what}`,
        value: first.seek,
        beside: 'the first open',
        other: first.ms,
        target: 0.02,
      }
    last = { first, second }
  }
}

export async function* show() {
  const small = generateRun(folder(), { total: 100, seed: SEED })
  const quick = await medians(21, {
    ours: () => command(['show', small]),
    bare: () => timed(() => node(['-e', '0'])),
  })
  yield {
    work: 'treeline show, 100 events',
    ...figuresOf(quick.ours),
    beside: 'node -e 0',
    other: quick.bare,
    target: 4,
  }

  const [tenth, large] = [100_000, 1_000_000].map((total) => generateRun(folder(), { total, seed: SEED }))
  const { smaller, ours, bare } = await medians(3, {
    smaller: () => command(['show', tenth]),
    ours: () => command(['show', large]),
    bare: () => bareReadInNode(join(large, 'journal.jsonl')),
  })
  yield {
    work: 'treeline show, 1,000,000 events',
    ...figuresOf(ours, smaller),
    beside: 'read and JSON.parse',
    other: bare,
    target: 1.5,
  }
}
