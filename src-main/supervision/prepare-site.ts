import { realpath } from 'node:fs/promises'
import { InputError, messageOf } from '../../src-shared/errors.ts'
import type { RunLink } from '../../src-shared/run/manifest.ts'
import type { Spec } from '../../src-shared/run/spec.ts'
import type { WorkerSpec } from '../../src-shared/run/worker.ts'
import { everyWorker, isModelSupervisor } from '../../src-shared/run/worker.ts'
import type { Check, Site, StandingPermissions, Tracing } from '../attempt/site.ts'
import { cachesOf } from '../workspace/caches.ts'
import { analyseCheck } from '../workspace/check-script.ts'
import { secretsOfCopied } from '../workspace/copied-secrets.ts'
import { siteBehind } from '../workspace/kept.ts'
import { realWorkspace } from '../workspace/listing.ts'
import { Merger } from '../workspace/merge.ts'
import { tagOfRun } from '../workspace/process-tree.ts'
import { protectionOf } from '../workspace/protection.ts'
import { writePromptSocat } from '../workspace/relays.ts'
import { Sandbox } from '../workspace/sandbox.ts'
import { isWhole, loadSite, type SavedSite, saveSite } from '../workspace/saved-site.ts'
import { takeSnapshot } from '../workspace/snapshot.ts'
import { mayHirePrograms, rootOf } from './hiring.ts'
import { secretEnvironment } from './secrets.ts'

export interface SiteOptions {
  /** The run's id. */
  id: string
  /** The folder for this run's snapshot and working copies. */
  scratch: string
  /** Treeline's own data and every run directory: kept out of the snapshot, and unreadable in the sandbox. */
  ownPaths: string[]
  /** Treeline's folders for set-ups, and for each repository's cache. */
  setUps: string
  caches: string
  /** Set on a linked run. `borrowed` is the folder of the copy that it takes over. */
  link?: RunLink
  borrowed?: string
  /** What the person has allowed agents in this repository for good. */
  standing: StandingPermissions
  /** Whether a person is there to approve commands. */
  attended: boolean
  isPartOfEval?: boolean
  startTracing(): Promise<Tracing & AsyncDisposable>
}

const mayRunCommands = ({ run, plan, merge, asIs, wait, check }: WorkerSpec) =>
  typeof check === 'string' || !(run || plan || merge || asIs || typeof wait === 'string')

/** The snapshot that the run already has, or else a new one. With `tree`, a new one must be of the same files. */
async function siteOf(spec: Spec, options: SiteOptions, tree: string | undefined): Promise<SavedSite> {
  const { workspace, check, base, uncommitted, repository } = spec
  const { scratch, ownPaths, link, borrowed } = options
  const saved = await loadSite(scratch)
  if (saved && (await isWhole(saved))) return saved
  const lent = borrowed && link?.why !== 'conflict' ? await siteBehind(borrowed) : undefined
  if (lent) return { ...lent, snapshot: { ...lent.snapshot, root: await realpath(scratch) } }
  const source = workspace === undefined ? undefined : await realWorkspace(workspace)
  const taken = {
    without: ownPaths,
    base,
    uncommitted,
    copy: repository?.copy,
    hasSetUp: repository?.setup !== undefined,
  }
  const snapshot = await takeSnapshot(source, scratch, taken).catch((error) => {
    if (error instanceof InputError) throw error
    throw new Error(`Cannot take a snapshot of ${source ?? 'the workspace'}: ${messageOf(error)}`)
  })
  if (tree && snapshot.tree !== tree) {
    const message = `${source} has changed since the run was launched, and the run's own snapshot of it is gone. Put it back as it was, or launch a new run.`
    throw new InputError({ field: 'workspace', message })
  }
  return {
    source,
    snapshot,
    script: await analyseCheck(typeof check === 'string' ? check : '', snapshot.folder),
  }
}

