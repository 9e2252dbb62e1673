import { LoaderCircle, type LucideIcon } from 'lucide-react'
import type { ComponentProps } from 'react'

interface Props extends ComponentProps<'button'> {
  kind?: 'plain' | 'primary' | 'quiet'
  icon?: LucideIcon
  busy?: boolean
}

export function Button({ kind = 'plain', icon: Icon, busy, className = '', children, ...rest }: Props) {
  return (
    <button
      type="button"
      title={rest['aria-label']}
      aria-busy={busy}
      className={`button ${kind} ${children ? '' : 'icon-only'} ${className}`}
      {...rest}
    >
      {busy ? <LoaderCircle size={14} className="spin" /> : Icon && <Icon size={14} />}
      {children}
    </button>
  )
}
