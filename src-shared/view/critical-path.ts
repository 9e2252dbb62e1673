import type { Moment } from './moment.ts'
import { cell } from './table.ts'
import { NO_NODE } from './view.ts'

/** For each node on the path, the stretches of seqs in which the run was waiting on that node itself. */
export type CriticalPath = Map<number, [from: number, to: number][]>

/**
 * Walks back from the end. At each point the run waited on whichever child had finished last, and
 * before that child started, on whatever had finished last by then: the worker that it replaced,
 * or the one that gave up its slot. The rest is the parent's own time.
 */
export function criticalPath(moment: Moment): CriticalPath {
  const { nodes } = moment.view
  const endOf = (index: number) => Math.min(cell(nodes, index).settled, moment.seq)
  const children = new Map<number, number[]>()
  for (let index = 0; index < moment.nodeCount; index++) {
    const { parent, started } = cell(nodes, index)
    // Nothing waited for a worker that was called off.
    if (started > moment.seq || (parent !== NO_NODE && moment.nodeStatus(index) === 'cancelled')) continue
    const siblings = children.get(parent) ?? []
    children.set(parent, siblings)
    siblings.push(index)
  }

  const path: CriticalPath = new Map()
  const pending = [{ index: NO_NODE, end: moment.seq }]
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { index, end } = next
    const own: [number, number][] = []
    let cursor = end
    for (const child of children.get(index)?.sort((a, b) => endOf(b) - endOf(a)) ?? []) {
      // A child that outlives its parent counts only up to the parent's end.
      const childEnd = Math.min(endOf(child), end)
      const { started } = cell(nodes, child)
      if (childEnd > cursor || started >= cursor) continue
      own.push([childEnd, cursor])
      pending.push({ index: child, end: childEnd })
      cursor = started
    }
    if (index === NO_NODE) continue
    own.push([cell(nodes, index).started, cursor])
    path.set(index, own.filter(([from, to]) => from < to).reverse())
  }
  return path
}
