import { createPublicKey, hash, verify } from 'node:crypto'
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, writeSpec } from '../support/cli.js'
import { ANSWER, FAILS, filesIn, PASSES, writeSuite } from '../support/evals.js'
import { copyOf, folder, read, repository, write } from '../support/files.js'
import { complete, completeEval, newService } from '../support/runs.js'

/** As the DSSE specification says, with nothing of Treeline's. */
function statementIn(text) {
  const { payload, payloadType, signatures } = JSON.parse(text)
  const body = Buffer.from(payload, 'base64')
  const signed = Buffer.concat([
    Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `),
    body,
  ])
  const key = createPublicKey(read(process.env.TREELINE_HOME, 'signing-key.pem'))
  expect([payloadType, verify(null, signed, key, Buffer.from(signatures[0].sig, 'base64'))]).toEqual([
    'application/vnd.in-toto+json',
    true,
  ])
  return JSON.parse(body)
}

test("a run's and an attempt's receipts are in-toto statements in DSSE envelopes", async () => {
  const run = await complete({ plan: [{ key: 'a', run: () => 1 }] })
  expect(statementIn(read(run.dir, 'receipt.dsse.json'))).toMatchObject({
    _type: 'https://in-toto.io/Statement/v1',
    subject: [{ name: 'receipt.json', digest: { sha256: hash('sha256', read(run.dir, 'receipt.json')) } }],
  })
  expect(statSync(join(process.env.TREELINE_HOME, 'signing-key.pem')).mode & 0o077).toBe(0)
  const { dir } = await completeEval({})
  const { predicate } = statementIn(read(dir, 'receipts', filesIn(dir, 'receipts')[0]))
  expect(predicate).toMatchObject({
    eval: hash('sha256', read(dir, 'eval.json')),
    plan: { network: [], spend: 'metered' },
    grade: { verdict: 'passed' },
    outcome: { reply: hash('sha256', 'Done\n') },
  })
  expect(read(dir, 'runs', predicate.trace.run, 'blobs', predicate.outcome.patch.blob)).toContain('+yes')
})

test('a change to any file of an eval, or its loss, fails verification, which names that file first', async () => {
  const { dir: original } = await completeEval(
    {
      candidates: [{ ...PASSES, knowledge: 'notes' }, FAILS],
      tasks: [{ ...ANSWER, workspace: 'repo', hidden: 'hidden' }],
    },
    { notes: 'Notes', 'repo/file': 'Text', 'hidden/test': 'Hidden' },
  )
  const dir = copyOf(original)
  const service = newService()
  const names = readdirSync(dir, { recursive: true }).filter(
    (name) => statSync(join(dir, name)).size > 0 && statSync(join(dir, name)).isFile(),
  )
  expect(new Set(names.map((name) => name.split('/')[0]))).toEqual(
    new Set(['eval.json', 'claims', 'receipts', 'runs', 'sealed']),
  )
  for (const name of names) {
    const bytes = readFileSync(join(dir, name))
    for (const at of [
      0,
      ...[0.2, 0.4, 0.6, 0.8].map((share) => Math.floor(bytes.length * share)),
      bytes.length - 1,
    ]) {
      writeFileSync(join(dir, name), Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1))
      const { ok, problems } = await service.call('verify', { run: dir })
      expect([at, ok, problems[0]?.file]).toEqual([at, false, name])
    }
    rmSync(join(dir, name))
    expect([name, (await service.call('verify', { run: dir })).ok]).toEqual([name, false])
    writeFileSync(join(dir, name), bytes)
  }
  expect(await service.call('verify', { run: dir })).toMatchObject({
    ok: true,
    signers: [{ trustedAs: 'this machine' }],
  })
}, 120_000)

test('an attempt that failed cannot be quietly left out', async () => {
  const { dir, call } = await completeEval({ candidates: [PASSES, FAILS] })
  const slot = hash('sha256', JSON.stringify(['bad/answer#1', 1]))
  for (const name of filesIn(dir, 'claims')) if (name.startsWith(slot)) rmSync(join(dir, 'claims', name))
  expect((await call('verify')).problems).toEqual([
    { file: 'claims', message: 'has no claim for bad/answer#1, which ran' },
  ])
})

test('a copy verifies on another machine, which is told whether it trusts the signer', async () => {
  const { dir } = await completeEval({})
  const [copy, home] = [copyOf(dir), folder()]
  const [{ id }] = (await cli(['trust', '--json'])).json
  const elsewhere = (...args) => cli(args, { home })
  expect((await elsewhere('verify', copy, '--json')).json).toEqual({
    ok: true,
    problems: [],
    signers: [{ id }],
  })
  expect(await elsewhere('verify', copy, '--trusted')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('do not trust'),
  })
  expect((await elsewhere('trust', 'nonsense', 'CI')).code).toBe(2)
  await elsewhere('trust', id, 'the build server')
  expect(await elsewhere('verify', copy, '--trusted')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Signed by the build server'),
  })
  await elsewhere('trust', id, '--remove')
  expect((await elsewhere('verify', copy, '--trusted')).code).toBe(1)
})

test("a run's signature cannot be dropped, or swapped for another's", async () => {
  const [run, other] = [
    await complete({ plan: [{ key: 'a', run: () => 1 }] }),
    await complete({ plan: [{ key: 'b', run: () => 2 }] }),
  ]
  write(run.dir, { 'receipt.dsse.json': read(other.dir, 'receipt.dsse.json') })
  expect((await run.call('verify')).problems).toEqual([
    { file: 'receipt.dsse.json', message: 'is the signature of another receipt' },
  ])
  rmSync(join(run.dir, 'receipt.dsse.json'))
  expect((await run.call('verify')).problems).toEqual([{ file: 'receipt.dsse.json', message: 'is missing' }])
})

test("an eval's checks run again from its own files, and one that ends otherwise is named", async () => {
  const outside = folder({ fickle: '' })
  const written = writeSuite(
    {
      candidates: [PASSES, FAILS],
      tasks: [
        {
          ...ANSWER,
          workspace: 'repo',
          hidden: 'hidden',
          setup: 'touch made',
          check: `test -e made -a -e ${outside}/fickle && cmp answer wanted && grep -q Done`,
        },
      ],
    },
    { 'repo/file': 'Text', 'hidden/wanted': 'yes\n' },
  )
  const { dir, tallies } = await completeEval(written)
  expect(tallies).toEqual({ good: '1/0/0/0', bad: '0/1/0/0' })
  rmSync(written.at, { recursive: true })
  const recheck = () => cli(['verify', copyOf(dir), '--recheck', '--json'], { home: folder() })
  expect((await recheck()).json).toMatchObject({ ok: true, rechecked: 2 })
  rmSync(join(outside, 'fickle'))
  expect(await recheck()).toMatchObject({
    code: 1,
    json: { problems: [{ message: 'the check of good/answer#1 passed, and now does not (exit 1)' }] },
  })
})

test('a run is rechecked on its workspace or its commit, in the sandbox unless its signer is trusted', async () => {
  const [workspace, outside] = [repository({ file: 'Text' }), folder()]
  const { file, dir } = writeSpec({
    workspace,
    sandbox: 'off',
    check: `touch ${outside}/$RANDOM; ${ANSWER.check}`,
    plan: [{ key: 'a', command: PASSES.command }],
  })
  await cli(['run', file, '--dir', dir])
  write(workspace, { file: 'Edited since' })
  const ran = readdirSync(outside).length
  expect((await cli(['verify', dir, '--recheck', '--json'], { home: folder() })).json).toMatchObject({
    ok: true,
    rechecked: 1,
  })
  expect(readdirSync(outside)).toHaveLength(ran)
  const moved = await cli(['verify', dir, '--recheck', '--workspace', folder({ file: 'Other' })])
  expect([moved.code, moved.stderr]).toEqual([2, expect.stringContaining('no longer has the files')])
})
