import { rmSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { resume } from '../../src-main/index.ts'
import { cli, startCli, writeSpec } from '../support/cli.js'
import { copyOf, folder, keptWorkspaces, read, write } from '../support/files.js'
import { expectConserved } from '../support/ledger.js'
import { processesWith, shellGate } from '../support/processes.js'
import { carryOn, complete, launch } from '../support/runs.js'
import { gate, lastMessage, never, scriptedModels, spawn, submit, use } from '../support/scripted.js'

/** Leaves the journal as a crash just after this event would have. */
const cutAfter = ({ dir }, { seq }) =>
  writeFileSync(
    join(dir, 'journal.jsonl'),
    `${read(dir, 'journal.jsonl').split('\n').slice(0, seq).join('\n')}\n`,
  )

/** A reply that never comes the first time that it is asked for. */
function secondTime(reply) {
  let asked = 0
  return () => (asked++ === 0 ? never() : reply)
}

test('a model goes on from its last turn in its own copy, whatever has become of the workspace, and its lost call stays unknown', async () => {
  const { providers, requests } = await scriptedModels({
    m: [use('edit', { path: 'a.txt', new: 'mine' }), secondTime(use('read', { path: 'a.txt' })), submit()],
  })
  const workspace = folder({ 'b.txt': 'b' })
  const run = await launch({
    providers,
    workspace,
    check: 'grep mine a.txt && grep b b.txt',
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  await expect.poll(() => requests).toHaveLength(2)
  await run.send('pause')
  expect(await run.summary()).toMatchObject({ status: 'paused', nodes: { a: { status: 'paused' } } })
  await expect(run.send('steer_agent', { worker: 'a', text: 'Hello' })).rejects.toThrow('The run was paused')
  write(workspace, { 'b.txt': 'changed' })

  const resumed = await carryOn('resume', run.dir)
  expect(await resumed.ended()).toMatchObject({ status: 'delivered', totals: { tokensComplete: false } })
  expect(requests[2].messages).toEqual(requests[1].messages)
  expect(lastMessage(requests[3])).toBe('mine')
  expect(resumed.events('call.ended')[1]).toMatchObject({ ending: 'interrupted', charged: { iterations: 1 } })
  expectConserved(resumed.events())
})

test('a command that was cut off is not run again behind the model, which is told so', async () => {
  const { providers, requests } = await scriptedModels({
    m: [use('shell', { command: 'sleep 600' }), submit()],
  })
  const run = await launch({ providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  await run.until('process.started')
  await run.send('pause')
  const { id } = await run.summary()
  expect(processesWith(id, 'environ')).toEqual([])
  await (await carryOn('resume', run.dir)).ended()
  expect(lastMessage(requests[1])).toContain('may have taken effect')
})

test('the supervisor is told what is done, and spawning it again gives its result', async () => {
  const worker = { key: 'a', command: 'echo Found' }
  const { providers, requests } = await scriptedModels({
    boss: [spawn(worker), use('await_event'), secondTime(spawn(worker)), submit()],
  })
  const run = await launch({ providers, model: 'scripted/boss', grants: { commands: true } })
  await expect.poll(() => requests).toHaveLength(3)
  await run.send('pause')
  await (await carryOn('resume', run.dir)).ended()
  expect(lastMessage(requests[3])).toMatch(/exist already.*"key":"a","status":"done"/)
  expect(JSON.parse(lastMessage(requests[4]))).toMatchObject({ status: 'done', result: 'Found\n' })
  expect(run.events('process.started')).toHaveLength(1)
})

test('an open question, a queued steer and a timer come back', async () => {
  const { providers, requests } = await scriptedModels({
    m: [use('ask_parent', { question: 'Which?' }), submit()],
  })
  const run = await launch({
    providers,
    plan: [
      { key: 'a', model: 'scripted/m' },
      { key: 'timer', wait: '1h' },
    ],
  })
  await run.until('question.asked')
  await run.send('steer_agent', { worker: 'a', text: 'Hurry' })
  await run.send('pause')
  // A timer that started afresh would end this much later.
  await sleep(300)

  const resumed = await carryOn('resume', run.dir)
  expect((await resumed.summary()).questions).toMatchObject([{ id: 'q1' }])
  await resumed.send('answer_question', { question: 'q1', answer: 'That one' })
  await resumed.until('node.settled')
  expect(
    requests
      .at(-1)
      .messages.slice(-2)
      .map(({ content }) => content),
  ).toEqual(['That one', 'A steer from the person: Hurry'])
  const [first, second] = resumed.events('wait.started')
  expect(Math.abs(second.until - first.until)).toBeLessThan(100)
})

test('a steer with an attempt and no outcome is unknown, and is never sent again', async () => {
  const heard = []
  const listening = gate()
  const plan = (work) => [
    {
      key: 'a',
      run({ onSteer }) {
        onSteer((text) => heard.push(text))
        listening.open()
        return work()
      },
    },
  ]
  const run = await launch({ plan: plan(never) })
  await listening.promise
  await run.send('steer_agent', { worker: 'a', text: 'Once' })
  await run.send('pause')
  cutAfter(run, run.events('instruction.attempted')[0])

  // It listens for long enough to hear a steer that was sent again.
  await resume({ dir: run.dir, plan: plan(() => sleep(50)) })
  expect(heard).toEqual(['Once'])
  expect(run.events('instruction.ended')).toMatchObject([{ delivery: 'unknown' }])
})

test("a program's run needs its functions again, and a function that had returned is not called twice", async () => {
  const work = vi.fn(() => ({ answer: 42 }))
  const checking = gate()
  const plan = [{ key: 'team', plan: [{ key: 'a', run: work }] }]
  const run = await launch({
    plan,
    check() {
      checking.open()
      return never()
    },
  })
  await checking.promise
  await run.send('pause')
  expect(await cli(['resume', run.dir])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('by calling resume()'),
  })
  expect(await resume({ dir: run.dir, plan, check: ({ answer }) => answer === 42 })).toMatchObject({
    winner: { key: 'team/a' },
  })
  expect(work).toHaveBeenCalledOnce()
})

test('a run has one owner, however many try at once, and a copy of it cannot take over its workers', async () => {
  const run = await launch({ plan: [{ key: 'a', command: 'sleep 600' }] })
  await run.until('process.started')
  for (const dir of [run.dir, copyOf(run.dir)])
    expect(await cli(['resume', dir])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('in use by process'),
    })
  await run.send('pause')

  const rivals = [1, 2, 3].map(() => startCli(['resume', run.dir]))
  await expect.poll(() => rivals.filter(({ child }) => child.exitCode === 2)).toHaveLength(2)
  await expect.poll(() => run.events('process.started')).toHaveLength(2)
  await cli(['cancel', run.dir])
  await Promise.all(rivals.map(({ done }) => done))
  expect(run.events('run.resumed')).toHaveLength(1)
  expect((await cli(['verify', run.dir])).code).toBe(0)
})

test('a changed spec is refused, as is a changed workspace once the snapshot has gone', async () => {
  const workspace = folder({ 'a.txt': 'a' })
  const run = await launch({ workspace, plan: [{ key: 'a', command: 'sleep 600' }] })
  await run.until('process.started')
  await run.send('pause')
  const manifest = read(run.dir, 'run.json')
  write(run.dir, { 'run.json': manifest.replace('"sandbox": "on"', '"sandbox": "off"') })
  await expect(carryOn('resume', run.dir)).rejects.toThrow('run.json has changed')
  write(run.dir, { 'run.json': manifest })
  rmSync(join(process.env.TREELINE_HOME, 'workspaces'), { recursive: true })
  write(workspace, { 'a.txt': 'changed' })
  await expect(carryOn('resume', run.dir)).rejects.toThrow('has changed since the run was launched')

  await run.send('stop')
  expect((await run.summary()).status).toBe('cancelled')
  expect(keptWorkspaces()).toEqual([])
})

test('resuming a run that has ended only reports it, and gives it the receipt if that was lost', async () => {
  const run = await complete({ check: 'true', plan: [{ key: 'a', command: 'true' }] })
  const receipt = read(run.dir, 'receipt.json')
  for (const isLost of [false, true]) {
    if (isLost) rmSync(join(run.dir, 'receipt.json'))
    expect(await cli(['resume', run.dir, '--json'])).toMatchObject({
      code: 0,
      json: { status: 'delivered', events: run.events().length },
    })
    expect(read(run.dir, 'receipt.json')).toBe(receipt)
  }
})

test('a failed fsync stops the run with nothing left running, and it can be resumed', async () => {
  const held = shellGate()
  const run = await launch({ plan: [{ key: 'a', command: held.wait }] })
  await run.until('process.started')
  await using file = await open(join(run.dir, 'run.json'))
  vi.spyOn(Object.getPrototypeOf(file), 'datasync').mockRejectedValueOnce(
    Object.assign(new Error('i/o error'), { code: 'EIO' }),
  )
  await expect(run.send('spawn_worker', { key: 'b', command: 'true' })).rejects.toThrow('i/o error')
  await expect(run.ended()).rejects.toThrow('The run has stopped')
  expect(processesWith((await run.summary()).id, 'environ')).toEqual([])
  held.open()
  expect((await (await carryOn('resume', run.dir)).ended()).nodes.a.status).toBe('done')
})

test.each([1e10, -1e10])(
  'a jump of the clock by %d ms ends no time limit, before or after a resume',
  async (jump) => {
    const held = shellGate()
    const run = await launch({
      budget: { time: '1m' },
      plan: [
        { key: 'a', command: held.wait, budget: { time: '30s' } },
        { key: 'timer', wait: '1500ms' },
      ],
    })
    await run.until('process.started')
    const { now } = Date
    vi.spyOn(Date, 'now').mockImplementation(() => now() + jump)
    await sleep(1100)
    await run.send('pause')
    held.open()
    const resumed = await carryOn('resume', run.dir)
    expect(await resumed.ended()).toMatchObject({
      nodes: { a: { status: 'done' }, timer: { status: 'done' } },
      findings: [],
    })
    expect((await resumed.call('verify')).ok).toBe(true)
  },
)

test('time before a pause counts against the limit, and the pause does not', async () => {
  const run = await launch({ budget: { time: '1h' }, plan: [{ key: 'a', command: 'sleep 600' }] })
  for (const current of [async () => run, () => carryOn('resume', run.dir)]) {
    const { send } = await current()
    await sleep(300)
    await send('pause')
  }
  const [first, second] = run.events('time.used')
  expect(second.ms - first.ms).toBeGreaterThanOrEqual(299)
  expect(second.ms - first.ms).toBeLessThanOrEqual(second.at - run.events('run.resumed')[0].at + 2)
})

test('a pause costs a worker neither its own time nor its resources again', async () => {
  const held = shellGate()
  const { providers, requests } = await scriptedModels({ m: [secondTime(submit())] })
  const run = await launch({
    providers,
    budget: { resources: { gpu: 1 } },
    plan: [
      { key: 'rest', wait: '4100ms' },
      { key: 'a', needs: 'rest', model: 'scripted/m', budget: { time: '4s' } },
      { key: 'b', command: held.wait, budget: { resources: { gpu: 1 } } },
    ],
  })
  await expect.poll(() => requests).toHaveLength(1)
  await run.send('pause')
  expect(run.events().at(-1).type).toBe('run.paused')
  held.open()
  expect(await (await carryOn('resume', run.dir)).ended()).toMatchObject({
    nodes: { a: { status: 'done' }, b: { status: 'done' } },
  })
})

test('a worker that a hook refused stays refused, though the crash came before its settlement', async () => {
  const spec = { plan: [{ key: 'a', run: vi.fn() }], onSpawn: () => Promise.reject(new Error('No')) }
  const run = await complete(spec)
  cutAfter(run, run.events('node.spawned')[1])
  rmSync(join(run.dir, 'receipt.json'))
  expect((await resume({ dir: run.dir, ...spec })).nodes[1]).toMatchObject({
    status: 'refused',
    reason: 'A hook refused it: No',
  })
  expect(spec.plan[0].run).not.toHaveBeenCalled()
})

test('a team that had ended takes no analyst after a resume', async () => {
  const run = await launch({
    analysts: [{ name: 'slow', command: 'sleep 600', on: 'request' }],
    plan: [
      { key: 'team', plan: [{ key: 'a', command: 'true' }] },
      { key: 'rest', wait: '1h' },
    ],
  })
  await run.until('node.settled', ({ node }) => node === '@1')
  await run.send('pause')
  const resumed = await carryOn('resume', run.dir)
  await expect(resumed.send('run_analyst', { worker: 'team/a', analyst: 'slow' })).rejects.toThrow(
    'no more workers',
  )
})

test('time asleep counts against no limit', async () => {
  const held = shellGate()
  const { file, dir } = writeSpec({
    budget: { time: '7s' },
    watch: { stall: '6s' },
    plan: [{ key: 'a', command: held.wait }],
  })
  const { child, done, output } = startCli(['run', file, '--dir', dir, '--json'])
  await expect.poll(() => output.stderr).toContain('a started')
  child.kill('SIGSTOP')
  await sleep(7200)
  child.kill('SIGCONT')
  held.open()
  expect((await done).json).toMatchObject({ status: 'unchecked', findings: [] })
})
