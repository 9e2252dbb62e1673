import { chromium, expect } from '@playwright/test'
import { BROWSERS } from '../../build/system-packages.js'
import { findProgram } from '../support/stand-ins.js'

/** The machine's own Chromium, since Playwright's is a download. */
export function launchChromium() {
  const executablePath = BROWSERS.map(findProgram).find(Boolean)
  return chromium.launch({
    executablePath,
    channel: executablePath ? undefined : 'chrome',
    args: ['--disable-gpu', '--disable-quic'],
  })
}

/** The first page of an Electron that was started with a debugging port. */
export async function attachTo({ stderr }) {
  let said = ''
  stderr.on('data', (text) => {
    said += text
  })
  await expect.poll(() => said, { timeout: 30_000 }).toMatch(/ws:\/\/127\S+\s/)
  const [context] = (await chromium.connectOverCDP(/ws:\/\/127\S+/.exec(said)[0])).contexts()
  return context.pages()[0] ?? context.waitForEvent('page')
}
