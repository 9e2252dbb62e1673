import { ArrowLeft, CircleStop, Flag } from 'lucide-react'
import { useState } from 'react'
import type { Overview } from '../../src-shared/api/shapes.ts'
import {
  formatClock,
  formatCost,
  formatCount,
  formatDuration,
  formatTokens,
  formatUsd,
} from '../../src-shared/format.ts'
import { FORMAT_TITLES } from '../../src-shared/run/formats.ts'
import { hasSpend } from '../../src-shared/run/usage.ts'
import { useCommands } from '../app/commands.ts'
import { call, canAct, command } from '../app/host.ts'
import { compare, navigate, openRun, useAt, useNavigation } from '../app/navigation.ts'
import { useAction } from '../app/use-action.ts'
import { useNow } from '../app/use-now.ts'
import { useRunCommands } from '../library/use-run-commands.tsx'
import { Button } from '../ui/Button.tsx'
import { Dialog } from '../ui/Dialog.tsx'
import { Menu } from '../ui/Menu.tsx'
import { Issues } from '../ui/Notices.tsx'
import { BudgetMeter, Cost, PROVENANCE_WORDS } from '../ui/Spend.tsx'
import { Badge, NotionalBadge, ScriptedBadge, StatusBadge } from '../ui/Status.tsx'
import { PauseOrResume } from './PauseOrResume.tsx'
import { isUndated } from './undated.ts'

function EndRun({ overview: { dir, status, supervisor, format } }: { overview: Overview }) {
  const [isAsking, setAsking] = useState(false)
  const stop = useAction(() => command(dir, 'stop', {}).then(() => setAsking(false)))
  useCommands([{ title: 'End this run…', run: () => setAsking(true) }])
  const verb = status !== 'running' ? 'Close' : supervisor === 'person' ? 'Finish' : 'Cancel'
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
            {format === 'eval'
              ? 'Attempts that are running are skipped, with their evidence kept. Resuming makes those that have not started.'
              : 'Workers that have not ended are cancelled. All that is recorded is kept, and the best result delivered so far wins.'}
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
    <span
      className="muted run-elapsed"
      title={overview.timeLimit > 0 ? `The time limit is ${formatDuration(overview.timeLimit)}` : undefined}
    >
      {formatClock(now - overview.startedAt)}
    </span>
  )
}

/** An import has no budget to measure it against. */
function Spent({ overview: { usage, balance, format, notional } }: { overview: Overview }) {
  const hasBudget = format === 'treeline' || format === 'eval'
  return (
    <>
      <div className="run-budget">
        {hasBudget && <BudgetMeter balance={balance} channel="tokens" />}
        <span title={PROVENANCE_WORDS[usage.tokensFrom]}>{formatTokens(usage)}</span>
        {hasBudget && <span className="muted run-aside">/ {formatCount(balance.total.tokens)}</span>}
        <span className={hasBudget && formatTokens(usage) !== 'unknown' ? 'muted run-aside' : 'muted'}>
          tokens
        </span>
      </div>
      <div className="run-budget">
        {hasBudget && <BudgetMeter balance={balance} channel="nanoUsd" />}
        <Cost usage={usage} />
        {formatCost(usage) === 'unknown' && <span className="muted">cost</span>}
        {hasBudget && <span className="muted run-aside">/ {formatUsd(balance.total.nanoUsd)}</span>}
        {notional && <NotionalBadge />}
      </div>
    </>
  )
}

const compareWithOrigin = async (origin: string, fork: string) =>
  compare({ run: (await call('overview', { run: origin })).dir }, { run: fork })

export function RunHeader({ overview }: { overview: Overview }) {
  const { dir, name, task, status, scripted, usage, balance, waiting, isLive, progress, tags } = overview
  const isReplay = useAt() !== undefined
  const { commands: common, dialog } = useRunCommands([overview], () => navigate({ screen: 'library' }))
  const isFromDiff = useNavigation((state) => state.isFromDiff)
  const back = { title: 'Back to the comparison', key: 'Backspace', run: () => navigate({ screen: 'diff' }) }
  const { forkOf } = overview
  const commands = [
    ...(forkOf
      ? [{ title: 'Compare with the run it was forked from', run: () => compareWithOrigin(forkOf.run, dir) }]
      : []),
    ...common,
  ]
  useCommands(canAct ? [isFromDiff && back, ...commands] : [])
  const showQuestion = async () =>
    openRun(dir, (await call('inbox', {})).find(({ run }) => run === dir)?.node)
  return (
    <header className="bar run-header">
      {isFromDiff && <Button kind="quiet" icon={ArrowLeft} aria-label={back.title} onClick={back.run} />}
      <h1 className="truncate" title={task}>
        {name}
      </h1>
      {progress < 1 ? <Badge>reading</Badge> : <StatusBadge standing={status} />}
      {overview.format !== 'treeline' && progress === 1 && <Badge>{FORMAT_TITLES[overview.format]}</Badge>}
      {isReplay && <Badge tone="accent">replay</Badge>}
      {tags.slice(0, 3).map((tag) => (
        <Badge key={tag} tone="accent">
          #{tag}
        </Badge>
      ))}
      {scripted && <ScriptedBadge />}
      {!isUndated(overview) && <Elapsed overview={overview} />}
      <span className="push" />
      {(hasSpend(usage) || balance.reserved.tokens > 0) && <Spent overview={overview} />}
      {isLive && waiting > 0 && (
        <Button
          icon={Flag}
          className="toned tone-warn"
          aria-label={`${waiting} waiting on you`}
          onClick={showQuestion}
        >
          {waiting}
        </Button>
      )}
      <PauseOrResume overview={overview} />
      {(overview.takesCommands || (overview.canClose && overview.format !== 'eval')) && (
        <EndRun overview={overview} />
      )}
      {canAct ? <Menu label="More for this run" commands={commands} /> : <Badge>read-only</Badge>}
      {dialog}
    </header>
  )
}
