import { join } from 'node:path'
import { _electron, test as base, expect } from '@playwright/test'
import { electronArgs, electronPath } from '../../build/electron.js'
import { cleanEnvironment, ON_DISPLAY } from '../support/cli.js'
import { folder, ROOT, removeFolders } from '../support/files.js'
import { closeModels } from '../support/scripted.js'
import { pathWith } from '../support/stand-ins.js'

export { expect }

/** Set to test a packaged app in place of the checkout. */
const PACKAGED = process.env.TREELINE_PACKAGED

/** Real Electron, on the built app, with its data in `home`. */
export async function launchApp(home, { env, args = [] } = {}) {
  const app = await _electron.launch({
    executablePath: PACKAGED ?? electronPath(),
    args: [
      ...(PACKAGED ? [] : [ROOT]),
      ...electronArgs,
      '--disable-background-networking',
      '--password-store=basic',
      ...args,
    ],
    env: cleanEnvironment(home, { ...ON_DISPLAY, PATH: pathWith({}), ...env }),
    colorScheme: null,
  })
  return { app, page: await app.firstWindow() }
}

/** Playwright cannot click native dialogs, so the next ones answer with these values. */
export const answerDialogs = (app, answers) =>
  app.evaluate(({ dialog }, { path, button }) => {
    globalThis.questionsAsked = []
    dialog.showOpenDialog = async () => ({ filePaths: [path] })
    dialog.showSaveDialog = async () => ({ filePath: path })
    dialog.showMessageBox = async (_, { message }) =>
      globalThis.questionsAsked.push(message) && { response: button }
  }, answers)

export async function quit(app) {
  await answerDialogs(app, { button: 1 }).catch(() => {})
  await app.close()
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  home: async ({}, use) => {
    await use(join(folder(), 'home'))
    await closeModels()
    removeFolders()
  },
  /** Opens the app. Any error in its page fails the test. */
  open: async ({ home }, use) => {
    const apps = []
    const errors = []
    await use(async (options) => {
      const opened = await launchApp(home, options)
      apps.push(opened.app)
      opened.page.on('pageerror', (error) => errors.push(error.message))
      return opened
    })
    for (const app of apps) await quit(app)
    expect(errors).toEqual([])
  },
})

export const button = (scope, name) => scope.getByRole('button', { name, exact: true })
export const field = (scope, name) =>
  scope.getByLabel(name, { exact: true }).and(scope.locator('input, textarea'))
export const treeRow = (page, name) =>
  page.getByRole('treeitem').filter({ has: page.getByText(name, { exact: true }) })
export const runList = (page) => page.getByRole('list', { name: 'Runs' })
export const runHeader = (page) => page.locator('.run-header')
export const region = (page, name) => page.getByRole('region', { name, exact: true })
export const tab = (page, name) => page.getByRole('tab', { name })

export async function addScriptedProvider(page, { url }) {
  await button(page, 'Settings').click()
  await button(page, 'Add provider').click()
  await field(page, 'Name').fill('scripted')
  await field(page, 'URL').fill(url)
  await page.keyboard.press('Enter')
  await field(page, 'Key for scripted').waitFor()
}

/** Makes the worker with this number in the launch form a command. */
export async function fillInCommand(page, number, command) {
  const worker = page.getByRole('group', { name: `Worker ${number}` })
  await worker.getByRole('radiogroup').getByText('Command').click()
  await worker.getByRole('textbox', { name: 'Command' }).fill(command)
}

/** As a person would: fills in the form for a worker that uses the scripted model, and one for any command. */
export async function launchFromForm(page, model, fields = {}, command = undefined) {
  await addScriptedProvider(page, model)
  await button(page, 'New run').click()
  for (const [name, value] of Object.entries({ Task: 'Do the task', Model: 'scripted/m', ...fields }))
    await field(page, name).fill(value)
  await page.getByText('A fixed plan').click()
  if (command) {
    await button(page, 'Add worker').click()
    await fillInCommand(page, 2, command)
  }
  await button(page, 'Launch').click()
}

/** Launches through the window's own bridge, for tests that are not about the form, and shows the run. */
export async function launchSpec(page, spec) {
  await button(page, 'Settings').waitFor()
  const reply = await ask(page, 'launch', { spec: { task: 'Do the task', ...spec } })
  expect(reply.error).toBeUndefined()
  await runList(page).getByRole('button').first().click()
  return reply.value.run
}

/** Calls the host as the page does, and gives its reply: `{ value }` or `{ error }`. */
export const ask = async (page, method, input = {}) =>
  JSON.parse(await page.evaluate((args) => window.treeline.call(...args), [method, input]))
