import { readdirSync } from 'node:fs'
import { cli, pathWithoutSandbox, startCli, writeSpec } from '../support/cli.js'
import { folder } from '../support/files.js'
import { scriptedModels, submit, submitLastMessage, use } from '../support/scripted.js'
import {
  answerDialogs,
  button,
  expect,
  field,
  launchFromForm,
  launchSpec,
  runHeader,
  test,
  treeRow,
} from './app.js'
import { auditOpenDialog } from './audit.js'

const asksThenEchoes = [use('ask_parent', { question: 'Which <b>one</b>?' }), submitLastMessage]

test('the person supervises: adds workers, cancels one, and finishes the run', async ({ open }) => {
  const { page } = await open()
  await launchSpec(page, { supervisor: 'you', check: 'test -f done' })
  for (const command of ['echo Working; sleep 600', 'touch done']) {
    await button(page, 'Add worker').click()
    await page.getByRole('radio', { name: 'Command' }).check()
    await page.getByRole('textbox', { name: 'Command' }).fill(command)
    await button(page, 'Start worker').click()
  }
  await expect(treeRow(page, 'worker-2')).toContainText('delivered')
  await page.getByRole('tree').press('ArrowUp')
  await expect(page.getByRole('log')).toContainText('Working')
  await button(page, 'Cancel this worker').click()
  await expect(treeRow(page, 'worker-1')).toContainText('cancelled')
  await button(page, 'Finish run').click()
  await auditOpenDialog(page, 'finish')
  await button(page.getByRole('dialog'), 'Finish run').click()
  await expect(page.getByText('worker-2 passed the check.')).toBeVisible()
})

test('a run started in a terminal is watched and steered in the window, with a notification', async ({
  open,
  home,
}) => {
  const { providers } = await scriptedModels({ m: asksThenEchoes })
  const { app, page } = await open()
  await app.evaluate(({ BrowserWindow, Notification }) => {
    BrowserWindow.getAllWindows()[0].isFocused = () => false
    Notification.prototype.show = function () {
      globalThis.notifications = [...(globalThis.notifications ?? []), this]
    }
  })
  const { file, dir } = writeSpec({
    task: 'From the terminal',
    providers,
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  const owner = startCli(['run', file, '--dir', dir], { home })
  await expect
    .poll(() => app.evaluate(() => globalThis.notifications?.map(({ title }) => title)))
    .toEqual(['a has a question'])
  await app.evaluate(() => globalThis.notifications[0].emit('click'))

  await field(page, 'Steer').fill('From the window')
  await page.keyboard.press('Enter')
  await expect(page.getByText('queued for its next turn')).toBeVisible()
  await field(page, 'Your answer').fill('That one')
  await page.keyboard.press('Enter')
  await expect(page.getByText('A steer from the person: From the window')).toBeVisible()
  expect((await owner.done).code).toBe(0)
})

test('a run started in the window is answered from a terminal', async ({ open, home }) => {
  const { providers } = await scriptedModels({ m: asksThenEchoes })
  const { page } = await open()
  const dir = await launchSpec(page, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  await button(page, '1 waiting on you').click()
  await expect(page.getByRole('form', { name: 'Question' })).toContainText('Which <b>one</b>?')
  expect((await cli(['answer', dir, 'q1', 'From the terminal'], { home })).code).toBe(0)
  await expect(page.locator('.entry-result')).toContainText('From the terminal')
})

test("with no sandbox, a model's command waits for approval in the inbox", async ({ open }) => {
  const outside = folder()
  const { providers } = await scriptedModels({
    m: [use('shell', { command: `echo > ${outside}/ran` }), submit()],
  })
  const { page } = await open({ env: { PATH: pathWithoutSandbox() } })
  await launchSpec(page, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  await expect(page.getByText('No sandbox is available')).toBeVisible()
  await page.keyboard.press('i')
  await expect(page.getByRole('form', { name: 'Approval' })).toContainText(`echo > ${outside}/ran`)
  expect(readdirSync(outside)).toEqual([])
  await button(page, 'Allow').click()
  await expect.poll(() => readdirSync(outside)).toEqual(['ran'])
})

test('a steer that waits behind a stuck command can be made to interrupt it', async ({ open }) => {
  const model = await scriptedModels({ m: [use('shell', { command: 'sleep 600' }), submit()] })
  const { page } = await open()
  await launchFromForm(page, model, { Workspace: folder() })
  await expect(treeRow(page, 'worker-1')).toContainText('shell')
  await field(page, 'Steer').fill('Stop waiting')
  await page.keyboard.press('Enter')
  await button(page, 'Interrupt it now').click()
  await expect(runHeader(page)).toContainText('unchecked')
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('Stop waiting')
})

test('quitting with a live run asks first, and leaves a receipt', async ({ open, home }) => {
  const { app, page } = await open()
  const dir = await launchSpec(page, { plan: [{ key: 'a', command: 'sleep 600' }] })
  await answerDialogs(app, { button: 0 })
  await app.evaluate(({ app }) => app.quit())
  await expect.poll(() => app.evaluate(() => globalThis.questionsAsked)).toEqual(['1 run is still live.'])
  await expect(treeRow(page, 'a').getByRole('img', { name: 'running' })).toBeVisible()

  await answerDialogs(app, { button: 1 })
  await app.close()
  expect((await cli(['show', dir, '--json'], { home })).json).toMatchObject({
    status: 'cancelled',
    reason: 'Treeline was quit.',
  })
  expect((await cli(['verify', dir], { home })).code).toBe(0)
})
