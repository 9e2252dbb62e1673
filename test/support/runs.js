import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { expect } from 'vitest'
import { Service } from '../../src-main/service/service.ts'
import { eventsOfEval, tallies, writeSuite } from './evals.js'
import { eventsOf, folder, read } from './files.js'

const services = []

export const endRuns = () =>
  Promise.all(services.splice(0).map((service) => service.cancelOwnRuns('The test is over')))

export function newService(options) {
  const service = new Service({ attended: true, ...options })
  services.push(service)
  return service
}

/** Launches a run through the service, as the window does. */
export async function launch(spec, options) {
  const service = newService(options)
  const { run: dir } = await service.call('launch', {
    spec: { task: 'Do the task', ...spec },
    dir: join(folder(), 'run'),
  })
  return handleOf(service, dir)
}

/** Resumes or forks a run, as another process would. */
export async function carryOn(method, dir, input) {
  const service = newService()
  return handleOf(service, (await service.call(method, { run: dir, ...input })).run)
}

function handleOf(service, dir) {
  const call = (method, input) => service.call(method, { run: dir, ...input })
  const summary = async () => {
    const { nodes, ...rest } = await call('summary', { nodes: true })
    return { ...rest, nodes: Object.fromEntries(nodes.map((node) => [node.key, node])) }
  }
  return {
    dir,
    service,
    call,
    summary,
    events: (type) => eventsOf(dir, type),
    send: (verb, input = {}, id = randomUUID()) => call('command', { command: { id, verb, input } }),
    /** Resolves to the first event that matches, once there is one. */
    async until(type, matches = () => true) {
      await expect
        .poll(() => eventsOf(dir, type).some(matches), { message: `waiting for ${type}` })
        .toBe(true)
      return eventsOf(dir, type).find(matches)
    },
    ended: () => service.runs.ended(dir).then(summary),
    resultOf: async (node = '@1') => (await call('node', { node })).result,
    entriesOf: async (node = '@1') =>
      (await call('transcript', { node, count: 100 })).passages.flatMap(({ entries }) => entries),
    patchOf: async (node = '@1') => read(dir, 'blobs', (await call('node', { node })).patch.blob),
    /** The id of the node that has this key, once there is one. */
    async idOf(key) {
      return (await this.until('node.spawned', (event) => event.key === key)).node
    },
  }
}

/** A run to its end. */
export async function complete(spec, options) {
  const run = await launch(spec, options)
  return { ...(await run.ended()), ...run }
}

/** Launches an eval through the service, as the window does. */
export async function launchEval({ file, dir: given }, options) {
  const service = newService()
  const { run: dir } = await service.call('launchEval', { file, dir: given, options })
  const call = (method, input) => service.call(method, { run: dir, ...input })
  return {
    dir,
    service,
    call,
    events: (type) => eventsOfEval(dir, type),
    send: (verb, input = {}) => service.command(dir, verb, input),
    ended: () => service.runs.ended(dir).then(() => call('evalReport')),
    receipt: async (key) => (await call('attemptReceipt', { key })).receipt,
  }
}

/** A suite to its end. `first` is the receipt of its first candidate's first attempt. */
export async function completeEval(suite, files, options) {
  const written = suite.file ? suite : writeSuite(suite, files)
  const run = await launchEval(written, options)
  const report = await run.ended()
  const { key } = report.tasks[0].attempts[0][0]
  return { ...written, ...run, report, tallies: tallies(report), first: key && (await run.receipt(key)) }
}
