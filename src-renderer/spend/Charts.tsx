import { useState } from 'react'
import type { Overview } from '../../src-shared/api/shapes.ts'
import { formatClock, formatCount, formatUsd, withCommas } from '../../src-shared/format.ts'
import type { SpendReport } from '../../src-shared/view/spend.ts'
import { itemAt } from '../../src-shared/view/table.ts'
import { showEvent } from '../app/navigation.ts'
import { Segmented } from '../ui/Field.tsx'
import { Chart } from './Chart.tsx'

interface Props {
  overview: Overview
  report: SpendReport
}

type Channel = 'tokens' | 'nanoUsd'

const FORMATS = {
  tokens: (amount: number) => formatCount(Math.round(amount)),
  nanoUsd: (amount: number) => formatUsd(amount),
}
const STRONG = 'var(--accent)'
const PALE = 'color-mix(in srgb, var(--accent) 32%, var(--canvas))'

/** Dollars, unless no call had a price. */
const mainChannel = ({ balance }: Overview): Channel => (balance.spent.nanoUsd > 0 ? 'nanoUsd' : 'tokens')

export function BudgetChart({ overview, report: { history } }: Props) {
  const [channel, setChannel] = useState(mainChannel(overview))
  const format = FORMATS[channel]
  const total = overview.balance.total[channel]
  const held = history.map(({ spent, reserved }) => spent[channel] + reserved[channel])
  // Against a budget far larger than the run, the run would be a flat line.
  const hasBudget = total > 0
  const showsFree = hasBudget && Math.max(...held) > total / 5
  return (
    <Chart
      title={hasBudget ? 'Budget' : 'Spend over time'}
      xs={history.map(({ time }) => time - overview.startedAt)}
      series={[
        ...(showsFree
          ? [{ name: 'free', colour: 'var(--hover)', style: 'area' as const, values: held.map(() => total) }]
          : []),
        ...(hasBudget ? [{ name: 'reserved', colour: PALE, style: 'area' as const, values: held }] : []),
        { name: 'spent', colour: STRONG, style: 'area', values: history.map(({ spent }) => spent[channel]) },
      ]}
      formatX={formatClock}
      formatY={format}
      describe={(index) => {
        const { time, spent, reserved } = itemAt(history, index)
        const free = Math.max(0, total - itemAt(held, index))
        const charged = `At ${formatClock(time - overview.startedAt)}: ${format(spent[channel])} charged`
        return !hasBudget
          ? charged
          : `${charged}, ${format(reserved[channel])} reserved, ${format(free)} free of ${format(total)}`
      }}
    >
      <Segmented
        label="Channel"
        options={{ nanoUsd: 'Dollars', tokens: 'Tokens' }}
        value={channel}
        onChange={setChannel}
      />
    </Chart>
  )
}

export function ContextChart({ report: { contexts, callsPerPoint, calls } }: Props) {
  if (contexts.length === 0) return null
  return (
    <Chart
      title="Context size per call"
      xs={contexts.map((_, index) => index * callsPerPoint + 1)}
      series={[
        {
          name: 'fresh',
          colour: STRONG,
          style: 'bars',
          values: contexts.map(({ inputTokens }) => inputTokens),
        },
        {
          name: 'from the cache',
          colour: PALE,
          style: 'bars',
          values: contexts.map(({ cacheReadTokens }) => cacheReadTokens),
        },
      ]}
      formatX={(call) => `call ${withCommas(call === 1 ? 1 : calls)}`}
      formatY={FORMATS.tokens}
      describe={(index) => {
        const { label, inputTokens, cacheReadTokens } = itemAt(contexts, index)
        const size =
          inputTokens > 0
            ? `${formatCount(inputTokens)} tokens, ${formatCount(cacheReadTokens)} from the cache`
            : 'size unknown'
        return `${label}: ${size}${callsPerPoint > 1 ? ` (the largest of ${withCommas(callsPerPoint)} calls)` : ''}`
      }}
      onPick={(index) => showEvent(itemAt(contexts, index).node, { seq: itemAt(contexts, index).seq })}
    />
  )
}

export function ScoreChart({ overview, report: { records } }: Props) {
  const best = records.at(-1)
  // A check that gives no score gives 0.
  if (!best || records.every(({ score }) => score === 0)) return null
  const channel = mainChannel(overview)
  const format = FORMATS[channel]
  const recordAt = (index: number) => records[index] ?? best
  return (
    <Chart
      title="Best score against spend"
      xs={[...records.map(({ spent }) => spent[channel]), overview.balance.spent[channel]]}
      series={[
        {
          name: 'best score',
          colour: 'var(--good)',
          style: 'line',
          values: [...records, best].map(({ score }) => score),
        },
      ]}
      formatX={format}
      formatY={(score) => String(Number(score.toPrecision(3)))}
      describe={(index) =>
        `${recordAt(index).label} reached ${recordAt(index).score} with ${format(recordAt(index).spent[channel])} charged to the run`
      }
      onPick={(index) => showEvent(recordAt(index).node, { seq: recordAt(index).seq }, 'Check')}
    />
  )
}
