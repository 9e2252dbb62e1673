import { FolderOpen, FolderSearch, Library, X } from 'lucide-react'
import { useMemo, useState } from 'react'
import type { RUN_SORTS } from '../../src-shared/api/contract.ts'
import type { RunListing } from '../../src-shared/api/shapes.ts'
import { formatDuration, formatTokens, formatWhen, plural, withCommas } from '../../src-shared/format.ts'
import { FORMAT_TITLES } from '../../src-shared/run/formats.ts'
import { hasSpend } from '../../src-shared/run/usage.ts'
import { runCommand, showError, useCommands } from '../app/commands.ts'
import { COMMANDS } from '../app/global-commands.ts'
import { call } from '../app/host.ts'
import { openRun } from '../app/navigation.ts'
import { useQuery } from '../app/use-query.ts'
import { useRowWindow } from '../app/use-row-window.ts'
import { Button } from '../ui/Button.tsx'
import { type Column, DataTable, TABLE_ROW_HEIGHT } from '../ui/DataTable.tsx'
import { Empty, Pending } from '../ui/Notices.tsx'
import { Cost } from '../ui/Spend.tsx'
import { Badge, NotionalBadge, StatusIcon } from '../ui/Status.tsx'
import { useRunCommands } from './use-run-commands.tsx'

type Sort = (typeof RUN_SORTS)[number]

/** The host sorts, so a column needs a value only to be marked as sortable. */
const sortable = (
  id: Sort,
  title: string,
  width: number | undefined,
  cell: Column<RunListing>['cell'],
  isNumber = true,
): Column<RunListing> => ({ id, title, width, cell, isNumber, value: () => 0 })

const COLUMNS = [
  sortable(
    'name',
    'Name',
    undefined,
    ({ id, format, name, tags, scripted, notional, damaged, workspace }) => (
      <span className="row">
        <span className="truncate" title={name}>
          {name}
        </span>
        {format !== 'treeline' && <Badge>{FORMAT_TITLES[format]}</Badge>}
        {damaged && <Badge tone="warn">damaged</Badge>}
        {scripted && <Badge>scripted</Badge>}
        {notional && <NotionalBadge />}
        {tags.map((tag) => (
          <Badge key={tag} tone="accent">
            #{tag}
          </Badge>
        ))}
        <span className="truncate muted small library-note" title={workspace}>
          {[format === 'treeline' && id.slice(-6), workspace?.split('/').at(-1)].filter(Boolean).join(' · ')}
        </span>
      </span>
    ),
    false,
  ),
  sortable(
    'status',
    'Status',
    116,
    ({ status }) => (
      <span className="row">
        <StatusIcon standing={status} />
        {status}
      </span>
    ),
    false,
  ),
  { ...sortable('nodeCount', 'Nodes', 72, ({ nodeCount }) => withCommas(nodeCount)), isMinor: true },
  sortable('ms', 'Time', 76, ({ ms }) => formatDuration(ms)),
  {
    ...sortable('tokens', 'Tokens', 80, ({ usage }) =>
      hasSpend(usage) ? formatTokens(usage) : <span className="muted">–</span>,
    ),
    isMinor: true,
  },
  sortable('cost', 'Cost', 92, ({ usage }) => <Cost usage={usage} />),
  sortable('createdAt', 'Started', 124, ({ createdAt }) => (
    <span className="muted" title={new Date(createdAt).toLocaleString()}>
      {formatWhen(createdAt)}
    </span>
  )),
]

const WATCH = {
  title: 'Watch a folder…',
  async run() {
    const path = await call('choosePath', { purpose: 'folder' })
    if (path) await call('watchFolder', { path, watch: true })
  },
}

function WatchedFolders() {
  const watched = useQuery('settings', {}).data?.watched ?? []
  if (watched.length === 0) return null
  return (
    <footer className="row small watched">
      <span className="muted">Watching</span>
      {watched.map((path) => (
        <span key={path} className="row">
          <code className="truncate">{path}</code>
          <Button
            kind="quiet"
            icon={X}
            aria-label={`Stop watching ${path}`}
            onClick={() => call('watchFolder', { path, watch: false }).catch(showError)}
          />
        </span>
      ))}
    </footer>
  )
}

export function LibraryScreen() {
  const [filter, setFilter] = useState('')
  const [sorting, setSorting] = useState([{ id: 'createdAt', desc: true }])
  const [ticked, setTicked] = useState<RunListing[]>([])
  const window = useRowWindow(TABLE_ROW_HEIGHT)
  const { data: page, error } = useQuery('listRuns', {
    filter,
    sort: sorting[0]?.id as Sort,
    descending: sorting[0]?.desc,
    ...window.range,
  })
  window.setTotal(page?.total)

  const chosen = ticked.map((run) => page?.rows.find(({ dir }) => dir === run.dir) ?? run)
  const { commands, dialog } = useRunCommands(chosen, () => setTicked([]))
  useCommands([...commands, WATCH])
  const columns = useMemo(() => {
    const tick = (run: RunListing) => {
      const others = ticked.filter(({ dir }) => dir !== run.dir)
      const isTicked = others.length < ticked.length
      return (
        <input
          type="checkbox"
          aria-label={`Select ${run.name}`}
          checked={isTicked}
          onChange={() => setTicked(isTicked ? others : [...others, run])}
        />
      )
    }
    return [{ id: 'tick', title: 'Selected', isUntitled: true, width: 38, cell: tick }, ...COLUMNS]
  }, [ticked])

  return (
    <>
      <header className="bar">
        <h1>Library</h1>
        <span className="muted">{page && plural(page.total, 'run')}</span>
        <input
          className="input library-filter push"
          aria-label="Filter"
          placeholder="Filter by name, status or #tag"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
        <Button kind="quiet" icon={FolderSearch} onClick={() => runCommand(WATCH)}>
          {WATCH.title}
        </Button>
        <Button kind="quiet" icon={FolderOpen} onClick={() => runCommand(COMMANDS.open)}>
          Open…
        </Button>
      </header>
      {!page ? (
        <Pending error={error} />
      ) : page.total === 0 ? (
        <Empty icon={Library} title={filter ? 'No run matches' : 'No runs yet'}>
          {filter
            ? 'The filter reads names, ids, statuses, formats, workspaces and tags. Search (/) reads what is inside runs.'
            : 'Start one, import your history, or drop a run, transcript or trace on this window.'}
        </Empty>
      ) : (
        <DataTable
          label="Runs"
          columns={columns}
          rows={page.rows}
          from={page.from}
          idOf={({ dir }) => dir}
          window={window}
          sorting={sorting}
          onSort={setSorting}
          onOpen={({ dir }) => openRun(dir)}
        />
      )}
      {chosen.length > 0 && (
        <div className="row library-actions" role="toolbar" aria-label="Selected runs">
          <strong>{chosen.length} selected</strong>
          <div className="row wrap grow">
            {commands.map((command) => (
              <Button key={command.title} onClick={() => runCommand(command)}>
                {command.title}
              </Button>
            ))}
          </div>
          <Button kind="quiet" icon={X} aria-label="Select none" onClick={() => setTicked([])} />
        </div>
      )}
      <WatchedFolders />
      {dialog}
    </>
  )
}
