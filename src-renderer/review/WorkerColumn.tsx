import { Columns2, GitBranch, MessageSquareReply } from 'lucide-react'
import type parseDiff from 'parse-diff'
import { useState } from 'react'
import type { Overview, Review, ReviewedWorker } from '../../src-shared/api/shapes.ts'
import { formatDuration, plural } from '../../src-shared/format.ts'
import { hasSpend } from '../../src-shared/run/usage.ts'
import { describeTests, standingOf } from '../../src-shared/view/standing.ts'
import { showError, useToast } from '../app/commands.ts'
import { call, canAct } from '../app/host.ts'
import { type NodeTab, navigate } from '../app/navigation.ts'
import { Button } from '../ui/Button.tsx'
import { Menu } from '../ui/Menu.tsx'
import { PatchSize, pathOfFile } from '../ui/PatchView.tsx'
import { Cost } from '../ui/Spend.tsx'
import { Badge, StatusBadge } from '../ui/Status.tsx'
import { ChangesDialog } from './ChangesDialog.tsx'
import { useComments } from './comments.ts'
import { LandDialog } from './LandDialog.tsx'
import { SplitDiff } from './SplitDiff.tsx'
import { WorkspaceBar } from './WorkspaceBar.tsx'

interface Props {
  overview: Overview
  review: Review
  worker: ReviewedWorker
  files: parseDiff.File[]
  path: string | undefined
  /** Whether it is wide enough for a split diff, and for buttons with names. */
  hasRoom: boolean
  onShowAlone(): void
}

const sum = (files: parseDiff.File[], figure: 'additions' | 'deletions') =>
  files.reduce((total, file) => total + file[figure], 0)

export function WorkerColumn({ overview, review, worker, files, path, hasRoom, onShowAlone }: Props) {
  const { dir: run } = overview
  const { id: node, label, usage, tests, startedAt = 0, endedAt, reason, restored } = worker
  const [asking, setAsking] = useState<'changes' | 'land'>()
  const comments = useComments(run, node)
  const file = files.find((each) => pathOfFile(each) === path)
  const show = (nodeTab: NodeTab) => navigate({ runTab: 'Tree', node, nodeTab })
  const isChosen = (review.picked ?? review.winner) === node
  const hasLanded = review.decisions.some(({ type }) => type === 'landed')
  const commands = [
    { title: 'Show its transcript', run: () => show('Transcript') },
    { title: 'Show its check', run: () => show('Check') },
    ...(canAct && endedAt
      ? [
          {
            title: 'Copy summary',
            async run() {
              await call('copyText', { text: (await call('pullRequest', { run, node })).markdown })
              useToast.setState({ message: 'Copied Markdown for a pull request' })
            },
          },
        ]
      : []),
  ]
  const onClose = () => setAsking(undefined)
  const count = comments.written.length
  return (
    <section className="review-column" aria-label={label}>
      <header className="stack">
        <div className="row">
          <h2 className="truncate">{label}</h2>
          {endedAt && <span className="muted small">{formatDuration(endedAt - startedAt)}</span>}
          <span className="push" />
          {canAct && endedAt && !isChosen && (
            <Button kind="quiet" onClick={() => call('pick', { run, node }).catch(showError)}>
              Pick
            </Button>
          )}
          {!hasRoom && (
            <Button
              kind="quiet"
              icon={Columns2}
              aria-label={`Show ${label} alone, with before beside after`}
              onClick={onShowAlone}
            />
          )}
          <Menu label={`More for ${label}`} commands={commands} />
        </div>
        <div className="row wrap muted small">
          <StatusBadge standing={standingOf(worker)} />
          <span>{plural(files.length, 'file')}</span>
          <PatchSize additions={sum(files, 'additions')} deletions={sum(files, 'deletions')} />
          {hasSpend(usage) && <Cost usage={usage} />}
          {worker.notional && 'notional'}
        </div>
        <div className="row small review-notes">
          {review.winner === node && <Badge tone="good">winner</Badge>}
          {review.picked === node && <Badge tone="accent">your pick</Badge>}
          {tests && (
            <button type="button" title={tests.files.join('\n')} onClick={() => show('Check')}>
              <Badge tone={tests.passed ? 'muted' : 'warn'}>{describeTests(tests)}</Badge>
            </button>
          )}
          <span className="truncate muted" title={reason}>
            {reason}
          </span>
        </div>
        {canAct && (
          <div className="row wrap">
            {endedAt && review.ref && (
              <Button
                kind={isChosen && count === 0 && !hasLanded ? 'primary' : 'plain'}
                icon={GitBranch}
                onClick={() => setAsking('land')}
              >
                Land…
              </Button>
            )}
            <Button
              kind={count > 0 ? 'primary' : 'plain'}
              icon={hasRoom ? MessageSquareReply : undefined}
              onClick={() => setAsking('changes')}
            >
              {endedAt ? 'Request changes' : 'Send comments'}
              {count > 0 && ` (${count})`}…
            </Button>
          </div>
        )}
        {canAct && endedAt && <WorkspaceBar run={run} node={node} isCompact={!hasRoom} />}
      </header>
      <div className="review-diff">
        {path && restored.includes(path) && (
          <p className="diff-hunk">Protected: put back before the check, and left out when it lands</p>
        )}
        {file ? (
          <SplitDiff key={path} file={file} hasRoom={hasRoom} comments={canAct ? comments : undefined} />
        ) : (
          <p className="muted padded">
            {files.length > 0 ? 'It does not change this file.' : endedAt ? 'No changes.' : 'No changes yet.'}
          </p>
        )}
      </div>
      {asking === 'changes' && (
        <ChangesDialog run={run} worker={worker} comments={comments} onClose={onClose} />
      )}
      {asking === 'land' && review.ref && (
        <LandDialog
          overview={overview}
          worker={worker}
          base={review.ref}
          isRevised={review.decisions.some(
            (made) => made.type === 'linked' && made.why !== 'rebase' && made.node === node,
          )}
          onClose={onClose}
        />
      )}
    </section>
  )
}
