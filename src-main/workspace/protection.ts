import { readFile } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import picomatch from 'picomatch'
import { analyseCheck, type PackageJson } from './check-script.ts'
import { joinNames, line, readableName } from './git.ts'
import type { WorkingCopy } from './working-copy.ts'

const TESTS = [
  '**/{test,tests,__tests__,__mocks__,__snapshots__,testdata}/**',
  '**/*.{test,spec}.*',
  '**/*{_,-}{test,spec}.*',
  '**/test{_,-}*.*',
  '**/{test,tests}.*',
  '**/{spec,rails}_helper.rb',
]

/** A worker may not add these either: a new one changes the judge as much as an edited one. */
const RUNNER_CONFIGURATION = [
  '**/{vitest,jest,playwright,ava,karma,cypress}.{config,conf,setup,workspace}.*',
  '**/{.mocharc*,.taprc,.nycrc*,.c8rc*,.rspec,phpunit.xml*,bunfig.toml}',
  '**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,tox.ini,noxfile.py}',
  '{sitecustomize,usercustomize,pytest,unittest}.py',
  '{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,.cargo/config,.cargo/config.toml}',
]

/** Files that configure a runner only when the check uses that runner. */
const CONFIGURATION_BY_RUNNER: Record<string, string[]> = {
  make: ['{Makefile,makefile,GNUmakefile}'],
  just: ['{justfile,Justfile}'],
  rake: ['Rakefile'],
  vitest: ['**/vite.config.*'],
  pytest: ['{pyproject.toml,setup.cfg}'],
}

const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc']

export interface Protection {
  /** `settings`: a package.json, of which only the check's scripts and the runner's settings are put back. */
  of(path: string, existed: boolean): 'file' | 'settings' | undefined
  packageScripts: string[]
}

type Json = Record<string, unknown> & PackageJson

function parsePackageJson(bytes: Buffer | undefined): Json | undefined {
  try {
    const json = JSON.parse(new TextDecoder().decode(bytes))
    return typeof json === 'object' && json ? json : undefined
  } catch {
    return undefined
  }
}

/** `protect` adds globs or folders to the defaults, and takes away those that start with `!`. */
export async function resolveProtection(
  source: string | undefined,
  check: string,
  protect: string[],
): Promise<Protection> {
  const manifest = source ? await readFile(join(source, 'package.json')).catch(() => undefined) : undefined
  const script = analyseCheck(check, parsePackageJson(manifest) ?? {})
  const matcher = (globs: string[]) => picomatch(globs, { dot: true })
  const given = (globs: string[]) =>
    matcher(
      globs
        .map((glob) => posix.normalize(glob).replace(/^\/|\/$/g, '') || '**')
        .flatMap((glob) => [glob, `${glob}/**`]),
    )

  const isReleased = given(protect.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)))
  const isNamed = given(protect.filter((glob) => !glob.startsWith('!')))
  const isTest = matcher(TESTS)
  const forItsRunners = Object.entries(CONFIGURATION_BY_RUNNER).flatMap(([runner, globs]) =>
    script.words.has(runner) ? globs : [],
  )
  const isConfiguration = matcher([...RUNNER_CONFIGURATION, ...forItsRunners])
  return {
    packageScripts: [...script.packageScripts],
    of(path, existed) {
      if (isReleased(path)) return undefined
      if (isNamed(path)) return 'file'
      // With no workspace, every file is the worker's own.
      if (source && isConfiguration(path)) return 'file'
      if (!existed) return undefined
      if (isTest(path) || script.files.has(path)) return 'file'
      return posix.basename(path) === 'package.json' ? 'settings' : undefined
    },
  }
}

/** The worker's package.json with the judge's settings as they were, or `undefined` if it left them alone. */
function restoreSettings(
  original: Buffer,
  changed: Buffer | undefined,
  packageScripts: string[],
): Buffer | undefined {
  const before = parsePackageJson(original) ?? {}
  const after = parsePackageJson(changed)
  if (!after) return original
  const restored: Json = { ...after }
  for (const key of RUNNER_KEYS) restored[key] = before[key]
  if (packageScripts.length > 0 && (before.scripts || after.scripts)) {
    restored.scripts = {
      ...after.scripts,
      ...Object.fromEntries(packageScripts.map((name) => [name, before.scripts?.[name]])),
    }
  }
  const text = JSON.stringify(restored, null, /^[ \t]+/m.exec(original.toString())?.[0])
  if (isDeepStrictEqual(JSON.parse(text), after)) return undefined
  return isDeepStrictEqual(JSON.parse(text), before) ? original : Buffer.from(`${text}\n`)
}

/** Undoes, in the copy's staged state, every change to a protected file. Returns their paths. */
export async function restoreProtected(copy: WorkingCopy, protection: Protection): Promise<string[]> {
  const { git } = copy
  const restored: string[] = []
  const entries: string[] = []
  for (const { name, status, oldMode, oldId, newId } of await copy.changes()) {
    const how = protection.of(readableName(name), status !== 'A')
    if (!how) continue
    let id = oldId
    if (how === 'settings') {
      const read = (object: string) => git(['cat-file', 'blob', object])
      const merged = restoreSettings(
        await read(oldId),
        status === 'M' ? await read(newId) : undefined,
        protection.packageScripts,
      )
      if (!merged) continue
      id = line(await git(['hash-object', '-w', '--stdin'], merged))
    }
    // An added file has mode 0 on its old side, which removes it.
    entries.push(`${oldMode} ${id}\t${name}`)
    restored.push(readableName(name))
  }
  if (entries.length > 0) await git(['update-index', '-z', '--index-info'], joinNames(entries))
  return restored
}
