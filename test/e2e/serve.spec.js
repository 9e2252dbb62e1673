import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { cli, startCli, writeSpec } from '../support/cli.js'
import { folder, read } from '../support/files.js'
import { lastMessage, scriptedModels, submit, use } from '../support/scripted.js'
import { test as base, button, expect, field, treeRow } from './app.js'
import { auditOpenDialog } from './audit.js'
import { launchChromium } from './browser.js'

/** Stands in for `ssh -L`: another port, which can go down, or lose the replies to what it has passed on. */
async function tunnelTo(port) {
  const sockets = new Set()
  const tunnel = { isUp: true, losesReplyTo: undefined }
  const server = createServer((near) => {
    if (!tunnel.isUp) return near.destroy()
    const far = connect(port, '127.0.0.1')
    let isLosing = false
    near.on('data', (bytes) => {
      if (!tunnel.losesReplyTo || !bytes.includes(tunnel.losesReplyTo)) return
      isLosing = true
      tunnel.losesReplyTo = undefined
    })
    near.pipe(far).on('data', (bytes) => (isLosing ? near.destroy() : near.write(bytes)))
    for (const socket of [near, far]) {
      sockets.add(socket)
      socket.on('error', () => {}).on('close', () => [near, far].map((each) => each.destroy()))
    }
  }).unref()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const cut = () => {
    tunnel.isUp = false
    for (const socket of sockets) socket.destroy()
  }
  return Object.assign(tunnel, { port: server.address().port, cut })
}

const test = base.extend({
  serve: async ({ home }, use) => {
    const started = []
    await use(async (port = 0) => {
      const server = startCli(['serve', '--port', String(port)], { home })
      started.push(server)
      await expect.poll(() => server.output.stdout).toContain('\n')
      return { ...server, url: new URL(server.output.stdout) }
    })
    for (const { child } of started) child.kill()
    await Promise.all(started.map(({ done }) => done))
  },
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  page: async ({}, use) => {
    const browser = await launchChromium()
    const page = await browser.newPage()
    const errors = []
    page.on('pageerror', (error) => errors.push(error.message))
    await use(page)
    await browser.close()
    expect(errors).toEqual([])
  },
})

async function loadAsking(page) {
  const { providers } = await scriptedModels({
    asker: (request) =>
      lastMessage(request) === 'Yes'
        ? submit('Done')
        : use('ask_parent', { question: 'Go on?', choices: ['Yes', 'No'] }),
  })
  const { file } = writeSpec({
    task: 'Ask first',
    providers,
    plan: [{ key: 'asker', model: 'scripted/asker' }],
  })
  await button(page, 'New run').click()
  await page.getByRole('button', { name: /^Load/ }).click()
  await field(page, 'Path on the server').fill(join(folder(), 'gone.json'))
  await page.keyboard.press('Enter')
  await auditOpenDialog(page, 'path on the server')
  await expect(page.getByRole('dialog')).toContainText('does not exist')
  await field(page, 'Path on the server').fill(file)
  await page.keyboard.press('Enter')
  await expect(field(page, 'Task').first()).toHaveValue('Ask first')
  return file
}

test('through a tunnel that breaks, a run is launched once, followed and answered, and the page keeps its place', async ({
  serve,
  page,
  home,
}) => {
  const { url } = await serve()
  const tunnel = await tunnelTo(url.port)
  await page.goto(`http://localhost:${tunnel.port}/${url.hash}`)
  await loadAsking(page)
  expect(page.url()).toBe(`http://localhost:${tunnel.port}/`)
  tunnel.losesReplyTo = '"method":"launch"'
  await button(page, 'Launch').click()
  await treeRow(page, 'asker').click()
  await expect(page).toHaveTitle('(1) Treeline')
  const { json: runs } = await cli(['list', '--json'], { home })
  expect([runs.length, tunnel.losesReplyTo]).toEqual([1, undefined])

  await page.reload()
  await field(page, 'Steer').fill('Half a thought')
  tunnel.cut()
  await expect(page.getByText('The connection is lost')).toBeVisible()
  await cli(['spawn', runs[0].id, 'meanwhile', '--command', 'true'], { home })
  tunnel.isUp = true
  await expect(treeRow(page, 'meanwhile')).toBeVisible()
  await expect(field(page, 'Steer')).toHaveValue('Half a thought')

  tunnel.cut()
  await button(page, 'Yes').click()
  tunnel.isUp = true
  await expect(button(page, 'Open receipt')).toBeVisible()
  await expect(page.getByText('The connection is lost')).toBeHidden()
})

test('a stopped server pauses its runs, and the page goes on with the address of the next', async ({
  serve,
  page,
}) => {
  const first = await serve()
  await page.goto(first.url.href)
  const file = await loadAsking(page)
  const before = read(file)
  await page.getByRole('button', { name: /^Save/ }).click()
  await field(page, 'Path on the server').fill(file)
  await page.keyboard.press('Enter')
  await button(page, 'Replace').waitFor()
  await button(page, 'Back').click()
  expect(read(file)).toBe(before)

  await button(page, 'Launch').click()
  await expect(page).toHaveTitle('(1) Treeline')
  first.child.kill('SIGINT')
  expect((await first.done).code).toBe(0)
  const second = await serve(first.url.port)
  await expect(page.getByText('Paste the address')).toBeVisible()
  await page.goto(second.url.href)
  await button(page, 'Resume').click()
  await expect(page).toHaveTitle('(1) Treeline')

  await button(page, 'Settings').click()
  await page.getByRole('radio', { name: 'Dark' }).click()
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark')
})
