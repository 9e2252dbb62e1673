import { join } from 'node:path'
import { writeSuite } from '../support/evals.js'
import { folder, read } from '../support/files.js'
import { command, count, figuresOf, indexes, medians, node, timed } from './measure.js'
import { installPeer } from './peers.js'

async function treeline(attempts, settings) {
  const tasks = indexes(attempts).map((index) => ({
    name: `t${index}`,
    task: `Task ${index}`,
    assert: [{ reply: 'ok' }],
  }))
  const { file } = writeSuite({ candidates: [{ name: 'echo', command: 'echo ok' }], tasks, ...settings })
  return command(['eval', file, '--threshold', '100%'])
}

async function promptfoo(attempts, peer) {
  const tests = indexes(attempts).map((index) => ({
    vars: { task: `Task ${index}` },
    assert: [{ type: 'contains', value: 'ok' }],
  }))
  const cwd = folder({
    'promptfooconfig.json': JSON.stringify({ prompts: ['{{task}}'], providers: ['exec: echo ok'], tests }),
  })
  const quiet = ['TELEMETRY', 'UPDATE', 'SHARING', 'REMOTE_GENERATION'].map((what) => [
    `PROMPTFOO_DISABLE_${what}`,
    '1',
  ])
  const args = [
    join(peer, 'node_modules/.bin/promptfoo'),
    'eval',
    '--no-cache',
    '--no-table',
    '-o',
    'out.json',
  ]
  const [home, env] = [folder(), Object.fromEntries(quiet)]
  const ms = await timed(() => node(args, { home, cwd, env }))
  if (JSON.parse(read(cwd, 'out.json')).results.stats.successes !== attempts)
    throw new Error('Some did not pass')
  return { ms }
}

export async function* evals() {
  const peer = installPeer('promptfoo', ['promptfoo@0.126.0'])
  const contenders = (attempts) => ({
    sandboxed: () => treeline(attempts),
    loose: () => treeline(attempts, { sandbox: 'off' }),
    peer: () => promptfoo(attempts, peer),
  })
  const [few, many] = [30, 300]
  const [small, large] = [await medians(3, contenders(few)), await medians(3, contenders(many))]
  const each = (name) => (large[name].ms - small[name].ms) / (many - few)
  const beside = 'promptfoo'
  for (const [attempts, times] of [
    [few, small],
    [many, large],
  ])
    yield {
      work: `treeline eval, ${count(attempts)} no-op attempts`,
      ...figuresOf(times.sandboxed, times === large ? small.sandboxed : undefined),
      beside,
      other: times.peer.ms,
    }
  yield { work: 'Each further attempt', value: each('sandboxed'), beside, other: each('peer') }
  yield { work: 'The same with no sandbox', value: each('loose'), beside, other: each('peer') }
}
