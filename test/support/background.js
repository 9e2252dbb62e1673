import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { startCli } from './cli.js'
import { eventsOf } from './files.js'

// For commands of the CLI that go on beside a unit test.

/** Waits for an event of this type from a run that another process owns, and may not yet have begun. */
export const untilRecorded = (dir, type) =>
  expect.poll(() => existsSync(join(dir, 'journal.jsonl')) && eventsOf(dir, type).length > 0).toBe(true)

/** Starts a command that serves until the test is over. */
export function startServing(args, options) {
  const started = startCli(args, options)
  onTestFinished(() => started.child.kill() && started.done)
  return started
}

/** Resolves to the URL of a new `treeline receive`. */
export async function startReceiver(options) {
  const { output } = startServing(['receive', '--port', '0'], options)
  await expect.poll(() => output.stderr).toContain('ENDPOINT=')
  return /ENDPOINT=(\S+)/.exec(output.stderr)[1]
}
