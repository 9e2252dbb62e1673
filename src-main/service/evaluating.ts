import { join } from 'node:path'
import { stringify } from 'yaml'
import type { Handlers, Input } from '../../src-shared/api/contract.ts'
import { parseInput } from '../../src-shared/errors.ts'
import { evalOptionsSchema } from '../../src-shared/eval/suite.ts'
import { ledgerOf } from '../evals/ledger.ts'
import { recoverAbandoned, recoverSlot } from '../evals/recovery.ts'
import { startEval } from '../evals/start.ts'
import { answersOf } from '../evals/suite/answers.ts'
import { loadSuite } from '../evals/suite/load.ts'
import { readSlotsOf } from '../store/claims/table.ts'
import { prettyJson, resolvePath, writeDurably } from '../store/files.ts'
import { RUNS } from '../store/layout.ts'
import { Signer } from '../store/signing.ts'
import type { Context } from './context.ts'
import { newRunId, surroundingsOf } from './owning.ts'
import { approvedRepository } from './repositories.ts'
import { trustOf } from './verifying.ts'

/** `last` is the latest eval of the same name. */
async function findBaseline(
  { runs, library }: Context,
  wanted: string,
  name: string,
  own: string,
): Promise<string | undefined> {
  if (wanted !== 'last') return (await runs.getEval(wanted)).dir
  const earlier = (await library.listings()).filter(
    (each) => each.format === 'eval' && each.name === name && each.dir !== own && each.status !== 'running',
  )
  return earlier.sort((a, b) => b.createdAt - a.createdAt)[0]?.dir
}

export async function launchEval(context: Context, input: Input<'launchEval'>): Promise<{ run: string }> {
  const { home, settings, library, runs } = context
  const options = parseInput(evalOptionsSchema, input.options)
  const file = input.file && resolvePath('.', input.file)
  const suite = await loadSuite(file, input.suite, options, home.compiled)
  const [id, run] = [newRunId(), newRunId()]
  const around = await surroundingsOf(context, {
    id: run,
    spec: suite.settings,
    dir: input.dir ?? join(home.runs, id),
    attended: false,
  })
  const { dir } = around
  const { baseline: wanted = suite.settings.skipUnchanged ? 'last' : undefined } = suite.settings
  const trust = await trustOf(context)
  const live = await startEval(
    {
      suite,
      dir,
      id,
      cache: home.compiled,
      given: { file, suite: file ? undefined : input.suite, options },
      flag: options.timeout,
      baseline: wanted && (await findBaseline(context, wanted, suite.name, dir)),
      isTrusted: (signer) => trust(signer).trustedAs !== undefined,
      billing: (await settings.read()).billing,
      saved: home.candidates,
      repositoryOf: (workspace) => approvedRepository(settings, workspace),
    },
    {
      ...around,
      dir: join(dir, RUNS, run),
      isPartOfEval: true,
      ownPaths: [...around.ownPaths, ...(await answersOf(suite))],
    },
  )
  if (live) {
    runs.adopt(live, async () => undefined)
    await runs.adoptEval(dir, live.dir)
  }
  await library.registry.add(dir, (await runs.getEval(dir)).manifest.id).catch(() => {})
  return { run: dir }
}

export async function recoverEval(
  { home, runs }: Context,
  name: string,
  slot: string | undefined,
): Promise<{ recovered: number }> {
  const { dir, sealed } = await runs.getEval(name)
  const ledger = ledgerOf(dir, sealed, await Signer.findOrMake(home.signingKey))
  const slots = [...(await readSlotsOf(dir)).slots.values()].filter(({ id }) => !slot || id === slot)
  const recovered = await recoverAbandoned(ledger, slots, home.workspaces)
  // For why it cannot be.
  if (slot && recovered === 0) await recoverSlot(ledger, slot)
  runs.announce(dir)
  return { recovered }
}

export function evaluatingHandlers(
  context: Context,
): Handlers<'launchEval' | 'previewSuite' | 'saveSuite' | 'recover'> {
  const { home } = context
  return {
    launchEval: (input) => launchEval(context, input),
    recover: ({ run, slot }) => recoverEval(context, run, slot),

    async previewSuite({ file }) {
      const { name, candidates, tasks, settings } = await loadSuite(
        resolvePath('.', file),
        undefined,
        {},
        home.compiled,
      )
      return {
        name,
        candidates: candidates.map(({ value }) => value.name),
        tasks: tasks.length,
        attempts: settings.attempts ?? 1,
      }
    },

    async saveSuite({ path, suite }) {
      await loadSuite(undefined, suite, {}, home.compiled)
      await writeDurably(path, path.endsWith('.json') ? prettyJson(suite) : stringify(suite))
      return null
    },
  }
}
