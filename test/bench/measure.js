import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { CLI, cleanEnvironment } from '../support/cli.js'
import { folder, read } from '../support/files.js'

/** A fresh one each time, so that nothing is tuned to one input. Set SEED to repeat a run. */
export const SEED = Number(process.env.SEED ?? Math.floor(Math.random() * 1e9))

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1]

export async function timed(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** Takes turns between the contenders, so that a slow spell of the machine falls on all. Returns each one's median trial. */
export async function medians(trials, contenders) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]))
  for (let trial = 0; trial < trials; trial++) {
    for (const [name, measure] of Object.entries(contenders)) results[name].push(await measure())
  }
  const middle = (all) => all.toSorted((a, b) => (a.ms ?? a) - (b.ms ?? b))[Math.floor(all.length / 2)]
  return Object.fromEntries(Object.entries(results).map(([name, all]) => [name, middle(all)]))
}

export const node = (args, { home = folder(), cwd, env } = {}) =>
  promisify(execFile)(process.execPath, args, { cwd, env: cleanEnvironment(home, env), maxBuffer: 1 << 30 })

/** In megabytes. `maxRSS` would start from that of the parent. It runs in other processes, so it names nothing outside itself. */
export const peakMemory = () =>
  Number(
    /VmHWM:\s+(\d+)/.exec(process.getBuiltinModule('node:fs').readFileSync('/proc/self/status', 'utf8'))[1],
  ) / 1024

const REPORT_MEMORY = `process.on('exit', () => console.error((${peakMemory})()))`

/** A whole command of the CLI's: its time, its peak memory and its JSON. */
export async function command(args, options) {
  const preload = join(folder({ 'memory.cjs': REPORT_MEMORY }), 'memory.cjs')
  const start = performance.now()
  const { stdout, stderr } = await node(['--require', preload, CLI, ...args, '--json'], options)
  const ms = performance.now() - start
  return { ms, mb: Number(stderr.trim().split('\n').at(-1)), json: JSON.parse(stdout) }
}

/** What these processes hold now, with each shared page counted once. */
export const megabytesOf = (pids) =>
  pids.reduce((sum, pid) => sum + Number(/^Pss: +(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))[1]), 0) /
  1024

/** The fields of a row that come from a trial, and from one a tenth the size. */
export const figuresOf = ({ ms, mb }, smaller) => ({ value: ms, mb, tenth: smaller?.ms })

/** Runs a module in a fresh process. It sets `ms`; the result is that and the process's peak memory. */
export async function inFreshProcess(source, options) {
  const report = `console.log(JSON.stringify({ ms, mb: (${peakMemory})() }))`
  return JSON.parse(
    (await node(['--input-type=module', '-e', `let ms\n${source}\n${report}`], options)).stdout,
  )
}

export const count = (value) => value.toLocaleString('en')

export const indexes = (length) => Array.from({ length }, (_, index) => index)
