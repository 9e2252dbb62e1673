import { expect, test } from 'vitest'
import { everythingIn, folder, read, repository } from '../support/files.js'
import { complete, launch, newService } from '../support/runs.js'
import { pathWith, STAND_IN_PI } from '../support/stand-ins.js'

const asker = { key: 'a', run: ({ ask }) => ask('Which; $(touch ran)?') }

test.each([
  [{ wait: '200ms' }, 'Nobody answered within 200ms. Go on with your best judgement.'],
  [{ wait: '200ms', answer: 'The first' }, 'The first'],
])('unattended with %j, a question gets its default when its time is up', async (unattended, told) => {
  const run = await complete({ unattended, plan: [asker] })
  expect(await run.resultOf()).toBe(told)
  expect(run.events('instruction.sent')).toMatchObject([{ by: 'script' }])
})

test('notify is run when the run is blocked and when it has ended, and is given text as text', async () => {
  const outside = folder()
  const run = await launch({
    name: 'Dates',
    notify: `cd ${outside}; echo "$TREELINE_EVENT $TREELINE_NAME: $TREELINE_TEXT" >> log; exit 1`,
    plan: [asker],
  })
  await expect.poll(() => everythingIn(outside)).toBe('blocked Dates: Which; $(touch ran)?\n')
  await run.send('answer_question', { question: 'q1', answer: 'That' })
  expect(await run.ended()).toMatchObject({ status: 'unchecked' })
  expect(read(outside, 'log')).toMatch(/\nfinished Dates: unchecked: a finished/)
})

test('a permission can be kept for a repository, where it holds even unattended and unconfined', async () => {
  process.env.PATH = pathWith({ pi: STAND_IN_PI })
  const [workspace, plan] = [repository({ a: '' }), [{ key: 'a', agent: 'pi', task: 'ASK' }]]
  const unconfined = async (where) =>
    (await complete({ workspace: where, unattended: true, sandbox: 'off', plan })).resultOf()
  expect(await (await complete({ workspace, unattended: true, plan })).resultOf()).toContain('told: allow')
  expect(await unconfined(workspace)).toContain('Nobody is present')

  const run = await launch({ workspace, plan })
  await run.until('question.asked')
  await run.send('answer_question', { question: 'q1', answer: 'Always allow here' })
  await run.ended()
  expect(await unconfined(workspace)).toContain('told: allow')
  expect(await unconfined(repository({ a: '' }))).toContain('Nobody is present')
  await newService().call('forgetPermission', { workspace, covers: 'pi: bash' })
  expect(await unconfined(workspace)).toContain('Nobody is present')
})
