import assert from 'node:assert/strict'
import { test } from 'node:test'
import { parseDate } from '../src/parse-date.js'

const iso = (text) => parseDate(text).toISOString()

test('reads a plain date', () => {
  assert.equal(iso('2024-02-29'), '2024-02-29T00:00:00.000Z')
})

test('knows that 1900 was not a leap year', () => {
  assert.throws(() => parseDate('1900-02-29'), /No such day/)
  assert.equal(iso('2000-02-29'), '2000-02-29T00:00:00.000Z')
})

test('applies an offset west of Greenwich', () => {
  assert.equal(iso('2024-03-10T12:00-03:30'), '2024-03-10T15:30:00.000Z')
})
