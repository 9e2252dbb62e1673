import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { writeSpec } from '../support/cli.js'
import {
  eventsOf,
  everythingIn,
  fingerprint,
  folder,
  git,
  read,
  repository,
  write,
} from '../support/files.js'
import { ENV_SECRET, pnpmWorkspace } from '../support/monorepo.js'
import { gate, lastMessage, scriptedModels, submit, use } from '../support/scripted.js'
import {
  answerDialogs,
  button,
  expect,
  field,
  launchSpec,
  region,
  runHeader,
  tab,
  test,
  treeRow,
} from './app.js'
import { auditOpenDialog } from './audit.js'
import { launchChromium } from './browser.js'

const CORE = 'packages/core/index.js'
const edit = (old, text) => use('edit', { path: CORE, old, new: text })

async function comment(scope, line, text) {
  await button(scope, `Comment on line ${line}`).click()
  await field(scope, `Your comment on line ${line}`).fill(text)
}

test('race, comment, ask for changes and land, on a pnpm workspace', async ({ open, home }) => {
  test.setTimeout(180_000)
  const [opened, inTerminal] = [folder(), folder()]
  const { path: workspace, PATH } = await pnpmWorkspace({
    code: `echo "$1" > ${opened}/path`,
    'x-terminal-emulator': `pwd > ${inTerminal}/path`,
  })
  const before = fingerprint(workspace)
  const commented = gate()
  const { providers, asked } = await scriptedModels({
    exact: [
      edit('ms(text)', 'ms(text) / 1000'),
      use('shell', { command: 'pnpm test' }),
      submit('Divides by 1000'),
      edit('/ 1000', '/ 1e3'),
      submit('Uses 1e3'),
    ],
    rounds: [
      edit('ms(text)', 'Math.round(ms(text) / 1000)'),
      use('shell', { command: 'echo "throw 1" > packages/core/index.test.js' }),
      submit(),
    ],
    wrong: [edit('ms(text)', 'ms(text) / 100'), () => commented.promise.then(() => submit()), submit()],
  })
  const { app, page } = await open({ env: { PATH } })
  const plan = ['exact', 'rounds', 'wrong'].map((key) => ({ key, model: `scripted/${key}` }))
  const { file: specFile } = writeSpec({ task: 'Give seconds, not milliseconds', workspace, providers, plan })

  await test.step('approve the proposed set-up, and launch', async () => {
    await button(page, 'New run').click()
    await answerDialogs(app, { path: specFile })
    await button(page, 'Load spec…').click()
    const setUp = region(page, 'Set-up')
    await expect(field(setUp, 'Its settings')).toHaveValue(/pnpm install --frozen-lockfile[\s\S]*- \.env/)
    await button(setUp, 'Approve').click()
    await expect(setUp).toContainText('approved')
    await expect(field(page, 'Check')).toHaveAttribute('placeholder', 'pnpm test')
    await button(page, 'Launch').click()
  })

  await test.step('comment on a worker that is still at work', async () => {
    await tab(page, 'Review').click()
    const wrong = region(page, 'wrong')
    await expect(wrong).toContainText('ms(text) / 100', { timeout: 60_000 })
    await comment(wrong, 3, 'Is 100 right?')
    await button(wrong, 'Send comments (1)…').click()
    await button(page, 'Send as a steer').click()
    await expect(page.getByRole('dialog')).toBeHidden()
    commented.open()
    await expect(wrong).toContainText('rejected', { timeout: 60_000 })
    expect(lastMessage(asked('wrong').at(-1))).toContain(
      `On ${CORE}, line 3:\n> exports.seconds = (text) => ms(text) / 100\nIs 100 right?`,
    )
  })

  await test.step('compare the results, and ask one for changes', async () => {
    await expect(runHeader(page)).toContainText('delivered', { timeout: 60_000 })
    await expect(region(page, 'rounds')).toContainText(/delivered[\s\S]*2 files[\s\S]*its own tests fail/)
    await page
      .getByRole('list', { name: 'Changed files' })
      .getByRole('button', { name: 'index.test.js' })
      .click()
    await expect(region(page, 'exact')).toContainText('It does not change this file.')
    await page.keyboard.press('k')
    await button(region(page, 'wrong'), 'Pick').click()
    await expect(region(page, 'wrong')).toContainText('your pick')
    await button(region(page, 'exact'), 'Pick').click()
    await comment(region(page, 'exact'), 3, 'Write it as 1e3')
    await button(region(page, 'exact'), 'Request changes (1)…').click()
    await auditOpenDialog(page, 'request changes')
    await button(page.getByRole('dialog'), 'Request changes').click()

    await expect(runHeader(page)).toContainText(/Changes to exact.*delivered/, {
      timeout: 60_000,
    })
    await expect(page.locator('.diff-line.del')).toContainText('ms(text) / 1000')
    await expect(page.locator('.diff-line.add')).toContainText('ms(text) / 1e3')
    expect(JSON.stringify(asked('exact').at(-1).messages)).toContain('Signing with [redacted]')
  })

  await test.step('edit its workspace by hand, and check that', async () => {
    await button(page, 'Open in editor').click()
    await expect.poll(() => everythingIn(opened)).toContain('work')
    await button(page, 'Open terminal').click()
    await expect.poll(() => everythingIn(inTerminal)).toContain(read(opened, 'path').trim())
    write(read(opened, 'path').trim(), { 'NOTES.md': 'Seconds now\n' })
    await page.evaluate(() => window.dispatchEvent(new Event('focus')))
    await button(page, 'Check my edits').click()
    await expect(runHeader(page)).toContainText(/Your edits to exact.*delivered/, {
      timeout: 60_000,
    })
    await expect(page.locator('.diff-line.add')).toContainText('Seconds now')
  })

  await test.step('land it', async () => {
    expect(fingerprint(workspace)).toEqual(before)
    await button(page, 'Land…').click()
    await field(page, 'New branch').fill('fix/seconds')
    await button(page.getByRole('dialog'), 'Land').click()
    await expect(page.getByText(/exact landed on fix\/seconds/)).toBeVisible({ timeout: 60_000 })
    expect(git(workspace, 'diff', '--name-only', 'HEAD', 'fix/seconds')).toBe(`NOTES.md\n${CORE}\n`)
    expect(git(workspace, 'show', `fix/seconds:${CORE}`)).toContain('ms(text) / 1e3')
    expect(git(workspace, 'status', '--porcelain')).toBe('')
    await button(page, 'More for exact').click()
    await button(page, 'Copy summary').click()
    await expect
      .poll(() => app.evaluate(({ clipboard }) => clipboard.readText()))
      .toMatch(/^## Task\n\nGive seconds[\s\S]*`pnpm test` passed/)
    expect(everythingIn(join(home, 'runs'))).not.toContain(ENV_SECRET)
  })
})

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
