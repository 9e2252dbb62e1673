import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { folder, repository } from '../support/files.js'
import { answerDialogs, button, expect, launchSpec, runHeader, tab, test, treeRow } from './app.js'
import { launchChromium } from './browser.js'

test('a run is exported as one page, which opens in Chromium with no network and has the same views', async ({
  open,
}) => {
  const { app, page } = await open()
  const command = 'echo "<b>Looked in</b> /home/someone/code"; echo fixed > a.txt'
  await launchSpec(page, {
    workspace: repository({ 'a.txt': 'broken\n' }),
    check: 'grep fixed a.txt',
    plan: [{ key: 'fix', command }],
  })
  await expect(runHeader(page)).toContainText('delivered')
  const file = join(folder(), 'run.html')
  await answerDialogs(app, { path: file })
  await page.keyboard.press('e')
  await expect(page.getByRole('list', { name: 'Flagged' })).toContainText('/home/someone')
  await button(page.getByRole('dialog'), 'Export…').click()
  await expect(page.getByRole('dialog')).toBeHidden()

  const browser = await launchChromium()
  try {
    const shared = await (await browser.newContext({ offline: true })).newPage()
    const faults = []
    shared.on('pageerror', (error) => faults.push(error.message))
    shared.on('console', (message) => message.type() === 'error' && faults.push(message.text()))
    shared.on('request', (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()))
    await shared.goto(pathToFileURL(file).href)
    await expect(runHeader(shared)).toContainText(/Do the task.*delivered.*read-only/)
    await treeRow(shared, 'fix').click()
    await expect(shared.getByText('<b>Looked in</b> ~/code')).toBeVisible()
    for (const name of ['Patch', 'Check', 'Profile', 'Timeline', 'Spend', 'Receipt'])
      await tab(shared, name).click()
    await expect(shared.getByRole('article', { name: 'Receipt' })).toContainText('fix passed the check')
    await expect(shared.getByRole('button', { name: /^(Apply|Verify|Fork)/ })).toHaveCount(0)
    await shared.getByRole('slider').press('Home')
    await expect(shared.getByText('No receipt yet')).toBeVisible()
    await tab(shared, 'Review').click()
    await expect(shared.locator('.diff-line.add')).toContainText('fixed')
    await expect(shared.getByRole('button', { name: /^(Land|Request)/ })).toHaveCount(0)
    expect(faults).toEqual([])
  } finally {
    await browser.close()
  }
})