/** Nothing, if none works here and the person is there to approve each command instead. */
async function openSandbox(
  spec: Spec,
  options: SiteOptions,
  resources: AsyncDisposableStack,
  ports: number[],
  callsModels: boolean,
): Promise<Sandbox | undefined> {
  const opened = await Sandbox.open({
    hosts: spec.network,
    unreadable: options.ownPaths,
    ports,
    tag: tagOfRun(options.id),
    socatPath: callsModels ? await writePromptSocat(options.scratch) : undefined,
  })
  if (opened instanceof Sandbox) return resources.use(opened)
  if (options.attended && !spec.unattended) return undefined
  const message = `none is available here (${opened.unavailable}), and nobody is present to approve commands. Install bubblewrap and socat, or set \`sandbox: off\` to run them unconfined.`
  throw new InputError({ field: 'sandbox', message })
}

/** `tree` is that of the base which the run's finished work was done on, if it has any. */
export async function prepareSite(
  spec: Spec,
  options: SiteOptions,
  resources: AsyncDisposableStack,
  tree?: string,
): Promise<Site> {
  const { workspace, check, plan, network } = spec
  const workers = [rootOf(spec), ...[...everyWorker(plan)].map(({ worker }) => worker)]
  const runsCommands =
    options.isPartOfEval ||
    typeof check === 'string' ||
    spec.repository !== undefined ||
    workers.some(mayRunCommands) ||
    spec.analysts.some(({ command, instructions }) => command ?? instructions)
  const hasPrograms = mayHirePrograms(spec)
  const gateway = hasPrograms
    ? resources.use(await (await import('../models/gateway/gateway.ts')).serveGateway())
    : undefined
  const servesTools =
    workers.some(({ supervisor }) => supervisor && !isModelSupervisor(supervisor)) ||
    (hasPrograms && Object.keys(spec.mcp).length > 0)
  const toolServer = servesTools
    ? resources.use(await (await import('../transport/tool-server.ts')).serveTools(spec.serve))
    : undefined
  const tracing = runsCommands ? resources.use(await options.startTracing()) : undefined
  const wantsSandbox = runsCommands && spec.sandbox === 'on'
  const ports = [tracing, toolServer, gateway].flatMap((server) => server?.port ?? [])
  // Side by side, and each to its end, so that neither is still at work when the other's failure clears up.
  const opening = wantsSandbox
    ? openSandbox(spec, options, resources, ports, gateway !== undefined)
    : undefined
  const saving = workspace !== undefined || runsCommands ? siteOf(spec, options, tree) : undefined
  await Promise.allSettled([opening, saving])
  const [sandbox, saved] = [await opening, await saving]
  if (saved) await saveSite(saved)
  return {
    tag: tagOfRun(options.id),
    sandbox,
    tracing,
    needsApproval: wantsSandbox && !sandbox,
    hasNetwork: !sandbox || network.length > 0,
    isAttended: options.attended && !spec.unattended,
    setUps: options.setUps,
    ready: undefined,
    keptFor: spec.keep && saved?.source ? options.id : undefined,
    borrowed: options.borrowed,
    marksConflicts: options.link?.why === 'conflict' || options.link?.why === 'changes',
    standing: options.standing,
    gateway,
    toolServer,
    ...(await groundOf(spec, saved, options.caches)),
  }
}

/** The part of a site that follows from its workspace. `cachesHome` has each repository's cache. */
export async function groundOf(spec: Spec, saved: Partial<SavedSite> | undefined, cachesHome: string) {
  const { source, snapshot, script } = saved ?? {}
  const caches = spec.repository ? await cachesOf(spec.repository, source, cachesHome) : []
  const checks = new Map<Check['run'], Promise<Check>>()
  const prepareCheck = async (run: Check['run']): Promise<Check> => {
    const known = run === spec.check ? script : undefined
    const found =
      known ?? (snapshot && (await analyseCheck(typeof run === 'string' ? run : '', snapshot.folder)))
    return { run, timeout: spec.checkTimeout, protection: found && protectionOf(found, source, spec.protect) }
  }
  return {
    source,
    snapshot,
    merger: snapshot && new Merger(snapshot),
    env: { ...secretEnvironment(spec), ...(caches[0] && { TREELINE_CACHE: caches[0] }) },
    repository: spec.repository,
    caches,
    secrets: snapshot?.copied.length ? await secretsOfCopied(snapshot) : [],
    checkOf(run: Check['run']) {
      const prepared = checks.get(run) ?? prepareCheck(run)
      checks.set(run, prepared)
      return prepared
    },
  }
}
