import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { electronArgs, electronPath } from '../../build/electron.js'
import { attachTo } from '../e2e/browser.js'
import { cleanEnvironment, ON_DISPLAY } from '../support/cli.js'
import { folder, ROOT } from '../support/files.js'
import { medians } from './measure.js'

const EMPTY_APP = {
  'package.json': '{ "name": "empty", "main": "main.js" }',
  'main.js': `const { app, BrowserWindow } = require('electron')
    app.whenReady().then(() => new BrowserWindow({ width: 1360, height: 860 }).loadFile('index.html'))`,
  'index.html': '<p elementtiming="ready">Empty</p>',
}

const paintedAt = () =>
  new Promise((resolve) =>
    new PerformanceObserver((list) =>
      resolve(performance.timeOrigin + list.getEntries()[0].renderTime),
    ).observe({
      type: 'element',
      buffered: true,
    }),
  )

/** Until the element that is marked for timing is on screen. Playwright would slow a start, so it is attached afterwards. */
async function timeStart(app, home, HOME) {
  const env = cleanEnvironment(home, { ...ON_DISPLAY, HOME })
  const flags = ['--disable-background-networking', '--password-store=basic', '--remote-debugging-port=0']
  const start = Date.now()
  const child = spawn(electronPath(), [app, ...electronArgs, ...flags], { env })
  await sleep(3000)
  const ms = (await (await attachTo(child)).evaluate(paintedAt)) - start
  child.kill()
  await once(child, 'exit')
  return ms
}

export async function startRow(home, runs) {
  const [empty, HOME] = [folder(EMPTY_APP), folder()]
  const { ours, bare } = await medians(7, {
    ours: () => timeStart(ROOT, home, HOME),
    bare: () => timeStart(empty, home, HOME),
  })
  return {
    work: `Start, until the list of ${runs} is drawn`,
    value: ours,
    beside: 'an empty Electron window',
    other: bare,
    target: 1.5,
  }
}
