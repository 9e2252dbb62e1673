import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { cli } from '../support/cli.js'
import { eventsOf, folder } from '../support/files.js'
import { connectMcpOverHttp } from '../support/mcp.js'
import { shellGate } from '../support/processes.js'
import { scriptedModels, submit, use } from '../support/scripted.js'
import {
  answerDialogs,
  button,
  expect,
  field,
  fillInCommand,
  launchFromForm,
  launchSpec,
  test,
  treeRow,
} from './app.js'
import { auditOpenDialog } from './audit.js'

const icon = (page, node, name) => treeRow(page, node).getByRole('img', { name, exact: true })

test('a run is paused by quitting, and resumed in the next start with its question still open', async ({
  open,
  home,
}) => {
  const model = await scriptedModels({
    m: [
      use('edit', { path: 'a.txt', new: 'a' }),
      use('ask_parent', { question: 'Keep it?', choices: ['Keep'] }),
      submit(),
    ],
  })
  const first = await open()
  await launchFromForm(first.page, model, { Workspace: folder(), Check: 'test -e a.txt' }, 'touch b.txt')
  await expect(icon(first.page, 'worker-2', 'rejected')).toBeVisible()
  await expect(icon(first.page, 'worker-1', 'waiting')).toBeVisible()
  await answerDialogs(first.app, { button: 2 })
  await first.app.close()

  const { page } = await open()
  await page.getByRole('button', { name: /^Carry on.*Do the task/ }).click()
  await expect(icon(page, 'worker-1', 'paused')).toBeVisible()
  await button(page, 'Resume').click()
  await treeRow(page, 'worker-1').click()
  await button(page, 'Keep').click()
  await expect(icon(page, 'worker-1', 'winner')).toBeVisible()
  expect(model.requests).toHaveLength(3)
  const [id] = readdirSync(join(home, 'runs'))
  expect(eventsOf(join(home, 'runs', id), 'work.ended')).toHaveLength(2)
})

test('a run outlasts its closed window, and the app quits when it ends', async ({ open, home }) => {
  const held = shellGate()
  const { app, page } = await open()
  const dir = await launchSpec(page, {
    plan: [{ key: 'a', command: held.wait }],
  })
  const isVisible = () => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].isVisible())
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].close())
  await expect.poll(isVisible).toBe(false)
  expect(
    await app.evaluate(({ powerSaveBlocker }) => [0, 1].some((id) => powerSaveBlocker.isStarted(id))),
  ).toBe(true)
  const closed = app.waitForEvent('close')
  held.open()
  await closed
  expect((await cli(['show', dir, '--json'], { home })).json.status).toBe('unchecked')
})

test('a run is forked from a moment of its replay with another model, and compared with its origin', async ({
  open,
}) => {
  const writing = (path) => [use('edit', { path, new: 'x' }), submit()]
  const { providers } = await scriptedModels({ weak: writing('wrong'), strong: writing('right') })
  const { page } = await open()
  const dir = await launchSpec(page, {
    providers,
    workspace: folder(),
    check: 'test -e base -a -e right',
    model: 'scripted/weak',
    plan: [
      { key: 'base', command: 'touch base', check: 'true' },
      { key: 'fix', needs: 'base' },
    ],
  })
  await expect(button(page, 'Open receipt')).toBeVisible()
  await page.getByRole('slider').fill(String(eventsOf(dir, 'node.settled')[0].seq))
  await page.getByRole('button', { name: /^Fork/ }).click()
  await field(page, 'Model').fill('strong')
  await button(page, 'Start the fork').click()
  await expect(page.getByRole('dialog')).toContainText('must be provider/model')
  await auditOpenDialog(page, 'fork')
  await page.getByRole('dialog').getByLabel('Model').fill('scripted/strong')
  await button(page, 'Start the fork').click()
  await expect(icon(page, 'fix', 'winner')).toBeVisible()

  await button(page, 'More for this run').click()
  await button(page, 'Compare with the run it was forked from').click()
  await expect(page.getByText('scripted/strong').first()).toBeVisible()
  await expect(page.getByText('2 same')).toBeVisible()
})

test('the form sets up needs, a merge and watching, and findings reach the inbox', async ({ open }) => {
  const held = shellGate()
  const { page } = await open()
  await button(page, 'New run').click()
  await field(page, 'Task').fill('Write both files')
  await field(page, 'Workspace').fill(folder())
  await field(page, 'Check').fill('test -e a -a -e b')
  await page.getByText('A fixed plan').click()
  await button(page, 'Add worker').click()
  await fillInCommand(page, 1, 'touch a')
  await fillInCommand(page, 2, `${held.wait}; cp a b`)
  await page.getByText('More for this worker').last().click()
  await field(page, 'Needs').last().fill('nobody')
  await page.getByText('Merged', { exact: true }).click()
  await field(page, 'Report a stall after').fill('500ms')
  await expect(field(page, 'More settings')).toHaveValue('finalize: merge\nwatch:\n  stall: 500ms\n')
  await button(page, 'Launch').click()
  await expect(page.getByRole('alert')).toContainText('there is no worker "nobody"')
  await field(page, 'Needs').last().fill('worker-1')
  await expect(page.getByRole('alert')).toHaveCount(0)
  await button(page, 'Launch').click()
  await expect(icon(page, 'worker-2', 'running')).toBeVisible()

  await expect(treeRow(page, 'worker-2').getByRole('img', { name: /done nothing/ })).toBeVisible()

  await page.getByRole('button', { name: /^Inbox/ }).click()
  const finding = page.getByRole('article', { name: 'Finding' }).filter({ hasText: 'worker-2' }).first()
  await expect(finding).toContainText('It has done nothing for 500ms')
  await finding.getByText('worker-2').click()
  held.open()
  await expect(icon(page, 'merged', 'winner')).toBeVisible()
})

test('an outside agent is connected from the window, and its calls show there', async ({ open }) => {
  const { page } = await open()
  await launchSpec(page, { supervisor: 'mcp', grants: { commands: true } })
  await button(page, 'Connect an agent…').click()
  await auditOpenDialog(page, 'connect')
  const { mcpServers } = JSON.parse(await page.getByRole('dialog').locator('pre').innerText())
  await button(page, 'Back').click()
  const { call } = await connectMcpOverHttp(mcpServers.treeline)
  await call('spawn_worker', { key: 'a', command: 'exit 3' })
  await expect(page.getByRole('region', { name: 'Node' })).toContainText('spawn_worker')
  await expect(icon(page, 'a', 'failed')).toBeVisible()
  await treeRow(page, 'a').click()
  await button(page, 'Analyse this worker').click()
  await button(page, 'Run the failures analyst').click()
  await expect(page.getByText('It ended as failed: exit 3')).toBeVisible()
})
