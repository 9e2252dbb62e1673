import { expect, test } from 'vitest'
import { serveWeb } from '../../src-main/transport/web.ts'
import { cli } from '../support/cli.js'
import { read } from '../support/files.js'
import { rawRequest } from '../support/http.js'

const ask = ({ port }, path, headers, body) => rawRequest(`http://127.0.0.1:${port}`, { path, headers, body })

const CALL = JSON.stringify({ id: 'one', method: 'count', input: {} })

test('only the bearer of the token is answered, from its own page, and once for each call', async () => {
  let calls = 0
  await using web = await serveWeb({ call: async () => ++calls, listen: () => () => {} }, 0)
  const authorization = `Bearer ${web.token}`
  const statusOf = async (...args) => (await ask(web, ...args)).status
  expect([
    await statusOf('/call', {}, CALL),
    await statusOf('/call', { authorization: `Bearer ${'x'.repeat(43)}` }, CALL),
    await statusOf('/notices', {}),
    await statusOf('/call', { authorization, host: 'localhost.example.com' }, CALL),
    await statusOf('/', { host: 'example.com' }),
    await statusOf('/call', { authorization, origin: 'http://127.0.0.1:1' }, CALL),
    await statusOf('/call', { authorization, origin: 'null' }, CALL),
    await statusOf('/call', { authorization }, '{'),
    await statusOf('/call', { authorization, 'content-length': 5 << 20 }, CALL),
    calls,
  ]).toEqual([401, 401, 401, 403, 403, 403, 403, 400, 413, 0])

  const tunnelled = { authorization, host: 'localhost:9', origin: 'http://localhost:9' }
  for (const _ of [1, 2]) expect((await ask(web, '/call', tunnelled, CALL)).text).toBe('{"value":1}')
})

test('the server listens on the loopback alone, and serves no file but those of the page', async () => {
  await using web = await serveWeb({}, 0)
  expect(read('/proc/net/tcp')).toContain(`0100007F:${web.port.toString(16).toUpperCase()} 00000000:0000 0A`)
  expect((await ask(web, '/')).headers['content-security-policy']).toContain("frame-ancestors 'none'")
  for (const path of [
    '/assets/../../main/cli.js',
    '/assets/%2e%2e/index.html',
    '/assets/..',
    '/../../package.json',
  ])
    expect((await ask(web, path)).status).toBe(404)
  expect(await cli(['serve', '--port', String(web.port)])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is in use'),
  })
})
