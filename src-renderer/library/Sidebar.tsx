import './library.css'
import { useVirtualizer } from '@tanstack/react-virtual'
import { Inbox, type LucideIcon, Plus, Settings } from 'lucide-react'
import { type ReactNode, useRef } from 'react'
import type { RunListing } from '../../src-shared/api/shapes.ts'
import { formatWhen } from '../../src-shared/format.ts'
import { COMMANDS } from '../app/commands.ts'
import { navigate, openRun, type Screen, useNavigation } from '../app/navigation.ts'
import { useQuery } from '../app/use-query.ts'
import { Logo } from '../ui/Logo.tsx'
import { Cost } from '../ui/Spend.tsx'
import { Badge, StatusIcon } from '../ui/Status.tsx'

const ROW_HEIGHT = 48

interface LinkProps {
  icon: LucideIcon
  screen: Screen
  command: { title: string; key: string; run(): void }
  children?: ReactNode
}

function Link({ icon: Icon, screen, command, children }: LinkProps) {
  const isCurrent = useNavigation((state) => state.screen === screen)
  return (
    <button
      type="button"
      className="sidebar-link"
      aria-current={isCurrent}
      aria-keyshortcuts={command.key}
      onClick={command.run}
    >
      <Icon size={15} />
      {command.title}
      {children}
      <kbd className="push" aria-hidden>
        {command.key.toUpperCase()}
      </kbd>
    </button>
  )
}

function RunList({ runs }: { runs: RunListing[] }) {
  const current = useNavigation((state) => state.screen === 'run' && state.run)
  const scroller = useRef<HTMLDivElement>(null)
  const list = useVirtualizer({
    count: runs.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 5,
  })
  return (
    <div ref={scroller} className="scroll">
      <ul className="run-list" aria-label="Runs" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const { dir, name, status, waiting, createdAt, usage, scripted } = runs[index] as RunListing
          return (
            <li key={dir} style={{ top: start, height: ROW_HEIGHT }}>
              <button type="button" aria-current={dir === current} title={name} onClick={() => openRun(dir)}>
                <StatusIcon standing={waiting > 0 ? 'waiting' : status} />
                <span className="truncate">{name}</span>
                <span className="row muted small">
                  <span className="truncate">
                    {formatWhen(createdAt)}
                    {scripted && ' · scripted'}
                  </span>
                  <span className="push">
                    <Cost usage={usage} />
                  </span>
                </span>
              </button>
            </li>
          )
        })}
      </ul>
    </div>
  )
}

export function Sidebar() {
  const { data, error } = useQuery('listRuns', {})
  const runs = data?.rows
  const waiting = runs?.reduce((sum, run) => sum + run.waiting, 0) ?? 0
  return (
    <nav className="pane sidebar" aria-label="Treeline">
      <button type="button" className="brand" onClick={() => navigate({ screen: 'start' })}>
        <Logo size={20} />
        Treeline
      </button>
      <Link icon={Plus} screen="launch" command={COMMANDS['new-run']} />
      <Link icon={Inbox} screen="inbox" command={COMMANDS.inbox}>
        {waiting > 0 && <Badge tone="warn">{waiting}</Badge>}
      </Link>
      <h2 className="caption">Runs</h2>
      {(error || runs?.length === 0) && (
        <p className="muted small sidebar-note">{error?.message ?? 'None yet'}</p>
      )}
      <RunList runs={runs ?? []} />
      <Link icon={Settings} screen="settings" command={COMMANDS.settings} />
    </nav>
  )
}
