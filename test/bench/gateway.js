import { cli, writeSpec } from '../support/cli.js'
import { folder, textOf } from '../support/files.js'
import { KEY, mockProvider } from '../support/provider.js'
import { closeModels } from '../support/scripted.js'
import { quantile, SEED } from './measure.js'

const CALLS = 200

const SIZES = {
  'a short exchange': { turns: 1, words: 5 },
  'a 400 KB conversation and a reply of 500 events': { turns: 200, words: 500 },
}

/** Prints how long each streamed call took, to its first byte and to its end. */
const CLIENT = `const [, , url = process.env.ANTHROPIC_BASE_URL, turns = process.env.TURNS] = process.argv
const messages = Array.from({ length: turns }, (_, turn) => ({ role: 'user', content: (turn + ${SEED} + ' ').repeat(200) }))
const times = []
for (let call = 0; call < ${CALLS}; call++) {
  messages.push({ role: 'user', content: 'And ' + call })
  const body = JSON.stringify({ model: 'claude-sonnet-4-5', stream: true, max_tokens: 1000, messages })
  const start = performance.now()
  const reply = await fetch(url + '/v1/messages', { method: 'POST', headers: { 'x-api-key': process.env.ANTHROPIC_API_KEY }, body })
  let first
  for await (const _ of reply.body) first ??= performance.now() - start
  if (!reply.ok) throw new Error(String(reply.status))
  times.push([first, performance.now() - start])
}
console.log(JSON.stringify(times))`

async function timesOf(spec, command) {
  const { file, dir } = writeSpec({
    ...spec,
    workspace: folder({ 'client.mjs': CLIENT }),
    budget: { tokens: 1e9, usd: 1e4 },
    plan: [{ key: 'client', command, model: 'mock-anthropic/claude-sonnet-4-5' }],
  })
  await cli(['run', file, '--dir', dir], { env: { MOCK_API_KEY: KEY } })
  return JSON.parse(textOf(dir))
}

export async function* gateway() {
  for (const [size, { turns, words }] of Object.entries(SIZES)) {
    const { origin, providers, requests } = await mockProvider(() => {
      requests.length = 0
      return { say: 'a word '.repeat(words) }
    })
    // So that each call is priced from the list, as a real one is.
    providers['mock-anthropic'].price = undefined
    const direct = await timesOf({ providers, sandbox: 'off' }, `node client.mjs ${origin} ${turns}`)
    const through = await timesOf({ providers }, `TURNS=${turns} node client.mjs`)
    const bare = await timesOf({ providers, sandbox: 'off' }, `TURNS=${turns} node client.mjs`)
    await closeModels()
    const median = (times, index) =>
      quantile(
        times.map((time) => time[index]),
        0.5,
      )
    for (const [how, times, index] of [
      ['to its end', bare, 1],
      ['from the sandbox, to its first byte', through, 0],
      ['from the sandbox, to its end', through, 1],
    ])
      yield {
        work: `Through the gateway, ${size}, ${how}`,
        value: median(times, index),
        beside: 'a direct call',
        other: median(direct, index),
      }
  }
}
