import './node.css'
import { CircleStop } from 'lucide-react'
import type { NodeDetail, Overview } from '../../src-shared/api/shapes.ts'
import { standingOf } from '../../src-shared/view/standing.ts'
import { showError } from '../app/commands.ts'
import { command } from '../app/host.ts'
import { type NodeTab, navigate, useNavigation } from '../app/navigation.ts'
import { useAction } from '../app/use-action.ts'
import { useQuery } from '../app/use-query.ts'
import { QuestionCard } from '../inbox/QuestionCard.tsx'
import { Button } from '../ui/Button.tsx'
import { Pending } from '../ui/Notices.tsx'
import { PatchSize } from '../ui/PatchView.tsx'
import { ScriptedBadge, StatusBadge, StatusIcon } from '../ui/Status.tsx'
import { Tabs } from '../ui/Tabs.tsx'
import { CheckTab } from './CheckTab.tsx'
import { Composer } from './Composer.tsx'
import { PatchTab } from './PatchTab.tsx'
import { ProfileTab } from './ProfileTab.tsx'
import { Transcript } from './Transcript.tsx'

const TABS = { Transcript, Patch: PatchTab, Check: CheckTab, Profile: ProfileTab }
const WORKER_TABS = Object.keys(TABS) as NodeTab[]
const SUPERVISOR_TABS: NodeTab[] = ['Transcript', 'Profile']

function Header({ run, node, isLive }: { run: string; node: NodeDetail; isLive: boolean }) {
  const cancel = useAction(() => command(run, 'cancel_worker', { worker: node.id }).catch(showError))
  return (
    <header className="row node-header">
      <h2 className="truncate">{node.label}</h2>
      <StatusBadge standing={standingOf(node)} />
      <span className="truncate muted small">
        {node.model ?? (node.agent === 'person' ? 'you' : node.agent)}
      </span>
      {node.scripted && <ScriptedBadge />}
      {isLive && node.parent !== null && (
        <Button
          kind="quiet"
          className="push"
          icon={CircleStop}
          busy={cancel.busy}
          aria-label="Cancel this worker"
          onClick={cancel.run}
        >
          Cancel
        </Button>
      )}
    </header>
  )
}

export function NodePane({ overview, node: id }: { overview: Overview; node: string }) {
  const run = overview.dir
  const { data: node, error } = useQuery('node', { run, node: id })
  const wanted = useNavigation((state) => state.nodeTab)
  if (!node) {
    return (
      <div className="pane">
        <Pending error={error} />
      </div>
    )
  }
  const tabs = node.parent === null ? SUPERVISOR_TABS : WORKER_TABS
  const tab = tabs.includes(wanted) ? wanted : 'Transcript'
  const Content = TABS[tab]
  const isLive = overview.status === 'running' && node.endedAt === undefined
  const marks = {
    Patch: node.patch && <PatchSize {...node.patch} />,
    Check: node.check && <StatusIcon standing={node.check.passed ? 'delivered' : 'rejected'} size={12} />,
  }
  return (
    <section className="pane" aria-label="Node">
      <Header run={run} node={node} isLive={isLive} />
      <Tabs
        label="Views of the node"
        tabs={tabs}
        current={tab}
        marks={marks}
        onChange={(nodeTab) => navigate({ nodeTab })}
      />
      <Content run={run} node={node} />
      {isLive && (
        <div className="stack node-footer">
          {node.questions.map((question) => (
            <QuestionCard key={question.id} run={run} question={question} />
          ))}
          {(node.agent === 'model' || node.agent === 'function') && <Composer run={run} node={node} />}
        </div>
      )}
    </section>
  )
}
