import { spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { dateParser, everythingIn, fingerprint, read } from '../support/files.js'
import { lastMessage, never, scriptedModels, submit, use } from '../support/scripted.js'
import {
  addScriptedProvider,
  answerDialogs,
  ask,
  button,
  expect,
  field,
  runList,
  tab,
  test,
  treeRow,
} from './app.js'

const SOURCE = 'src/parse-date.js'
const KEY = 'sk-typed-into-settings'
const testsPass = (cwd) => spawnSync(process.execPath, ['check.js'], { cwd }).status === 0

/** The scripted worker stalls until it is interrupted, and fixes each bug only when the person says so. */
function worker(request) {
  const last = lastMessage(request)
  if (last.includes('Look at leap years')) {
    const fix = [
      'edit',
      {
        path: SOURCE,
        old: 'year % 4 === 0',
        new: 'year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)',
      },
    ]
    return {
      say: 'The **century rule** is missing.',
      call: [fix, ['ask_parent', { question: 'Fix offsets too?', choices: ['Yes', 'No'] }]],
    }
  }
  if (last === 'Yes')
    return use('edit', {
      path: SOURCE,
      old: '+ Number(offsetMinutes)',
      new: "+ (sign === '-' ? -1 : 1) * offsetMinutes",
    })
  return last.startsWith('Edited') ? submit('Both are fixed') : never()
}

test('launch from the form, steer, answer, verify and apply', async ({ open, home }) => {
  const workspace = dateParser()
  const untouched = fingerprint(workspace)
  const boss = (request) => {
    if (request.messages.length === 2) return use('spawn_worker', { key: 'fixer' })
    return lastMessage(request).includes('"delivered"') ? submit() : use('await_event')
  }
  const model = await scriptedModels({ boss, worker })
  const { app, page } = await open()

  await addScriptedProvider(page, model)
  await field(page, 'Key for scripted').fill(KEY)
  await button(page, 'Save and test').click()
  await expect(page.getByText('Connected.')).toBeVisible()

  await button(page, 'New run').click()
  await field(page, 'Task').fill('Make the date parser pass its tests')
  await answerDialogs(app, { path: workspace })
  await button(page, 'Choose a folder').click()
  await field(page, 'Check').fill('npm test')
  await expect(page.getByRole('list', { name: 'Protected files' }).getByRole('listitem')).toHaveText([
    'check.js',
    'package.json (test settings only)',
    'test/parse-date.test.js',
  ])
  await field(page, 'Model').fill('scripted/worker')
  await field(page, "Supervisor's model").fill('scripted/boss')
  await field(page, 'Tokens').fill('500k')
  await button(page, 'Launch').click()

  await treeRow(page, 'fixer').click()
  await expect(treeRow(page, 'fixer')).toContainText('thinking')
  await expect(page.getByText('/ 500k', { exact: true })).toBeVisible()
  const transcript = page.getByRole('log')
  await field(page, 'Steer').fill('Keep it small')
  await page.keyboard.press('Enter')
  await expect(transcript.getByText('queued for its next turn')).toBeVisible()
  await expect(field(page, 'Steer')).toHaveValue('')
  await field(page, 'Steer').fill('Look at leap years')
  await field(page, 'Interrupt').check()
  await button(page, 'Send').click()
  await expect(transcript.getByText('delivered', { exact: true })).toHaveCount(2)
  await expect(transcript.getByRole('strong')).toHaveText('century rule')

  await expect(button(page, '1 waiting on you')).toBeVisible()
  await page.keyboard.press('i')
  await expect(page.getByRole('form', { name: 'Question' })).toContainText('Fix offsets too?')
  await button(page, 'Yes').click()
  await expect(page.getByText('Nothing waits on you')).toBeVisible()

  await runList(page).getByRole('button').click()
  await button(page, 'Open receipt').click()
  const receipt = page.getByRole('article', { name: 'Receipt' })
  await expect(receipt.getByRole('heading', { name: 'Delivered' })).toBeVisible()
  await receipt.getByRole('button', { name: 'fixer' }).click()
  await expect(page.locator('.diff-line.add').first()).toContainText('year % 400 === 0')
  await tab(page, 'Check').click()
  await expect(page.getByText('pass 3')).toBeVisible()
  await button(receipt, 'Verify').click()
  await expect(receipt.getByText('Intact')).toBeVisible()

  expect(fingerprint(workspace)).toEqual(untouched)
  expect(testsPass(workspace)).toBe(false)
  await button(receipt, 'Apply').click()
  await expect(receipt.getByText('Applied to 1 file')).toBeVisible()
  expect(testsPass(workspace)).toBe(true)
  expect(everythingIn(home)).not.toContain(KEY)

  const [{ dir }] = (await ask(page, 'listRuns')).value.rows
  writeFileSync(join(dir, 'receipt.json'), read(dir, 'receipt.json').replace('fixer', 'mixer'))
  await button(receipt, 'Verify').click()
  await expect(receipt.getByRole('alert')).toContainText('does not match the journal')
})

test("in the demo, the person's steer and answer end up in the patch", async ({ open }) => {
  const { page } = await open()
  await page.getByRole('button', { name: 'Run the demo' }).click()
  await expect(page.getByText('scripted model').first()).toBeVisible()
  await button(page, '1 waiting on you').click()
  await field(page, 'Steer').fill('Mention the century rule')
  await page.keyboard.press('Enter')
  await expect(page.getByText('queued for its next turn')).toBeVisible()
  await button(page, 'Drop').click()
  await button(page, 'Open receipt').click()
  await expect(page.getByRole('list', { name: 'Evidence' })).toContainText(
    'Restored before the check: test/parse-date.test.js',
  )
  await button(page, 'Apply').click()
  const workspace = await page
    .getByRole('status')
    .filter({ hasText: 'Applied' })
    .locator('code')
    .textContent()
  expect(read(workspace, 'NOTES.md')).toContain('Mention the century rule')
  expect(read(workspace, SOURCE)).not.toContain('2000')
  expect(testsPass(workspace)).toBe(true)
})
