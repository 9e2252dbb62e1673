import type { KeyboardEvent, ReactNode } from 'react'

interface Props<Tab extends string> {
  label: string
  tabs: readonly Tab[]
  current: Tab
  onChange(tab: NoInfer<Tab>): void
  /** Shown after a tab's name. */
  marks?: Partial<Record<Tab, ReactNode>>
  /** Shown at the far end of the strip. */
  children?: ReactNode
}

export function Tabs<Tab extends string>({ label, tabs, current, onChange, marks, children }: Props<Tab>) {
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key]
    if (!step) return
    event.preventDefault()
    const next = (tabs.indexOf(current) + step + tabs.length) % tabs.length
    onChange(tabs[next] as Tab)
    event.currentTarget.querySelectorAll('button')[next]?.focus()
  }
  return (
    <div className="tabs">
      <div role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab}
            type="button"
            role="tab"
            aria-selected={tab === current}
            tabIndex={tab === current ? 0 : -1}
            onClick={() => onChange(tab)}
          >
            {tab}
            {marks?.[tab]}
          </button>
        ))}
      </div>
      <div className="row push">{children}</div>
    </div>
  )
}
