import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { FuseV1Options, FuseVersion, flipFuses, getCurrentFuseWire } from '@electron/fuses'
import { expect, test } from '@playwright/test'
import { electronArgs } from '../../build/electron.js'
import { button } from '../e2e/app.js'
import { attachTo } from '../e2e/browser.js'
import { cleanEnvironment, ON_DISPLAY } from '../support/cli.js'
import { folder, ROOT, removeFolders } from '../support/files.js'

const [OFF, ON] = [...'01'].map((digit) => digit.charCodeAt(0))

test.afterEach(removeFolders)

function unpack() {
  const [dist, into] = [join(ROOT, 'dist'), folder()]
  const archive = readdirSync(dist).find((name) => name.endsWith('.tar.gz'))
  execFileSync('tar', ['-xzf', join(dist, archive), '--strip-components=1', '-C', into])
  return join(into, 'treeline')
}

test('the package has its fuses hardened, and runs the demo in the sandbox', async () => {
  const program = unpack()
  expect(await getCurrentFuseWire(program)).toMatchObject({
    [FuseV1Options.RunAsNode]: OFF,
    [FuseV1Options.EnableNodeOptionsEnvironmentVariable]: OFF,
    [FuseV1Options.EnableNodeCliInspectArguments]: OFF,
    [FuseV1Options.OnlyLoadAppFromAsar]: ON,
  })
  const env = cleanEnvironment(folder(), ON_DISPLAY)
  const child = spawn(program, [...electronArgs, '--password-store=basic', '--remote-debugging-port=0'], {
    env,
  })
  const exited = once(child, 'exit')
  try {
    const page = await attachTo(child)
    await page.getByRole('button', { name: /^Run the demo/ }).click()
    await page.getByRole('button', { name: /^Inbox 1/ }).click({ timeout: 60_000 })
    await page.getByRole('main').getByRole('button', { name: /^Keep/ }).click()
    await page
      .getByRole('list', { name: 'Runs' })
      .getByRole('button', { name: /^delivered/ })
      .click({ timeout: 60_000 })
    await button(page, 'Open receipt').waitFor()
  } finally {
    child.kill('SIGKILL')
    await exited
  }
})

test('the package passes the main job, and runs an eval in TypeScript', async () => {
  const program = unpack()
  // Playwright drives the main process through the inspector, so this copy alone gets it back.
  await flipFuses(program, { version: FuseVersion.V1, [FuseV1Options.EnableNodeCliInspectArguments]: true })
  const args = [
    'playwright',
    'test',
    '--config',
    'test/playwright.config.js',
    '--output',
    folder(),
    'main-job',
    'desktop',
  ]
  const env = Object.entries(process.env).filter(([name]) => !/^(TEST|PW)_/.test(name))
  const said = execFileSync('npx', args, {
    cwd: ROOT,
    env: { ...Object.fromEntries(env), TREELINE_PACKAGED: program },
    encoding: 'utf8',
  })
  expect(said).toMatch(/\d+ passed/)
})
