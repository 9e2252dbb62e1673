import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { InputError, parseInput } from '../../src-shared/errors.ts'
import type { BlobRef, Value } from '../../src-shared/run/events.ts'
import { modelNameSchema } from '../../src-shared/run/provider.ts'
import { parseDuration } from '../../src-shared/run/quantities.ts'
import { specSchema } from '../../src-shared/run/spec.ts'
import { VERBS } from '../../src-shared/run/verbs.ts'
import { messageSchema, ROOT, textSchema } from '../../src-shared/run/words.ts'
import { shareSchema } from '../../src-shared/run/worker.ts'
import { parametersOf } from '../agents/tool.ts'
import type { Service } from '../service/service.ts'
import { isWithin } from '../store/files.ts'
import { blobPath } from '../store/layout.ts'
import { readValue } from '../store/payloads.ts'
import type { ServedTool } from '../transport/mcp.ts'
import { bound } from '../workspace/bounded-text.ts'
import { realWorkspace } from '../workspace/listing.ts'

const POLL_MS = 100
const NODES_LISTED = 50
const TEXT_LIMIT = 200_000

const run = textSchema.describe('The id that delegate gave')

const delegationSchema = z.strictObject({
  task: textSchema,
  workspace: textSchema.optional().describe("A folder in the server's own. By default, all of that"),
  check: textSchema.optional().describe('A bash command. Work is delivered only if it passes'),
  model: modelNameSchema.optional().describe('provider/model, unless the server has its own'),
  budget: shareSchema.omit({ resources: true }).optional().describe("At most the server's own"),
})

/** The client is a model, so it chooses only what the person's spec leaves open, and never more than that spec allows. */
async function specFor(
  base: Record<string, unknown>,
  root: string,
  asked: z.output<typeof delegationSchema>,
) {
  const { task, workspace = '.', check, model, budget = {} } = asked
  const spec = parseInput(specSchema, {
    check,
    model,
    ...base,
    task,
    workspace: await realWorkspace(resolve(root, workspace)),
  })
  const refuse = (field: string, message: string) => new InputError({ field, message })
  if (!isWithin(root, spec.workspace ?? '')) throw refuse('workspace', `must be in ${root}`)
  for (const field of ['check', 'model'] as const)
    if (asked[field] && asked[field] !== spec[field])
      throw refuse(field, `is set by the server, to ${spec[field]}`)
  if (check && !base.check && spec.sandbox === 'off')
    throw refuse('check', 'cannot be chosen here, since it would run without a sandbox')
  const size = (figure: number | string) => (typeof figure === 'string' ? parseDuration(figure) : figure)
  for (const field of ['tokens', 'usd', 'iterations', 'time'] as const)
    if (size(budget[field] ?? 0) > size(spec.budget[field]))
      throw refuse(`budget.${field}`, `must be at most ${spec.budget[field]}`)
  return { ...spec, budget: { ...spec.budget, ...budget } }
}

function tool<Schema extends z.ZodType>(
  name: string,
  description: string,
  input: Schema,
  work: (input: z.output<Schema>, signal: AbortSignal) => Promise<unknown>,
): ServedTool {
  return {
    name,
    description,
    parameters: parametersOf(input),
    run: async (given, signal) => ({ text: JSON.stringify(await work(parseInput(input, given), signal)) }),
  }
}

