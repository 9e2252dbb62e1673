import { join } from 'node:path'
import type { Handlers } from '../../src-shared/api/contract.ts'
import { parseInput } from '../../src-shared/errors.ts'
import { specSchema } from '../../src-shared/run/spec.ts'
import { resolvePath } from '../store/files.ts'
import { startRun } from '../supervision/run.ts'
import { readableName } from '../workspace/git.ts'
import { listWorkspace, realWorkspace } from '../workspace/listing.ts'
import { resolveProtection } from '../workspace/protection.ts'
import { Sandbox } from '../workspace/sandbox.ts'
import type { Context } from './context.ts'
import { newRunId, takeOwnership } from './owning.ts'
import { addRepository } from './repositories.ts'

const PROTECTED_SHOWN = 200

async function launch(
  context: Context,
  given: unknown,
  id: string,
  dir: string | undefined,
  attended: boolean,
) {
  const spec = parseInput(specSchema, given)
  // Into the run's own spec, so that a later change of settings does not move it.
  spec.billing = { ...(await context.settings.read()).billing, ...spec.billing }
  spec.workspace &&= resolvePath('.', spec.workspace)
  await addRepository(context.settings, spec)
  for (const server of Object.values(spec.mcp))
    if (server.command) server.cwd = resolvePath('.', server.cwd ?? '.')
  return takeOwnership(context, { id, spec, dir, attended }, startRun)
}

export function launchingHandlers(
  context: Context,
): Handlers<'launch' | 'launchDemo' | 'previewLaunch' | 'sandboxStatus'> {
  return {
    launch: async ({ spec, dir }) => ({
      run: (await launch(context, spec, newRunId(), dir, context.attended)).dir,
    }),

    async launchDemo({ dir }) {
      const id = newRunId()
      const { prepareDemo } = await import('./demo/demo.ts')
      const demo = await prepareDemo(join(context.home.demos, id))
      try {
        // Someone always answers in the demo: the person, or a stand-in.
        const run = await launch(context, demo.spec, id, dir, true)
        void run.finished.then(demo.stopModel, demo.stopModel)
        return { run: run.dir }
      } catch (error) {
        await demo.discard()
        throw error
      }
    },

    async previewLaunch({ workspace, check, protect }) {
      const folder = await realWorkspace(resolvePath('.', workspace))
      const { files, dependencies } = await listWorkspace(folder, [context.home.root])
      const protection = await resolveProtection(folder, check, protect)
      const covered = files.map(readableName).flatMap((path) => {
        const how = check ? protection.of(path, true) : undefined
        return how ? [how === 'file' ? path : `${path} (test settings only)`] : []
      })
      return {
        files: files.length,
        dependencies,
        protected: covered.slice(0, PROTECTED_SHOWN),
        protectedCount: covered.length,
      }
    },

    async sandboxStatus() {
      const opened = await Sandbox.open({ hosts: [], unreadable: [] })
      if ('unavailable' in opened) return opened
      await opened[Symbol.asyncDispose]()
      return { unavailable: null }
    },
  }
}
