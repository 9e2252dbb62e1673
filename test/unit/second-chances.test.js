import { expect, test, vi } from 'vitest'
import { WorkingCopy } from '../../src-main/workspace/working-copy.ts'
import { folder } from '../support/files.js'
import { complete, launch } from '../support/runs.js'
import {
  calls,
  gate,
  lastMessage,
  never,
  scriptedModels,
  submit,
  use,
  waitThenSubmit,
  withFaults,
} from '../support/scripted.js'

const retries = { wait: '5ms' }

async function faultyWorker(fault, spec) {
  const providers = await withFaults(await scriptedModels({ m: [submit()] }), fault)
  return complete({ providers, retries, plan: [{ key: 'a', model: 'scripted/m' }], ...spec })
}

test.each([408, 429, 500, 503, 'reset'])('a call that fails with %s is made again', async (status) => {
  const run = await faultyWorker((_, count) => (count <= 2 ? [status] : undefined))
  expect(run.nodes.a.status).toBe('done')
  expect(run.events('wait.started')).toMatchObject([{ kind: 'retry' }, { kind: 'retry' }])
})

test.each([400, 401, 404, 422])('a call that is refused with %s is not made again', async (status) => {
  const run = await faultyWorker(() => [status])
  expect(run.nodes.a.status).toBe('failed')
  expect(run.events('call.started')).toHaveLength(1)
})

test('a call is given up after three in a row without progress, or after all its attempts', async () => {
  expect((await faultyWorker(() => [500])).events('call.started')).toHaveLength(3)
  const patient = await faultyWorker(() => [500], { retries: { wait: '1ms', withoutProgress: 99 } })
  expect(patient.events('call.started')).toHaveLength(8)
})

test("a supervisor's workers carry on while it is retried, and each delivery earns it more tries", async () => {
  const gates = [gate(), gate(), gate()]
  const models = await scriptedModels({
    boss: [
      calls(...gates.map((_, index) => ['spawn_worker', { key: `w${index}`, model: `scripted/w${index}` }])),
      waitThenSubmit,
    ],
    ...Object.fromEntries(gates.map(({ promise }, index) => [`w${index}`, [() => promise.then(submit)]])),
  })
  let failures = 0
  const providers = await withFaults(models, async ({ model, messages }) => {
    if (model !== 'boss' || messages.length === 2 || failures === 5) return undefined
    if (gates[failures]) {
      gates[failures].open()
      await (await started).until('node.settled', ({ node }) => node === `@${failures + 1}`)
    }
    failures++
    return [503]
  })
  const started = launch({
    providers,
    retries,
    check: () => true,
    supervisor: { model: 'scripted/boss', models: ['scripted/w0', 'scripted/w1', 'scripted/w2'] },
  })
  const { nodes } = await (await started).ended()
  expect(Object.values(nodes).map(({ status }) => status)).toEqual(['done', 'done', 'done', 'done'])
})

test('a rate limit parks every node on the account, shows when, and costs no retries and no time', async () => {
  const limited = gate()
  const models = await scriptedModels({ a: [submit()], b: [submit()] })
  const providers = await withFaults(models, (_, count) =>
    count <= 2 ? [429, { 'retry-after': '2' }] : undefined,
  )
  const run = await launch({
    providers,
    retries: { attempts: 1 },
    budget: { time: '3500ms' },
    watch: { stall: '1900ms' },
    plan: [
      { key: 'a', model: 'scripted/a' },
      { key: 'hold', run: () => limited.promise },
      { key: 'b', model: 'scripted/b', needs: 'hold' },
    ],
  })
  const { until } = await run.until('wait.started')
  limited.open()
  const b = await run.idOf('b')
  await run.until('wait.started', ({ node, kind }) => node === b && kind === 'rate limit')
  expect(await run.call('node', { node: '@1' })).toMatchObject({ activity: 'rate limit', waitsUntil: until })
  expect(await run.ended()).toMatchObject({
    nodes: { a: { status: 'done' }, b: { status: 'done' } },
    findings: [],
  })
  expect(run.events('call.started').find(({ node }) => node === b).at).toBeGreaterThanOrEqual(until - 5)
}, 30_000)

test("one node's parking hides no other's stall, and the run's time counts again once it is cancelled", async () => {
  const providers = await withFaults(await scriptedModels({}), () => [429, { 'retry-after': '3600' }])
  const run = await launch({
    providers,
    budget: { time: '3s' },
    watch: { stall: '1s' },
    plan: [
      { key: 'a', model: 'scripted/m' },
      { key: 'b', run: never },
    ],
  })
  await run.until('wait.started')
  await run.until('finding.raised', ({ node }) => node === '@2')
  await run.send('cancel_worker', { worker: 'a' })
  expect((await run.ended()).reason).toBe("The run's 3s ran out.")
})

test('a supervisor that stops with the check unmet is told what is missing, and then delivers', async () => {
  const attempt = (key) =>
    calls(['spawn_worker', { key, command: `echo ${key} > a.txt` }], ['await_event', {}])
  const { providers, asked } = await scriptedModels({
    boss: [attempt('wrong'), { say: 'All done.' }, attempt('right'), submit()],
  })
  const run = await complete({
    providers,
    model: 'scripted/boss',
    grants: { commands: true },
    workspace: folder(),
    check: 'cat a.txt; grep -q right a.txt',
  })
  expect(lastMessage(asked('boss')[2])).toMatch(
    /nothing has passed `cat.*\nwrong: Its check did not pass.*\nThe last check said:\nwrong/,
  )
  expect(run.winner).toEqual({ key: 'right' })
})

test('a supervisor that only spends is let go at its third stop', async () => {
  const { providers, asked } = await scriptedModels({ boss: [use('stop')] })
  expect((await complete({ providers, model: 'scripted/boss', check: 'false' })).status).toBe('failed')
  expect(asked('boss')).toHaveLength(3)
})

test('a worker whose copy cannot be made at first is started again', async () => {
  vi.spyOn(WorkingCopy, 'create').mockRejectedValueOnce(new Error('too many open files'))
  const run = await complete({ retries, plan: [{ key: 'a', command: 'true' }] })
  expect(run.nodes.a.status).toBe('done')
  expect(run.events('wait.started')).toMatchObject([
    { cause: 'Cannot prepare its copy: too many open files' },
  ])
})

test('a finished key gives its result, and a refused one gets another try', async () => {
  const run = await launch({ supervisor: 'you', budget: { resources: { gpu: 1 } } })
  const worker = { key: 'a', command: 'echo Found' }
  await run.send('spawn_worker', { ...worker, budget: { resources: { gpu: 2 } } })
  await run.until('node.settled', ({ ending }) => ending === 'refused')
  await run.send('spawn_worker', worker)
  await run.until('node.settled', ({ ending }) => ending === 'done')
  expect(await run.send('spawn_worker', worker)).toMatchObject({
    worker: '@2',
    status: 'done',
    result: 'Found\n',
  })
  expect(run.events('process.started')).toHaveLength(1)
})
