#!/usr/bin/env node
import { CommanderError } from 'commander'
import { InputError, messageOf } from '../../src-shared/errors.ts'
import { createProgram } from './commands.ts'
import { plain, print, printProgress } from './terminal.ts'

// A reader that has gone, such as `head`, is no reason to drop a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

try {
  await createProgram().parseAsync()
} catch (error) {
  const isUsage = error instanceof CommanderError
  process.exitCode = isUsage ? Math.sign(error.exitCode) * 2 : error instanceof InputError ? 2 : 1
  // Commander has printed its own message.
  if (!isUsage) printProgress(plain(messageOf(error)).replace(/^/gm, 'treeline: '))
  if (process.exitCode !== 0 && process.argv.includes('--json')) {
    const problems = error instanceof InputError ? error.issues : undefined
    print(JSON.stringify({ error: messageOf(error), problems }, null, 2))
  }
}
