import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import pLimit from 'p-limit'
import { expect, test } from 'vitest'
import { parseLine } from '../../src-main/store/event-line.ts'
import { cli, writeSpec } from '../support/cli.js'
import { ANSWER, writeSuite } from '../support/evals.js'
import { eventsOf, folder, git, read, repository, STORED_RUN, withIdentity } from '../support/files.js'
import { jsonl, recordsSaying } from '../support/formats.js'
import { CONTROL, hostileText } from '../support/hostile.js'

async function printedBy(args, code = 0) {
  const { stdout, stderr, ...result } = await cli(args)
  expect(result.code, `${args[0]}: ${stderr}`).toBe(code)
  expect(stdout + stderr, args.join(' ')).not.toMatch(CONTROL)
  return stdout
}

const printedByAll = (commands) => pLimit(2).map(commands, (args) => printedBy(args))

test("a worker's key, task, result and file names stay text in the terminal, the shell and git", async () => {
  const marker = join(folder(), 'ran')
  const text = hostileText(marker)
  const names = ['--force', ':(glob)*', 'a\nb', text.replaceAll('/', '_')]
  const key = text.slice(0, 200)
  const script = `for (const name of ${JSON.stringify(names)}) fs.writeFileSync(name, name)
    console.log(${JSON.stringify(text)})`
  const workspace = withIdentity(repository({ 'work.cjs': `const fs = require('fs')\n${script}` }))
  const { file, dir } = writeSpec({
    name: text,
    task: `-n ${text}`,
    workspace,
    check: 'test -e ./--force',
    plan: [{ key, label: text, command: 'node work.cjs' }],
  })
  expect(JSON.parse(await printedBy(['run', file, '--dir', dir, '--json'])).winner).toEqual({ key })
  await printedByAll([['summary', dir], ['pick', dir, key], ['disk'], ['save', dir, key, '$(id)']])
  await printedBy(['candidates'])

  const branch = "fix/$(id)`id`;'<b>"
  await printedBy(['land', dir, '--branch', '--force'], 2)
  await printedBy(['land', dir, '--branch', branch])
  const message = git(workspace, 'log', '-1', '--format=%B', branch)
  expect(message).toContain('-n <img src=x')
  expect(message).not.toMatch(CONTROL)
  const landed = git(workspace, 'ls-tree', '-z', '--name-only', branch).split('\0')
  await printedBy(['apply', dir])
  for (const found of [landed, readdirSync(workspace)]) expect(found).toEqual(expect.arrayContaining(names))
  expect(existsSync(marker)).toBe(false)
})

test("candidates' and tasks' names and replies stay text in the terminal, the shell and JUnit XML", async () => {
  const text = hostileText('ran')
  const name = `=<a b="c">&'$(>ran)]]>`
  const { file, dir, at } = writeSuite({
    name: text,
    candidates: [{ name, command: 'cat; test ! -e ran' }],
    tasks: [
      { name: `../../${name}`, task: text, assert: [{ reply: { equals: `Not ${text}` } }] },
      { ...ANSWER, vars: { text }, setup: 'printf %s "$TREELINE_VAR_TEXT"; false' },
    ],
  })
  const junit = join(at, 'junit.xml')
  await printedBy(['eval', file, '--dir', dir, '--junit', junit])
  await printedByAll([
    ['claims', dir],
    ['show', dir, '--nodes'],
    ['verify', dir],
  ])
  const xml = read(junit)
  expect(xml).not.toMatch(CONTROL)
  expect(xml).toMatch(/<failure message=.*<error message=/s)
  for (const line of xml.trimEnd().split('\n').slice(1))
    expect(line).toMatch(/^ *<\/?(test(suites?|case)|failure|error)( \w+="([^"<>&]|&#\d+;)*")*\/?>$/)
  expect(readdirSync(at).sort()).toEqual(['junit.xml', 'suite.yaml'])
})

/** The stored run, with the text added to every string that its schema leaves free. */
function storedRunSaying(text) {
  const events = eventsOf(STORED_RUN)
  events.splice(2, 0, {
    at: events[1].at,
    type: 'base.checked',
    passed: false,
    detail: '',
    notFound: '',
    output: '',
  })
  const addTo = (value, event) => {
    for (const [field, inner] of Object.entries(value)) {
      if (typeof inner === 'object' && inner) addTo(inner, event)
      if (typeof inner !== 'string' || /^(hash|notFound|node|parent|winner)$/.test(field)) continue
      value[field] += text
      if (typeof parseLine(JSON.stringify(event)) === 'string') value[field] = inner
    }
  }
  for (const [index, event] of events.entries()) addTo(Object.assign(event, { seq: index + 1 }), event)
  const manifest = {
    ...JSON.parse(read(STORED_RUN, 'run.json')),
    id: text,
    name: text,
    spec: { task: text, [text]: 1 },
  }
  return folder({ 'journal.jsonl': jsonl([...events, { type: text }]), 'run.json': JSON.stringify(manifest) })
}

test.each([
  ["someone else's journal", storedRunSaying],
  [
    'transcripts and traces',
    (text) =>
      folder(
        Object.fromEntries(
          Object.entries(recordsSaying(text)).map(([format, records]) => [
            `${format}${text.replaceAll('/', '')}`,
            `${jsonl(records)}{${text}\n`,
          ]),
        ),
      ),
  ],
])('every text of %s stays text in the terminal and in CSV', async (_, make) => {
  const dir = make(`=${hostileText('ran')}`)
  await printedBy(['import', dir])
  const printed = await printedByAll([
    ['export', dir, '--format', 'csv'],
    ['export', dir, '--content'],
    ['show', dir, '--nodes', '--follow'],
    ['show', dir, '--nodes', '--json'],
    ['diff', STORED_RUN, dir],
    ['search', 'onerror'],
    ['list'],
  ])
  for (const output of printed) expect(output).toContain('<img src=x')
  for (const cell of parse(printed[0]).flat()) expect(cell).not.toMatch(/^\s*[=+@-]/)
})

test('a bad input that an error quotes stays text', async () => {
  const text = hostileText('ran')
  expect(JSON.parse(await printedBy(['run', writeSpec({ [text]: 1 }).file, '--json'], 2)).error).toContain(
    text,
  )
})
