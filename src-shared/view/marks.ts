import { cell, countUpTo } from './table.ts'
import { type RunView, SpanEnding } from './view.ts'

export interface Mark {
  kind: 'steer' | 'question' | 'finding'
  seq: number
  node: string
  text: string
}

/** Steers, questions and findings, in no particular order. */
export function* marksOf(view: RunView): Generator<Mark> {
  for (const { sent } of view.instructions.values()) {
    if (!sent.question) yield { kind: 'steer', seq: sent.seq, node: sent.node, text: sent.text }
  }
  for (const { asked } of view.questions.values())
    yield { kind: 'question', seq: asked.seq, node: asked.node, text: asked.text }
  for (const { seq, node, text } of view.findings) yield { kind: 'finding', seq, node, text }
}

export const LANDMARKS = ['failure', 'steer', 'question'] as const
export type Landmark = (typeof LANDMARKS)[number]

/** The seq of the nearest landmark after `from`, or before it if `direction` is -1. */
export function findLandmark(
  view: RunView,
  landmark: Landmark,
  from: number,
  direction: 1 | -1,
): number | undefined {
  let nearest: number | undefined
  const consider = (seq: number) => {
    if ((seq - from) * direction > 0 && (nearest === undefined || (nearest - seq) * direction > 0))
      nearest = seq
  }
  if (landmark === 'failure') {
    const { ending, to } = view.spans.columns
    for (let row = 0; row < view.spans.rows; row++)
      if (ending[row] === SpanEnding.failed) consider(cell(to, row))
    for (const { settled, settlement: end } of view.nodes) {
      if (end?.ending === 'failed' || end?.ending === 'refused' || end?.verdict === 'rejected')
        consider(settled)
    }
  } else for (const { kind, seq } of marksOf(view)) if (kind === landmark) consider(seq)
  return nearest
}

/** How many events had happened by this time. */
export const seqAtTime = ({ events }: RunView, time: number): number =>
  countUpTo(events.rows, (row) => cell(events.columns.at, row), time)
