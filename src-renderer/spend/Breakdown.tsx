import { useState } from 'react'
import { formatBytes, formatDuration, formatTokens, withCommas } from '../../src-shared/format.ts'
import type { Usage } from '../../src-shared/run/usage.ts'
import type { SpendReport, SpendRow, ToolRow } from '../../src-shared/view/spend.ts'
import { selectNode } from '../app/navigation.ts'
import { useRowWindow } from '../app/use-row-window.ts'
import { type Column, DataTable, TABLE_ROW_HEIGHT } from '../ui/DataTable.tsx'
import { Segmented } from '../ui/Field.tsx'
import { Cost } from '../ui/Spend.tsx'

const hitRate = ({ inputTokens, cacheReadTokens }: Usage) =>
  inputTokens > 0 ? cacheReadTokens / inputTokens : 0
export const formatHitRate = (usage: Usage): string =>
  usage.inputTokens > 0 ? `${Math.round(100 * hitRate(usage))}%` : '–'

const number = <Row,>(
  id: string,
  title: string,
  width: number,
  value: (row: Row) => number,
  cell: Column<Row>['cell'],
): Column<Row> => ({ id, title, width, value, cell, isNumber: true })

const NAME: Column<{ name: string }> = {
  id: 'name',
  title: 'Name',
  value: ({ name }) => name,
  cell: ({ name }) => <span title={name}>{name}</span>,
}
const CALLS = number<{ calls: number }>(
  'calls',
  'Calls',
  68,
  ({ calls }) => calls,
  ({ calls }) => withCommas(calls),
)

const SPEND_COLUMNS: Column<SpendRow>[] = [
  NAME,
  CALLS,
  number(
    'input',
    'Input',
    72,
    ({ usage }) => usage.inputTokens,
    ({ usage }) => formatTokens(usage, usage.inputTokens),
  ),
  number(
    'cached',
    'Cached',
    72,
    ({ usage }) => hitRate(usage),
    ({ usage }) => formatHitRate(usage),
  ),
  number(
    'output',
    'Output',
    72,
    ({ usage }) => usage.outputTokens,
    ({ usage }) => formatTokens(usage, usage.outputTokens),
  ),
  number(
    'cost',
    'Cost',
    100,
    ({ usage }) => usage.nanoUsd,
    ({ usage }) => <Cost usage={usage} />,
  ),
]

const TOOL_COLUMNS: Column<ToolRow>[] = [
  NAME,
  CALLS,
  number(
    'failed',
    'Failed',
    72,
    ({ failed }) => failed,
    ({ failed }) => withCommas(failed),
  ),
  number(
    'time',
    'Time',
    80,
    ({ ms }) => ms,
    ({ ms }) => formatDuration(ms),
  ),
  number(
    'size',
    'Output',
    100,
    ({ outputSize }) => outputSize,
    ({ outputSize }) => formatBytes(outputSize),
  ),
]

function Table<Row extends { name: string; node?: string }>({
  label,
  rows,
  columns,
}: {
  label: string
  rows: Row[]
  columns: Column<Row>[]
}) {
  const window = useRowWindow(TABLE_ROW_HEIGHT)
  const [sorting, setSorting] = useState([{ id: columns.at(-1)?.id ?? '', desc: true }])
  window.setTotal(rows.length)
  return (
    <div className="breakdown">
      <DataTable
        label={label}
        columns={columns}
        rows={rows}
        idOf={({ node, name }) => node ?? name}
        window={window}
        sorting={sorting}
        onSort={setSorting}
        onOpen={rows[0]?.node ? ({ node }) => selectNode(node ?? '') : undefined}
      />
    </div>
  )
}

export function Breakdown({ report: { byNode, byModel, byTool, spendingNodes } }: { report: SpendReport }) {
  const [by, setBy] = useState<'node' | 'model' | 'tool'>('node')
  return (
    <section className="stack">
      <div className="row">
        <h3 className="grow">Where it went</h3>
        <Segmented
          label="Group by"
          options={{ node: 'By node', model: 'By model', tool: 'By tool' }}
          value={by}
          onChange={setBy}
        />
      </div>
      {by === 'tool' ? (
        <Table key={by} label="Spend by tool" rows={byTool} columns={TOOL_COLUMNS} />
      ) : (
        <Table
          key={by}
          label={`Spend by ${by}`}
          rows={by === 'node' ? byNode : byModel}
          columns={SPEND_COLUMNS}
        />
      )}
      {by === 'node' && spendingNodes > byNode.length && (
        <p className="muted small">
          The {byNode.length} dearest of {withCommas(spendingNodes)} nodes.
        </p>
      )}
    </section>
  )
}
