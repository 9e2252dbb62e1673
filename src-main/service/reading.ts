import type { Handlers } from '../../src-shared/api/contract.ts'
import { Moment } from '../../src-shared/view/moment.ts'
import { receiptOf } from '../../src-shared/view/receipt.ts'
import { summarize, summarizeNode } from '../../src-shared/view/summary.ts'
import { cell } from '../../src-shared/view/table.ts'
import { isFixed, passagesOf } from '../../src-shared/view/transcript.ts'
import { treePage } from '../../src-shared/view/tree.ts'
import { verifyRun } from '../library/verify.ts'
import { readLastDigest } from '../store/journal-reader.ts'
import { readBlobPage, readEvent, readPassages } from '../store/payloads.ts'
import { listingOf, type OpenRuns } from './open-runs.ts'

const BLOB_PAGE_BYTES = 128 * 1024

type Reading =
  | 'listRuns'
  | 'inbox'
  | 'summary'
  | 'overview'
  | 'tree'
  | 'node'
  | 'transcript'
  | 'blob'
  | 'receipt'
  | 'verify'

/** The methods that look at runs. None of them writes to one. */
export function readingHandlers(runs: OpenRuns): Handlers<Reading> {
  const look = async ({ run: name, at, node = '' }: { run: string; at?: number; node?: string }) => {
    const run = await runs.get(name)
    const moment = new Moment(run.view, run.live, at)
    const index = run.view.nodeIndex.get(node)
    return { ...run, run, moment, index: index !== undefined && index < moment.nodeCount ? index : undefined }
  }

  return {
    listRuns: () => runs.list(),

    inbox: async () =>
      runs.live
        .flatMap(({ dir, manifest, view, live }) =>
          new Moment(view, live).openQuestions.map((question) => ({
            ...question,
            run: dir,
            runName: manifest.name,
          })),
        )
        .filter(({ status }) => status === 'with-person')
        .sort((a, b) => a.askedAt - b.askedAt),

    async summary(input) {
      const { run, moment } = await look(input)
      const summary = summarize(run.manifest, moment, run.problems)
      return input.nodes ? { ...summary, nodes: moment.nodes().map(summarizeNode) } : summary
    },

    async overview(input) {
      const { run, view, manifest, moment } = await look(input)
      return {
        ...listingOf(run, moment),
        task: manifest.spec.task,
        workspace: view.base?.source,
        model: manifest.spec.model,
        supervisor: view.nodes[0]?.agent,
        reason: moment.known(view.ended)?.reason,
        seq: moment.seq,
        nodeCount: moment.nodeCount,
        startedAt: view.started?.at ?? manifest.createdAt,
        time: moment.timeOf(moment.seq),
        timeLimit: view.started?.timeLimit ?? 0,
        balance: moment.balance,
        sandbox: view.started?.sandbox,
        checkPassesOnBase: moment.known(view.baseCheck)?.passed,
        problems: run.problems,
      }
    },

    tree: async (input) =>
      treePage((await look(input)).moment, new Set(input.collapsed), input.from, input.count),

    async node(input) {
      const { dir, view, manifest, moment, index } = await look(input)
      if (index === undefined) return null
      const record = cell(view.nodes, index)
      const state = moment.node(index)
      const questions = moment.openQuestions.filter(({ node }) => node === record.id)
      const [spawned, check, settled] = await Promise.all([
        readEvent(dir, view, 'node.spawned', record.spawned),
        readEvent(dir, view, 'check.ended', moment.known(record.check)?.seq),
        readEvent(dir, view, 'node.settled', record.settled <= moment.seq ? record.settled : undefined),
      ])
      const task = spawned?.task ?? manifest.spec.task
      const patch = moment.known(record.patch)?.patch
      return { ...state, profile: spawned?.profile, task, result: settled?.result, patch, check, questions }
    },

    async transcript(input) {
      const { dir, moment, index } = await look(input)
      const all = index === undefined ? [] : passagesOf(moment, index)
      const from = Math.min(
        input.from ?? Infinity,
        Math.max(0, all.length - (input.from === undefined ? input.count : 1)),
      )
      const page = all.slice(from, from + input.count)
      const have = new Set(input.have)
      const wanted = page.filter(
        (passage) => !have.has(cell(passage, passage.length - 1)) || !isFixed(moment, passage),
      )
      const read = await readPassages(dir, moment, wanted)
      const entries = new Map(wanted.map((passage, position) => [passage, read[position]]))
      const passages = page.map((passage) => ({
        seq: cell(passage, 0),
        version: cell(passage, passage.length - 1),
        entries: entries.get(passage),
      }))
      return { total: all.length, from, passages }
    },

    blob: async ({ run, blob, offset }) =>
      readBlobPage(await runs.locate(run), blob, offset, BLOB_PAGE_BYTES),

    // Derived from the journal, so that the window cannot show a receipt that disagrees with the run beside it.
    async receipt(input) {
      const { dir, view, manifest } = await look(input)
      return view.ended ? (receiptOf(manifest, view, await readLastDigest(dir, view)) ?? null) : null
    },

    async verify({ run }) {
      const dir = await runs.locate(run)
      // The receipt is written just after the event that ends the run.
      const owned = runs.owned.get(dir)
      if (owned?.journal.view.ended) await owned.finished
      return verifyRun(dir)
    },
  }
}
