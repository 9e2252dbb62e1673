import { execFile } from 'node:child_process'
import { appendFileSync, existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { fixture, folder, read } from '../support/files.js'
import { claudeRows, codex, jsonl, runtimeTree, START } from '../support/formats.js'
import { answerDialogs, button, expect, field, runHeader, runList, tab, test, treeRow } from './app.js'

async function openFile(app, page, path) {
  await answerDialogs(app, { path })
  await button(page, 'Import').click()
  await button(page, 'Open a file…').click()
}

test('first start offers the history that it finds, which is then searched, followed and kept', async ({
  open,
  home,
}) => {
  const [main, helper] = [claudeRows({ sessionId: 's1' }), claudeRows({ sessionId: 's1', agentId: 'a' })]
  const session = '.claude/projects/app/s1.jsonl'
  const HOME = folder({
    [session]: jsonl([
      main.user(0, 'Fix the parser'),
      main.tool(1, 'm1', 't1', 'Task', { description: 'Survey the code', prompt: 'Look' }, [10, 1]),
      main.result(8, 't1', 'Surveyed'),
      main.reply(9, 'm2', 'Fixed. <img src=x onerror=alert(1)>', [10, 1]),
    ]),
    '.claude/projects/app/s1/subagents/agent-a.jsonl': jsonl([
      helper.user(2, 'Look'),
      helper.reply(3, 'm3', 'There is a zeppelin in it', [5, 1]),
    ]),
    '.codex/sessions/2026/05/01/rollout.jsonl': jsonl([
      codex.meta('p'),
      codex.message(1, 'user', 'Not wanted'),
    ]),
  })
  const { page } = await open({ env: { HOME } })
  await page.getByRole('button', { name: /Found on this machine: Claude Code, Codex/ }).click()
  await field(page, 'Codex').uncheck()
  await page.getByLabel('Keep a copy of every import').click()
  await button(page, 'Add to the library').click()
  await expect(runList(page).getByRole('button')).toHaveText([/Fix the parser.*Claude Code/])

  await page.keyboard.press('/')
  await page.keyboard.type('zeppelin')
  await page.getByRole('option', { name: /There is a zeppelin/ }).click()
  await expect(treeRow(page, 'Survey the code')).toHaveAttribute('aria-selected', 'true')
  await expect(page.getByRole('log')).toContainText('There is a zeppelin in it')

  await treeRow(page, 'Fix the parser').click()
  await expect(page.getByRole('log').locator('img')).toHaveCount(0)
  const now = (Date.now() - START) / 1000
  appendFileSync(join(HOME, session), jsonl([main.user(now, 'Now add a test')]))
  await expect(page.getByRole('log')).toContainText('Now add a test')
  await expect(page.getByRole('banner').or(runHeader(page)).first()).toContainText('running')
  await expect(field(page, 'Steer')).toHaveCount(0)

  await expect.poll(() => existsSync(join(home, 'kept', HOME, session))).toBe(true)
  rmSync(join(HOME, '.claude'), { recursive: true })
  await tab(page, 'Source').click()
  await expect(page.getByRole('region', { name: 'Run' })).toContainText(join(home, 'kept'))
  await tab(page, 'Tree').click()
  await expect(treeRow(page, 'Survey the code')).toBeVisible()
})

test('a program that sends traces appears in the window, and its run can be exported', async ({ open }) => {
  const { app, page } = await open()
  await button(page, 'Import').click()
  await field(page, 'Port').fill('0')
  await button(page, 'Start receiving').click()
  const [name, url] = (await page.getByText('OTEL_EXPORTER_OTLP_ENDPOINT=').textContent()).split('=')
  await promisify(execFile)(process.execPath, [fixture('instrumented.mjs')], {
    env: { [name]: url },
  })
  await runList(page)
    .getByRole('button', { name: /research/ })
    .click()
  await treeRow(page, 'chat').click()
  await expect(page.getByRole('log')).toContainText('Scattering')

  const path = join(folder(), 'nodes.csv')
  await answerDialogs(app, { path })
  await page.keyboard.press('e')
  await page.getByRole('dialog').getByText('CSV', { exact: true }).click()
  await button(page.getByRole('dialog'), 'Export…').click()
  await expect(page.getByRole('dialog')).toHaveCount(0)
  expect(read(path)).toMatch(/,chat,chat,model call,gpt-4o,.*,120,0,0,8,reported,/)
})

test('a live agent-runtime run is cancelled from the window, and a file of no known format is refused', async ({
  open,
}) => {
  const tree = runtimeTree('r')
  const dir = folder({
    'spawn-journal.jsonl': `${jsonl([tree.begin, tree.spawned(0, 'r'), tree.spawned(1, 'r:s0', 'r', { label: 'coder' })])}oops\n`,
    'supervise.lock': JSON.stringify({ pid: process.pid }),
  })
  const { app, page } = await open()
  await openFile(app, page, join(folder({ 'notes.txt': 'Dear diary' }), 'notes.txt'))
  await expect(page.getByRole('alert')).toContainText('is of no format that Treeline reads')

  await openFile(app, page, join(dir, 'spawn-journal.jsonl'))
  await expect(page.getByText('spawn-journal.jsonl:4: is not valid JSON')).toBeVisible()
  await treeRow(page, 'coder').click()
  await expect(field(page, 'Steer')).toBeVisible()
  await button(page, 'Cancel run').click()
  await button(page.getByRole('dialog'), 'Cancel run').click()
  await expect.poll(() => existsSync(join(dir, 'cancellations/run.request.json'))).toBe(true)
})
