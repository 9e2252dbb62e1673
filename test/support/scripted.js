import { text } from 'node:stream/consumers'
import { serveScript } from '../../src-main/models/scripted-server.ts'
import { listen } from '../../src-main/transport/loopback.ts'

const servers = []

/** For any server or client that must not outlive its test. */
export const closeWithModels = (close) => servers.push(close)
export const closeModels = () => Promise.all(servers.splice(0).map((close) => close()))

/**
 * Scripted models on loopback, one for each name in `scripts`, reached as `scripted/NAME`.
 * A script is a list of replies, one for each turn; a reply may be a function of the request.
 */
export async function scriptedModels(scripts, provider = { price: { input: 1, output: 2 } }) {
  const requests = []
  const { promise: closed, open: close } = gate()
  const server = await serveScript(async (request) => {
    requests.push(request)
    const script = scripts[request.model]
    const reply = Array.isArray(script) ? script[Math.min(turnOf(request), script.length - 1)] : script
    return typeof reply === 'function' ? Promise.race([reply(request), closed.then(() => ({}))]) : reply
  })
  closeWithModels(() => {
    close()
    return server[Symbol.asyncDispose]()
  })
  return {
    url: server.url,
    requests,
    asked: (model) => requests.filter((request) => request.model === model),
    providers: { scripted: { url: server.url, scripted: true, ...provider } },
  }
}

export const use = (name, input = {}) => ({ call: [[name, input]] })
export const submit = (result = 'Done') => use('submit_result', { result })
export const never = () => new Promise(() => {})

export const lastMessage = ({ messages }) => messages.at(-1).content
export const turnOf = ({ messages }) => messages.filter(({ role }) => role === 'assistant').length
export const toolNames = ({ tools }) => tools.map((tool) => tool.function.name)
export const toolResults = ({ messages }) =>
  messages.filter(({ role }) => role === 'tool').map(({ content }) => content)

/** Holds a script or a worker at a point until the test opens it. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers()
  return { promise, open: resolve }
}

/** A reply that submits what the model was last told, so that a test can read it as the result. */
export const submitLastMessage = (request) => submit(lastMessage(request))

export const calls = (...call) => ({ call })
export const spawn = (worker) => use('spawn_worker', worker)

/** A supervisor's last move, however many turns it takes: wait until no worker is live, then submit. */
export const waitThenSubmit = (request) =>
  /"liveWorkers":0|^Not finished: nothing/.test(lastMessage(request)) ? submit() : use('await_event')

/** In front of a scripted provider. `fault` may answer a request itself, with `[status, headers, body]`. */
export async function withFaults({ url, providers }, fault) {
  let count = 0
  const listener = await listen(async (request, response) => {
    const body = await text(request)
    const [status, headers, message = 'Not now'] = (await fault(JSON.parse(body), ++count)) ?? []
    if (status === 'reset') return void request.socket.destroy()
    if (status) return void response.writeHead(status, headers).end(JSON.stringify({ error: { message } }))
    const reply = await fetch(`${url}/chat/completions`, { method: 'POST', body })
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(await reply.text())
  })
  closeWithModels(listener[Symbol.asyncDispose])
  return { scripted: { ...providers.scripted, url: `http://127.0.0.1:${listener.port}/v1` } }
}

export const shell = (command) => use('shell', { command })
