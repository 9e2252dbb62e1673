import { ChevronRight } from 'lucide-react'
import { type ReactNode, useState } from 'react'

/** Its content is not built, or read from disk, until it is opened. */
export function Disclosure({ summary, children }: { summary: ReactNode; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false)
  return (
    <details className="disclosure" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="row">
        <ChevronRight size={13} />
        {summary}
      </summary>
      {isOpen && <div className="stack">{children}</div>}
    </details>
  )
}
