import { CircleCheck, Info, LoaderCircle, type LucideIcon, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { describeIssue, type Issue } from '../../src-shared/errors.ts'
import type { Tone } from './Status.tsx'

export function Banner({ tone, children }: { tone: Tone; children: ReactNode }) {
  const Icon = { good: CircleCheck, warn: TriangleAlert, bad: TriangleAlert, accent: Info, muted: Info }[tone]
  return (
    <div className={`banner tone-${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon size={14} />
      <div className="grow">{children}</div>
    </div>
  )
}

const ISSUES_SHOWN = 5

export function Issues({ issues, tone = 'bad' }: { issues: Issue[]; tone?: Tone }) {
  const lines = [...new Set(issues.map(describeIssue))]
  if (lines.length === 0) return null
  return (
    <Banner tone={tone}>
      {lines.slice(0, ISSUES_SHOWN).map((line) => (
        <p key={line}>{line}</p>
      ))}
      {lines.length > ISSUES_SHOWN && <p className="muted">and {lines.length - ISSUES_SHOWN} more</p>}
    </Banner>
  )
}

export function Empty({
  icon: Icon,
  title,
  children,
  action,
}: {
  icon: LucideIcon
  title: string
  children?: ReactNode
  action?: ReactNode
}) {
  return (
    <div className="empty">
      <Icon size={26} strokeWidth={1.5} />
      <strong>{title}</strong>
      {children && <p className="muted prose">{children}</p>}
      {action}
    </div>
  )
}

/** In place of something that has not arrived, or could not. */
export function Pending({ error }: { error: Error | undefined }) {
  if (error) {
    return (
      <Empty icon={TriangleAlert} title="This could not be shown">
        {error.message}
      </Empty>
    )
  }
  return (
    <div className="empty loading" role="status" aria-label="Loading">
      <LoaderCircle size={22} className="spin" />
    </div>
  )
}
