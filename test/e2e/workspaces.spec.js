import { existsSync } from 'node:fs'
import { eventsOf, repository, write } from '../support/files.js'
import { button, expect, field, launchSpec, region, runHeader, tab, test } from './app.js'
import { auditOpenDialog } from './audit.js'

test('settings show the kept workspaces, and prune them', async ({ open }) => {
  const { page } = await open()
  await launchSpec(page, { workspace: repository({ a: '' }), plan: [{ key: 'a', command: 'touch b' }] })
  await expect(runHeader(page)).toContainText('unchecked')
  const disk = region(page, 'Workspaces')
  await expect(async () => {
    await button(page, 'Library').click()
    await button(page, 'Settings').click()
    await expect(disk.getByRole('button', { name: /^Discard/ })).toBeEnabled({ timeout: 2000 })
  }).toPass()
  await expect(disk.getByRole('listitem')).toContainText(/Do the task.*kB/)
  await field(disk, 'Gigabytes to keep').fill('0')
  await button(disk, 'Prune').click()
  await expect(disk.getByRole('listitem')).toHaveCount(0)
})

test("a dev server starts, and the person's edits are discarded, only once that is confirmed", async ({
  open,
}) => {
  const { page } = await open()
  const plan = [{ key: 'a', command: 'touch b' }]
  const dir = await launchSpec(page, {
    workspace: repository({ a: '' }),
    repository: { dev: 'sleep 600' },
    plan,
  })
  await expect(runHeader(page)).toContainText('unchecked')
  await tab(page, 'Review').click()
  await button(page, 'Run dev server').click()
  await auditOpenDialog(page, 'dev server')
  await button(page, 'Run it').click()
  await button(page, 'Stop dev server').click()
  await button(page, 'Run dev server').waitFor()

  const [{ path }] = eventsOf(dir, 'workspace.prepared')
  write(path, { mine: 'Not in the patch' })
  await button(page, 'Settings').click()
  await page.getByRole('button', { name: /^Discard the workspaces/ }).click()
  await auditOpenDialog(page, 'discard')
  expect(existsSync(path)).toBe(true)
  await button(page, 'Discard').click()
  await expect.poll(() => existsSync(path)).toBe(false)
})
