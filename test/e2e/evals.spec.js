import { cli } from '../support/cli.js'
import { ANSWER, dyingAt, FAILS, PASSES, writeSuite } from '../support/evals.js'
import { folder } from '../support/files.js'
import { shellGate } from '../support/processes.js'
import { scriptedModels, submit, use } from '../support/scripted.js'
import { answerDialogs, button, expect, field, launchSpec, tab, test, treeRow } from './app.js'
import { auditOpenDialog } from './audit.js'

const group = (page, name) => page.getByRole('group', { name, exact: true })
const standing = (page, name) =>
  page.getByRole('table', { name: 'Candidates' }).getByRole('row').filter({ hasText: name })

async function launchFile({ app, page }, file) {
  await button(page, 'Settings').waitFor()
  await page.keyboard.press('N')
  await page.getByRole('radio', { name: 'From a file' }).click()
  await answerDialogs(app, { path: file })
  await button(page, 'Choose…').click()
  await expect(page.getByRole('status').filter({ hasText: '×' })).toBeVisible()
  await button(page, 'Launch').click()
}

test('an eval is written in the form, fills its matrix live, and each cell leads to its evidence', async ({
  open,
}) => {
  const { page } = await open()
  const held = shellGate()
  await button(page, 'Settings').waitFor()
  await page.keyboard.press('N')
  await button(page, 'Add candidate').click()
  const waits = `${held.wait}; ${PASSES.command}`
  for (const [index, { name, command }] of [{ ...PASSES, command: waits }, FAILS].entries()) {
    const row = group(page, `candidate ${index + 1}`)
    await row.getByRole('radio', { name: 'Command' }).click()
    await field(row, 'Name').fill(name)
    await row.getByRole('textbox', { name: 'Command' }).fill(command)
  }
  const task = group(page, 'task 1')
  await field(task, 'Task').fill(ANSWER.task)
  await field(page, 'Attempts at each task').fill('4')
  await field(page, 'At once').fill('8')
  await page.getByText('More for the suite').click()
  await page.getByRole('textbox', { name: 'Its other settings, as YAML' }).fill('sandbox: off')
  await button(page, 'Launch').click()
  await expect(field(task, 'Check')).toBeFocused()
  await field(task, 'Check').fill(ANSWER.check)
  await button(page, 'Launch').click()

  await expect(button(page, 'bad/task-1#4: failed')).toBeVisible()
  await expect(button(page, 'good/task-1#1: running')).toBeVisible()
  held.open()
  await expect(page.getByText(/^good does better than bad/)).toBeVisible()
  await expect(standing(page, 'good')).toContainText('100%51%–100%')
  await expect(page.getByRole('img', { name: 'Pass rate against time per attempt' })).toContainText('good')

  await button(page, 'good/task-1#1: passed').click()
  await expect(page.getByRole('heading', { name: 'good/task-1#1' })).toBeVisible()
  await tab(page, 'Transcript').click()
  await expect(page.getByText('Done', { exact: true }).first()).toBeVisible()
  await button(page, 'good/task-1#1: passed').focus()
  for (const key of [...Array(4).fill('ArrowRight'), 'Enter']) await page.keyboard.press(key)
  await expect(page.getByRole('heading', { name: 'bad/task-1#1' })).toBeVisible()
  await tab(page, 'Check').click()
  await tab(page, 'Receipt').click()
  const chain = page.getByRole('list', { name: 'Chain of evidence' })
  await chain.getByText('Grade', { exact: true }).click()
  await expect(chain).toContainText('exit 1')
  await chain.getByText('Outcome', { exact: true }).click()
  await button(chain, 'Open the patch').click()
  await expect(page.getByRole('region', { name: 'Node' })).toContainText(/answer.*no/s)

  await page.keyboard.press('Escape')
  await page.getByRole('slider').fill('1')
  await expect(button(page, 'good/task-1#1: queued')).toBeVisible()
})

