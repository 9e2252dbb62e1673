import { mkdir } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { InputError, messageOf } from '../../src-shared/errors.ts'
import type { TaskSpec } from '../../src-shared/eval/suite.ts'
import type { TreeEntry } from '../../src-shared/eval/tree.ts'
import type { Repository } from '../../src-shared/run/repository.ts'
import { runStep, setUpBase } from '../attempt/set-up.ts'
import type { Site } from '../attempt/site.ts'
import { digestOf } from '../store/digest.ts'
import type { NodeLog } from '../store/node-log.ts'
import type { SiteOptions } from '../supervision/prepare-site.ts'
import { groundOf } from '../supervision/prepare-site.ts'
import type { Setting } from '../supervision/run-node.ts'
import { analyseCheck } from '../workspace/check-script.ts'
import { writeConfined } from '../workspace/confined-files.ts'
import { realWorkspace } from '../workspace/listing.ts'
import { storePrepared } from '../workspace/prepared.ts'
import { saveSite } from '../workspace/saved-site.ts'
import type { Snapshot, SnapshotOptions } from '../workspace/snapshot.ts'
import { besideFiles, takeSnapshot, withPatch } from '../workspace/snapshot.ts'
import { listTree } from '../workspace/tree-digest.ts'
import { WorkingCopy } from '../workspace/working-copy.ts'
import { variablesOfTask } from './suite/templates.ts'

/** A task's files as they were sealed. */
export interface Taken {
  source: string | undefined
  snapshot: Snapshot
  entries: TreeEntry[]
  digest: string
}

/** The same once they are set up, with the part of a site that follows from them. */
export interface Ready extends Taken {
  site: Site
}

type Files = Pick<TaskSpec, 'workspace' | 'base' | 'files'>
export type Needs = Pick<TaskSpec, 'setup' | 'env' | 'vars' | 'protect'> & {
  repository: Repository | undefined
}

export const listCopy = ({ path, snapshot }: Pick<WorkingCopy, 'path' | 'snapshot'>): Promise<TreeEntry[]> =>
  listTree(path, { portable: true, strays: 'record', without: ['.git', ...besideFiles(snapshot)] })

const withDigest = (entries: TreeEntry[]) => ({ entries, digest: digestOf(entries) })

function once<Value>(made: Map<string, Value>, key: unknown, make: () => Value): Value {
  const text = JSON.stringify(key)
  const value = made.get(text) ?? make()
  made.set(text, value)
  return value
}

/** Takes each workspace once and sets it up once, however many tasks and attempts have it. */
export class Workspaces {
  readonly #options: Pick<SiteOptions, 'scratch' | 'ownPaths' | 'caches'>
  readonly #snapshots = new Map<string, Promise<Pick<Taken, 'source' | 'snapshot'>>>()
  readonly #taken = new Map<string, Promise<Taken>>()
  readonly #setUps = new Map<string, Promise<Taken>>()
  #folders = 0

  constructor(options: Pick<SiteOptions, 'scratch' | 'ownPaths' | 'caches'>) {
    this.#options = options
  }

  take({ workspace, base, files }: Files, repository: Repository | undefined): Promise<Taken> {
    const origin = { base, copy: repository?.copy, hasSetUp: repository?.setup !== undefined }
    return once(this.#taken, [workspace, origin, files], async () => {
      const { source, snapshot } = await once(this.#snapshots, [workspace, origin], () =>
        this.#snapshot(workspace, origin),
      )
      const bare = { ...snapshot, dependencies: { ...snapshot.dependencies, folders: [], pointers: [] } }
      const copy = await WorkingCopy.create(bare, this.#nextFolder())
      const names = Object.keys(files).map((name) => posix.normalize(name))
      for (const [name, text] of Object.entries(files))
        await writeConfined(copy.path, name, text).catch((error) => {
          throw new InputError({ field: 'files', message: messageOf(error) })
        })
      if (names.length > 0) await copy.git(['update-index', '--add', '--', ...names])
      const whole = names.length > 0 ? await withPatch(snapshot, (await copy.diff()).bytes) : snapshot
      return { source, snapshot: { ...whole, folder: copy.path }, ...withDigest(await listCopy(copy)) }
    })
  }

  /** `conduct` runs a set-up that is due, and gives it a log. Rejects with a SetUpFailed. */
  async setUp(
    taken: Taken,
    needs: Needs,
    { spec, site: shared }: Pick<Setting, 'spec' | 'site'>,
    conduct: (work: (log: NodeLog, signal: AbortSignal) => Promise<Taken>) => Promise<Taken>,
  ): Promise<Ready> {
    const { setup, env, vars, repository, protect } = needs
    const siteOn = async (files: Taken): Promise<Site> => ({
      ...shared,
      ...(await groundOf({ ...spec, repository, protect }, files, this.#options.caches)),
    })
    // A set-up that names none of the task's values is the same for every row of a table.
    const given = { ...env, ...(setup?.includes('TREELINE_VAR_') && variablesOfTask(vars)) }
    const key = [taken.snapshot.folder, repository, setup, setup && given]
    const files =
      setup || repository?.setup
        ? await once(this.#setUps, key, () =>
            conduct(async (log, signal) => {
              const own = { ...taken, snapshot: { ...taken.snapshot } }
              const site = await siteOn(own)
              log.journal.redactor.add(...site.secrets)
              await setUpBase(site, own.snapshot, log, signal)
              return setup
                ? this.#setUpTask({ ...site, env: { ...site.env, ...given } }, own, setup, log, signal)
                : own
            }),
          )
        : taken
    const site = await siteOn(files)
    return { ...files, site: { ...site, env: { ...site.env, ...env } } }
  }

  /** Unlike a repository's set-up, a task's may change its files, and the candidate's patch starts from those. */
  async #setUpTask(
    site: Site,
    { source, snapshot }: Taken,
    command: string,
    log: NodeLog,
    signal: AbortSignal,
  ): Promise<Taken> {
    const copy = await WorkingCopy.create(snapshot, this.#nextFolder())
    try {
      await runStep(site, copy, command, log, signal)
      await copy.stage()
      const patched = await withPatch(snapshot, (await copy.diff()).bytes)
      const ready = {
        ...patched,
        folder: copy.path,
        prepared: await storePrepared(copy, join(copy.root, 'prepared')),
      }
      return { source, snapshot: ready, ...withDigest(await listCopy({ path: copy.path, snapshot: ready })) }
    } finally {
      await copy.release()
    }
  }

  async #snapshot(workspace: string | undefined, origin: Omit<SnapshotOptions, 'without'>) {
    const { scratch, ownPaths } = this.#options
    const source = workspace === undefined ? undefined : await realWorkspace(workspace)
    const folder = join(scratch, this.#nextFolder())
    await mkdir(folder, { recursive: true })
    const snapshot = await takeSnapshot(source, folder, { ...origin, without: ownPaths })
    // By which a copy that is kept finds what it is of.
    await saveSite({ source, snapshot, script: await analyseCheck('', undefined) })
    return { source, snapshot: { ...snapshot, root: scratch } }
  }

  #nextFolder(): string {
    return `tasks/${++this.#folders}`
  }
}
