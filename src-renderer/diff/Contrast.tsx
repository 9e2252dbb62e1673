import { type ChangeObject, diffWordsWithSpace } from 'diff'
import { Fragment, memo, type ReactNode } from 'react'
import { withCommas } from '../../src-shared/format.ts'
import { navigate, openRun, showEvent } from '../app/navigation.ts'

/** Past this many edits, marking words shows nothing but that the texts differ. */
const MOST_EDITS = 60

interface Props {
  title: ReactNode
  a: string | null
  b: string | null
  /** Shown at the top right of each side. */
  links?: [ReactNode, ReactNode]
}

const CONTEXT = 100

/** A long stretch that both share would push the differences out of sight. */
const elided = (text: string) =>
  text.length > 3 * CONTEXT ? `${text.slice(0, CONTEXT)} […] ${text.slice(-CONTEXT)}` : text

function marked(parts: ChangeObject<string>[], Mark: 'del' | 'ins'): ReactNode {
  const own = parts.filter(({ added, removed }) => !(Mark === 'del' ? added : removed))
  return own.map(({ value, added, removed }, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a text never move
    <Fragment key={index}>{added || removed ? <Mark>{value}</Mark> : elided(value)}</Fragment>
  ))
}

/** Two texts side by side, with the words that differ marked. */
export const Contrast = memo(({ title, a, b, links }: Props) => {
  const parts =
    a !== null && b !== null && a !== b ? diffWordsWithSpace(a, b, { maxEditLength: MOST_EDITS }) : undefined
  const side = (text: string | null, Mark: 'del' | 'ins', link: ReactNode) => (
    <div className={`contrast-side ${text === null ? 'absent' : a === b || parts ? '' : Mark}`}>
      {link}
      <pre>{parts ? marked(parts, Mark) : (text ?? 'none')}</pre>
    </div>
  )
  return (
    <div className={`contrast ${a === b ? 'same' : ''}`}>
      <span className="caption truncate">{title}</span>
      {side(a, 'del', links?.[0])}
      {side(b, 'ins', links?.[1])}
    </div>
  )
})

/** Leaves the comparison for one event of one of its runs. */
export function EventLink({
  run,
  node,
  seq,
  children,
}: {
  run: string
  node: string
  seq: number
  children?: ReactNode
}) {
  const open = () => {
    openRun(run)
    showEvent(node, { seq })
    navigate({ isFromDiff: true })
  }
  return (
    <button type="button" className="link small" onClick={open}>
      {children ?? `event ${withCommas(seq)}`}
    </button>
  )
}
