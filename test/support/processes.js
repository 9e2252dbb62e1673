import { randomInt } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { folder, write } from './files.js'

/** The pids of live processes whose command line, or else environment, holds this text. */
export const processesWith = (text, part = 'cmdline') =>
  readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/${part}`, 'utf8').includes(text)
    } catch {
      return false
    }
  })

/** Seconds to `sleep` that outlast a test, and that no other command line on the machine holds. */
export const newMark = () => `600.${randomInt(1e9, 1e10)}`

/** The `sleep` processes themselves, without the shells that started them. */
export const sleepersWith = (mark) => processesWith(`sleep\0${mark}`)

/** Holds a command at `wait` until the test opens it. */
export function shellGate() {
  const dir = folder()
  return { wait: `until test -e ${dir}/go; do sleep 0.02; done`, open: () => write(dir, { go: '' }) }
}
