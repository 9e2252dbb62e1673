import { hostname } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import type { z } from 'zod'
import type { Handlers } from '../../src-shared/api/contract.ts'
import { InputError } from '../../src-shared/errors.ts'
import type { commandSchema } from '../../src-shared/run/commands.ts'
import { ROOT } from '../../src-shared/run/words.ts'
import { Moment } from '../../src-shared/view/moment.ts'
import { itemAt } from '../../src-shared/view/table.ts'
import { findNode } from '../library/open-run.ts'
import { isEvalDirectory, isRunDirectory } from '../store/layout.ts'
import { findOwner } from '../store/lock.ts'
import { readWork } from '../store/payloads.ts'
import { requireSelfContained } from '../store/self-contained.ts'
import { Signer } from '../store/signing.ts'
import { closeOut } from '../supervision/resume/close-out.ts'
import { sendCommand } from '../transport/control.ts'
import { applyPatch } from '../workspace/apply.ts'
import { realWorkspace } from '../workspace/listing.ts'
import type { Context } from './context.ts'
import type { OpenRuns } from './open-runs.ts'
import { resultOf, workOf } from './results.ts'

const RELEASED_WITHIN_MS = 15_000

/** Resolves once a paused run's owner has let go of it, so that it can be resumed at once. */
async function released(runs: OpenRuns, dir: string): Promise<void> {
  await runs.ended(dir)
  for (
    const until = performance.now() + RELEASED_WITHIN_MS;
    (await findOwner(dir)) && performance.now() < until;
  )
    await sleep(20)
}

/** Where another process that owns the run takes commands. */
async function addressOfOwner(dir: string) {
  await requireSelfContained(dir)
  const owner = await findOwner(dir)
  // Its port is not one of this machine's.
  if (owner && owner.host !== hostname())
    throw new InputError(`The run is in use on ${owner.host}, and takes commands only there`)
  return owner?.address
}

/** The methods that act on a run, or with its result. */
export function actingHandlers(context: Context): Handlers<'command' | 'apply'> {
  const { runs, home } = context

  /** It goes to the process that has its worker, or else to all of them. */
  async function commandEval(dir: string, command: z.output<typeof commandSchema>): Promise<unknown> {
    const run = await runs.getEval(dir)
    const { worker } = Object(command.input)
    const place = worker && run.placeOf(itemAt(run.view.nodes, findNode(run.view, worker)).id)
    if (place && place.node !== ROOT)
      return handlers.command({
        run: place.dir,
        command: { ...command, input: { ...Object(command.input), worker: place.node } },
      })
    const live = run.members.filter(({ isLive }) => isLive)
    if (live.length === 0 && (command.verb !== 'stop' || run.view.ended))
      throw new InputError('Nothing of the eval is running')
    const [reply = { stopped: true }] = await Promise.all(
      live.map((member) => handlers.command({ run: member.dir, command })),
    )
    if (live.length === 0) await (await import('./evaluating.ts')).recoverEval(context, dir, undefined)
    return reply
  }

  const handlers: Handlers<'command' | 'apply'> = {
    async command({ run, command }) {
      const dir = await runs.locate(run)
      if (isEvalDirectory(dir)) return commandEval(dir, command)
      if (!isRunDirectory(dir))
        return (await import('./importing.ts')).commandImport(await runs.get(dir), command)
      const owned = runs.owned.get(dir)
      const address = owned ? undefined : await addressOfOwner(dir)
      const reply = owned ? owned.desk.handle(command) : address && sendCommand(address, command)
      if (reply)
        return command.verb === 'pause'
          ? reply.then((paused) => released(runs, dir).then(() => paused))
          : reply

      const { view } = await runs.get(dir)
      if (view.ended) throw new InputError('The run has ended')
      if (command.verb !== 'stop')
        throw new InputError(
          `The run was ${Moment.of(view, false).status}. Resume it, or cancel it to get its receipt.`,
        )
      await closeOut(dir, home.workspaces, await Signer.findOrMake(home.signingKey))
      runs.forget(dir)
      return { stopped: true }
    },

    async apply({ run: name, node, into }) {
      const result = await resultOf(context, name, node)
      const { dir, view } = result.run
      const work = workOf(result, true)
      const target = into ?? view.base?.source
      if (!target) throw new InputError('The run had no workspace, so say which folder to apply it to')
      const folder = await realWorkspace(target)
      return { ...(await applyPatch(folder, await readWork(dir, work))), folder, key: result.node.key }
    },
  }
  return handlers
}
