import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { listen } from '../../src-main/transport/loopback.ts'
import { folder, read } from '../support/files.js'
import { jsonl, recordsSaying } from '../support/formats.js'
import { hostileText } from '../support/hostile.js'
import { scriptedModels } from '../support/scripted.js'
import { pathWith } from '../support/stand-ins.js'
import { ask, button, expect, field, launchSpec, test, treeRow } from './app.js'

test('the page has no Node, no network, no inline script and nowhere to go', async ({ open }) => {
  const requests = []
  await using server = await listen(
    async (request, response) => void response.end(String(requests.push(request.url))),
  )
  const url = `http://127.0.0.1:${server.port}/`
  const say = `<img src="${url}html" onerror="window.ran = 1"> ![picture](${url}markdown) [link](javascript:window.ran=1)`
  const { providers } = await scriptedModels({ m: [{ say }] })
  const { app, page } = await open()
  await launchSpec(page, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  await treeRow(page, 'a').click()
  await expect(page.getByRole('log')).toContainText('<img src=')
  await expect(page.getByRole('log').locator('img, [href^="javascript"]')).toHaveCount(0)

  const seen = await page.evaluate(async (target) => {
    document.body.append(Object.assign(document.createElement('script'), { textContent: 'window.ran = 1' }))
    const fetched = await fetch(target).then(
      () => true,
      () => false,
    )
    return {
      fetched,
      ran: window.ran,
      node: typeof require + typeof process,
      bridge: Object.keys(window.treeline),
    }
  }, url)
  expect(seen).toEqual({
    fetched: false,
    ran: undefined,
    node: 'undefinedundefined',
    bridge: ['call', 'pathOf', 'onNotice'],
  })

  const afterLeaving = await app.evaluate(async ({ BrowserWindow }, target) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]
    const tried = new Promise((resolve) => webContents.once('will-navigate', resolve))
    void webContents.executeJavaScript(`location.href = ${JSON.stringify(target)}`)
    return { prevented: (await tried).defaultPrevented, ...webContents.getLastWebPreferences() }
  }, url)
  expect(afterLeaving).toMatchObject({
    prevented: true,
    sandbox: true,
    contextIsolation: true,
    nodeIntegration: false,
  })
  expect(requests).toEqual([])
})

test('every text of a worker and of an import stays text in every pane', async ({ open }) => {
  const text = hostileText('ran')
  const files = Object.entries(recordsSaying(text)).map(([format, records]) => [format, jsonl(records)])
  const imports = folder({
    '<img src=x onerror=window.ran=1>': '['.repeat(600),
    ...Object.fromEntries(files),
  })
  const { page } = await open({ args: [`--open=${imports}`] })
  const expectTextInEveryTab = async () => {
    const tabs = page.getByRole('tab')
    await expect(tabs.first()).toBeVisible()
    for (let index = (await tabs.count()) - 1; index >= 0; index--) {
      await tabs.nth(index).click()
      await expect(page.locator('body')).toContainText('<img src=x')
      await expect(page.locator('[onerror]')).toHaveCount(0)
    }
  }
  await expect.poll(() => page.getByRole('treeitem').count()).toBeGreaterThan(files.length)
  await page.getByRole('treeitem').nth(1).click()
  await expectTextInEveryTab()

  const command = 'cat > "<img src=x onerror=window.ran=1>"; cat ./*img*'
  await launchSpec(page, {
    task: text,
    workspace: folder({ a: '' }),
    check: 'cat ./*img*',
    plan: [{ key: text, command }],
  })
  await expect(page.getByRole('treeitem')).toHaveCount(2)
  await expect(page.getByRole('treeitem').nth(1)).toContainText(/delivered/i)
  await page.getByRole('treeitem').nth(1).click()
  await page.getByRole('tab', { name: 'Transcript' }).click()
  await expect(page.getByRole('log')).toContainText('<img src=x')
  await expectTextInEveryTab()

  expect(await page.evaluate(() => window.ran)).toBeUndefined()
})

test("started from a launcher, it has the login shell's PATH, and a worker has none of its keys", async ({
  open,
}) => {
  const profile = `export PATH=${pathWith({ 'own-tool': 'echo "Found it, with [$OPENAI_API_KEY]"' })} OPENAI_API_KEY=sk-from-the-profile`
  const HOME = folder({ '.profile': profile, '.zshrc': profile })
  const { page } = await open({ env: { SHLVL: '', HOME } })
  await launchSpec(page, { plan: [{ key: 'a', command: 'own-tool' }] })
  await treeRow(page, 'a').click()
  await expect(page.getByRole('log')).toContainText('Found it, with []')
})

test('the host parses every input', async ({ open }) => {
  const { page } = await open()
  await button(page, 'Settings').waitFor()
  const calls = [
    ['constructor', {}],
    ['blob', { run: '/', blob: '../run.json', offset: 0 }],
    ['choosePath', { purpose: 1 }],
    ['overview', null],
  ]
  const errors = await Promise.all(calls.map(async (call) => (await ask(page, ...call)).error))
  expect(errors).toEqual([
    'There is no method named constructor',
    expect.stringMatching(/^blob: /),
    expect.stringMatching(/^purpose: /),
    'is required',
  ])
})

test('with no keyring, a saved key is gone after a restart, while settings stay', async ({ open, home }) => {
  const first = await open()
  await button(first.page, 'Settings').click()
  await expect(first.page.getByText('kept in memory until you quit')).toBeVisible()
  await ask(first.page, 'saveKey', { id: 'openai', key: 'sk-only-in-memory' })
  await expect(first.page.getByRole('form', { name: 'openai' })).toContainText('key saved')
  await field(first.page, 'Dark').click()
  await expect
    .poll(() => first.page.evaluate(() => matchMedia('(prefers-color-scheme: dark)').matches))
    .toBe(true)
  await first.app.close()
  expect(existsSync(join(home, 'keys.json'))).toBe(false)
  expect(read(home, 'settings.json')).not.toContain('sk-')

  const { page } = await open({ env: { ANTHROPIC_API_KEY: 'sk-from-the-environment' } })
  await button(page, 'Settings').click()
  await expect(page.getByRole('form', { name: 'openai' })).toContainText('no key')
  await expect(page.getByRole('form', { name: 'anthropic' })).toContainText('key from ANTHROPIC_API_KEY')
  await expect(field(page, 'Dark')).toBeChecked()
})
