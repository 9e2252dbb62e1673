import { describe, expect, test } from 'vitest'
import { everythingIn, read } from '../support/files.js'
import { expectConserved } from '../support/ledger.js'
import { newMark, processesWith, sleepersWith } from '../support/processes.js'
import { KEY } from '../support/provider.js'
import { carryOn } from '../support/runs.js'
import { gate } from '../support/scripted.js'
import { AGENTS, expectBilledExactly, inSteps, launchAgent, shell, withSideCalls } from './agents.js'

const FINISH = 'echo fixed > done.txt'
const DELIVERED = { status: 'done', delivered: true }

const MARK = newMark()
/** A command that runs until it is killed. */
const FOR_EVER = `touch started; sleep ${MARK}`
const untilRunning = () => expect.poll(() => sleepersWith(MARK)).not.toEqual([])

/** A steer that the agent has taken, if it takes any in a turn, but is too busy to read. */
async function steerUnread(run) {
  await run.send('steer_agent', { worker: 'a', text: 'Mind the SLOE' })
  if (run.events('node.spawned')[1].profile.program !== 'gemini') await run.until('instruction.ended')
}

describe.each(AGENTS)('%s, against a mock model', (agent) => {
  test('edits its copy, with every call metered and the key out of its reach', async () => {
    const run = await launchAgent(agent, inSteps(`env; ${FINISH}`), {}, { instructions: 'Use tabs.' })
    const summary = await run.ended()
    expect(summary.nodes.a).toMatchObject(DELIVERED)
    expect(await run.patchOf()).toMatch(/^diff --git a\/done.txt[^@]*@@ -0,0 \+1 @@\n\+fixed\n$/)
    expect(await run.resultOf()).toBe('All done here.')
    expect(run.events('tool.started')).toMatchObject([{ input: expect.stringContaining('done.txt') }])
    expect(run.events('tool.ended')).toMatchObject([
      { failed: false, output: expect.stringContaining('TREELINE_GRANT=[redacted]') },
    ])
    expect(run.events('note')).toEqual([])

    const { requests } = run.provider
    expect(requests.at(-1).text).toContain('Use tabs.')
    expect(
      requests.every(({ headers, text }) => JSON.stringify(headers).includes(KEY) && !text.includes(KEY)),
    ).toBe(true)
    expect(run.events('call.ended')).toHaveLength(requests.length)
    expectBilledExactly(summary, run.provider)
    expectConserved(run.events())
    expect(everythingIn(run.dir)).not.toMatch(new RegExp(`${KEY}|tl-[\\w-]{32}`))
  })

  test('reads a steer that comes as it works', async () => {
    const [reached, released] = [gate(), gate()]
    const run = await launchAgent(
      agent,
      withSideCalls(async (request) => {
        if (request.text.includes('Write PLUM'))
          return request.text.includes('echo PLUM')
            ? { say: 'Steered.' }
            : shell(request, 'echo PLUM > done.txt')
        if (request.results > 0) return { say: 'Not steered.' }
        reached.open()
        await released.promise
        return shell(request, 'echo first')
      }),
    )
    await reached.promise
    await run.send('steer_agent', { worker: 'a', text: 'Write PLUM' })
    released.open()
    const summary = await run.ended()
    expect(summary.nodes.a).toMatchObject(DELIVERED)
    expect(await run.patchOf()).toContain('+PLUM')
    expect(run.events('instruction.ended')).toMatchObject([{ delivery: 'delivered' }])
    expect(run.provider.requests.at(-1).text.match(/Write PLUM/g)).toHaveLength(1)
    expectBilledExactly(summary, run.provider)
  })

  test('is interrupted in a command, and goes on with the steer', async () => {
    const run = await launchAgent(
      agent,
      withSideCalls((request) => {
        if (!request.text.includes('Stop that')) return shell(request, FOR_EVER)
        return request.text.includes('echo fixed') ? { say: 'Stopped.' } : shell(request, FINISH)
      }),
    )
    await untilRunning()
    await steerUnread(run)
    await run.send('steer_agent', { worker: 'a', text: 'Stop that', interrupt: true })
    expect((await run.ended()).nodes.a).toMatchObject(DELIVERED)
    expect(run.provider.requests.at(-1).text).toContain('SLOE')
    expect(run.events('tool.ended')).toHaveLength(run.events('tool.started').length)
    expect(processesWith(MARK)).toEqual([])
  })

  test('has a reply that it was interrupted in metered all the same', async () => {
    const [reached, steered] = [gate(), gate()]
    const run = await launchAgent(
      agent,
      withSideCalls((request) => {
        if (!request.text.includes('Be brief'))
          return {
            say: 'Well now, let me see',
            beforeEnd() {
              reached.open()
              return steered.promise
            },
          }
        steered.open()
        return { say: 'Brief.' }
      }),
    )
    await reached.promise
    await run.send('steer_agent', { worker: 'a', text: 'Be brief', interrupt: true })
    const summary = await run.ended()
    expect(await run.resultOf()).toBe('Brief.')
    expectBilledExactly(summary, run.provider)
  })

  test('asks for permission in the inbox: denied, allowed once, and allowed for the run', async () => {
    const steps = ['touch denied.txt', 'touch once.txt', 'touch run.txt', 'touch done.txt']
    const run = await launchAgent(agent, inSteps(...steps), { permissions: undefined })
    for (const [index, answer] of ['Deny', 'Allow once', 'Allow for this run'].entries()) {
      const { question, text, choices } = await run.until(
        'question.asked',
        ({ question }) => question === `q${index + 1}`,
      )
      expect(text).toContain(steps[index])
      expect(choices).toContain(answer)
      await expect.poll(() => run.service.call('inbox', {})).toMatchObject([{ id: question }])
      await run.send('answer_question', { question, answer })
    }
    expect((await run.ended()).nodes.a).toMatchObject(DELIVERED)
    expect((await run.patchOf()).match(/(?<=diff --git a\/)\w+/g)).toEqual(['done', 'once', 'run'])
    expect(run.events('question.asked')).toHaveLength(3)
  })

  test('is cancelled with its partial patch kept, and no process left', async () => {
    const run = await launchAgent(agent, inSteps(FOR_EVER))
    await untilRunning()
    expect(await run.send('cancel_worker', { worker: 'a' })).toMatchObject({ status: 'cancelled' })
    expect(
      processesWith(JSON.parse(read(run.dir, 'run.json')).id, 'environ').filter(
        (pid) => !read('/proc', pid, 'cmdline').startsWith('socat'),
      ),
    ).toEqual([])
    expect(await run.patchOf()).toContain('a/started')
    expectBilledExactly(await run.ended(), run.provider)
  })

  test('makes changes in a linked run, in the same conversation and copy', async () => {
    const run = await launchAgent(
      agent,
      withSideCalls((request) => {
        const step = request.text.includes('Add a MULBERRY')
          ? 'echo MULBERRY >> done.txt'
          : 'echo QUINCE > done.txt'
        return request.text.includes(step.slice(0, 11)) ? { say: 'Done.' } : shell(request, step)
      }),
    )
    await run.ended()
    const revised = await carryOn('requestChanges', run.dir, { message: 'Add a MULBERRY' })
    expect(await revised.ended()).toMatchObject({ status: 'delivered' })
    expect(await revised.patchOf()).toContain('+QUINCE\n+MULBERRY')
    expect(run.provider.requests.at(-1).text).toContain('echo QUINCE')
    expect(revised.events('note')).toEqual([])
  })

  test('takes up its own conversation and its files after a resume', async () => {
    const run = await launchAgent(
      agent,
      withSideCalls((request) => {
        if (!request.text.includes('has been resumed'))
          return shell(request, ['echo QUINCE | tee first.txt', FOR_EVER][request.results])
        return request.text.includes('echo fixed') ? { say: 'Resumed.' } : shell(request, FINISH)
      }),
    )
    await untilRunning()
    await steerUnread(run)
    await run.service.pauseOwnRuns('For the test')
    expect(processesWith(MARK)).toEqual([])
    const resumed = await carryOn('resume', run.dir)
    expect((await resumed.ended()).nodes.a).toMatchObject(DELIVERED)
    expect(run.provider.requests.at(-1).text).toMatch(/QUINCE.*SLOE/)
    expect(new Set(run.events('conversation.opened').map(({ id }) => id)).size).toBe(1)
    expect(await resumed.patchOf()).toContain('+QUINCE')
    expect(run.events('tool.ended')).toHaveLength(run.events('tool.started').length)
  })
})
