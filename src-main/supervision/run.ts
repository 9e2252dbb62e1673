import { firstLine } from '../../src-shared/format.ts'
import { FORMAT_VERSION, type Manifest } from '../../src-shared/run/manifest.ts'
import { parseDuration } from '../../src-shared/run/quantities.ts'
import { ROOT, type Spec } from '../../src-shared/run/spec.ts'
import { Cancelled } from '../attempt/attempt.ts'
import type { Site } from '../attempt/site.ts'
import type { Catalog } from '../models/catalog.ts'
import type { Journal } from '../store/journal.ts'
import { identify } from '../store/process-identity.ts'
import { Redactor } from '../store/redactor.ts'
import { createRunDirectory, requireUnused, writeReceipt } from '../store/run-directory.ts'
import { serveCommands } from '../transport/control.ts'
import { removeTree } from '../workspace/scratch.ts'
import { BaseCheck } from './base-check.ts'
import { CommandDesk } from './command-desk.ts'
import { decide } from './outcome.ts'
import { prepareSite, type SiteOptions } from './prepare-site.ts'
import { Resources } from './resources.ts'
import { Scope } from './scope.ts'
import { totalBudget } from './shares.ts'
import { Staffing } from './staffing.ts'
import { supervisorFor } from './supervisors.ts'

export interface Launch extends SiteOptions {
  id: string
  /** A real path. */
  dir: string
  spec: Spec
  catalog: Catalog
}

export interface LiveRun {
  dir: string
  manifest: Manifest
  journal: Journal
  desk: CommandDesk
  /** Resolves when the receipt is written and everything is released. Rejects only with a StorageError. */
  finished: Promise<void>
}

class OutOfTime extends Cancelled {}

function manifestOf({ id, spec }: Launch, { source }: Site): Manifest {
  const stored = JSON.stringify({ ...spec, workspace: source }, (_, field) =>
    typeof field === 'function' ? '[function]' : field,
  )
  const name = spec.name ?? firstLine(spec.task, 80)
  return { formatVersion: FORMAT_VERSION, id, name, createdAt: Date.now(), spec: JSON.parse(stored) }
}

/** Everything that can refuse a run does so before its directory is made. */
export async function startRun(launch: Launch): Promise<LiveRun> {
  const { dir, spec, catalog, scratch } = launch
  const resources = new Resources()
  let journal: Journal | undefined
  try {
    await requireUnused(dir)
    const staffing = await Staffing.create(spec, catalog)
    // If the journal fails, the working copies are the only record of the work in hand.
    resources.defer(() => (journal?.failed.aborted ? undefined : removeTree(scratch).catch(() => {})))
    const site = await prepareSite(spec, launch, resources)

    const desk = new CommandDesk()
    const { address } = resources.use(await serveCommands((command) => desk.handle(command)))
    const created = await createRunDirectory(
      dir,
      manifestOf(launch, site),
      new Redactor(catalog.secrets),
      address,
    )
    const { manifest, digest } = created
    resources.use(created.lock)
    journal = resources.use(created.journal)

    const sandbox = site.sandbox ? 'on' : site.needsApproval ? 'unavailable' : 'off'
    const timeLimit = parseDuration(spec.budget.time)
    await journal.commit({
      type: 'run.started',
      manifest: digest,
      budget: totalBudget(spec),
      timeLimit,
      owner: await identify(process.pid),
      sandbox,
    })
    const run = { dir, manifest, journal, desk }
    const finished = conduct(run, spec, site, staffing).finally(() => resources[Symbol.asyncDispose]())
    return { ...run, finished }
  } catch (error) {
    await resources[Symbol.asyncDispose]()
    throw error
  }
}

async function conduct(
  run: Omit<LiveRun, 'finished'>,
  spec: Spec,
  site: Site,
  staffing: Staffing,
): Promise<void> {
  const { dir, manifest, journal, desk } = run
  const { source, snapshot } = site
  if (source && snapshot) {
    journal.append({
      type: 'base.captured',
      source,
      tree: snapshot.tree,
      dependencies: snapshot.dependencies.folders,
    })
  }
  const scope = new Scope(spec, journal, site, staffing)
  const { time } = spec.budget
  const deadline = setTimeout(
    () => scope.abort(new OutOfTime(`The run's ${time} ran out`)),
    parseDuration(time),
  )
  journal.failed.addEventListener('abort', () => scope.abort(journal.failed.reason))
  try {
    const supervised = scope.supervise(supervisorFor(spec, scope))
    desk.open(scope)
    const baseCheck = new BaseCheck(site, scope.find(ROOT).log, scope.signal)
    await supervised.finally(() => baseCheck.finish())
  } finally {
    clearTimeout(deadline)
    await desk.close()
  }

  const { aborted, reason } = scope.signal
  const cutShort = aborted
    ? ({ outcome: reason instanceof OutOfTime ? 'failed' : 'cancelled', reason: reason.message } as const)
    : undefined
  await journal.commit({ type: 'run.ended', ...decide(journal.view, cutShort) })
  await writeReceipt(dir, manifest, journal)
}
