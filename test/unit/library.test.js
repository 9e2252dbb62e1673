import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../support/cli.js'
import { fingerprint, folder } from '../support/files.js'
import { complete, launch, newService } from '../support/runs.js'
import { call, node, say, scene, tool } from '../support/scenes.js'
import { gate } from '../support/scripted.js'

async function watchedLibrary() {
  const root = folder()
  const add = (name, createdAt, events) =>
    scene([node('w', 0, 1, events)], { name, createdAt, dir: join(root, 'nested', name) })
  const runs = {
    dates: add('dates', 1000, [call({ rate: 3000 }), say('The cen', 'tury rule is wrong')]),
    zones: add('zones', 2000, [call(), tool('shell', 'Error: offset of a century (NEAR "x" OR *)')]),
  }
  const service = newService()
  await service.call('watchFolder', { path: root, watch: true })
  const names = async (input) => (await service.call('listRuns', input)).rows.map(({ name }) => name)
  const search = async (query, within) =>
    (await service.call('search', { query, within })).hits.map(({ runName }) => runName).sort()
  return { root, runs, add, service, names, search }
}

test('a watched folder is listed, sorted, filtered, tagged and paged, and follows what comes and goes', async () => {
  const { root, runs, add, service, names } = await watchedLibrary()
  const before = fingerprint(root)
  await service.call('setTags', { run: runs.dates, tags: ['baseline'] })
  expect(await names({})).toEqual(['zones', 'dates'])
  expect(await names({ sort: 'cost' })).toEqual(['dates', 'zones'])
  expect(await names({ filter: 'ZON failed' })).toEqual(['zones'])
  expect(await names({ filter: '#baseline' })).toEqual(['dates'])
  expect(await names({ from: 1, count: 1 })).toEqual(['dates'])
  expect(fingerprint(root)).toEqual(before)

  rmSync(runs.zones, { recursive: true })
  add('leap', 3000, [])
  expect(await names({})).toEqual(['leap', 'dates'])
  await service.call('watchFolder', { path: root, watch: false })
  expect(await names({})).toEqual([])
})

test('search finds words across chunks, in all runs or one, and takes any text as words', async () => {
  const { runs, service, search } = await watchedLibrary()
  expect(await search('century')).toEqual(['dates', 'zones'])
  expect(await search('CENTU')).toEqual(['dates', 'zones'])
  expect(await search('century', runs.zones)).toEqual(['zones'])
  expect(await search('wrong century')).toEqual(['dates'])
  expect(await search('"wrong century"')).toEqual([])
  expect(await search('(NEAR "x" OR *)')).toEqual(['zones'])
  for (const query of ['"', '*', "'; DROP TABLE runs; --", 'text:rule', '\0'])
    expect(await search(query)).toEqual([])

  const [{ run, node, seq }] = (await service.call('search', { query: 'offset' })).hits
  const { focus, passages } = await service.call('transcript', { run, node, around: seq, count: 10 })
  expect(passages.find((passage) => passage.seq === focus).entries[0].end.output).toContain('offset')
})

test('search reaches the task, profile, patch, check output and result', async () => {
  const run = await complete({
    task: 'Mend the aardvark',
    check: 'printf "%s%s" din go',
    plan: [{ key: 'emu', command: 'printf "%s%s" bad ger > a.txt; printf "%s%s" cam el' }],
  })
  const sources = async (query) => (await run.call('search', { query })).hits.map(({ source }) => source)
  expect([
    await sources('aardvark'),
    await sources('emu'),
    await sources('badger'),
    await sources('dingo'),
    await sources('camel'),
  ]).toEqual([['task'], ['profile'], ['patch'], ['check'], ['transcript', 'result']])
})

test('a live run is searchable as it grows, even in the middle of a word', async () => {
  const held = gate()
  const run = await launch({
    plan: [
      {
        key: 'a',
        async run({ write }) {
          write('first hedge')
          await held.promise
          write('hog last')
        },
      },
    ],
  })
  const count = async (query) => (await run.call('search', { query })).hits.length
  await run.until('text')
  expect([await count('first'), await count('hedgehog')]).toEqual([1, 0])
  held.open()
  await run.ended()
  expect([await count('first'), await count('hedgehog')]).toEqual([1, 1])
})

test('a run that is replaced is indexed afresh', async () => {
  const { runs, add, search } = await watchedLibrary()
  expect(await search('wrong')).toEqual(['dates'])
  rmSync(runs.dates, { recursive: true })
  add('dates', 1000, [say('All is well')])
  expect([await search('wrong'), await search('well')]).toEqual([[], ['dates']])
})

test.each([
  ['deleted', (path) => rmSync(join(path, '..'), { recursive: true })],
  ['overwritten', (path) => writeFileSync(path, 'not a database '.repeat(1000))],
  ['cut short', (path) => writeFileSync(path, readFileSync(path).subarray(0, 9000))],
  ['damaged past its first pages', (path) => writeFileSync(path, readFileSync(path).fill(0xab, 3 * 4096))],
])('an index that is %s is rebuilt, and tags survive it', async (_, damage) => {
  const { runs, service } = await watchedLibrary()
  await service.call('setTags', { run: runs.dates, tags: ['kept'] })
  const found = async () => [
    (await cli(['search', 'century', '--json'])).json
      .map(({ runName, snippet }) => [runName, snippet])
      .sort(),
    (await cli(['list', '#kept', '--json'])).json.length,
  ]
  const before = await found()
  expect(before).toEqual([
    [
      ['dates', 'The century rule is wrong'],
      ['zones', expect.any(String)],
    ],
    1,
  ])
  const index = join(process.env.TREELINE_HOME, 'cache/index.sqlite')
  for (const suffix of ['-wal', '-shm']) rmSync(index + suffix, { force: true })
  damage(index)
  expect(await found()).toEqual(before)
})
