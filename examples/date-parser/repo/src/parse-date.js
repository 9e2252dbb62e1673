const FORMAT = /^(\d{2}|\d{4})-(\d\d)-(\d\d)(?:T(\d\d):(\d\d)(?:Z|([+-])(\d\d):(\d\d)))?$/

function daysIn(year, month) {
  const isLeap = year % 4 === 0
  return [31, isLeap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1]
}

export function parseDate(text) {
  const match = FORMAT.exec(text)
  if (!match) throw new Error(`Not a date: ${text}`)
  const [, digits, month, day, hour = 0, minute = 0, sign, offsetHours = 0, offsetMinutes = 0] = match
  const year = Number(digits) + (digits.length === 2 ? 2000 : 0)
  if (!(day >= 1 && day <= daysIn(year, month))) throw new Error(`No such day: ${text}`)
  const offset = (sign === '-' ? -60 : 60) * offsetHours + Number(offsetMinutes)
  return new Date(Date.UTC(year, month - 1, day, hour, minute - offset))
}
