import { chmodSync, existsSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fixture, folder } from './files.js'

const NEEDED =
  'sh bash true env git cp rm node npm cat ls which sleep touch mkdir ln du sed chmod dirname uname grep ps gio bwrap socat sandbox-exec'.split(
    ' ',
  )

export const STAND_IN_PI = `exec node ${JSON.stringify(fixture('agents/pi.cjs'))} "$@"`

export const SIGNED_IN_TO_PI = {
  '.pi/agent/auth.json': '{"own":{"type":"oauth","access":"access-0123456789abcdef"}}',
}

export const findProgram = (name) =>
  process.env.PATH.split(delimiter)
    .map((dir) => join(dir, name))
    .find(existsSync)

function programs(scripts) {
  const bin = folder(
    Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, `#!/bin/sh\n${script}\n`])),
  )
  for (const name of Object.keys(scripts)) chmodSync(join(bin, name), 0o755)
  return bin
}

/** A PATH whose only coding agents are these shell scripts, so that a test never starts one of the machine's. */
export function pathWith(scripts, without = []) {
  const bin = programs(scripts)
  for (const name of NEEDED.filter((name) => !without.includes(name))) {
    const found = findProgram(name)
    if (found) symlinkSync(found, join(bin, name))
  }
  return bin
}

/** The present PATH, behind a git that runs this script before the real one. */
export function pathWithGitThat(script) {
  const bin = programs({ git: `${script}\nexec ${findProgram('git')} "$@"` })
  return bin + delimiter + process.env.PATH
}
