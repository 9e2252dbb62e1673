import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from '@playwright/test'
import { ask, launchApp, launchSpec, quit, tab } from '../e2e/app.js'
import { FAILS, PASSES, writeSuite } from '../support/evals.js'
import { folder, read, repository } from '../support/files.js'
import { processesWith } from '../support/processes.js'
import { closeModels, never, scriptedModels, submit, use } from '../support/scripted.js'
import { quantile } from './measure.js'

const MINUTES = Number(process.env.MINUTES ?? 15)
const PATIENCE = { timeout: 120_000 }

/** Every third run is cancelled while its workers are at work, and every fifth is followed by an eval. */
async function oneRound(page, round, { providers, workspace, suite }) {
  const isCancelled = round % 3 === 2
  const plan = [
    { key: 'model', model: isCancelled ? 'scripted/stuck' : 'scripted/fixer' },
    { key: 'command', command: `sleep 1000 & seq 5000; echo yes > answer; ${isCancelled ? 'wait' : ''}` },
  ]
  const run = await launchSpec(page, { providers, workspace, check: 'grep yes answer', keep: false, plan })
  const untilEnded = (dir) =>
    expect.poll(async () => (await ask(page, 'overview', { run: dir })).value.hasOwner, PATIENCE).toBe(false)
  for (const name of ['Timeline', 'Spend', 'Tree']) await tab(page, name).click()
  if (isCancelled) {
    await sleep(1000)
    await ask(page, 'command', {
      run,
      command: { id: 'stop', verb: 'cancel_worker', input: { worker: '@0' } },
    })
  }
  await untilEnded(run)
  expect((await ask(page, 'verify', { run })).value.ok).toBe(true)
  if (round % 5 === 0) await untilEnded((await ask(page, 'launchEval', { file: suite })).value.run)
}

const ownMegabytesOf = (pid) => Number(/RssAnon:\s+(\d+)/.exec(read(`/proc/${pid}/status`))[1]) / 1024

async function takeStock({ app, page }, home) {
  await sleep(3000)
  const { pid } = app.process()
  const heap = await app.evaluate(() => {
    process.getBuiltinModule('node:v8').setFlagsFromString('--expose-gc')
    process.getBuiltinModule('node:vm').runInNewContext('gc')()
    return process.memoryUsage().heapUsed
  })
  const session = await page.context().newCDPSession(page)
  await session.send('HeapProfiler.collectGarbage')
  return {
    'Its heap': [heap / 2 ** 20, 'MB'],
    "The page's heap": [(await session.send('Runtime.getHeapUsage')).usedSize / 2 ** 20, 'MB'],
    'Open files': [readdirSync(`/proc/${pid}/fd`).length, 'files'],
    Threads: [readdirSync(`/proc/${pid}/task`).length, 'threads'],
    leftOver: [
      ...readdirSync(join(home, 'workspaces')),
      ...readdirSync(join(home, 'runs')).flatMap((id) => processesWith(`TREELINE_PROCESS=${id}`, 'environ')),
    ],
  }
}

/** One app launches, shows, cancels and verifies runs and evals, over and over. */
export async function* soak() {
  const { providers } = await scriptedModels({
    fixer: [use('shell', { command: 'echo yes > answer' }), submit()],
    stuck: never,
  })
  const given = {
    providers,
    workspace: repository({ answer: 'no' }),
    suite: writeSuite({ candidates: [PASSES, FAILS] }).file,
  }
  const home = folder()
  const opened = await launchApp(home)
  let round = 0
  const workForAThird = async () => {
    // It follows the room that V8 keeps for its heap, so one sample says little.
    const megabytes = []
    for (const until = Date.now() + (MINUTES / 3) * 60_000; Date.now() < until; await sleep(1000)) {
      await oneRound(opened.page, round++, given)
      megabytes.push(ownMegabytesOf(opened.app.process().pid))
    }
    const { leftOver, ...figures } = await takeStock(opened, home)
    expect(leftOver).toEqual([])
    return {
      figures: { "The main process's own memory": [quantile(megabytes, 0.5), 'MB'], ...figures },
      runs: round,
    }
  }
  const [early, , late] = [await workForAThird(), await workForAThird(), await workForAThird()]
  await quit(opened.app)
  await closeModels()
  for (const [name, [value, unit]] of Object.entries(late.figures))
    yield {
      work: `${name}, after ${MINUTES} minutes and ${late.runs} runs`,
      value,
      unit,
      beside: `after ${early.runs}`,
      other: early.figures[name][0],
      target: 1.2,
    }
}
