// What users have stored must open, whole, in every later version. These fixtures are never made again.

import { expect, test } from 'vitest'
import { tallies } from '../support/evals.js'
import { dateParser, fixture, read, STORED_RUN } from '../support/files.js'
import { newService } from '../support/runs.js'

test('a stored run of format version 1 opens whole, verifies and applies', async () => {
  const run = STORED_RUN
  const service = newService()
  expect(await service.call('verify', { run })).toMatchObject({ ok: true, problems: [] })
  expect(await service.call('summary', { run })).toMatchObject({
    nodeCount: 4,
    winner: { key: 'careful' },
    totals: JSON.parse(read(run, 'receipt.json')).totals,
    problems: [],
  })
  expect(await service.call('apply', { run, into: dateParser() })).toMatchObject({ status: 'applied' })
})

test('a stored eval of format version 1 opens whole, verifies and rechecks', async () => {
  const run = fixture('format-1-eval')
  const call = (method, input) => newService().call(method, { run, ...input })
  expect(await call('verify', { recheck: true })).toMatchObject({
    ok: true,
    rechecked: 2,
    signers: [{ trustedAs: undefined }],
  })
  expect(await call('summary')).toMatchObject({ format: 'eval', status: 'done', nodeCount: 3, problems: [] })
  expect(tallies(await call('evalReport'))).toEqual({ good: '1/0/0/0', bad: '0/1/0/0' })
  expect((await call('claims')).rows.map(({ phase }) => phase)).toEqual(['terminal', 'terminal'])
  expect((await call('attemptReceipt', { key: 'good/answer#1' })).receipt.assertions).toMatchObject([
    { status: 'passed' },
  ])
})
