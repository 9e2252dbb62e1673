import { expect, test } from 'vitest'
import { folder } from '../support/files.js'
import { carryOn, complete, launch } from '../support/runs.js'
import { gate, lastMessage, scriptedModels, submit, use, withFaults } from '../support/scripted.js'

const isSummary = ({ messages }) => messages[0].content.startsWith('You are given the record')

const isCompacted = ({ messages }) => messages[1].content.includes('summarised')

test('a long conversation is compacted, keeps its task and steers, and resumes from the summary', async () => {
  const [steered, paused] = [gate(), gate()]
  const { providers, requests } = await scriptedModels({
    m: async (request) => {
      if (isSummary(request)) return { say: 'I have read it twice.' }
      await (isCompacted(request) ? paused : steered).promise
      return isCompacted(request) ? submit() : use('read', { path: 'big.txt' })
    },
  })
  const run = await launch({
    providers,
    compactAt: 9000,
    workspace: folder({ 'big.txt': 'word '.repeat(3500) }),
    plan: [{ key: 'a', model: 'scripted/m' }],
  })
  await run.until('call.started')
  await run.send('steer_agent', { worker: 'a', text: 'Mind the gap' })
  steered.open()
  await expect.poll(() => requests.some((request) => !isSummary(request) && isCompacted(request))).toBe(true)
  await run.send('pause')
  paused.open()
  const resumed = await carryOn('resume', run.dir)
  expect((await resumed.ended()).nodes.a.status).toBe('done')

  expect(requests.filter(isSummary)).toHaveLength(1)
  expect(requests.at(-1).messages).toEqual(requests.at(-2).messages)
  expect(lastMessage(requests.at(-1))).toMatch(
    /^Do the task\n\nA steer from the person: Mind the gap\n\n.*\nI have read it twice/,
  )
  expect((await resumed.entriesOf()).filter(({ kind }) => kind === 'compaction')).toHaveLength(1)
})

test("a conversation that outgrows the model's window is compacted and goes on", async () => {
  const models = await scriptedModels({
    m: (request) =>
      isSummary(request)
        ? { say: 'Notes' }
        : isCompacted(request)
          ? submit()
          : use('search', { pattern: 'x' }),
  })
  const providers = await withFaults(models, ({ messages }) =>
    messages.length > 4 ? [400, {}, 'prompt is too long'] : undefined,
  )
  const run = await complete({ providers, plan: [{ key: 'a', model: 'scripted/m' }] })
  expect(run.nodes.a.status).toBe('done')
  expect(run.events('conversation.compacted')).toHaveLength(1)
})
