import { join } from 'node:path'
import { writeSpec } from '../support/cli.js'
import { everythingIn, fingerprint, folder, git, read, write } from '../support/files.js'
import { ENV_SECRET, pnpmWorkspace } from '../support/monorepo.js'
import { gate, lastMessage, scriptedModels, submit, use } from '../support/scripted.js'
import { answerDialogs, button, expect, field, region, runHeader, tab, test } from './app.js'
import { auditOpenDialog } from './audit.js'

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
