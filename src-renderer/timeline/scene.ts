import { positionOf } from '../../src-shared/view/axis.ts'
import { standingOf } from '../../src-shared/view/standing.ts'
import { itemAt } from '../../src-shared/view/table.ts'
import { BAR, type Lane, type Timeline } from '../../src-shared/view/timeline.ts'
import type { TreeRow } from '../../src-shared/view/tree.ts'
import { SpanKind } from '../../src-shared/view/view.ts'
import { toneOf } from '../ui/Status.tsx'
import type { Colours, Surface } from './Canvas.tsx'
import { pixelOf, type Span } from './viewport.ts'

/** Where each kind of bar lies in its row: its top and its height. A wait is drawn over the tool call that it blocks. */
const TRACKS: Record<number, [top: number, height: number]> = {
  [SpanKind.call]: [7, 14],
  [SpanKind.tool]: [7, 14],
  [SpanKind.wait]: [7, 14],
  [SpanKind.phase]: [23, 4],
}
export const MARK_Y = 5
export const REACH = 4

/** What each colour stands for, in the order of the legend. */
export const LEGEND = {
  model: 'accent-text',
  tool: 'teal',
  wait: 'warn',
  phase: 'faint',
  failed: 'bad',
  steer: 'violet',
  question: 'warn',
  finding: 'bad',
} satisfies Record<string, keyof Colours>

const KIND_COLOURS: Record<number, keyof Colours> = {
  [SpanKind.call]: LEGEND.model,
  [SpanKind.tool]: LEGEND.tool,
  [SpanKind.wait]: LEGEND.wait,
  [SpanKind.phase]: LEGEND.phase,
}

export interface Scene {
  timeline: Timeline
  view: Span
  /** Each with its offset from the top of the canvas. */
  rows: { row: TreeRow; y: number }[]
  showsCritical: boolean
}

export const laneOf = ({ lanes }: Timeline, row: TreeRow) => lanes.find(({ node }) => node === row.id)

export function drawGaps(
  { context, colours, height }: Surface,
  { axis }: Timeline,
  toPixel: (x: number) => number,
): void {
  context.strokeStyle = colours['line-strong']
  context.setLineDash([2, 3])
  for (const { x, width } of axis.gaps)
    context.strokeRect(
      Math.round(toPixel(x)) + 0.5,
      -1,
      Math.round(toPixel(x + width) - toPixel(x)),
      height + 2,
    )
  context.setLineDash([])
}

export function drawLanes(surface: Surface, scene: Scene): void {
  const { context, colours, width } = surface
  const { timeline, view, rows, showsCritical } = scene
  const toPixel = pixelOf(view, width)
  const fill = (from: number, to: number, y: number, height: number, gap = 0) => {
    const [left, right] = [Math.max(-2, toPixel(from)), Math.min(width + 2, toPixel(to))]
    if (right >= -1 && left <= width) context.fillRect(left, y, Math.max(1, right - left - gap), height)
    return [Math.max(0, left), right - Math.max(0, left)] as const
  }
  drawGaps(surface, timeline, toPixel)

  for (const { row, y } of rows) {
    const lane = laneOf(timeline, row)
    const strength = showsCritical && !lane?.critical.length ? 0.25 : 1
    const place = (time: number | undefined) =>
      time === undefined ? timeline.length : positionOf(timeline.axis, time)
    const tone = toneOf(standingOf(row))
    context.globalAlpha = strength
    context.fillStyle = colours['line-strong']
    fill(place(row.spawnedAt), place(row.startedAt ?? row.endedAt), y + 14, 1)
    if (row.startedAt !== undefined) {
      context.globalAlpha = 0.2 * strength
      context.fillStyle = colours[tone === 'accent' ? 'accent-text' : tone]
      fill(place(row.startedAt), place(row.endedAt), y + 5, 23)
    }
    if (!lane) continue

    const { bars } = lane
    for (let bar = 0; bar < bars.length; bar += BAR.size) {
      const kind = itemAt(bars, bar + BAR.kind)
      const [top, height] = TRACKS[kind] ?? [0, 0]
      context.globalAlpha = strength
      // Of several spans in one bar, a failure marks the foot rather than the whole.
      const [isOne, hasFailure] = [bars[bar + BAR.count] === 1, bars[bar + BAR.failed] === 1]
      const [from, to] = [itemAt(bars, bar + BAR.from), itemAt(bars, bar + BAR.to)]
      context.fillStyle =
        colours[
          isOne && hasFailure
            ? LEGEND.failed
            : (KIND_COLOURS[isOne || kind !== SpanKind.tool ? kind : SpanKind.call] ?? 'faint')
        ]
      const [left, size] = fill(from, to, y + top, height, isOne ? 1 : -0.5)
      context.fillStyle = colours[LEGEND.failed]
      if (hasFailure) fill(from, to, y + top + height - 3, 3)
      const name = timeline.names[itemAt(bars, bar + BAR.name)] ?? ''
      if (kind !== SpanKind.phase && size > 28 && size > context.measureText(name).width + 10) {
        context.fillStyle = colours.canvas
        context.fillText(name, left + 4, y + top + height / 2 + 0.5)
      }
    }
    context.globalAlpha = 1
    context.fillStyle = colours.text
    if (showsCritical) for (const [from, to] of lane.critical) fill(from, to, y + 28, 2)
    for (const { kind, x } of lane.marks) drawMark(surface, kind, toPixel(x), y + MARK_Y)
  }
}

/** Each kind has its own shape as well as its own colour. */
function drawMark(
  { context, colours }: Surface,
  kind: Lane['marks'][number]['kind'],
  x: number,
  y: number,
): void {
  context.beginPath()
  if (kind === 'question') context.arc(x, y, REACH, 0, 2 * Math.PI)
  else {
    const corners =
      kind === 'steer'
        ? [
            [-1, -1],
            [1, -1],
            [0, 1],
          ]
        : [
            [0, -1],
            [1, 0],
            [0, 1],
            [-1, 0],
          ]
    for (const [dx = 0, dy = 0] of corners) context.lineTo(x + dx * (REACH + 1), y + dy * (REACH + 0.5))
  }
  context.closePath()
  context.fillStyle = colours[LEGEND[kind]]
  context.strokeStyle = colours.canvas
  context.fill()
  context.stroke()
}
