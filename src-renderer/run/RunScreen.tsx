import './run.css'
import { Plus } from 'lucide-react'
import { useState } from 'react'
import type { Overview } from '../../src-shared/api/shapes.ts'
import { BASE_PASSES } from '../../src-shared/view/standing.ts'
import { navigate, type RunTab, useNavigation } from '../app/navigation.ts'
import { useQuery } from '../app/use-query.ts'
import { SpawnDialog } from '../launch/SpawnDialog.tsx'
import { NodePane } from '../node/NodePane.tsx'
import { ReceiptView } from '../receipt/ReceiptView.tsx'
import { Tree } from '../tree/Tree.tsx'
import { Button } from '../ui/Button.tsx'
import { Banner, Issues, Pending } from '../ui/Notices.tsx'
import { Split } from '../ui/Split.tsx'
import { StatusIcon } from '../ui/Status.tsx'
import { Tabs } from '../ui/Tabs.tsx'
import { RunHeader } from './RunHeader.tsx'

const TABS: RunTab[] = ['Tree', 'Receipt']

function Warnings({ overview }: { overview: Overview }) {
  const { problems, checkPassesOnBase, sandbox, status } = overview
  return (
    <div className="run-warnings">
      <Issues issues={problems} tone="warn" />
      {status === 'interrupted' && (
        <Banner tone="warn">
          The process that ran this went away before the end. Close the run to get a receipt for what it had
          done.
        </Banner>
      )}
      {checkPassesOnBase && <Banner tone="warn">{BASE_PASSES}</Banner>}
      {sandbox === 'unavailable' && status === 'running' && (
        <Banner tone="warn">
          No sandbox is available, so each command that a model writes needs your approval.
        </Banner>
      )}
    </div>
  )
}

function Conclusion({ overview: { status, reason } }: { overview: Overview }) {
  if (!reason) return null
  return (
    <div className="row run-conclusion">
      <StatusIcon standing={status} />
      <p className="grow">{reason}</p>
      <Button onClick={() => navigate({ runTab: 'Receipt' })}>Open receipt</Button>
    </div>
  )
}

function RunPane({ overview }: { overview: Overview }) {
  const tab = useNavigation((state) => state.runTab)
  const [isSpawning, setSpawning] = useState(false)
  return (
    <section className="pane" aria-label="Run">
      <Tabs label="Views of the run" tabs={TABS} current={tab} onChange={(runTab) => navigate({ runTab })}>
        {overview.status === 'running' && (
          <Button
            kind={overview.supervisor === 'person' ? 'primary' : 'quiet'}
            icon={Plus}
            onClick={() => setSpawning(true)}
          >
            Add worker
          </Button>
        )}
      </Tabs>
      <Warnings overview={overview} />
      {tab === 'Tree' && (
        <>
          <Tree overview={overview} />
          <Conclusion overview={overview} />
        </>
      )}
      {tab === 'Receipt' && <ReceiptView overview={overview} />}
      {isSpawning && <SpawnDialog overview={overview} onClose={() => setSpawning(false)} />}
    </section>
  )
}

export function RunScreen({ run }: { run: string }) {
  const { data: overview, error } = useQuery('overview', { run })
  const node = useNavigation((state) => state.node)
  if (!overview) return <Pending error={error} />
  return (
    <>
      <RunHeader overview={overview} />
      <div className="run-body">
        <Split name="run" first={{ minSize: 340 }} second={{ defaultSize: '44%', minSize: 340 }}>
          <RunPane overview={overview} />
          <NodePane key={node} overview={overview} node={node} />
        </Split>
      </div>
    </>
  )
}
