import { join } from 'node:path'
import { expect, test } from 'vitest'
import { evaluate } from '../../src-main/index.ts'
import { cli } from '../support/cli.js'
import { tallies, writeAnswer, writeSuite } from '../support/evals.js'
import { folder, write } from '../support/files.js'
import { completeEval, launchEval } from '../support/runs.js'
import { scriptedModels, submit } from '../support/scripted.js'

test("a TypeScript eval has several turns in one conversation, each with its own diff, and the test's changes are no part of them", async () => {
  const { providers, requests } = await scriptedModels({
    m: [writeAnswer('one'), submit('First'), writeAnswer('two'), submit('Second')],
  })
  const code = `import { defineEval } from 'treeline'
import { wanted } from './helper.ts'
export default defineEval({
  async test(t) {
    await t.write('given', 'x')
    const first: { reply: string } = await t.send('Start')
    await t.run('echo between > other')
    const second = await t.send('Go on')
    console.log('Printed')
    t.assert(first.reply === 'First' && second.files.join() === 'answer', 'turns')
    t.assert((await t.read('answer')) === wanted, 'file')
    t.expect({ diff: { avoids: ['given', 'other'], maxLines: 2 } })
    t.warn('Twice'), t.warn('Twice')
  },
})`
  const written = writeSuite(
    { providers, candidates: [{ name: 'm', model: 'scripted/m' }], tasks: ['./talk.eval.ts'] },
    { 'talk.eval.ts': code, 'helper.ts': "export const wanted: string = 'one\\ntwo\\n'" },
  )
  expect(tallies((await cli(['eval', written.file, '--dir', written.dir, '--json'])).json)).toEqual({
    m: '1/0/0/0',
  })
  const { first, events, call, report } = await completeEval(written)
  expect(first.assertions.map(({ status, source }) => `${status} ${source.split('/').at(-1)}`)).toEqual(
    [10, 11, 12].map((line) => `passed talk.eval.ts:${line}`),
  )
  expect(first.grade.diagnostics).toEqual([{ message: 'Twice', phase: 'assert', count: 2 }])
  expect([report.tasks[0].name, requests.length, requests[3].messages.length]).toEqual(['talk', 4, 9])
  const turns = await Promise.all(
    events('turn.ended').map(({ patch }) => call('blob', { blob: patch.blob, offset: 0 })),
  )
  expect(turns.map(({ text }) => text.match(/^\+\w+/gm))).toEqual([['+one'], ['+two']])

  write(written.at, { 'helper.ts': 'export const wanted = 1' })
  await expect(launchEval(written)).rejects.toThrow('its task talk differs')
})

test.each([
  ["(await import('node:assert')).equal(1, 2)", 'failed', '1 == 2'],
  ["t.skip('Not on Fridays')", 'skipped', 'Not on Fridays'],
  ['null.field', 'errored', '(t.ts:1)'],
  ['', 'errored', 'asserted nothing'],
  ["t.assert(t.run('false'), 'forgot to wait')", 'errored', 'Await it first'],
  ["t.expect({ replies: 'x' })", 'errored', 'replies: is not a known field'],
  ['process.exit(0)', 'errored', 'exited with 0'],
])('a test that does %j is %s', async (statement, verdict, reason) => {
  const { first } = await completeEval(
    { tasks: ['t.ts'] },
    { 't.ts': `export default { async test(t) { await t.send('Go'); ${statement} } }` },
  )
  expect(first.grade).toMatchObject({ verdict, reason: expect.stringContaining(reason) })
})

test('a whole suite can be code, with an adapter for a service as a candidate', async () => {
  const code = `import { defineAdapter, defineSuite } from 'treeline'
    import { writeFileSync } from 'node:fs'
    const heard: string[] = []
    const adapter = defineAdapter((message, { dir, turn }) => {
      writeFileSync(dir + '/answer', 'yes')
      return { reply: turn + ': ' + heard.concat(heard.push(message) && []).join(), usage: { inputTokens: 5, outputTokens: 1, usd: 0.25 } }
    })
    export default defineSuite({
      attempts: 2,
      candidates: [{ name: 'service', adapter }, { name: 'quiet', adapter: () => 'No usage' }],
      tasks: [{ name: 't', task: 'a', turns: ['b'], check: 'grep yes answer', assert: [{ reply: { equals: '2: a,b' } }] }],
    })`
  const report = await evaluate(join(folder({ 'suite.ts': code }), 'suite.ts'))
  expect(report.candidates).toMatchObject([
    { passed: 2, usdPerPass: 0.5, totals: { inputTokens: 20, usdFrom: 'reported' } },
    { failed: 2, totals: { usdComplete: false } },
  ])
})

test.each([
  ["import { reply } from './lib.mjs'; export default () => reply"],
  ["export default async () => (await import('./lib.mjs')).reply"],
])('a change in what an adapter imports is a change in the candidate: %s', async (adapter) => {
  const suite = {
    candidates: [{ name: 'a', adapter: 'adapter.mjs' }],
    tasks: [{ name: 't', task: 'Go', assert: [{ reply: 'yes' }] }],
  }
  const { file, at } = writeSuite(suite, { 'adapter.mjs': adapter, 'lib.mjs': "export const reply = 'yes'" })
  expect(tallies(await evaluate(file)).a).toBe('1/0/0/0')
  write(at, { 'lib.mjs': "export const reply = 'no'" })
  expect(tallies(await evaluate(file, { skipUnchanged: true })).a).toBe('0/1/0/0')
})
