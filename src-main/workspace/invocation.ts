import { posix } from 'node:path'
import type { Command } from './command-line.ts'

/** What a command runs. Paths are as it wrote them. */
export type Invocation =
  | { kind: 'script'; path: string; isShell: boolean }
  | { kind: 'module'; path: string }
  | { kind: 'shell text'; text: string }
  | { kind: 'package script'; name: string; folder: string }
  | { kind: 'task runner'; folder: string }
  | { kind: 'test runner'; runner: string; operands: string[] }
  | { kind: 'settings'; path: string }

interface Flags {
  /** Those that take the next word. */
  valued?: RegExp
  /** Those after which no file is run: the code is inline, or is only parsed. */
  final?: RegExp
  /** Those whose value is a file that is loaded first. */
  loading?: RegExp
}

const SHELLS = /^(sh|bash|dash|zsh)$/
const INTERPRETERS: [RegExp, Flags][] = [
  [
    /^(node|tsx|ts-node|bun)$/,
    {
      valued: /^(-C|--conditions|--env-file|--test-(reporter|name-pattern|timeout|concurrency))$/,
      final: /^(-[epc]|-pe|--eval|--print|--check)$/,
      loading: /^(-r|--require|--import|--(experimental-)?loader|--preload)$/,
    },
  ],
  [/^deno$/, { loading: /^(-c|--config)$/ }],
  [/^python[\d.]*$/, { valued: /^-([WX]|[A-Za-z]*m)$/, final: /^-[A-Za-z]*c$/ }],
  [/^ruby$/, { valued: /^-I$/, final: /^-[a-z]*[ec]$/, loading: /^-r$/ }],
  [/^perl$/, { valued: /^-I$/, final: /^-[a-z]*[eEc]$/ }],
  [/^php$/, { valued: /^-[dc]$/, final: /^-[rl]$/ }],
  [SHELLS, { valued: /^-[a-z]*[oO]$/, final: /^-[a-z]*n[a-z]*$/ }],
]

const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun)$/
const TASK_RUNNERS = /^(make|just|rake|task)$/
const TEST_RUNNERS =
  /^(pytest|unittest|tox|nox|jest|vitest|mocha|jasmine|ava|tap|rspec|phpunit|bats|prove|ctest)$/
const HAS_TEST_COMMAND = /^(go|cargo|deno|bun|dotnet|mix|swift|mvn|gradle|playwright)$/
const FOLDER_FLAGS = /^(-C|--prefix|--dir|--directory|--cwd|--workspace|-w)$/

/** With `stopAtOperand`, what follows the first operand is that script's own. */
function readArguments(args: string[], { valued, loading }: Flags, stopAtOperand: boolean) {
  const flags: [name: string, value: string | undefined][] = []
  const operands: string[] = []
  const rest = [...args]
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg.startsWith('-')) {
      const [name = '', value] = arg.split(/=(.*)/s)
      flags.push([name, value ?? (valued?.test(name) || loading?.test(name) ? rest.shift() : undefined)])
    } else if (operands.length > 0 || !/^run(-script)?$/.test(arg)) {
      operands.push(arg)
      if (stopAtOperand) break
    }
  }
  const valuesOf = (pattern: RegExp | undefined) =>
    flags.flatMap(([name, value]) => (value && pattern?.test(name) ? [value] : []))
  const has = (pattern: RegExp | undefined) => flags.some(([name]) => pattern?.test(name))
  return {
    operands,
    valuesOf,
    has,
    settings: valuesOf(loading).map((path): Invocation => ({ kind: 'settings', path })),
  }
}

function interpret(name: string, args: string[], flags: Flags): Invocation[] {
  const { operands, valuesOf, has, settings } = readArguments(args, flags, !args.includes('--test'))
  const [first] = operands
  const [module] = name.startsWith('python') ? valuesOf(/m$/) : []
  const isShell = SHELLS.test(name)
  if (module && TEST_RUNNERS.test(module))
    return invocationsOf({ program: module, args: args.slice(args.indexOf(module) + 1) })
  if (module) return [{ kind: 'module', path: module.replaceAll('.', '/') }]
  // After the script's name, the flag is the script's own.
  if (has(/^--test$/) && (!first || args.indexOf('--test') < args.indexOf(first)))
    return [...settings, { kind: 'test runner', runner: 'node', operands }]
  if (!first || has(flags.final)) return settings
  if (isShell && has(/^-[a-z]*c[a-z]*$/)) return [{ kind: 'shell text', text: first }]
  return [...settings, { kind: 'script', path: first, isShell }]
}

export function invocationsOf({ program, args }: Pick<Command, 'program' | 'args'>): Invocation[] {
  const name = posix.basename(program)
  const { operands, valuesOf, settings } = readArguments(
    args,
    { valued: FOLDER_FLAGS, loading: /^--config$/ },
    false,
  )
  const [first = '', ...others] = operands
  const [folder = '.'] = valuesOf(FOLDER_FLAGS)
  if (TEST_RUNNERS.test(name)) return [...settings, { kind: 'test runner', runner: name, operands }]
  if (HAS_TEST_COMMAND.test(name) && first === 'test' && !args.includes('run'))
    return [...settings, { kind: 'test runner', runner: name, operands: others }]
  if (TASK_RUNNERS.test(name)) return [{ kind: 'task runner', folder }]

  const found = [...settings]
  if (PACKAGE_MANAGERS.test(name)) {
    const wrapsProgram = /^(exec|dlx)$/.test(first) || TEST_RUNNERS.test(first)
    const [inner = '', ...innerArgs] = TEST_RUNNERS.test(first) ? operands : others
    if (wrapsProgram) found.push(...invocationsOf({ program: inner, args: innerArgs }))
    found.push({ kind: 'package script', name: first === 't' ? 'test' : first, folder })
  }
  const [, flags] = INTERPRETERS.find(([names]) => names.test(name)) ?? []
  if (flags) found.push(...interpret(name, args, flags))
  else if (program.includes('/')) found.push({ kind: 'script', path: program, isShell: false })
  return found
}
