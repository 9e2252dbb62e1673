import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { listen } from '../../src-main/transport/loopback.ts'
import { pathWithoutSandbox } from '../support/cli.js'
import { everythingIn, folder, read, repository, write } from '../support/files.js'
import { shellGate } from '../support/processes.js'
import { complete, launch } from '../support/runs.js'
import { lastMessage, scriptedModels, submit, use } from '../support/scripted.js'

/** What the command printed as a worker, and as a check. */
async function inBothPlaces(command, spec) {
  const run = await complete({
    check: `${command}; true`,
    plan: [{ key: 'a', command: `${command}; touch changed` }],
    ...spec,
  })
  const { result = '', check } = await run.call('node', { node: '@1' })
  return [result, check.output]
}

test('a command writes only in its own folder and its own temp folder', async () => {
  const [workspace, elsewhere] = [folder({ 'a.txt': 'old' }), folder()]
  const places = {
    own: './x',
    temp: '$TMPDIR/x',
    original: `${workspace}/a.txt`,
    elsewhere: `${elsewhere}/x`,
    home: '~/x',
  }
  const attempts = Object.entries(places).map(
    ([name, path]) => `(echo x > ${path}) 2>/dev/null && echo ${name}`,
  )
  expect(await inBothPlaces(attempts.join('; '), { workspace })).toEqual(['own\ntemp\n', 'own\ntemp\n'])
  expect(read(workspace, 'a.txt')).toBe('old')
  expect(readdirSync(elsewhere)).toEqual([])
})

test("credentials, .env files, Treeline's data and other runs are unreadable", async () => {
  const { HOME, TREELINE_HOME } = process.env
  const earlier = await complete({ task: 'planted', plan: [{ key: 'a', run: () => 1 }] })
  const workspace = repository({ '.gitignore': '.env' })
  write(workspace, { '.env': 'planted' })
  write(HOME, {
    '.ssh/id': 'planted',
    '.aws/credentials': 'planted',
    '.zshrc': 'planted',
    'notes.txt': 'public',
  })
  write(TREELINE_HOME, { 'keys.json': 'planted' })
  const paths = [
    '~/.ssh/id',
    '~/.aws/credentials',
    '~/.zshrc',
    '~/notes.txt',
    `${workspace}/.env`,
    `${TREELINE_HOME}/keys.json`,
    `${earlier.dir}/run.json`,
    '../host.git/config',
  ]
  expect(await inBothPlaces(`cat ${paths.join(' ')} 2>/dev/null`, { workspace })).toEqual([
    'public',
    'public',
  ])
})

test('a command cannot read the run that it is part of', async () => {
  const run = await launch({ supervisor: 'you' })
  await run.send('spawn_worker', { key: 'a', command: `ls -A ${run.dir}; echo listed` })
  expect((await run.until('node.settled')).result).toBe('listed\n')
})

test.each(['on', 'off'])('with the sandbox %s, no key is in the environment', async (sandbox) => {
  process.env.ANTHROPIC_API_KEY = 'sk-planted-key'
  process.env.GITHUB_TOKEN = 'planted-token'
  for (const output of await inBothPlaces('env', { sandbox })) {
    expect(output).toContain('PATH=')
    expect(output).not.toMatch(/planted|ANTHROPIC|GITHUB/)
  }
})

test('a key that a worker finds is not stored, and a patch that holds one is not delivered', async () => {
  process.env.OPENAI_API_KEY = 'sk-planted-key'
  const run = await complete({
    workspace: folder({ found: 'sk-planted-key' }),
    check: 'true',
    plan: [{ key: 'a', command: 'tee copy < found' }],
  })
  expect(run.nodes.a).toMatchObject({
    delivered: false,
    reason: expect.stringContaining('Its patch contains a key or a secret'),
  })
  expect(everythingIn(run.dir)).not.toContain('sk-planted-key')
})

test('there is no network, but for the hosts that the spec grants', async () => {
  const answer = (text) => listen(async (_, response) => void response.end(text))
  await using granted = await answer('granted')
  await using other = await answer('other')
  const workspace = folder({
    'get.js': `const http = require('node:http')
      const proxy = process.env.HTTP_PROXY && new URL(process.env.HTTP_PROXY)
      for (const port of process.argv.slice(2)) {
        const path = 'http://127.0.0.1:' + port + '/'
        const auth = proxy && 'Basic ' + btoa(decodeURIComponent(proxy.username) + ':' + proxy.password)
        const target = proxy ? { host: '127.0.0.1', port: proxy.port, path, headers: { 'proxy-authorization': auth } } : path
        http.get(target, (reply) => (reply.statusCode === 200 ? reply.pipe(process.stdout) : reply.resume())).on('error', () => {})
      }`,
  })
  const get = `node get.js ${granted.port} ${other.port}`
  expect(await inBothPlaces(get, { workspace })).toEqual(['', ''])
  expect(await inBothPlaces(get, { workspace, network: [`127.0.0.1:${granted.port}`] })).toEqual([
    'granted',
    'granted',
  ])
})

test('runs that are live at once each keep their own network', async () => {
  await using server = await listen(async (_, response) => void response.end('granted'))
  const held = shellGate()
  const command = `${held.wait}; node -e "fetch('http://127.0.0.1:${server.port}').then((reply) => reply.text()).then(console.log)"`
  const runs = []
  for (const _ of [1, 2])
    runs.push(await launch({ network: `127.0.0.1:${server.port}`, plan: [{ key: 'a', command }] }))
  held.open()
  for (const run of runs) expect((await run.until('node.settled')).result).toBe('granted\n')
})

test('what a command spends is unknown if it has a network', async () => {
  const run = await complete({ sandbox: 'off', plan: [{ key: 'a', command: 'true' }] })
  expect(run.totals).toMatchObject({ tokensComplete: false, usdComplete: false })
})

describe('where there is no sandbox', () => {
  const plan = [{ key: 'a', command: 'true' }]

  test('an unattended run is refused, unless the spec turns the sandbox off', async () => {
    process.env.PATH = pathWithoutSandbox()
    await expect(launch({ plan }, { attended: false })).rejects.toThrow(
      /sandbox: none is available here \(.*bwrap.*sandbox: off/,
    )
    expect((await complete({ plan, sandbox: 'off' }, { attended: false })).nodes.a.status).toBe('done')
  })

  test("a model's commands, and the check of its code, wait for the person", async () => {
    process.env.PATH = pathWithoutSandbox()
    const outside = folder()
    const shell = (name) => use('shell', { command: `echo > ${join(outside, name)}` })
    const { providers, requests } = await scriptedModels({ m: [shell('denied'), shell('allowed'), submit()] })
    const run = await launch({
      providers,
      check: `echo > ${outside}/checked`,
      plan: [{ key: 'a', model: 'scripted/m' }],
    })
    const reply = async (id, text, before, answer) => {
      expect(await run.until('question.asked', ({ question }) => question === id)).toMatchObject({
        kind: 'approval',
        to: 'person',
        text: expect.stringContaining(text),
      })
      expect(readdirSync(outside)).toEqual(before)
      await run.send('answer_question', { question: id, answer })
    }
    await reply('q1', '/denied', [], 'Deny')
    await reply('q2', '/allowed', [], 'Allow')
    await reply('q3', 'Run the check', ['allowed'], 'Allow')
    expect((await run.ended()).status).toBe('delivered')
    expect(lastMessage(requests[1])).toContain('did not allow')
    expect(readdirSync(outside)).toEqual(['allowed', 'checked'])
  })
})
