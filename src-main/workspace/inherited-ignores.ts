import { readFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import picomatch from 'picomatch'
import { line, usersGit } from './git.ts'

const AS_GIT_DOES = { dot: true, nobrace: true, noextglob: true, nonegate: true }

/** What can be left of a pattern's segments once it has matched its way down through `folders`. */
function descend(segments: string[], folders: string[]): string[][] {
  const [segment, ...rest] = segments
  const [folder, ...deeper] = folders
  if (!segment) return []
  if (folder === undefined) return [segments]
  if (segment === '**') return [...descend(rest, folders), ...descend(segments, deeper)]
  return picomatch.isMatch(folder, segment, AS_GIT_DOES) ? descend(rest, deeper) : []
}

/** The rules that mean, from the end of `folders`, what this one means from their start. */
function rebase(rule: string, folders: string[]): string[] {
  const [, negation, pattern = '', slash] = /^(!?)(.*?)(\/?) *$/.exec(rule) ?? []
  if (!pattern || rule.startsWith('#')) return []
  if (!pattern.includes('/')) return [rule]
  return descend(pattern.replace(/^\//, '').split('/'), folders).map(
    (segments) => `${negation}/${segments.join('/')}${slash}`,
  )
}

/**
 * The ignore rules that reach a folder from outside it, weakest first: the user's own, the repository's,
 * and those of each folder above. `folders` lead from the top of the repository down to it.
 */
export async function inheritedIgnores(folder: string, folders: string[]): Promise<string[]> {
  const git = usersGit(folder)
  const top = join(folder, ...folders.map(() => '..'))
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore')
  const [own, repositorys] = await Promise.all([
    git(['config', '--path', '--default', usual, 'core.excludesFile']),
    git(['rev-parse', '--git-path', 'info/exclude']),
  ])
  const read = async (file: string, depth: number) => {
    // Git too passes over a file of rules that it cannot read.
    const text = new TextDecoder().decode(await readFile(file).catch(() => undefined))
    return text.split(/\r?\n/).flatMap((rule) => rebase(rule, folders.slice(depth)))
  }
  const rules = await Promise.all([
    read(resolve(top, line(own)), 0),
    read(resolve(folder, line(repositorys)), 0),
    ...folders.map((_, depth) => read(join(top, ...folders.slice(0, depth), '.gitignore'), depth)),
  ])
  return rules.flat()
}
