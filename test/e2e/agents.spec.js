import { folder, repository } from '../support/files.js'
import { pathWith, SIGNED_IN_TO_PI, STAND_IN_PI } from '../support/stand-ins.js'
import { ask, button, expect, field, region, runHeader, tab, test, treeRow } from './app.js'

// On a stand-in for pi. The real programs are tested in test/agents.

const machine = () => ({
  env: {
    PATH: pathWith({ pi: STAND_IN_PI, codex: 'echo codex-cli 0.177.4' }),
    HOME: folder(SIGNED_IN_TO_PI),
  },
})

test('first start offers the agent that is signed in, which runs with no key and asks in the inbox', async ({
  open,
}) => {
  const { page } = await open(machine())
  await page.getByRole('button', { name: /Signed in on this machine: pi\. No key/ }).click()
  const worker = page.getByRole('group', { name: 'Worker 1' })
  await expect(worker.getByRole('radio', { name: 'pi', exact: true })).toBeChecked()
  await expect(worker.getByRole('radio', { name: 'Claude Code' })).toBeDisabled()
  await expect(worker.getByTitle(/Claude Code is not installed/)).toBeVisible()
  await field(page, 'Task').fill('ASK before you test')
  await field(page, 'Workspace').fill(repository({ a: '' }))
  await field(page, 'Check').fill('test -f partial.txt')
  await button(page, 'Launch').click()

  await treeRow(page, 'pi').click()
  await expect(page.getByText('It reads a steer after the tool call in hand.')).toBeVisible()
  const request = page.getByRole('form', { name: 'Approval' })
  await expect(request).toContainText('npm test')
  await button(request, 'Allow for this run').click()
  await expect(page.getByText('I was told: allow').first()).toBeVisible()
  await tab(page, 'Receipt').click()
  await expect(page.getByText("A subscription's dollars are notional")).toBeVisible()
  await expect(runHeader(page)).toContainText(/\$0\.25.*notional/)
})

test('settings show each agent with the fix for its problem, and billing changes only by choice', async ({
  open,
}) => {
  const { page } = await open(machine())
  await button(page, 'Settings').click()
  await expect(region(page, 'pi')).toContainText(/1\.11\.0signed in/)
  await expect(region(page, 'Codex')).toContainText('Codex is not signed in. Run codex login')
  await expect(region(page, 'opencode')).toContainText(/not installed.*npm install -g opencode-ai/)

  await ask(page, 'saveKey', { id: 'anthropic', key: 'sk-ant-0123456789' })
  await expect(region(page, 'pi').getByRole('radio', { name: 'Subscription' })).toBeChecked()
  await region(page, 'Codex').getByRole('radio', { name: 'API key' }).click()
  await expect(region(page, 'Codex').getByRole('radio', { name: 'API key' })).toBeChecked()
  await expect(region(page, 'Codex')).toContainText('OPENAI_API_KEY')
})

test("the form makes an agent the supervisor, and shows a bridge's missing model beside its field", async ({
  open,
}) => {
  const { page } = await open(machine())
  await button(page, 'New run').click()
  await field(page, 'Task').fill('Supervise')
  await page.getByRole('radio', { name: 'A coding agent' }).click()
  await page.getByRole('radio', { name: 'Bridge' }).click()
  await field(page, 'Bridge URL').fill('http://127.0.0.1:1')
  await button(page, 'Launch').click()
  await expect(page.getByRole('alert')).toContainText('Its model is required, as the bridge names it')

  await page.getByRole('radio', { name: 'pi', exact: true }).click()
  await expect(page.getByRole('checkbox', { name: 'pi', exact: true })).toBeChecked()
  await button(page, 'Launch').click()
  await treeRow(page, 'supervisor').click()
  await expect(page.getByRole('region', { name: 'Node' })).toContainText('I have begun.')
})
