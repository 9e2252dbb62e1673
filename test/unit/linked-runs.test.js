import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { read, write } from '../support/files.js'
import { FIX, fixed, project } from '../support/results.js'
import { carryOn } from '../support/runs.js'
import { gate, lastMessage, scriptedModels, shell, submit } from '../support/scripted.js'

const comments = [{ path: 'a.txt', line: 2, code: 'fixed', text: 'Say six too' }]

async function byModel(workspace, ...later) {
  const { providers, requests } = await scriptedModels({
    m: [shell(`${FIX}; touch built`), submit('Fixed'), ...later, submit('Again')],
  })
  return { requests, ...(await fixed(workspace, { providers, plan: [{ key: 'a', model: 'scripted/m' }] })) }
}

test('a linked run keeps the conversation and the workspace, checks again, and shows what changed since', async () => {
  const run = await byModel(project(), shell('test -e built && sed -i s/six/SIX/ a.txt'))
  const linked = await carryOn('requestChanges', run.dir, { comments })
  const summary = await linked.ended()
  expect(summary).toMatchObject({ status: 'delivered', name: 'Changes to a: Do the task' })
  expect(run.requests[2].messages.slice(0, 4)).toEqual(run.requests[1].messages)
  expect(lastMessage(run.requests[2])).toBe(
    'A steer from the person: On a.txt, line 2:\n> fixed\nSay six too',
  )
  expect(linked.events('call.ended').filter(({ charged }) => charged.tokens > 0)).toHaveLength(2)
  const changed = async (sinceReview) =>
    (await linked.call('workerPatch', { node: 'a', sinceReview })).text.match(/^[-+]\w+/gm)
  expect([await changed(true), await changed(false)]).toEqual([
    ['-six', '+SIX'],
    ['-two', '+fixed', '-six', '+SIX'],
  ])
  expect([await run.call('workspace'), await linked.call('workspace')]).toMatchObject([
    null,
    { hasEdits: false },
  ])
  expect((await run.call('review')).decisions).toMatchObject([{ type: 'linked', run: summary.id }])
  for (const { dir } of [run, linked]) expect((await cli(['verify', dir])).code).toBe(0)
})

test('a linked run starts from the patch if the workspace has been discarded', async () => {
  const run = await byModel(project(), shell('test -e built || touch rebuilt'))
  await run.call('discard', { id: run.id })
  const linked = await carryOn('requestChanges', run.dir, { comments })
  await linked.ended()
  expect(await linked.patchOf()).toMatch(/\+fixed.*b\/rebuilt/s)
})

test('a linked run can be paused and resumed in the copy that it borrowed', async () => {
  const [reached, go] = [gate(), gate()]
  const run = await byModel(project(), shell('touch first'), async () => {
    reached.open()
    await go.promise
    return shell('test -e built && touch second')
  })
  const linked = await carryOn('requestChanges', run.dir, { comments })
  await reached.promise
  await linked.service.pauseOwnRuns('For the test')
  await expect(run.call('discard', { id: run.id })).rejects.toThrow('has not ended')
  go.open()
  await (await carryOn('resume', linked.dir)).ended()
  expect(await linked.patchOf()).toMatch(/\+fixed.*b\/first.*b\/second/s)
})

test("a linked run captures and checks the person's edits, after which the agent can still be asked", async () => {
  const run = await byModel(project(), shell('sed -i s/mine/fixed/ a.txt'))
  const { path } = await run.call('workspace')
  await expect(run.call('checkEdits')).rejects.toThrow('has no edits')
  write(path, { 'a.txt': 'mine\n' })
  await expect(run.call('land', { branch: 'x' })).rejects.toThrow('has your edits')
  const edited = await carryOn('checkEdits', run.dir)
  expect((await edited.ended()).nodes.a).toMatchObject({ verdict: 'rejected' })
  const again = await carryOn('requestChanges', edited.dir, { node: 'a', message: 'Make it pass' })
  expect(await again.ended()).toMatchObject({ status: 'delivered' })
  expect(run.requests.at(-1).messages.length).toBeGreaterThan(6)
})

test('a linked run that fails before its worker starts gives the workspace back, with the edits in it', async () => {
  const setup = `test ! -e ${process.env.HOME}/broken`
  const run = await fixed(project(), { repository: { setup } })
  write((await run.call('workspace')).path, { mine: '' })
  write(process.env.HOME, { broken: '' })
  rmSync(join(process.env.TREELINE_HOME, 'set-ups'), { recursive: true })
  expect(await (await carryOn('checkEdits', run.dir)).ended()).toMatchObject({ infrastructure: true })
  expect(await run.call('workspace')).toMatchObject({ hasEdits: true })
})

test('a linked run gives a command the review with its task, from the CLI', async () => {
  const run = await fixed(project(), { plan: [{ key: 'a', command: `${FIX}; tail -1 >> told` }] })
  const { code, json } = await cli(['revise', run.dir, '-m', 'Once more', '--json'])
  expect([code, json.status]).toEqual([0, 'delivered'])
  expect(read((await cli(['workspace', json.id])).stdout.trim(), 'told')).toBe('Do the taskOnce more')
})
