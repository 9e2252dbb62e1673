import { Command } from 'cmdk'
import { Fragment } from 'react'
import { MATCH_END, MATCH_START, type SearchHit } from '../../src-shared/api/shapes.ts'
import { type NodeTab, navigate, openRun, showEvent, useNavigation } from '../app/navigation.ts'
import { closePalette } from './palette-state.ts'

const TABS: Partial<Record<SearchHit['source'], NodeTab>> = {
  profile: 'Profile',
  patch: 'Patch',
  check: 'Check',
}

/** Plain text and matches, in turn. */
const partsOf = (snippet: string) => snippet.split(new RegExp(`[${MATCH_START}${MATCH_END}]`))

function land({ run, node, seq, source, snippet }: SearchHit): void {
  closePalette()
  const { screen, run: current } = useNavigation.getState()
  if (screen === 'run' && current === run) navigate({ at: undefined, isPlaying: false })
  else openRun(run)
  if (node)
    showEvent(node, { seq, words: partsOf(snippet).filter((_, index) => index % 2 === 1) }, TABS[source])
}

export const valueOfHit = ({ run, seq }: SearchHit): string => `hit ${run} ${seq}`

export function Matches({
  heading,
  hits,
  showsRun,
}: {
  heading: string
  hits: SearchHit[]
  showsRun: boolean
}) {
  if (hits.length === 0) return null
  return (
    <Command.Group heading={heading}>
      {hits.map((hit) => (
        <Command.Item
          key={valueOfHit(hit)}
          value={valueOfHit(hit)}
          className="palette-match"
          onSelect={() => land(hit)}
        >
          <span className="truncate">
            {partsOf(hit.snippet).map((part, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a snippet never move
              <Fragment key={index}>{index % 2 === 1 ? <mark>{part}</mark> : part}</Fragment>
            ))}
          </span>
          <span className="truncate muted small">
            {[showsRun && hit.runName, hit.key, hit.source].filter(Boolean).join(' · ')}
          </span>
        </Command.Item>
      ))}
    </Command.Group>
  )
}
