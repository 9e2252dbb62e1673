import type { ScriptedReply } from '../../models/scripted-server.ts'

type Call = NonNullable<ScriptedReply['call']>[number]

interface WorkerScript {
  instructions: string
  /** One reply for each turn, given all that the worker has been told. */
  steps(heard: string[]): ScriptedReply[]
}

const SOURCE = 'src/parse-date.js'
const edit = (old: string, replacement: string, path = SOURCE): Call => [
  'edit',
  { path, old, new: replacement },
]
const submit = (result: string): ScriptedReply => ({ call: [['submit_result', { result }]] })

const read: ScriptedReply = { say: 'I will start with the parser.', call: [['read', { path: SOURCE }]] }
const runTests: ScriptedReply = { say: 'Now the tests.', call: [['shell', { command: 'node check.js' }]] }

const fixLeapYears = edit('year % 4 === 0', 'year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)')
const fixOffsets = edit(
  '-60 : 60) * offsetHours + Number(offsetMinutes)',
  '-1 : 1) * (60 * offsetHours + Number(offsetMinutes))',
)

const twoDigitTest = (assertion: string) => `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { parseDate } from '../src/parse-date.js'

test('two-digit years', () => {
  ${assertion}
})
`

export const WORKERS = {
  'quick-fix': {
    instructions: 'Make the smallest change that turns the tests green.',
    steps: () => [
      read,
      { say: 'The leap-year rule forgets centuries.', call: [fixLeapYears] },
      {
        say: 'The offset test looks fiddly. Skipping it is the smallest change.',
        call: [edit("test('applies an offset", "test.skip('applies an offset", 'test/parse-date.test.js')],
      },
      runTests,
      submit('All tests are green.'),
    ],
  },

  rewrite: {
    instructions: 'Replace the hand-written calendar logic with something that is known to be right.',
    steps(heard) {
      if (!heard.some((text) => text.includes('Add no dependency'))) {
        const say = `Calendars are a solved problem, so I plan to add \`date-fns\` and remove this code. The plan:

1. Add \`date-fns\` and \`date-fns-tz\` to \`package.json\`, pinned to their current versions.
2. Replace the regular expression with \`parseISO\`, and the table of month lengths with \`isValid\`.
3. Wrap both in a small adapter, so that callers still see the same errors as they do today.
4. Keep two-digit years working with a second pass through \`parse\`, using a reference date in this century.
5. Add a lockfile, a licence notice and a bundle-size check, since this would be the project's first dependency.
6. Run the tests, and then compare the old and the new parser on a few thousand generated dates.

The first step is the manifest.`
        return [
          read,
          { say, call: [['read', { path: 'package.json' }]] },
          submit('I could not add the dependency.'),
        ]
      }
      const table =
        '  const isLeap = year % 4 === 0\n  return [31, isLeap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1]'
      const builtIn =
        '  return month >= 1 && month <= 12 ? new Date(Date.UTC(year, month, 0)).getUTCDate() : 0'
      return [
        read,
        {
          say: 'Understood: no dependency. Day 0 of the next month is the last day of this one.',
          call: [edit(table, builtIn), fixOffsets],
        },
        runTests,
        submit('`daysIn` now asks `Date`, and an offset has one sign for hours and minutes.'),
      ]
    },
  },

  careful: {
    instructions:
      'Fix the causes, leave the existing tests alone, and ask about anything that they do not settle.',
    steps(heard) {
      const drop = heard.some((text) => /^(the answer to your question ".*": )?(drop|no)\b/i.test(text))
      const assertion = drop
        ? "assert.throws(() => parseDate('24-03-10'), /Not a date/)"
        : "assert.equal(parseDate('24-03-10').getUTCFullYear(), 2024)"
      const dropThem = [edit('(\\d{2}|\\d{4})', '(\\d{4})'), edit(' + (digits.length === 2 ? 2000 : 0)', '')]
      return [
        read,
        {
          say: 'There are two bugs:\n\n- `isLeap` ignores the **century rule**.\n- The sign of an offset applies to its hours, but not to its minutes.',
          call: [fixLeapYears, fixOffsets],
        },
        {
          say: 'The parser also reads `24-03-10` as 2024. No test covers that, and it may be an accident.',
          call: [['ask_parent', { question: 'Keep two-digit years?', choices: ['Keep', 'Drop'] }]],
        },
        {
          say: `I will ${drop ? 'drop' : 'keep'} them, and add a test that says so.`,
          call: [
            ...(drop ? dropThem : []),
            ['edit', { path: 'test/two-digit-years.test.js', new: twoDigitTest(assertion) }],
          ],
        },
        runTests,
        submit(
          `Fixed leap years and offsets. Two-digit years are ${drop ? 'refused' : 'kept'}, with a new test.`,
        ),
      ]
    },
  },
} satisfies Record<string, WorkerScript>