/** `root` is the folder that the client may have worked on. `starting` resolves when no run is half started. */
export function delegationTools(service: Service, base: Record<string, unknown>, root: string) {
  const starts: Promise<unknown>[] = []
  const start = async (starting: Promise<{ run: string }>) => {
    starts.push(starting)
    return status((await starting).run)
  }

  /** It may reach only runs on that folder. */
  async function locate(id: string): Promise<string> {
    const found = /^[\w-]+$/.test(id) ? await service.runs.get(id).catch(() => undefined) : undefined
    const workspace = found?.format === 'treeline' && found.manifest.spec.workspace
    if (!found || !workspace || !isWithin(root, workspace))
      throw new InputError(`There is no run ${id} on ${root}`)
    return found.dir
  }

  async function status(dir: string) {
    const {
      id,
      status,
      reason,
      winner,
      totals,
      scripted,
      notional,
      questions,
      findings,
      nodes = [],
    } = await service.call('summary', { run: dir, nodes: true })
    const workers = nodes
      .slice(0, NODES_LISTED)
      .map(({ key, status, verdict, reason }) => ({ key, status, verdict, reason }))
    return {
      run: id,
      status,
      reason,
      winner: winner?.key,
      totals,
      scripted,
      notional,
      questions,
      findings,
      workers,
    }
  }

  async function result(dir: string) {
    const receipt = await service.call('receipt', { run: dir })
    if (!receipt) throw new InputError('The run has not ended. Call status.')
    const { outcome, reason, winner, totals, scripted, notional, evidence, checkPassesOnBase } = receipt
    const { payloads } = await service.runs.get(dir)
    const read = async (value: Value | BlobRef | null | undefined) =>
      value ? readValue(payloads, value) : undefined
    const text = await read(winner && (await service.call('node', { run: dir, node: winner }))?.result)
    const { key, patch: stored } = evidence.find(({ node }) => node === winner) ?? {}
    // Half a patch is of no use.
    const patch =
      stored && (stored.bytes > TEXT_LIMIT ? { file: blobPath(dir, stored.blob) } : await read(stored))
    return {
      outcome,
      reason,
      winner: key,
      result: text && bound(text, TEXT_LIMIT),
      patch,
      checkPassesOnBase,
      totals,
      scripted,
      notional,
    }
  }

  const tools = [
    tool('delegate', 'Start a run on a task. It returns at once.', delegationSchema, (asked) =>
      start(specFor(base, root, asked).then((spec) => service.call('launch', { spec }))),
    ),
    tool(
      'status',
      "A run's status, workers, open questions and spend. It first waits for the run to end or ask a question.",
      z.strictObject({ run, seconds: z.number().min(0).max(50).default(20).describe('The longest to wait') }),
      async ({ run, seconds }, signal) => {
        const dir = await locate(run)
        for (
          const until = performance.now() + seconds * 1000;
          performance.now() < until;
          await sleep(POLL_MS, 0, { signal })
        ) {
          const { isLive, moment } = await service.runs.look({ run: dir })
          if (!isLive || moment.inbox.length > 0) break
        }
        return status(dir)
      },
    ),
    tool(
      'steer',
      'Send an instruction to the supervisor of a run, or to one of its workers.',
      VERBS.steer_agent.input.partial({ worker: true }).extend({ run }),
      async ({ run, worker = ROOT, ...steer }) =>
        service.command(await locate(run), 'steer_agent', { worker, ...steer }),
    ),
    tool(
      'answer',
      "Answer one of a run's questions.",
      z.strictObject({ run, question: textSchema, answer: messageSchema }),
      async ({ run, ...answer }) => {
        const dir = await locate(run)
        if ((await service.runs.get(dir)).view.questions.get(answer.question)?.asked.kind === 'approval')
          throw new InputError('Only the person can approve a command')
        return service.command(dir, 'answer_question', answer)
      },
    ),
    tool('cancel', 'End a run. What it has delivered is kept.', z.strictObject({ run }), async ({ run }) =>
      service.command(await locate(run), 'stop', {}),
    ),
    tool('resume', 'Go on with a run that is paused or interrupted.', z.strictObject({ run }), ({ run }) =>
      start(locate(run).then((dir) => service.call('resume', { run: dir }))),
    ),
    tool(
      'result',
      'The outcome of a run that has ended: the winning result, its patch, and the cost.',
      z.strictObject({ run }),
      async ({ run }) => result(await locate(run)),
    ),
  ]
  return { tools, starting: () => Promise.allSettled(starts) }
}
