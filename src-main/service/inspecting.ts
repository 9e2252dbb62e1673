import type { Handlers } from '../../src-shared/api/contract.ts'
import { findLandmark, seqAtTime } from '../../src-shared/view/marks.ts'
import { spendOf } from '../../src-shared/view/spend.ts'
import { cell } from '../../src-shared/view/table.ts'
import { spanAt, timelineOf } from '../../src-shared/view/timeline.ts'
import type { OpenRuns } from './open-runs.ts'

/** The methods behind the timeline, the spend view and replay. */
export function inspectingHandlers(runs: OpenRuns): Handlers<'timeline' | 'span' | 'spend' | 'seek'> {
  return {
    async timeline(input) {
      const { moment, now } = await runs.look(input)
      return timelineOf(moment, input, now)
    },

    async span(input) {
      const { moment, now } = await runs.look(input)
      return spanAt(moment, input.seq, now) ?? null
    },

    async spend(input) {
      const { moment } = await runs.look(input)
      return moment.remember('spend', () => spendOf(moment))
    },

    async seek({ run, to }) {
      const { view } = await runs.peek(run)
      const seq =
        'time' in to
          ? Math.max(1, seqAtTime(view, to.time))
          : findLandmark(view, to.landmark, to.from, to.direction)
      if (seq === undefined) return null
      const { rows, columns } = view.events
      return {
        seq,
        node: view.nodes[cell(columns.node, seq - 1)]?.id,
        nextTime: seq < rows ? columns.at[seq] : undefined,
      }
    },
  }
}
