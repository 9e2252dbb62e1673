import { repository, withIdentity } from './files.js'
import { complete } from './runs.js'

// A small project and a run that fixes it, for tests of what a person then does with the result.

export const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n'

export const FIX = 'sed -i s/two/fixed/ a.txt'

export const project = (files) =>
  withIdentity(repository({ 'a.txt': LINES, '.gitignore': 'built\n', ...files }))

export const fixed = (workspace, spec) =>
  complete({ workspace, check: 'grep fixed a.txt', plan: [{ key: 'a', command: FIX }], ...spec })
