import { randomUUID } from 'node:crypto'
import {
  type Call,
  type Handlers,
  SERVICE_INPUTS,
  type ServiceMethod,
} from '../../src-shared/api/contract.ts'
import { dispatcher } from '../../src-shared/api/dispatch.ts'
import type { CommandResults, CommandVerb } from '../../src-shared/run/commands.ts'
import { ROOT } from '../../src-shared/run/words.ts'
import { cataloguingHandlers } from './cataloguing.ts'
import { Changes } from './changes.ts'
import type { Context } from './context.ts'
import { type Home, homePaths } from './home.ts'
import { Library } from './library.ts'
import { OpenRuns } from './open-runs.ts'
import { readingHandlers } from './reading.ts'
import { type KeyStore, memoryKeys, SettingsStore } from './settings.ts'

interface ServiceOptions {
  /** Whether a person is present to approve commands. */
  attended: boolean
  /** Whether to answer about a large run from the part that has been read so far. */
  progressive?: boolean
  home?: Home
  keys?: KeyStore
}

const WRITES_OUTSIDE = new Set<ServiceMethod>(['land', 'apply', 'exportRun', 'shareRun'])

/** Handlers whose code is loaded when one is first called, so that `treeline show` does not wait for the runtime. */
function lazily<Methods extends ServiceMethod>(
  methods: Methods[],
  load: () => Promise<Handlers<NoInfer<Methods>>>,
) {
  let loaded: ReturnType<typeof load> | undefined
  const handlerFor = (method: Methods) => async (input: never) => {
    loaded ??= load()
    return (await loaded)[method](input)
  }
  return Object.fromEntries(methods.map((method) => [method, handlerFor(method)])) as Handlers<Methods>
}

/** The API contract, implemented once. The window, the CLI and the library are doors to this. */
export class Service {
  readonly call: Call<ServiceMethod>
  readonly changes = new Changes()
  /** Calls in hand that are writing the person's own files. A process must not end before them. */
  readonly writes = new Set<Promise<unknown>>()
  readonly runs: OpenRuns
  readonly library: Library

  constructor({ attended, progressive = false, home = homePaths(), keys = memoryKeys() }: ServiceOptions) {
    const settings = new SettingsStore(home, keys, this.changes)
    const runs = new OpenRuns(home, this.changes, {
      progressive,
      onEnded: (run) => this.library.note(run),
      findById: async (id) => (await this.library.listings()).find((listing) => listing.id === id)?.dir,
    })
    const library = new Library(home, runs, settings, this.changes)
    this.library = library
    const context: Context = { home, changes: this.changes, runs, library, settings, attended }
    this.runs = runs
    const dispatch = dispatcher<ServiceMethod>(SERVICE_INPUTS, {
      ...readingHandlers(context),
      ...settings.handlers,
      ...cataloguingHandlers(context),
      ...lazily(['timeline', 'span', 'spend', 'seek'], async () =>
        (await import('../../src-shared/queries/inspecting.ts')).inspectingHandlers((input) =>
          runs.look(input),
        ),
      ),
      ...lazily(['diff', 'diffNodes'], async () => (await import('./comparing.ts')).comparingHandlers(runs)),
      ...lazily(['command', 'apply'], async () => (await import('./acting.ts')).actingHandlers(context)),
      ...lazily(['launch', 'launchDemo', 'previewLaunch', 'sandboxStatus'], async () =>
        (await import('./launching.ts')).launchingHandlers(context),
      ),
      ...lazily(['historyFolders', 'keepCopy', 'setKeepsCopies'], async () =>
        (await import('./importing.ts')).importingHandlers(context),
      ),
      ...lazily(['agents', 'setBilling'], async () => (await import('./agents.ts')).agentHandlers(context)),
      ...lazily(['repository', 'approveRepository', 'forgetPermission'], async () =>
        (await import('./repositories.ts')).repositoryHandlers(context),
      ),
      ...lazily(
        [
          'workerPatch',
          'latest',
          'pick',
          'requestChanges',
          'checkEdits',
          'workspace',
          'devServer',
          'pullRequest',
        ],
        async () => (await import('./reviewing.ts')).reviewingHandlers(context),
      ),
      ...lazily(['land', 'handBack'], async () => (await import('./landing.ts')).landingHandlers(context)),
      ...lazily(['workspaces', 'discard', 'prune'], async () =>
        (await import('./workspaces.ts')).workspaceHandlers(context),
      ),
      ...lazily(['exportRun', 'shareRun'], async () =>
        (await import('./exporting.ts')).exportingHandlers(runs),
      ),
      ...lazily(['receiver', 'setReceiver'], async () =>
        (await import('./receiving.ts')).receivingHandlers(context),
      ),
      ...lazily(['resume', 'fork'], async () =>
        (await import('./continuing.ts')).continuingHandlers(context),
      ),
      ...lazily(['verify', 'signers', 'trustSigner'], async () =>
        (await import('./verifying.ts')).verifyingHandlers(context),
      ),
      ...lazily(['launchEval', 'previewSuite', 'saveSuite', 'recover'], async () =>
        (await import('./evaluating.ts')).evaluatingHandlers(context),
      ),
      ...lazily(['evalReport', 'claims', 'attemptReceipt'], async () =>
        (await import('./eval-reading.ts')).evalReadingHandlers(context),
      ),
      ...lazily(['candidates', 'saveCandidate'], async () =>
        (await import('./candidates.ts')).candidateHandlers(context),
      ),
      ...lazily(['loadSpec', 'saveSpec'], async () => (await import('./spec-file.ts')).specFileHandlers),
    })
    this.call = (method, input) => {
      const reply = dispatch(method, input)
      if (WRITES_OUTSIDE.has(method)) {
        const settled: Promise<unknown> = Promise.allSettled([reply]).then(() => this.writes.delete(settled))
        this.writes.add(settled)
      }
      return reply
    }
  }

  /** Sends a verb to a run's owner, as the person. */
  async command<Verb extends CommandVerb>(run: string, verb: Verb, input: object, by?: 'script') {
    return (await this.call('command', {
      run,
      command: { id: randomUUID(), by, verb, input },
    })) as CommandResults[Verb]
  }

  /** Cancels every run that this process owns, and waits for their receipts. */
  cancelOwnRuns(reason: string): Promise<void> {
    return this.#tellOwnRuns('cancel_worker', { worker: ROOT, reason })
  }

  /** Pauses them instead, and waits until their processes have gone. */
  pauseOwnRuns(reason: string): Promise<void> {
    return this.#tellOwnRuns('pause', { reason })
  }

  async #tellOwnRuns(verb: CommandVerb, input: object): Promise<void> {
    const released = [...this.runs.owned.values()].map(async ({ desk, dir, manifest }) => {
      // An attempt runs once, so an eval has no pause.
      await desk
        .handle({
          id: randomUUID(),
          verb: manifest.isPartOfEval ? 'stop' : verb,
          input: manifest.isPartOfEval ? {} : input,
        })
        .catch(() => {})
      await this.runs.ended(dir)
    })
    await Promise.allSettled(released)
  }
}
