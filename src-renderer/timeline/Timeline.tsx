import './timeline.css'
import { FoldHorizontal, Route, Scan, ZoomIn, ZoomOut } from 'lucide-react'
import { useState } from 'react'
import type { Overview } from '../../src-shared/api/shapes.ts'
import { positionOf } from '../../src-shared/view/axis.ts'
import { useCommands } from '../app/commands.ts'
import { call } from '../app/host.ts'
import { useAt } from '../app/navigation.ts'
import { useNow } from '../app/use-now.ts'
import { useLive } from '../app/use-query.ts'
import { TreeRows } from '../tree/TreeRows.tsx'
import { useTree } from '../tree/use-tree.ts'
import { Button } from '../ui/Button.tsx'
import { Pending } from '../ui/Notices.tsx'
import { useWidth } from '../ui/use-width.ts'
import { Lanes } from './Lanes.tsx'
import { Minimap } from './Minimap.tsx'
import { Ruler } from './Ruler.tsx'
import { LEGEND } from './scene.ts'
import { clamp, panned, type Span, zoomed } from './viewport.ts'

export function Timeline({ overview }: { overview: Overview }) {
  const run = overview.dir
  const at = useAt()
  const tree = useTree(overview)
  const [track, width] = useWidth<HTMLDivElement>()
  const [zoom, setZoom] = useState<Span>()
  const [collapseGaps, setCollapseGaps] = useState(true)
  const [critical, setCritical] = useState(false)

  // Half a screen more on each side, so that a pan has something to show while the host answers.
  const window = zoom && zoomed(zoom, 2)
  const request = {
    run,
    at,
    nodes: tree.rows.map(({ row }) => row.id),
    window,
    pixels: Math.max(1, width * (zoom ? 2 : 1)),
    collapseGaps,
    critical,
  }
  const now = useNow(overview)
  const { data: timeline, error } = useLive(
    JSON.stringify([request, now]),
    () => call('timeline', request),
    ({ runs }) => runs.includes(run),
  )
  const length = timeline?.length ?? 1
  const view = (zoom && clamp(zoom, length)) ?? [0, length]
  const change = (next: (current: Span) => Span) =>
    setZoom((current) => clamp(next(current ?? [0, length]), length))

  const zoomToNode = async () => {
    const node = await call('node', { run, at, node: tree.selected })
    if (node && timeline)
      change(() =>
        zoomed(
          [positionOf(timeline.axis, node.spawnedAt), positionOf(timeline.axis, node.endedAt ?? now)],
          1.1,
        ),
      )
  }
  const commands = {
    zoomIn: { title: 'Zoom in', key: '=', run: () => change((current) => zoomed(current, 0.5)) },
    zoomOut: { title: 'Zoom out', key: '-', run: () => change((current) => zoomed(current, 2)) },
    fit: { title: 'Show the whole run', key: '0', run: () => setZoom(undefined) },
    node: { title: 'Zoom to the selected node', key: 'z', run: zoomToNode },
    left: { title: 'Pan left', key: 'a', run: () => change((current) => panned(current, -0.25)) },
    right: { title: 'Pan right', key: 'd', run: () => change((current) => panned(current, 0.25)) },
    critical: { title: 'Show or hide the critical path', key: 'p', run: () => setCritical(!critical) },
    gaps: {
      title: 'Collapse or expand idle gaps',
      key: 'g',
      run() {
        setCollapseGaps(!collapseGaps)
        setZoom(undefined)
      },
    },
  }
  useCommands(Object.values(commands))

  if (error) return <Pending error={error} />
  const top = tree.rows[0]?.top ?? 0
  const rows = tree.rows.map(({ row, top: rowTop }) => ({ row, y: rowTop - top }))
  return (
    <div className="tree timeline">
      <div className="row timeline-tools">
        <Button
          kind="quiet"
          icon={Route}
          aria-pressed={critical}
          title="What the run was waiting on, at each point (P)"
          onClick={commands.critical.run}
        >
          Critical path
        </Button>
        <Button
          kind="quiet"
          icon={FoldHorizontal}
          aria-pressed={collapseGaps}
          title="Shrink stretches of over 10 s in which nothing happened (G)"
          onClick={commands.gaps.run}
        >
          Collapse gaps
        </Button>
        <Button
          kind="quiet"
          className="push"
          icon={ZoomOut}
          aria-label="Zoom out"
          disabled={!zoom}
          onClick={commands.zoomOut.run}
        />
        <Button
          kind="quiet"
          icon={ZoomIn}
          aria-label="Zoom in"
          title="Zoom in (= or Ctrl and the wheel)"
          onClick={commands.zoomIn.run}
        />
        <Button
          kind="quiet"
          icon={Scan}
          aria-label="Show the whole run"
          disabled={!zoom}
          onClick={commands.fit.run}
        />
      </div>
      <div className="timeline-head">
        <div className="legend">
          {Object.entries(LEGEND).map(([name, token]) => (
            <span key={name}>
              <i className={`is-${name}`} style={{ background: `var(--${token})` }} />
              {name}
            </span>
          ))}
        </div>
        <div ref={track}>
          {timeline && width > 0 && (
            <>
              <Minimap
                timeline={timeline}
                view={view}
                width={width}
                onChange={(next) => change(() => next)}
              />
              <Ruler timeline={timeline} view={view} width={width} />
            </>
          )}
        </div>
      </div>
      <TreeRows tree={tree}>
        {timeline && width > 0 && (
          <Lanes
            run={run}
            scene={{ timeline, view, rows, showsCritical: critical }}
            selected={tree.selected}
            top={top}
            width={width}
            onChange={change}
          />
        )}
      </TreeRows>
    </div>
  )
}
