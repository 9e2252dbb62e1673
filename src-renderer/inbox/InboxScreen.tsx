import { Inbox } from 'lucide-react'
import { formatWhen } from '../../src-shared/format.ts'
import { openRun } from '../app/navigation.ts'
import { useQuery } from '../app/use-query.ts'
import { Empty, Pending } from '../ui/Notices.tsx'
import { QuestionCard } from './QuestionCard.tsx'

/** The list takes the focus, not its first button: a key that was meant for something else must not approve a command. */
const takeFocus = (list: HTMLElement | null) => list?.focus()

export function InboxScreen() {
  const { data: items, error } = useQuery('inbox', {})
  return (
    <>
      <header className="bar">
        <h1>Inbox</h1>
      </header>
      {!items ? (
        <Pending error={error} />
      ) : items.length === 0 ? (
        <Empty icon={Inbox} title="Nothing waits on you">
          Questions and approvals from every live run arrive here.
        </Empty>
      ) : (
        <div className="scroll">
          <div ref={takeFocus} tabIndex={-1} className="page inbox">
            {items.map((item) => (
              <QuestionCard
                key={`${item.run} ${item.id}`}
                run={item.run}
                question={item}
                origin={
                  <div className="row muted small">
                    <button
                      type="button"
                      className="truncate question-origin"
                      onClick={() => openRun(item.run, item.node)}
                    >
                      <strong>{item.from}</strong> in {item.runName}
                    </button>
                    <span className="push">{formatWhen(item.askedAt)}</span>
                  </div>
                }
              />
            ))}
          </div>
        </div>
      )}
    </>
  )
}
