import { InputError } from '../../src-shared/errors.ts'
import { NOTHING } from '../../src-shared/run/budget.ts'
import { UNKNOWN_USAGE } from '../../src-shared/run/usage.ts'
import { TYPE_CODES } from '../../src-shared/view/fold.ts'
import { cell } from '../../src-shared/view/table.ts'
import { NEVER, NO_NODE, SpanKind } from '../../src-shared/view/view.ts'
import { Journal } from '../store/journal.ts'
import { readEvents } from '../store/journal-reader.ts'
import { acquireLock } from '../store/lock.ts'
import { isRunning } from '../store/process-identity.ts'
import { Redactor } from '../store/redactor.ts'
import { hasReceipt, readManifest, writeReceipt } from '../store/run-directory.ts'
import { endProcessTree } from '../workspace/process-tree.ts'
import { decide } from './outcome.ts'

const REASON = "The run's owner went away"

/** Ends a run whose owner died: its leftover processes are killed, and what it had delivered gets a receipt. */
export async function closeOut(dir: string): Promise<void> {
  if (hasReceipt(dir))
    throw new InputError(
      'The run already has a receipt. Its journal is incomplete, and must be copied again.',
    )
  await using _lock = await acquireLock(dir)
  await using journal = await Journal.open(dir, new Redactor([]))
  const { view } = journal
  if (view.ended) throw new InputError('The run has ended')

  const { type, node } = view.events.columns
  const leftovers: number[] = []
  for (let row = 0; row < view.events.rows; row++) {
    if (type[row] !== TYPE_CODES['process.started']) continue
    const { settled, parent } = cell(view.nodes, cell(node, row))
    // The base check is journaled under the supervisor, and can outlast it.
    if (settled === NEVER || parent === NO_NODE) leftovers.push(row + 1)
  }
  // If its owner lives, this is a copy of a live run, and those processes are the original's.
  const isCopy = view.started?.owner && (await isRunning(view.started.owner))
  for (const event of (await readEvents(dir, view, isCopy ? [] : leftovers)).values()) {
    if (event.type === 'process.started') await endProcessTree(event.tag)
  }

  for (const [call, span] of view.openSpans) {
    if (view.spans.columns.kind[span] !== SpanKind.call) continue
    const { id } = cell(view.nodes, cell(view.spans.columns.node, span))
    journal.append({
      type: 'call.ended',
      node: id,
      call,
      ending: 'interrupted',
      usage: UNKNOWN_USAGE,
      charged: NOTHING,
    })
  }
  for (const { id, settled } of view.nodes.toReversed()) {
    if (settled === NEVER)
      journal.append({ type: 'node.settled', node: id, ending: 'cancelled', reason: REASON })
  }
  await journal.commit({ type: 'run.ended', ...decide(view, { outcome: 'cancelled', reason: REASON }) })
  await writeReceipt(dir, await readManifest(dir), journal)
}
