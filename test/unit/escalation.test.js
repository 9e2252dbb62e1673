import { expect, test } from 'vitest'
import { launch } from '../support/runs.js'
import {
  lastMessage,
  never,
  scriptedModels,
  spawn,
  submitLastMessage,
  use,
  waitThenSubmit,
} from '../support/scripted.js'

/** A worker that asks, under a lead, under a boss. Each supervisor does `decide` with the question. */
async function askingTree({ boss, lead }, spec) {
  const supervising = (decide) => (request) =>
    lastMessage(request).includes('"event":"question"') && decide ? decide : waitThenSubmit(request)
  const models = await scriptedModels({
    boss: [spawn({ key: 'team', supervisor: { model: 'scripted/lead' } }), supervising(boss)],
    lead: [spawn({ key: 'a' }), supervising(lead)],
    worker: [use('ask_parent', { question: 'Which?' }), submitLastMessage],
  })
  const run = await launch({
    providers: models.providers,
    model: 'scripted/worker',
    supervisor: { model: 'scripted/boss', models: ['scripted/lead'] },
    ...spec,
  })
  const heard = async () => {
    await run.ended()
    return lastMessage(models.asked('worker').at(-1))
  }
  return { ...models, run, heard }
}

const decide = (decision) => use('answer_question', { question: 'q1', ...decision })

const reachesPerson = (run) =>
  expect.poll(async () => (await run.summary()).questions).toMatchObject([{ id: 'q1' }])

test('a question that nobody decides climbs through each supervisor to the person', async () => {
  const { run, heard } = await askingTree({})
  await reachesPerson(run)
  expect(run.events('question.escalated').map(({ to }) => to)).toEqual(['@0', undefined])
  await run.send('answer_question', { question: 'q1', answer: 'The first' })
  expect(await heard()).toBe('The first')
})

test('a question is escalated to the parent, which answers it', async () => {
  const { heard } = await askingTree({
    lead: decide({ escalate: 'parent' }),
    boss: decide({ answer: 'The second' }),
  })
  expect(await heard()).toBe('The second')
})

test('a deferred question lets its worker go on', async () => {
  const { run, heard } = await askingTree({ lead: decide({ defer: 'Either will do' }) })
  expect(await heard()).toMatch(/no answer for now.*Either will do/)
  const entries = await run.entriesOf(await run.idOf('team/a'))
  expect(entries.find(({ kind }) => kind === 'question').question.status).toBe('deferred')
})

test('with `bubble`, no supervisor is asked', async () => {
  const { run } = await askingTree({ lead: decide({ answer: 'Mine' }) }, { questions: 'bubble' })
  await reachesPerson(run)
  expect(run.events('question.asked')).toMatchObject([{ to: 'person' }])
})

test.each([
  ['auto', [true]],
  ['mustDecide', [false, true]],
  ['failClosed', [false, false]],
])(
  'under `%s`, stopping with a blocking question held, then escalated, is accepted: %j',
  async (questions, accepted) => {
    const { providers } = await scriptedModels({
      boss: [
        spawn({ key: 'a' }),
        use('await_event'),
        use('stop'),
        decide({ escalate: 'person' }),
        use('stop'),
        never,
      ],
      worker: [use('ask_parent', { question: 'Which?' })],
    })
    const run = await launch({
      providers,
      questions,
      model: 'scripted/worker',
      supervisor: { model: 'scripted/boss' },
    })
    const stops = () => {
      const ids = run
        .events('tool.started')
        .filter(({ name }) => name === 'stop')
        .map(({ call }) => call)
      return run
        .events('tool.ended')
        .filter(({ call }) => ids.includes(call))
        .map(({ failed }) => !failed)
    }
    await expect.poll(stops).toEqual(accepted)
  },
)
