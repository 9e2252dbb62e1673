import { cli, writeSpec } from '../support/cli.js'
import { writeSuite } from '../support/evals.js'
import { ask, button, expect, quit, runList, test } from './app.js'

const boundsOf = (app) => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].getBounds())

test('the window comes back where it was, or as near as the display allows', async ({ open }) => {
  let { app, page } = await open()
  const reopenedAt = async (bounds) => {
    await button(page, 'Settings').waitFor()
    await app.evaluate(({ BrowserWindow }, to) => BrowserWindow.getAllWindows()[0].setBounds(to), bounds)
    await expect.poll(() => boundsOf(app)).toEqual(bounds)
    await quit(app)
    ;({ app, page } = await open())
    return boundsOf(app)
  }
  const place = { x: 40, y: 30, width: 1000, height: 640 }
  expect(await reopenedAt(place)).toEqual(place)
  expect(await reopenedAt({ ...place, x: -900 })).toEqual({ ...place, x: 0 })
})

test('the menu lists recent runs, and opens one', async ({ open, home }) => {
  await cli(['run', writeSpec({ name: 'Salt & pepper', plan: [{ key: 'a', command: 'true' }] }).file], {
    home,
  })
  const { app, page } = await open()
  const clickRecent = () =>
    app.evaluate(({ Menu }) => {
      const file = Menu.getApplicationMenu().items.find(({ label }) => label === 'File')
      const [first] = file.submenu.items.find(({ label }) => label === 'Recent runs').submenu.items
      if (first.visible) first.click()
      return first.label
    })
  await button(page, 'Settings').waitFor()
  await expect.poll(clickRecent).toBe('Salt && pepper')
  await expect(page.getByRole('heading', { name: 'Salt & pepper' })).toBeVisible()
})

test("an eval's TypeScript runs in the app", async ({ open }) => {
  const code = `import { defineEval } from 'treeline'
    export default defineEval({ async test(t) { const { reply }: { reply: string } = await t.send('Go'); t.assert(reply, 'it replies') } })`
  const { page } = await open()
  await button(page, 'Settings').waitFor()
  await ask(page, 'launchEval', { file: writeSuite({ tasks: ['t.ts'] }, { 't.ts': code }).file })
  await runList(page).getByRole('button').first().click()
  await expect(button(page, 'good/t#1: passed')).toBeVisible()
})
