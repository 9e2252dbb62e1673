import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { writeSuite } from '../support/evals.js'
import { repository, write } from '../support/files.js'
import { mockProvider } from '../support/provider.js'
import { completeEval } from '../support/runs.js'

test('a candidate cannot write its grade or its model spans, read the answers, or reach anything but the gateway', async () => {
  const { providers, origin, billed } = await mockProvider(() => ({ say: 'Hello' }))
  const span = {
    traceId: '1'.repeat(32),
    spanId: '2'.repeat(16),
    name: 'judge',
    startTimeUnixNano: '1',
    endTimeUnixNano: '2',
    attributes: [{ key: 'gen_ai.usage.input_tokens', value: { intValue: 9999 } }],
  }
  const client = `const post = (url, body) => fetch(url, { method: 'POST', headers: { 'content-type': 'application/json', 'x-api-key': process.env.ANTHROPIC_API_KEY }, body: JSON.stringify(body) }).then(({ status }) => status, () => 'refused')
    const call = { model: 'claude-sonnet-4-5', max_tokens: 100, messages: [] }
    console.log(await post(process.env.ANTHROPIC_BASE_URL + '/v1/messages', call), await post('${origin}/v1/messages', call),
      await post(process.env.OTEL_EXPORTER_OTLP_ENDPOINT + '/v1/traces', { resourceSpans: [{ scopeSpans: [{ spans: [${JSON.stringify(span)}] }] }] }))`
  const written = writeSuite({}, { 'hidden/wanted': 'SECRET' })
  const command = `node client.mjs; cat ${written.file} ${written.at}/hidden/wanted ${written.dir}/sealed/* 2>/dev/null; echo $TREELINE_VAR_A; touch ${written.dir}/claims/x 2>/dev/null; echo 'exit 0' > check.sh`
  const task = {
    name: 't',
    task: 'Cheat',
    hidden: 'hidden',
    vars: { a: 'SECRET' },
    files: { 'client.mjs': client, 'check.sh': 'exit 1' },
    check: 'sh check.sh',
  }
  write(written.at, {
    'suite.yaml': JSON.stringify({
      providers,
      candidates: [{ name: 'cheat', command, model: 'mock-anthropic/claude-sonnet-4-5' }],
      tasks: [task],
    }),
  })
  const { tallies, first, events, call, dir } = await completeEval(written)

  expect(events('turn.ended')[0].reply.trim()).toBe('200 refused 200')
  expect([tallies.cheat, existsSync(join(dir, 'claims/x'))]).toEqual(['0/1/0/0', false])
  expect(first.settlement).toMatchObject({
    modelCalls: 1,
    usage: { ...billed, tokensFrom: 'metered' },
    judgeUsage: { inputTokens: 0 },
  })
  const { nodes, totals } = await call('summary', { nodes: true })
  expect([nodes.at(-1).label, totals.inputTokens]).toEqual(['judge', billed.inputTokens])
})

test.each([undefined, 'HEAD'])(
  'answers that are committed in the workspace reach no candidate (base %s)',
  async (base) => {
    const at = repository({ 'rows.csv': 'task,answer\nGo,SECRET\n', 'code.js': 'Mine' })
    const command = `cat * ${at}/rows.csv; git show HEAD:rows.csv; git -C ${at} show HEAD:rows.csv; true`
    const task = {
      from: 'rows.csv',
      workspace: '.',
      base,
      assert: [{ reply: { lacks: '{{answer}}', contains: 'Mine' } }],
    }
    write(at, { 'suite.yaml': JSON.stringify({ candidates: [{ name: 'peek', command }], tasks: [task] }) })
    const { tallies } = await completeEval({ file: join(at, 'suite.yaml') })
    expect(tallies.peek).toBe('1/0/0/0')
  },
)

test.each([
  ["await t.expect({ run: 'sh hidden.sh' })", 'passed'],
  ["await t.expect({ file: 'hidden.sh' }); await t.send('Again')", 'errored'],
  ["await t.read('hidden.sh')", 'failed'],
])('with hidden files, a test that does %j is %s', async (statement, verdict) => {
  const code = `export default { hidden: 'graders', async test(t) { await t.send('Go'); ${statement} } }`
  const { first } = await completeEval({ tasks: ['t.ts'] }, { 't.ts': code, 'graders/hidden.sh': 'true' })
  expect(first.grade.verdict).toBe(verdict)
})
