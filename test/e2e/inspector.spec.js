import { createHash } from 'node:crypto'
import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cli, ON_DISPLAY } from '../support/cli.js'
import { folder, read } from '../support/files.js'
import { generateRun } from '../support/generate.js'
import { call, node, say, scene, tool } from '../support/scenes.js'
import { lastMessage, scriptedModels, submit, use } from '../support/scripted.js'
import {
  answerDialogs,
  ask,
  button,
  expect,
  field,
  launchSpec,
  runHeader,
  runList,
  tab,
  test,
  treeRow,
} from './app.js'
import { auditOpenDialog } from './audit.js'

const at = (time, events) => events.map((event) => ({ ...event, at: time }))
const opening = (dir) => ({ args: [`--open=${dir}`] })

const story = () =>
  scene([
    node(
      'early',
      0,
      2000,
      [
        call({ from: 0, to: 1000 }),
        at(1000, say('I looked at the parser.')),
        at(1500, tool('shell', 'It broke', true)),
      ],
      { settled: { verdict: 'rejected' } },
    ),
    node('late', 2000, 4000, [call({ from: 2000, to: 3000, rate: 30_000 }), at(3000, say('I fixed it.'))], {
      settled: { verdict: 'delivered', score: 3 },
    }),
  ])

test('replay: every pane goes back, by scrubber, step, jump and play', async ({ open, home }) => {
  const dir = story()
  const { page } = await open(opening(dir))
  const scrubber = page.getByRole('slider', { name: 'Position in the run' })
  await expect(treeRow(page, 'late')).toContainText('score 3')
  await expect(runHeader(page)).toContainText('$0.05')

  await page.keyboard.press('f')
  await expect(page.locator('[data-focus]')).toContainText('It broke')
  await expect(page.getByRole('treeitem')).toHaveCount(2)
  await expect(runHeader(page)).toContainText('$0.0015')
  const seq = await scrubber.inputValue()
  expect((await cli(['show', dir, '--at', seq, '--json'], { home })).json).toMatchObject({
    nodeCount: 2,
    totals: { usd: 0.0015 },
  })

  await page.keyboard.press('[')
  await expect(page.getByRole('log')).not.toContainText('It broke')
  await expect(treeRow(page, 'early')).toContainText('shell')
  await tab(page, 'Spend').click()
  await expect(
    page.getByRole('table', { name: 'Spend by node' }).getByRole('row', { name: /early|late/ }),
  ).toHaveCount(1)
  await tab(page, 'Receipt').click()
  await expect(page.getByText('No receipt yet')).toBeVisible()
  await scrubber.fill('2')
  await expect(page.getByText('Not spawned yet')).toBeVisible()

  await page.getByLabel('Speed').selectOption('5')
  await button(page, 'Play').click()
  await expect(page.getByRole('article', { name: 'Receipt' })).toBeVisible()
  await expect(button(page, 'Play')).toBeVisible()
})

