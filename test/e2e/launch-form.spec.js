import { join } from 'node:path'
import { folder, read } from '../support/files.js'
import { answerDialogs, button, expect, field, test, treeRow } from './app.js'

test('errors appear beside their fields', async ({ open }) => {
  const { page } = await open()
  await button(page, 'New run').click()
  await field(page, 'Time').fill('30')
  await button(page, 'Launch').click()
  await expect(field(page, 'Task')).toHaveAccessibleDescription('Task is required')
  await expect(field(page, 'Task')).toBeFocused()
  await expect(field(page, 'Time')).toHaveAccessibleDescription(/with its unit/)

  await field(page, 'Task').fill('Anything')
  await field(page, 'Time').fill('30m')
  await field(page, 'Model').fill('anthropic/claude-sonnet-4-5')
  await button(page, 'Launch').click()
  await expect(field(page, 'Model')).toHaveAccessibleDescription(/has no key/)

  await field(page, 'Model').fill('')
  await field(page, 'You').check()
  await field(page, 'Workspace').fill(join(folder(), 'absent'))
  await button(page, 'Launch').click()
  await expect(field(page, 'Workspace')).toHaveAccessibleDescription(/does not exist/)
})

test('a spec is loaded, edited, saved and launched', async ({ open }) => {
  const dir = folder({
    'repo/a.txt': 'old',
    'bad.yaml': 'task: x\nbudgte: 1\n',
    'run.yaml':
      'task: Change it\nworkspace: repo\ncheck: grep new a.txt\ncheckTimeout: 1m\nplan:\n  - { key: a, command: echo wrong > a.txt }\n',
  })
  const { app, page } = await open()
  await button(page, 'New run').click()
  for (const name of ['bad.yaml', 'run.yaml']) {
    await answerDialogs(app, { path: join(dir, name) })
    await button(page, 'Load spec…').click()
    await expect(
      page.getByText(name === 'bad.yaml' ? 'bad.yaml:2: budgte: is not a known field' : 'Loaded /'),
    ).toBeVisible()
  }
  await page.getByRole('textbox', { name: 'Command' }).fill('echo new > a.txt')
  await button(page, 'Save spec…').click()
  await expect(page.getByText('Saved')).toBeVisible()
  expect(read(dir, 'run.yaml')).toMatch(/workspace: repo\n[\s\S]*checkTimeout: 1m[\s\S]*echo new > a\.txt/)
  await button(page, 'Launch').click()
  await expect(treeRow(page, 'a').getByRole('img', { name: 'winner' })).toBeVisible()
})
