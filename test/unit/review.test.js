import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { FIX, fixed, project } from '../support/results.js'
import { launch } from '../support/runs.js'

test("the person's pick is recorded beside the receipt, and is what is applied", async () => {
  const workspace = project()
  const run = await fixed(workspace, {
    plan: [
      { key: 'a', command: FIX },
      { key: 'b', command: 'touch b' },
    ],
  })
  expect((await cli(['pick', run.dir, 'b'])).code).toBe(0)
  expect((await cli(['show', run.dir, '--json'])).json).toMatchObject({
    winner: { key: 'a' },
    picked: { key: 'b' },
  })
  expect((await cli(['apply', run.dir, '--json'])).json).toMatchObject({ key: 'b', files: ['b'] })
  expect((await cli(['verify', run.dir])).code).toBe(0)
})

test('the changes of a worker that is still at work can be read', async () => {
  const run = await launch({
    workspace: project(),
    plan: [{ key: 'a', command: `${FIX}; touch new; sleep 100` }],
  })
  await run.until('process.started')
  await expect
    .poll(async () => (await run.call('workerPatch', { node: 'a' })).text)
    .toMatch(/\+fixed.*b\/new/s)
  expect(await run.call('review')).toMatchObject({ workers: [{ key: 'a', patch: undefined }] })
  await expect(run.call('requestChanges', { node: 'a', message: 'More' })).rejects.toThrow('still at work')
})
