import { join } from 'node:path'
import { cli } from '../support/cli.js'
import { FAILS, PASSES, writeSuite } from '../support/evals.js'
import { folder, repository } from '../support/files.js'
import { claudeRows, jsonl } from '../support/formats.js'
import { call, node, say, scene, tool } from '../support/scenes.js'
import { scriptedModels, submit, use } from '../support/scripted.js'
import { ask, button, expect, field, launchSpec, runList, tab, test, treeRow } from './app.js'
import { audit } from './audit.js'

async function openSmall(open, options) {
  const { app, page } = await open(options)
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].setContentSize(1024, 700))
  await page.waitForFunction(() => innerWidth === 1024)
  await button(page, 'Settings').waitFor()
  return page
}

async function auditKeys(page, screens) {
  for (const [key, name, ready] of screens) {
    await page.keyboard.press('Escape')
    await page.keyboard.press(key)
    await audit(page, name, ready)
  }
}

async function auditDialog(page, name, opener, ready = page.getByRole('dialog')) {
  await opener.press('Enter')
  await audit(page, name, ready)
  await (name === 'palette' ? page.keyboard.press('Escape') : button(page, 'Back').press('Enter'))
  await expect(opener, `${name} gives the focus back`).toBeFocused()
}

test('the screens of a first start are accessible', async ({ open }) => {
  const HOME = folder({
    '.claude/projects/app/s.jsonl': jsonl([claudeRows({ sessionId: 's' }).user(0, 'Hi')]),
  })
  const page = await openSmall(open, { env: { HOME } })
  await audit(page, 'start', page.getByText('Found on this machine'))
  await auditKeys(page, [
    ['n', 'new run', field(page, 'Task')],
    ['N', 'new eval', button(page, 'Add candidate')],
    ['m', 'import', field(page, 'Claude Code')],
    [',', 'settings', field(page, 'Gigabytes to keep')],
  ])
  await auditDialog(page, 'add provider', button(page, 'Add provider'))
  await auditDialog(page, 'palette', button(page, 'Search'), page.getByRole('option'))
  await button(page, 'Import').press('Enter')
  await button(page, 'Add to the library').press('Enter')
  await runList(page).getByRole('button').press('Enter')
  await page.getByRole('log').waitFor()
  await auditKeys(page, [['4', 'source', page.getByRole('region', { name: 'Run' }).getByText('s.jsonl')]])
})

test('a run is accessible, from its question to its landing', async ({ open }) => {
  const { providers } = await scriptedModels({
    m: [
      { say: 'The **sum** is `wrong`.', ...use('edit', { path: 'sum.js', old: 'a - b', new: 'a + b' }) },
      use('ask_parent', { question: 'Is that all?', choices: ['Yes', 'No'] }),
      submit(),
    ],
  })
  const page = await openSmall(open)
  await launchSpec(page, {
    providers,
    workspace: repository({ 'sum.js': '// Adds two numbers.\nexport const sum = (a, b) => a - b || "0"\n' }),
    check: 'node -p "Array(60).fill(0).join(os.EOL)"; grep + sum.js',
    plan: [
      { key: 'right', model: 'scripted/m' },
      { key: 'wrong', command: 'echo 1 > sum.js' },
      { key: 'broken', command: 'echo 2 > other.js; exit 3' },
    ],
  })
  await expect(treeRow(page, 'wrong')).toContainText('rejected')
  await button(page, '1 waiting on you').press('Enter')
  await audit(page, 'live tree', page.getByRole('form', { name: 'Question' }))
  await auditDialog(page, 'add worker', button(page, 'Add worker'))
  await auditKeys(page, [['i', 'inbox', page.getByRole('heading', { name: 'Inbox' })]])
  await button(page, 'Yes').press('Enter')
  await runList(page).getByRole('button').press('Enter')
  await button(page, 'Open receipt').waitFor()
  await expect(page.getByRole('tree')).toBeFocused()
  await expect(treeRow(page, 'right')).toHaveAttribute('aria-selected', 'true')
  await page.keyboard.press('6')
  await auditKeys(page, [['2', 'timeline and patch', page.locator('.diff-line.add')]])
  await page.keyboard.press('7')
  await auditKeys(page, [['3', 'spend and check', page.getByRole('table', { name: 'Spend by node' })]])
  await page.keyboard.press('8')
  await auditKeys(page, [
    ['4', 'receipt and profile', page.getByRole('article', { name: 'Receipt' })],
    ['R', 'review', page.locator('.diff-line.add')],
  ])
  await auditDialog(page, 'land', button(page, 'Land…').first(), field(page, 'New branch'))
  await auditKeys(page, [['e', 'export', page.getByRole('dialog')]])
})

test('the library and a comparison are accessible', async ({ open }) => {
  const path = folder()
  for (const [name, cached] of Object.entries({ cheap: 19_000, dear: 0 })) {
    const steps = [say('Reading.'), tool('read', `The ${name} file`), call({ input: 20_000, cached })]
    scene([node('w', 0, 1000, steps), node(`${name}-only`, 0, 1)], { name, dir: join(path, name) })
  }
  const page = await openSmall(open)
  await ask(page, 'watchFolder', { path, watch: true })
  await page.keyboard.press('b')
  for (const name of ['cheap', 'dear']) await field(page, `Select ${name}`).press('Space')
  await audit(page, 'library', button(page, 'Compare'))
  await button(page, 'Compare').press('Enter')
  await audit(page, 'diff', page.getByRole('region', { name: 'Why the cost differs' }))
  await page.getByRole('button', { name: 'w changed' }).press('Enter')
  await audit(page, 'node diff', page.locator('ins'))
})

test('an eval is accessible', async ({ open, home }) => {
  const { file, dir } = writeSuite({ candidates: [PASSES, FAILS], attempts: 2 })
  await cli(['eval', file, '--dir', dir], { home })
  const page = await openSmall(open, { args: [`--open=${dir}`] })
  await audit(page, 'results', page.getByRole('img', { name: /^Pass rate against/ }))
  await button(page, 'good/answer#1: passed').press('Enter')
  await tab(page, 'Receipt').press('Enter')
  await audit(page, 'attempt', page.getByRole('list', { name: 'Chain of evidence' }))
  await auditKeys(page, [['L', 'claims', page.getByText('terminal')]])
})
