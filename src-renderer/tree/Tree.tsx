import './tree.css'
import { ChevronDown, ChevronRight, Trophy } from 'lucide-react'
import type { Overview } from '../../src-shared/api/shapes.ts'
import { formatDuration } from '../../src-shared/format.ts'
import { standingOf } from '../../src-shared/view/standing.ts'
import type { TreeRow } from '../../src-shared/view/tree.ts'
import { navigate } from '../app/navigation.ts'
import { useNow } from '../app/use-now.ts'
import { Cost } from '../ui/Spend.tsx'
import { StatusIcon, toneOf } from '../ui/Status.tsx'
import { ROW_HEIGHT, useTree } from './use-tree.ts'

const INDENT = 16

function noteOf(row: TreeRow): string {
  if (row.status === 'running') return row.activity ?? ''
  if (row.status === 'done' && !row.verdict) return ''
  return row.score === undefined || row.verdict !== 'delivered' ? standingOf(row) : `score ${row.score}`
}

function TimeBar({ row, start, end }: { row: TreeRow; start: number; end: number }) {
  const percent = (time: number) => `${(100 * time) / Math.max(1, end - start)}%`
  const { spawnedAt, endedAt = end, startedAt = endedAt } = row
  return (
    <div className={`time-bar tone-${toneOf(standingOf(row))}`}>
      <div
        className="queued"
        style={{ left: percent(spawnedAt - start), width: percent(startedAt - spawnedAt) }}
      />
      {row.startedAt !== undefined && (
        <div
          className="worked"
          style={{ left: percent(startedAt - start), width: percent(endedAt - startedAt) }}
        />
      )}
    </div>
  )
}

export function Tree({ overview }: { overview: Overview }) {
  const { scroller, height, rows, selected, toggle, onKeyDown } = useTree(overview.dir)
  const now = useNow(overview)
  return (
    <div className="tree">
      <div className="tree-row caption" aria-hidden>
        <span>Node</span>
        <span />
        <span>Time</span>
        <span>Cost</span>
      </div>
      <div
        ref={scroller}
        className="scroll"
        role="tree"
        aria-label="Nodes"
        aria-activedescendant={`node-${selected}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div className="tree-rows" style={{ height }}>
          {rows.map(({ row, top }) => {
            const Chevron = row.collapsed ? ChevronRight : ChevronDown
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree holds the focus and takes the keys
              <div
                key={row.id}
                id={`node-${row.id}`}
                className="tree-row"
                role="treeitem"
                aria-level={row.depth + 1}
                aria-selected={row.id === selected}
                aria-expanded={row.children > 0 ? !row.collapsed : undefined}
                style={{ top, height: ROW_HEIGHT }}
                onClick={() => navigate({ node: row.id })}
              >
                <div className="tree-name" style={{ paddingLeft: row.depth * INDENT }}>
                  <span className="tree-toggle">
                    {row.children > 0 && <Chevron size={14} onClick={() => toggle(row)} />}
                  </span>
                  <StatusIcon standing={standingOf(row)} />
                  <span className="truncate" title={row.label}>
                    {row.label}
                  </span>
                  {row.won && <Trophy size={13} role="img" aria-label="winner" className="toned tone-good" />}
                  <span className="truncate muted small tree-note">{noteOf(row)}</span>
                </div>
                <TimeBar row={row} start={overview.startedAt} end={now} />
                <span className="muted small">
                  {row.startedAt !== undefined && formatDuration((row.endedAt ?? now) - row.startedAt)}
                </span>
                <span className="small">
                  <Cost usage={row.usage} />
                </span>
              </div>
            )
          })}
        </div>
      </div>
    </div>
  )
}