test('replay of a live run turns its controls off, and one key comes back', async ({ open }) => {
  const { providers } = await scriptedModels({
    m: [
      use('ask_parent', { question: 'Which?', choices: ['This'] }),
      (request) => submit(lastMessage(request)),
    ],
  })
  const { page } = await open()
  await launchSpec(page, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  await button(page, '1 waiting on you').click()
  const controls = [
    field(page, 'Steer'),
    button(page, 'Cancel run'),
    button(page, 'Add worker'),
    button(page, 'Cancel this worker'),
    button(page, 'This'),
  ]
  for (const control of controls) await expect(control).toBeVisible()
  await button(page, 'Step back one event').click()
  for (const control of controls) await expect(control).toBeHidden()
  await page.keyboard.press('l')
  await button(page, 'This').click()
  await expect(page.locator('.entry-result')).toContainText('This')
})

test('the timeline zooms and pans, describes a span, and jumps to it in the transcript', async ({ open }) => {
  const { page } = await open(opening(story()))
  await tab(page, 'Timeline').click()
  const lanes = page.locator('.lanes canvas')
  await expect(lanes).toHaveCSS('height', '96px')
  const { width } = await lanes.boundingBox()
  const inRow = (row, share) => ({ position: { x: width * share, y: 32 * row + 14 } })
  const card = page.getByRole('tooltip')

  await lanes.hover(inRow(2, 0.6))
  await expect(card).toContainText('1 s · 1k in, 100 out, $0.05')
  await lanes.click(inRow(2, 0.6))
  await expect(treeRow(page, 'late')).toHaveAttribute('aria-selected', 'true')
  await expect(page.locator('[data-focus]')).toContainText('$0.05')

  // Zoomed to the second half, the same call starts at the left edge.
  await page.keyboard.press('z')
  await lanes.hover(inRow(2, 0.2))
  await expect(card).toContainText('$0.05')
  await page.mouse.down()
  await page.mouse.move((await lanes.boundingBox()).x + width * 1.2, 300)
  await page.mouse.up()
  await lanes.hover(inRow(1, 0.2))
  await expect(card).toContainText('$0.0015')

  const pixels = () => lanes.evaluate((canvas) => canvas.toDataURL())
  const plain = await pixels()
  await button(page, 'Critical path').click()
  await expect.poll(pixels).not.toBe(plain)
  await page.getByRole('tree').press('Home')
  await expect(treeRow(page, 'root')).toHaveAttribute('aria-selected', 'true')
  await page.getByRole('tree').press('ArrowLeft')
  await expect(lanes).toHaveCSS('height', '32px')
})

test("the keyboard steps through a node's spans, and brings each into view", async ({ open }) => {
  const { page } = await open(opening(story()))
  await treeRow(page, 'late').click()
  await tab(page, 'Timeline').click()
  await expect(page.locator('.lanes canvas')).toBeVisible()
  const card = page.locator('.lanes').getByRole('status')
  await expect(async () => {
    await page.keyboard.press('j')
    await expect(card).toContainText('1 s · 1k in, 100 out, $0.05', { timeout: 1000 })
  }).toPass()
  await expect(card).toBeInViewport({ ratio: 1 })
  await expect(page.locator('[data-focus]')).toContainText('$0.05')

  await page.getByRole('tree').press('ArrowUp')
  await expect(card).toBeHidden()
  for (const key of '=dddd') await page.keyboard.press(key)
  await expect(async () => {
    await page.keyboard.press('k')
    await expect(card).toContainText('$0.0015', { timeout: 1000 })
  }).toPass()
  await expect(page.locator('.span-cursor')).toBeInViewport()
})

test('at depth 200 a name is still whole, the columns line up, and only the rows on screen exist', async ({
  open,
}) => {
  const { page } = await open(opening(generateRun(folder(), { shape: 'deep', total: 10_000, seed: 1 })))
  await expect(page.getByText('This run was generated.')).toBeVisible()
  await page.getByRole('tree').press('End')
  const name = page.locator('[aria-level="201"] .tree-name > .truncate').first()
  await expect(name).toBeInViewport()
  expect(await name.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0)
  expect(await page.getByRole('treeitem').count()).toBeLessThan(40)

  const edges = await page
    .locator('.tree-row')
    .evaluateAll((rows) =>
      rows.map(({ children }) => [...children].map((cell) => cell.getBoundingClientRect().left)),
    )
  const [heading, ...rows] = edges
  expect(heading).toHaveLength(4)
  expect(rows.length).toBeGreaterThan(10)
  for (const row of rows) expect(row).toEqual(heading)
})

test('diff: two runs from the library, why the cost differs, and a link to the call', async ({ open }) => {
  const root = folder()
  const steps = (word, cached) => [
    say('Reading.'),
    tool('read', `The ${word} file`),
    call({ input: 20_000, cached }),
  ]
  scene([node('w', 0, 1, steps('old', 19_000)), node('gone', 0, 1)], { name: 'cheap', dir: join(root, 'a') })
  scene([node('w', 0, 1, steps('new', 0))], { name: 'dear', dir: join(root, 'b') })
  const { app, page } = await open()
  await button(page, 'Library').click()
  await answerDialogs(app, { path: root })
  await button(page, 'Watch a folder…').click()
  for (const name of ['cheap', 'dear']) await field(page, `Select ${name}`).check()
  await button(page, 'Compare').click()

  await expect(page.getByRole('region', { name: 'First divergence' })).toContainText('w · tool result')
  await expect(page.getByRole('list', { name: 'Nodes' }).getByRole('listitem')).toHaveText([
    /^root$/,
    /^wchangedtranscript, spend/,
    /^goneremoved/,
  ])
  await page.getByRole('button', { name: 'w changed' }).click()
  await expect(page.getByRole('region', { name: 'Transcripts' }).locator('del, ins')).toHaveText([
    'old',
    'new',
  ])
  await button(page, 'Summary').click()
  const why = page.getByRole('region', { name: 'Why the cost differs' })
  await expect(why).toContainText('cache misses+$0.02')
  await why.getByRole('button').click()
  await expect(page.getByRole('heading', { name: 'dear' })).toBeVisible()
  await expect(page.locator('[data-focus]')).toContainText('20k in')
  await button(page, 'Back to the comparison').click()
  await expect(why).toBeVisible()
})

test('diff: two nodes of one run', async ({ open }) => {
  const { page } = await open(opening(story()))
  await treeRow(page, 'early').click()
  await expect(page.getByRole('heading', { name: 'early' })).toBeVisible()
  await button(page, 'Compare this node with another').click()
  await treeRow(page, 'late').click()
  await button(page, 'Compare with early').click()
  await expect(page.getByRole('region', { name: 'First divergence' }).locator('pre')).toHaveText([
    'I looked at the parser.',
    'I fixed it.',
  ])
})

test('search lands on the match, in another run and far up a long transcript', async ({ open }) => {
  const root = folder()
  const filler = (count) => Array.from({ length: count }, () => tool('read', 'nothing here'))
  scene(
    [
      node('other', 0, 1),
      node('finder', 0, 1, [
        ...filler(200),
        tool('shell', `${'line\n'.repeat(300)}the <needle> is here`),
        ...filler(200),
      ]),
    ],
    { name: 'haystack', dir: join(root, 'a') },
  )
  const { page } = await open(opening(story()))
  await treeRow(page, 'late').waitFor()
  await ask(page, 'watchFolder', { path: root, watch: true })

  await page.keyboard.press('Control+k')
  await page.getByRole('combobox', { name: 'Search and commands' }).fill('needle')
  await expect(page.getByRole('option', { name: 'haystack · finder' })).toContainText('<needle>')
  await page.keyboard.press('Enter')
  await expect(treeRow(page, 'finder')).toHaveAttribute('aria-selected', 'true')
  const markInView = () =>
    [...(CSS.highlights.get('match') ?? [])].map((range) => {
      const { x, y } = range.getBoundingClientRect()
      return [
        range.toString(),
        document.elementFromPoint(x + 2, y + 2) === range.startContainer.parentElement,
      ]
    })
  await expect.poll(() => page.evaluate(markInView)).toEqual([['needle', true]])

  await page.keyboard.press('/')
  await page.getByRole('combobox', { name: 'Search and commands' }).fill('show the timeline')
  await page.keyboard.press('Enter')
  await expect(tab(page, 'Timeline')).toHaveAttribute('aria-selected', 'true')
})

test('the library sorts, filters and tags; a run is run again with edits, and goes to the trash', async ({
  open,
}) => {
  const HOME = folder()
  const { page } = await open({ env: { HOME } })
  const dir = await launchSpec(page, { name: 'alpha', plan: [{ key: 'a', command: 'echo first' }] })
  await button(page, 'Open receipt').waitFor()
  await button(page, 'More for this run').click()
  await button(page, 'Run again with edits').click()
  await page.getByRole('textbox', { name: 'Command' }).fill('echo second; echo more')
  await button(page, 'Launch').click()
  await treeRow(page, 'a').click()
  await expect(page.getByRole('log')).toContainText('second')
  await button(page, 'Open receipt').waitFor()
  await page.keyboard.press('#')
  await field(page, 'Tags').fill('better')
  await auditOpenDialog(page, 'tags')
  await button(page, 'Save tags').click()

  await button(page, 'Library').click()
  const rows = page.getByRole('table', { name: 'Runs' }).getByRole('row', { name: 'alpha' })
  await expect(rows).toHaveText([/#better/, /^alpha[^#]*$/])
  await button(page, 'Started').click()
  await expect(rows).toHaveText([/^alpha[^#]*$/, /#better/])
  await rows.first().getByRole('checkbox').check()
  await field(page, 'Filter').fill('#better')
  await expect(rows).toHaveCount(1)
  await field(page, 'Filter').fill('')
  await button(page, 'Move to trash…').click()
  await auditOpenDialog(page, 'trash')
  await button(page, 'Move to trash').click()
  await expect(rows).toHaveText([/#better/])
  expect(existsSync(dir)).toBe(false)
  expect(readdirSync(join(HOME, '.local/share/Trash/files'))).toHaveLength(1)
})

test('a run opens by dialog, by drop, and by `treeline open`', async ({ open, home }) => {
  const { app, page } = await open()
  const named = (name) => scene([], { name })
  await button(page, 'Library').click()
  await answerDialogs(app, { path: folder() })
  await button(page, 'Open…').click()
  await expect(page.getByRole('alert')).toContainText('has no run, transcript or trace in it')
  await answerDialogs(app, { path: named('By dialog') })
  await button(page, 'Open…').click()
  await expect(page.getByRole('heading', { name: 'By dialog' })).toBeVisible()

  const devtools = await page.context().newCDPSession(page)
  const data = { items: [], files: [join(named('By drop'), 'journal.jsonl')], dragOperationsMask: 1 }
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await devtools.send('Input.dispatchDragEvent', { type, x: 500, y: 400, data })
  await expect(page.getByRole('heading', { name: 'By drop' })).toBeVisible()

  expect((await cli(['open', named('By command')], { home, env: ON_DISPLAY })).code).toBe(0)
  await expect(page.getByRole('heading', { name: 'By command' })).toBeVisible()
  await expect(runList(page).getByRole('listitem')).toHaveCount(3)
})

test('a damaged run opens under a banner, and a 100 MB tool output is paged', async ({ open }) => {
  const bytes = Buffer.alloc(100e6, 'é output\n')
  const blob = createHash('sha256').update(bytes).digest('hex')
  const dir = scene([node('w', 0, 1, [say('Lost'), tool('shell', { blob, bytes: bytes.length, head: '' })])])
  writeFileSync(join(dir, 'blobs', blob), bytes)
  writeFileSync(join(dir, 'journal.jsonl'), read(dir, 'journal.jsonl').replace('"Lost"', '"Lost'))
  const { page } = await open(opening(dir))
  await expect(page.getByText('journal.jsonl:6: is not valid JSON')).toBeVisible()
  await treeRow(page, 'w').click()
  await page.getByRole('log').getByText('shell').click()
  await button(page, 'Next page').click()
  await expect(page.getByText('65.5 kB to 131.1 kB of 100 MB')).toBeVisible()
  const shown = await page.getByRole('log').textContent()
  expect(shown.length).toBeLessThan(70_000)
  expect(shown).not.toContain('\uFFFD')
})
