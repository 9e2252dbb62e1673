import { randomBytes } from 'node:crypto'
import { mkdir, realpath } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import type { RunLink } from '../../src-shared/run/manifest.ts'
import type { Spec } from '../../src-shared/run/spec.ts'
import { Signer } from '../store/signing.ts'
import type { Launch, LiveRun } from '../supervision/run.ts'
import { scratchOf } from '../workspace/scratch.ts'
import type { Context } from './context.ts'
import { standingPermissions } from './repositories.ts'

/** Sorts by time, and is short enough to type: `20270102-091530-3fa9c1`. */
export function newRunId(): string {
  const stamp = new Date().toISOString().replace(/[-:]/g, '').slice(0, 15).replace('T', '-')
  return `${stamp}-${randomBytes(3).toString('hex')}`
}

/** The real path of something that may not exist yet. */
async function settledPath(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await settledPath(dirname(path)), basename(path)))
}

export interface Ownership {
  id: string
  spec: Spec
  /** By default, one among Treeline's own data. */
  dir: string | undefined
  attended: boolean
  link?: RunLink
}

/** All that a run needs from outside its spec. */
export async function surroundingsOf(
  { home, library, settings }: Context,
  {
    id,
    spec,
    dir: chosenDir,
    attended,
    link,
  }: Omit<Ownership, 'spec'> & { spec: Pick<Spec, 'providers' | 'workspace'> },
): Promise<Omit<Launch, 'spec'>> {
  await mkdir(home.root, { recursive: true, mode: 0o700 })
  const dir = await settledPath(resolve(chosenDir ?? join(home.runs, id)))
  return {
    id,
    dir,
    catalog: await settings.catalog(spec.providers),
    signer: await Signer.findOrMake(home.signingKey),
    scratch: scratchOf(home.workspaces, { id, link }),
    setUps: home.setUps,
    caches: home.caches,
    link,
    borrowed: link?.copy && (await settledPath(join(home.workspaces, link.copy))),
    standing: await standingPermissions(settings, spec.workspace),
    ownPaths: [await realpath(home.root), ...(chosenDir ? [dir] : []), ...(await library.registry.linked())],
    attended,
    startTracing: async () => (await import('../formats/otlp/worker-spans.ts')).traceWorkers(id),
  }
}

/** Makes this process the owner of a run, new or not. */
export async function takeOwnership(
  context: Context,
  ownership: Ownership,
  open: (launch: Launch) => Promise<LiveRun | undefined>,
): Promise<Pick<LiveRun, 'dir' | 'finished'>> {
  const { library, runs } = context
  const { id, spec } = ownership
  const launch = { ...(await surroundingsOf(context, ownership)), spec }
  const collector =
    spec.collector && new (await import('../formats/otlp/collector.ts')).CollectorStream(spec.collector)
  const run = await open(launch)
  if (!run) {
    runs.forget(launch.dir)
    return { dir: launch.dir, finished: Promise.resolve() }
  }
  runs.adopt(run, async (opened) => collector?.follow(opened, run.finished))
  // The run is under way. If it cannot be listed, that is no reason to lose hold of it.
  if (ownership.dir) await library.registry.add(run.dir, id).catch(() => {})
  return run
}
