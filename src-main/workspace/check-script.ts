import { posix } from 'node:path'
import { parse } from 'shell-quote'

/** What a check command runs, as far as its text and package.json tell. */
export interface CheckScript {
  /** The files that do the judging, relative to the workspace. */
  files: Set<string>
  /** Every word of every command, by its base name. */
  words: Set<string>
  /** The package.json scripts that it runs or would run, such as `test` and `pretest`. */
  packageScripts: Set<string>
}

export interface PackageJson {
  scripts?: Record<string, unknown>
  main?: unknown
  bin?: unknown
}

const INTERPRETERS = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|sh|bash|zsh)$/
const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun)$/
const WRAPPERS = /^(env|time|timeout|exec|npx|uv|poetry|bundle|run|\d+[smh]?|\w+=.*)$/
const FLAGS_THAT_NAME_A_FILE = /^(-r|--require|--import|--loader|--config)(?:=(.+))?$/
const FLAGS_THAT_END_THE_SEARCH = /^(-e|-p|-c|-m|--eval|--print|--check)$/
const NAMED_LIKE_A_JUDGE =
  /(^|[/._-])(check|test|spec|verify|validate|grade|judge|assert|score|ci)(s|r|er)?([/._-]|$)/i
const NAMED_LIKE_SOURCE = /^(src|lib|app|bin)\/|^(index|main|app|cli|server|solution)\.\w+$/

/** Splits a command line at its operators. `decides` is false where only the output is used, as before a pipe. */
function splitCommands(commandLine: string): { words: string[]; decides: boolean }[] {
  const commands = [{ words: [] as string[], decides: true }]
  let redirected = false
  for (const token of parse(commandLine.replaceAll('\n', ';'))) {
    const current = commands.at(-1) as (typeof commands)[number]
    if (typeof token === 'string') {
      if (!redirected) current.words.push(token)
      redirected = false
    } else if ('op' in token && /^[<>]/.test(token.op)) {
      redirected = true
      if (token.op === '>') current.decides = false
    } else if ('op' in token && token.op !== 'glob') {
      if (token.op === '|') current.decides = false
      commands.push({ words: [], decides: true })
    }
  }
  return commands.filter(({ words }) => words.length > 0)
}

/**
 * Only a file that is run can be the check's script; its arguments never are. Even then it may be
 * the program under test, as in `node main.js | diff - expected`, and restoring that would undo the fix.
 */
export function analyseCheck(check: string, manifest: PackageJson): CheckScript {
  const found: CheckScript = { files: new Set(), words: new Set(), packageScripts: new Set() }
  const bins = typeof manifest.bin === 'object' ? Object.values(manifest.bin ?? {}) : [manifest.bin]
  const entryPoints = [manifest.main, ...bins].flatMap((path) =>
    typeof path === 'string' ? [posix.normalize(path)] : [],
  )

  const visitLine = (commandLine: string) => {
    let cwd = '.'
    for (const { words, decides } of splitCommands(commandLine)) {
      for (const word of words) found.words.add(posix.basename(word))
      const [program = '', ...args] = words.slice(
        Math.max(
          0,
          words.findIndex((word) => !WRAPPERS.test(word)),
        ),
      )
      const add = (path: string, certain: boolean) => {
        const file = posix.join(cwd, path)
        const isSource = !decides || NAMED_LIKE_SOURCE.test(file) || entryPoints.includes(file)
        if (certain || !isSource || NAMED_LIKE_A_JUDGE.test(file)) found.files.add(file)
      }
      if (program === 'cd') cwd = posix.join(cwd, args[0] ?? '.')
      else visitCommand(program, args, add)
    }
  }

  const visitPackageScript = (name: string) => {
    for (const script of [`pre${name}`, name, `post${name}`]) {
      if (found.packageScripts.has(script)) continue
      found.packageScripts.add(script)
      const commandLine = manifest.scripts?.[script]
      if (typeof commandLine === 'string') visitLine(commandLine)
    }
  }

  const visitCommand = (program: string, args: string[], add: (path: string, certain: boolean) => void) => {
    const name = posix.basename(program)
    const operands: string[] = []
    for (let index = 0; index < args.length; index++) {
      const arg = args[index] as string
      const fileFlag = FLAGS_THAT_NAME_A_FILE.exec(arg)
      if (fileFlag && (INTERPRETERS.test(name) || fileFlag[1] === '--config'))
        add(fileFlag[2] ?? args[++index] ?? '', true)
      else if (arg === '-c' && name.endsWith('sh')) return visitLine(args[index + 1] ?? '')
      else if (FLAGS_THAT_END_THE_SEARCH.test(arg) && INTERPRETERS.test(name)) break
      else if (!arg.startsWith('-') && arg !== 'run' && arg !== 'run-script') operands.push(arg)
    }
    const [first] = operands
    if (PACKAGE_MANAGERS.test(name) && first) visitPackageScript(first === 't' ? 'test' : first)
    if (INTERPRETERS.test(name) && first) add(first, false)
    else if (program.includes('/') && !posix.isAbsolute(program)) add(program, false)
  }

  visitLine(check)
  return found
}
