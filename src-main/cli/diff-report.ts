import type { Change, DiffSide, Divergence, NodeDiff, RunDiff } from '../../src-shared/diff/diff.ts'
import { formatDuration, formatUsdChange, plural, shorten } from '../../src-shared/format.ts'
import { hasSpend, usageOf } from '../../src-shared/run/usage.ts'
import { describeProblems, describeSpend, mark } from './report.ts'
import { oneLine, paint, table } from './terminal.ts'

const SIGNS: Record<Change, string> = {
  same: ' ',
  changed: paint('yellow', '~'),
  added: paint('green', '+'),
  removed: paint('red', '-'),
}
const ROWS = 60

const brief = (text: string | null, length = 70) =>
  text === null ? paint('gray', 'none') : shorten(oneLine(text), length)

function describeSide(letter: string, { id, name, status, winner, ms, totals }: DiffSide): string[] {
  const usage = usageOf(totals)
  return [
    paint('bold', letter),
    brief(name),
    paint('gray', brief(id)),
    `${mark(status)} ${status}`,
    winner ? `won by ${brief(winner)}` : '',
    formatDuration(ms),
    hasSpend(usage) ? describeSpend(usage) : '',
  ]
}

const damageOf = (letter: string, { problems }: DiffSide) =>
  describeProblems(problems.slice(0, 5)).map((line) => `${letter} ${line}`)

function describeNode({ key, change, differences, depth, a, b }: NodeDiff): string[] {
  const standings = [...new Set([a?.standing, b?.standing])].filter(Boolean).join(' → ')
  return [
    `  ${SIGNS[change]} ${'  '.repeat(Math.min(depth, 10))}${brief(key, 40)}`,
    standings,
    differences.join(', ') || change,
  ]
}

/** Starts a little before the first character that differs, which in a long text may be far along. */
function describeDivergence({ key, kind, a, b }: Divergence): string[] {
  const [textA, textB] = [a?.text ?? '', b?.text ?? '']
  let shared = 0
  while (shared < textA.length && textA[shared] === textB[shared]) shared++
  const from = Math.max(0, shared - 40)
  const side = (letter: string, at: Divergence['a']) =>
    `  ${letter}: ${at ? `${from > 0 ? '…' : ''}${brief(at.text.slice(from), 120)} ${paint('gray', `(event ${at.seq})`)}` : 'not there'}`
  return [`First divergence: ${brief(key)}, at its ${kind}`, side('A', a), side('B', b)]
}

export function describeDiff({ a, b, counts, spec, cost, divergence, nodes }: RunDiff): string {
  const changed = nodes.filter(({ change }) => change !== 'same')
  const capped = (rows: string[][]) => [
    table(rows.slice(0, ROWS)),
    ...(rows.length > ROWS ? [`  and ${rows.length - ROWS} more; --json has them all`] : []),
  ]
  const costRows = cost.map(({ cause, nanoUsd, count, calls: [top] }) => [
    `  ${formatUsdChange(nanoUsd)}`,
    cause,
    paint(
      'gray',
      `${plural(count, 'call')}${top ? `; most in ${brief(top.label)}, event ${top.seq} of ${top.side.toUpperCase()}` : ''}`,
    ),
  ])
  const sections = [
    [table([describeSide('A', a), describeSide('B', b)]), ...damageOf('A', a), ...damageOf('B', b)],
    [
      `Nodes: ${Object.entries(counts)
        .map(([change, count]) => `${count} ${change}`)
        .join(', ')}`,
      ...(changed.length > 0 ? capped(changed.map(describeNode)) : []),
    ],
    spec.length > 0 && [
      'Spec',
      ...capped(spec.map((change) => [`  ${brief(change.field)}`, brief(change.a), '→', brief(change.b)])),
    ],
    cost.length > 0 && ['Why the cost differs (the split is an estimate)', table(costRows)],
    divergence && describeDivergence(divergence),
  ]
  return sections.flatMap((lines) => (lines ? [lines.join('\n')] : [])).join('\n\n')
}
