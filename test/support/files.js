import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import {
  cpSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

export const fixture = (...path) => join(ROOT, 'test/fixtures', ...path)
export const STORED_RUN = fixture('format-1')

/** Public data to compare with. It is not part of the project, so its tests are skipped where it is absent. */
export const SAMPLES = join(ROOT, '../shared/data')

const made = []

/** A fresh folder with these files. `removeFolders` clears it away. */
export function folder(files = {}) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'treeline-test-')))
  made.push(path)
  write(path, files)
  return path
}

/** The path of a fresh file, which is named `file`. */
export const fileWith = (content) => join(folder({ file: content }), 'file')

export function copyOf(dir) {
  const copy = join(folder(), 'copy')
  cpSync(dir, copy, { recursive: true })
  return copy
}

export function removeFolders() {
  for (const path of made.splice(0)) rmSync(path, { recursive: true, force: true, maxRetries: 3 })
}

export function write(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), content)
  }
}

export const read = (...path) => readFileSync(join(...path), 'utf8')

export function git(cwd, ...args) {
  const identity = ['-c', 'gc.auto=0', '-c', 'user.name=Test', '-c', 'user.email=test@localhost']
  return execFileSync('git', [...identity, ...args], {
    cwd,
    encoding: 'utf8',
    env: { PATH: process.env.PATH },
    stdio: 'pipe',
  })
}

export function commitAll(path) {
  git(path, 'init', '-q')
  git(path, 'add', '-A')
  git(path, 'commit', '-qm', 'Start')
  return path
}

/** Landing commits as the person. */
export function withIdentity(path) {
  git(path, 'config', 'user.name', 'Test')
  git(path, 'config', 'user.email', 'test@localhost')
  return path
}

export const repository = (files) => commitAll(folder(files))

/** The example whose tests fail until leap years and offsets are both fixed. */
export const dateParser = () => commitAll(copyOf(join(ROOT, 'examples/date-parser/repo')))

/** Every entry under a folder, .git included, with its content and the time that it last changed. */
export function fingerprint(root) {
  return readdirSync(root, { recursive: true })
    .sort()
    .map((name) => {
      const entry = lstatSync(join(root, name))
      const content = entry.isFile() ? hash('sha256', readFileSync(join(root, name))) : ''
      return `${name} ${entry.mode} ${entry.mtimeMs} ${content}`
    })
}

export const everythingIn = (root) =>
  readdirSync(root, { recursive: true })
    .filter((name) => lstatSync(join(root, name)).isFile())
    .map((name) => readFileSync(join(root, name), 'latin1'))
    .join('\n')

/** The whole lines of a run's journal. */
export const eventsOf = (dir, type) =>
  read(dir, 'journal.jsonl')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter((event) => !type || event.type === type)

/** All that a run's nodes streamed, however it was cut into events. */
export const textOf = (dir) =>
  eventsOf(dir, 'text')
    .map(({ text }) => text)
    .join('')

export const filesInPatch = (patch) => patch.match(/(?<=^diff --git a\/)\S+/gm) ?? []

export const keptWorkspaces = () => readdirSync(join(process.env.TREELINE_HOME, 'workspaces'))
