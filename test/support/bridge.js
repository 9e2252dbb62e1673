import { hash } from 'node:crypto'
import { text } from 'node:stream/consumers'
import { listen } from '../../src-main/transport/loopback.ts'
import { closeWithModels, gate } from './scripted.js'

export const BRIDGE_TOKEN = 'bridge-0123456789abcdef'

export const says = (content) => ({ choices: [{ delta: { content } }] })

/**
 * A stand-in for a cli-bridge server. `script` is given each turn's request, and returns its events; a function
 * among them is waited for. `tamper` can change what a connection sends: `{ ids, digest, dropAfter }`.
 */
export async function mockBridge(script, { tamper = () => ({}), cancelStatus = () => 200 } = {}) {
  const runs = new Map()
  const connections = []
  const cancels = []

  function cancel(id, response) {
    const run = runs.get(id)
    const status = run ? cancelStatus(cancels.length) : 404
    const terminal = status === 200
    cancels.push(id)
    if (terminal) run.cancelled.open()
    response
      .writeHead(status)
      .end(JSON.stringify({ terminal, run: run && { id, requestDigest: run.digest, terminal } }))
  }

  const listener = await listen(async (request, response) => {
    const { url, headers } = request
    if (headers.authorization !== `Bearer ${BRIDGE_TOKEN}`)
      return void response.writeHead(401).end('Who are you?')
    const [, cancelled] = /^\/v1\/runs\/(.+)\/cancel\?wait_ms=\d+$/.exec(url) ?? []
    if (cancelled) return cancel(cancelled, response)

    const raw = await text(request)
    const [body, id] = [JSON.parse(raw), headers['x-run-id']]
    const requestDigest = `sha256:${hash('sha256', raw)}`
    if (!runs.has(id))
      runs.set(id, { body, digest: requestDigest, events: await script(body), cancelled: gate() })
    const run = runs.get(id)
    const { ids = (number) => number, digest = requestDigest, dropAfter } = tamper(connections.length)
    connections.push(headers)
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'x-run-id': id,
      'x-run-request-digest': digest,
    })
    response.write(': hello\n\n')
    let number = 0
    for (const event of run.events) {
      if (typeof event === 'function') await Promise.race([event(), run.cancelled.promise])
      else if (++number > Number(headers['last-event-id'] ?? 0)) {
        const frame = `${ids(number) ? `id: ${ids(number)}\n` : ''}data: ${JSON.stringify(event)}\n\n`
        if (number > dropAfter) return void response.write(frame.slice(0, 12), () => response.destroy())
        response.write(frame)
      }
    }
    response.end('data: [DONE]\n\n')
  })
  closeWithModels(() => {
    for (const run of runs.values()) run.cancelled.open()
    return listener[Symbol.asyncDispose]()
  })
  process.env.BRIDGE_TOKEN = BRIDGE_TOKEN
  const agent = { bridge: `http://127.0.0.1:${listener.port}`, tokenEnv: 'BRIDGE_TOKEN' }
  return { runs, connections, cancels, role: { agent, model: 'claude-code/sonnet' } }
}
