import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { filledIn } from '../../src-main/evals/suite/templates.ts'
import { IndexDatabase } from '../../src-main/library/index-database.ts'
import { search } from '../../src-main/library/search.ts'
import { commandsIn } from '../../src-main/workspace/command-line.ts'
import { invocationsOf } from '../../src-main/workspace/invocation.ts'
import { dollars, durationSchema, parseDuration, wholeNumber } from '../../src-shared/run/quantities.ts'
import { folder } from '../support/files.js'
import { madeOf, oddValue } from '../support/mutations.js'

const RUNS = { seed: 11, numRuns: 1000 }

test('any shell text gives commands, and each of those what it runs', async () => {
  const words = 'cd node python -m pytest npm exec bun test sh -c --test --config x=1 a/b'.split(' ')
  const syntax = [...'()`\'"\\|&;<>#*$ \n\0{}0', '$(', '${', "$'", '\\0', '\\x00']
  let invocations = 0
  await fc.assert(
    fc.property(madeOf(...syntax, ...words.map((word) => `${word} `)), (text) => {
      for (const command of commandsIn(text, '.')) {
        expect(command.program).not.toBe('')
        for (const invocation of invocationsOf(command)) {
          expect(Object.values(invocation)).not.toContain(undefined)
          invocations++
        }
      }
    }),
    { ...RUNS, numRuns: 5000, examples: [["$(a $'\\x000\\x00')"]] },
  )
  expect(invocations).toBeGreaterThan(0)
})

test('a quantity is a positive number within its limit, or is refused with a reason', async () => {
  const typed = fc.oneof(
    fc.string({
      unit: fc.constantFrom(...'0159.,_$- kMhmsde', 'ms', 'hours', '9'.repeat(101)),
      maxLength: 6,
    }),
    oddValue,
  )
  await fc.assert(
    fc.property(typed, (given) => {
      for (const [schema, most, read] of [
        [dollars, 1e6, Number],
        [wholeNumber('4', 1000), 1000, Number],
        [durationSchema, 14 * 86_400_000, parseDuration],
      ]) {
        const { data, error } = schema.safeParse(given)
        if (error) expect(error.issues[0].message).toMatch(/^must be /)
        else expect(read(data) > 0 && read(data) <= most).toBe(true)
      }
    }),
    RUNS,
  )
})

function unlessRefused(fields, vars) {
  try {
    return filledIn(fields, vars)
  } catch (error) {
    if (error.name !== 'InputError') throw error
  }
}

test('a template takes any value as text, once, and no value enters a command', async () => {
  const text = madeOf('{{', '}}', '{{a}}', ...'ab. $&\\([*\n', '__proto__', 'constructor')
  await fc.assert(
    fc.property(text, text, (template, value) => {
      const vars = { a: value, b: { a: null } }
      const filled = filledIn({ task: '<{{a}}>', matches: '^{{ A }}$' }, vars)
      expect(filled.task).toBe(`<${value}>`)
      expect(value).toMatch(new RegExp(filled.matches))
      expect([undefined, { check: template }]).toContainEqual(unlessRefused({ check: template }, vars))
      const asTask = unlessRefused({ task: template }, vars)
      if (asTask) expect(asTask.task).not.toContain('undefined')
    }),
    RUNS,
  )
})

test('whatever is typed into a search is taken as words', async () => {
  const db = new IndexDatabase(join(folder(), 'index'))
  onTestFinished(() => db.close())
  const listing = { dir: 'run', name: 'run' }
  const id = db.putRun('0', listing, null)
  db.addDocuments(
    id,
    [{ seq: 1, node: '', key: '', source: 'task', text: 'leap years AND NEAR ünï' }],
    {},
    '0',
  )
  const find = (text, isWithinOne) => search(db, [{ id, listing }], text, isWithinOne)
  const typed = madeOf(...'"*():^-+{}\' \0\ud800²ü', 'AND', 'OR', 'NEAR', 'text', 'lea', 'leap')
  await fc.assert(
    fc.property(typed, fc.boolean(), (text, isWithinOne) => {
      expect(find(text, isWithinOne).length).toBeLessThanOrEqual(1)
    }),
    RUNS,
  )
  expect(find('(leap* AND) ^yea', false)).toHaveLength(1)
})

// A pattern that backtracks takes minutes over these.
test.each([
  ['a time', () => parseDuration('1'.repeat(400_000)), Number.NaN],
  ['a template', () => filledIn(`{{${' '.repeat(10_000)}`, {}).length, 10_002],
  ['shell text', () => commandsIn('a $(b) '.repeat(60_000), '.').length, 60_001],
  [
    'nested shell text',
    () => commandsIn(`a ${'$('.repeat(50_000)}${')'.repeat(50_000)}`, '.').length > 0,
    true,
  ],
])(
  '%s that is long and repeats itself is read without backtracking',
  { timeout: 10_000 },
  (_, read, expected) => {
    expect(read()).toEqual(expected)
  },
)
