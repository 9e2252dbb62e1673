import { CircleStop, Flag, FolderOpen } from 'lucide-react'
import { useState } from 'react'
import type { Overview } from '../../src-shared/api/shapes.ts'
import { formatClock, formatCount, formatDuration, formatTokens, formatUsd } from '../../src-shared/format.ts'
import { hasSpend } from '../../src-shared/run/usage.ts'
import { showError } from '../app/commands.ts'
import { call, command } from '../app/host.ts'
import { openRun } from '../app/navigation.ts'
import { useAction } from '../app/use-action.ts'
import { useNow } from '../app/use-now.ts'
import { Button } from '../ui/Button.tsx'
import { Dialog } from '../ui/Dialog.tsx'
import { Issues } from '../ui/Notices.tsx'
import { BudgetMeter, Cost, PROVENANCE_WORDS } from '../ui/Spend.tsx'
import { ScriptedBadge, StatusBadge } from '../ui/Status.tsx'

function EndRun({ overview: { dir, status, supervisor } }: { overview: Overview }) {
  const [isAsking, setAsking] = useState(false)
  const stop = useAction(() => command(dir, 'stop', {}).then(() => setAsking(false)))
  const verb = status === 'interrupted' ? 'Close' : supervisor === 'person' ? 'Finish' : 'Cancel'
  return (
    <>
      <Button icon={CircleStop} onClick={() => setAsking(true)}>
        {verb} run
      </Button>
      {isAsking && (
        <Dialog
          title={`${verb} this run?`}
          confirm={`${verb} run`}
          busy={stop.busy}
          onConfirm={stop.run}
          onClose={() => setAsking(false)}
        >
          <p>
            Workers that have not ended are cancelled. All that is recorded is kept, and the best result
            delivered so far wins.
          </p>
          <Issues issues={stop.issues} />
        </Dialog>
      )}
    </>
  )
}

function Elapsed({ overview }: { overview: Overview }) {
  const now = useNow(overview)
  return (
    <span className="muted" title={`The time limit is ${formatDuration(overview.timeLimit)}`}>
      {formatClock(now - overview.startedAt)}
    </span>
  )
}

export function RunHeader({ overview }: { overview: Overview }) {
  const { dir, name, task, status, scripted, usage, balance, waiting } = overview
  const showQuestion = async () =>
    openRun(dir, (await call('inbox', {})).find(({ run }) => run === dir)?.node)
  return (
    <header className="bar run-header">
      <h1 className="truncate" title={task}>
        {name}
      </h1>
      <StatusBadge standing={status} />
      {scripted && <ScriptedBadge />}
      <Elapsed overview={overview} />
      <span className="push" />
      {(hasSpend(usage) || balance.reserved.tokens > 0) && (
        <>
          <div className="run-budget">
            <BudgetMeter balance={balance} channel="tokens" />
            <span title={PROVENANCE_WORDS[usage.tokensFrom]}>{formatTokens(usage)}</span>
            <span className="muted">/ {formatCount(balance.total.tokens)} tokens</span>
          </div>
          <div className="run-budget">
            <BudgetMeter balance={balance} channel="nanoUsd" />
            <Cost usage={usage} />
            <span className="muted">/ {formatUsd(balance.total.nanoUsd)}</span>
          </div>
        </>
      )}
      {waiting > 0 && (
        <Button
          icon={Flag}
          className="toned tone-warn"
          aria-label={`${waiting} waiting on you`}
          onClick={showQuestion}
        >
          {waiting}
        </Button>
      )}
      {(status === 'running' || status === 'interrupted') && <EndRun overview={overview} />}
      <Button
        kind="quiet"
        icon={FolderOpen}
        aria-label="Show the run directory"
        onClick={() => call('reveal', { path: dir }).catch(showError)}
      />
    </header>
  )
}
