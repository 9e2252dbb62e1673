import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { eventsOf, fixture, folder, read } from './files.js'
import { use } from './scripted.js'

export const PASSES = { name: 'good', command: 'echo yes > answer; echo Done' }
export const FAILS = { name: 'bad', command: 'echo no > answer' }
export const ANSWER = { name: 'answer', task: 'Say yes', check: 'grep -qx yes answer' }

/** Writes a suite beside these files, and gives its file and a directory for its eval. */
export function writeSuite(suite, files = {}) {
  const text =
    typeof suite === 'string' ? suite : stringify({ candidates: [PASSES], tasks: [ANSWER], ...suite })
  const at = folder({ 'suite.yaml': text, ...files })
  return { at, file: join(at, 'suite.yaml'), dir: join(folder(), 'eval') }
}

export const filesIn = (dir, part) =>
  existsSync(join(dir, part)) ? readdirSync(join(dir, part)).filter((name) => !name.endsWith('.tmp')) : []

/** The events of every process that took part. */
export const eventsOfEval = (dir, type) =>
  filesIn(dir, 'runs').flatMap((id) =>
    existsSync(join(dir, 'runs', id, 'journal.jsonl')) ? eventsOf(join(dir, 'runs', id), type) : [],
  )

export const claimsIn = (dir) => filesIn(dir, 'claims').filter((name) => name.endsWith('.claim.json'))

/** The environment of a process that is killed at this step of its writing of records. */
export const dyingAt = (step) => ({
  NODE_OPTIONS: `--require ${fixture('dies-at-link.cjs')}`,
  DIE_AT: String(step),
})

export const terminalsOf = (dir) =>
  filesIn(dir, 'claims')
    .filter((name) => name.endsWith('.terminal.json'))
    .map((name) => JSON.parse(read(dir, 'claims', name)).terminal)
    .sort((a, b) => a.executionId.localeCompare(b.executionId) || a.attempt - b.attempt)

export const tallies = ({ candidates }) =>
  Object.fromEntries(
    candidates.map(({ name, passed, failed, errored, skipped }) => [
      name,
      [passed, failed, errored, skipped].join('/'),
    ]),
  )

export const writeAnswer = (text) => use('shell', { command: `echo ${text} >> answer` })
