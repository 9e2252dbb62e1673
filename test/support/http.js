import { once } from 'node:events'
import { request } from 'node:http'
import { text } from 'node:stream/consumers'

/** Unlike `fetch`, it sends any Host, Origin or length, and leaves a `path` as it is written. */
export async function rawRequest(url, { body, ...options }) {
  const sent = request(url, { method: body ? 'POST' : 'GET', agent: false, ...options })
  // A server that has refused a request may close the connection before all of it is written.
  sent.on('error', () => {})
  const [response] = await once(sent.end(body), 'response')
  return { status: response.statusCode, headers: response.headers, text: await text(response) }
}
