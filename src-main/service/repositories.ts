import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { join } from 'node:path'
import { stringify } from 'yaml'
import type { Handlers } from '../../src-shared/api/contract.ts'
import type { RepositoryStatus } from '../../src-shared/api/shapes.ts'
import { InputError, parseInput } from '../../src-shared/errors.ts'
import { REPOSITORY_FILE, type Repository, repositorySchema } from '../../src-shared/run/repository.ts'
import type { Spec } from '../../src-shared/run/spec.ts'
import type { StandingPermissions } from '../attempt/site.ts'
import { parseYaml, readText } from '../formats/yaml-file.ts'
import { resolvePath } from '../store/files.ts'
import { placeOf } from '../workspace/base-ref.ts'
import { usersGit } from '../workspace/git.ts'
import { realWorkspace } from '../workspace/listing.ts'
import { LOCKFILES, propose } from '../workspace/proposal.ts'
import type { Context } from './context.ts'
import type { SettingsStore } from './settings.ts'

type Known = Awaited<ReturnType<SettingsStore['read']>>['repositories'][string]

const knownOf = async (settings: SettingsStore, folder: string): Promise<Known> =>
  (await settings.read()).repositories[folder] ?? { allowed: [] }

const change = (settings: SettingsStore, folder: string, changed: (known: Known) => Partial<Known>) =>
  settings.update((stored) => {
    const known = stored.repositories[folder] ?? { allowed: [] }
    return { ...stored, repositories: { ...stored.repositories, [folder]: { ...known, ...changed(known) } } }
  })

export async function standingPermissions(
  settings: SettingsStore,
  workspace: string | undefined,
): Promise<StandingPermissions> {
  const folder = workspace && (await realpath(workspace).catch(() => undefined))
  if (!folder) return { allowed: [] }
  return {
    allowed: (await knownOf(settings, folder)).allowed,
    allow: (covers) =>
      change(settings, folder, ({ allowed }) => ({ allowed: [...new Set([...allowed, covers])] })),
  }
}

function parseRepository(text: string, file: string): Repository {
  const { fields, locate } = parseYaml(text, file)
  try {
    return parseInput(repositorySchema, fields ?? {})
  } catch (error) {
    throw locate(error)
  }
}

/** A file of that name which has a task is a spec, and is left alone. */
async function fileIn(folder: string): Promise<string | undefined> {
  const file = join(folder, REPOSITORY_FILE)
  const text = existsSync(file) ? await readText(file) : undefined
  return text !== undefined && /^\s*["']?task["']?\s*:/m.test(text) ? undefined : text
}

/** The settings in force for a folder: its own file, or else those that the person approved without one. */
async function inForce(settings: SettingsStore, folder: string) {
  const [{ approved }, own] = await Promise.all([knownOf(settings, folder), fileIn(folder)])
  const text = own ?? approved
  const repository = text === undefined ? undefined : parseRepository(text, join(folder, REPOSITORY_FILE))
  return { text, repository, approved, isInFile: own !== undefined }
}

/** A workspace's settings, which must be as the person approved them. */
export async function approvedRepository(
  settings: SettingsStore,
  workspace: string,
): Promise<Repository | undefined> {
  const folder = await realWorkspace(workspace)
  const { text, repository, approved } = await inForce(settings, folder)
  if (text !== approved)
    throw new InputError({
      field: 'workspace',
      message: `${join(folder, REPOSITORY_FILE)} ${approved === undefined ? 'has not been approved' : 'has changed since it was approved'}. Read and approve it in the launch form, or with \`treeline setup\``,
    })
  return repository
}

/** Fills the spec in from them. */
export async function addRepository(settings: SettingsStore, spec: Spec): Promise<void> {
  if (spec.workspace && (!spec.repository || spec.repository.approved)) {
    const repository = await approvedRepository(settings, spec.workspace)
    spec.repository = repository && { ...repository, approved: true }
  }
  spec.check ??= spec.repository?.check
  spec.network = [...new Set([...spec.network, ...(spec.repository?.network ?? [])])]
}

export function repositoryHandlers({
  settings,
}: Context): Handlers<'repository' | 'approveRepository' | 'forgetPermission'> {
  const folderOf = (workspace: string) => realWorkspace(resolvePath('.', workspace))
  return {
    async repository({ workspace }) {
      const folder = await folderOf(workspace)
      const { text, repository, approved, isInFile } = await inForce(settings, folder)
      const proposal = text === undefined ? await propose(folder) : undefined
      const git = (...args: string[]) => usersGit(folder)(args).then(String, () => '')
      const [refs, changes] = await Promise.all([
        git(
          'for-each-ref',
          '--sort=-committerdate',
          '--count=50',
          '--format=%(refname:short)',
          'refs/heads',
          'refs/remotes',
        ),
        git('status', '--porcelain', '.'),
      ])
      const [top] = text === undefined && !proposal ? await placeOf(folder).catch(() => []) : []
      const states: [boolean, RepositoryStatus['state']][] = [
        [text === undefined, proposal ? 'proposed' : 'none'],
        [text === approved, 'approved'],
        [approved === undefined, 'unapproved'],
      ]
      return {
        folder,
        state: states.find(([holds]) => holds)?.[1] ?? 'changed',
        text: text ?? (proposal ? stringify(proposal) : ''),
        top:
          top && [REPOSITORY_FILE, ...LOCKFILES].some((name) => top !== folder && existsSync(join(top, name)))
            ? top
            : undefined,
        approved,
        isInFile,
        check: repository?.check,
        allowed: (await knownOf(settings, folder)).allowed,
        refs: refs.split('\n').filter(Boolean),
        uncommitted: changes.split('\n').filter(Boolean).length,
      }
    },

    async approveRepository({ workspace, text }) {
      const folder = await folderOf(workspace)
      if (text !== null) parseRepository(text, REPOSITORY_FILE)
      // What is approved is the text that the person was shown, whatever the file holds by now.
      return change(settings, folder, () => ({ approved: text ?? undefined }))
    },

    forgetPermission: async ({ workspace, covers }) =>
      change(settings, await folderOf(workspace), ({ allowed }) => ({
        allowed: allowed.filter((each) => each !== covers),
      })),
  }
}