test('a suite with models shows cost, judges and regressions, and two attempts can be compared', async ({
  open,
  home,
}) => {
  const answers = (text) => [use('shell', { command: `echo ${text} > answer` }), submit(`I said ${text}`)]
  const { providers } = await scriptedModels({
    right: answers('yes'),
    wrong: answers('no'),
    judge: [{ say: '{"score": 0.9, "reason": "It is brief"}' }],
  })
  const suite = (model) =>
    writeSuite({
      name: 'Answers',
      providers,
      judge: 'scripted/judge',
      attempts: 2,
      candidates: [
        { name: 'steady', model: 'scripted/right' },
        { name: 'changed', model },
      ],
      tasks: ['first', 'second', 'third'].map((name) => ({
        ...ANSWER,
        name,
        assert: [{ file: 'answer' }, { judge: 'It is brief' }],
      })),
    }).file
  await cli(['eval', suite('scripted/right')], { home })
  const opened = await open()
  const { page } = opened
  await launchFile(opened, suite('scripted/wrong'))

  await expect(page.getByText(/^steady does better than changed at these tasks/)).toBeVisible()
  await expect(button(page, 'changed/third#2: failed')).toBeVisible()
  await expect(page.getByRole('columnheader', { name: 'Judge' })).toBeVisible()
  await expect(page.getByRole('img', { name: 'Pass rate against cost per attempt' })).toBeVisible()
  await page.getByLabel('Against an earlier eval').selectOption({ index: 1 })
  await page.getByText('Worse at 3 tasks').click()
  await expect(page.getByText('first: 100% before, 0% now')).toBeVisible()

  await button(page, 'steady/first#1: passed').click()
  await tab(page, 'Check').click()
  await expect(page.getByRole('list', { name: 'Assertions' })).toContainText('It is brief')
  await page
    .getByRole('button', { name: /^Compare/ })
    .last()
    .click()
  await button(page, 'changed/first#1: failed').click()
  await page
    .getByRole('button', { name: /^Compare/ })
    .last()
    .click()
  await page.getByRole('list', { name: 'Nodes' }).getByRole('button').first().click()
  await expect(page.getByText('I said no').first()).toBeVisible()
})

test("a dead process's claim is recovered from the table, and another's signature can be trusted", async ({
  open,
}) => {
  const { file, dir } = writeSuite({ attempts: 3, concurrency: 1 })
  await cli(['eval', file, '--dir', dir], { env: dyingAt(16), home: folder() })
  const { page } = await open({ args: [`--open=${dir}`] })
  await expect(button(page, 'good/answer#2: interrupted')).toBeVisible()
  await tab(page, 'Claims').click()
  const row = page.getByRole('row').filter({ hasText: 'good/answer#2' })
  await expect(row).toContainText('may run')
  await button(row, 'Recover').click()
  await expect(row).toContainText('terminal')

  await button(page, 'Verify').click()
  await expect(page.getByRole('alert')).toContainText('has no result for good/answer#3')
  await button(page, 'Resume').click()
  await expect(page.getByRole('row').filter({ hasText: 'good/answer#3' })).toContainText('passed')
  await expect(page.getByRole('main').getByText('done', { exact: true })).toBeVisible()
  await button(page, 'Verify').click()
  await button(page, 'Trust…').click()
  await field(page, 'Whose it is').fill('the build server')
  await auditOpenDialog(page, 'trust')
  await button(page, 'Trust').click()
  await expect(page.getByText('Signed by the build server.')).toBeVisible()
})

test('a worker is saved as a candidate, and tried in an eval', async ({ open }) => {
  const { page } = await open()
  await launchSpec(page, { plan: [{ key: 'keeper', command: PASSES.command }] })
  await treeRow(page, 'keeper').click()
  await button(page, 'Save as a candidate').click()
  await auditOpenDialog(page, 'save a candidate')
  await button(page, 'Save').click()
  await button(page, 'Use it in an eval').click()
  await field(page, 'Task').fill(ANSWER.task)
  await field(page, 'Check').fill(ANSWER.check)
  await button(page, 'Launch').click()
  await expect(button(page, 'keeper/task-1#1: passed')).toBeVisible()
})
