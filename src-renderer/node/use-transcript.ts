import { useRef } from 'react'
import type { TranscriptEntry } from '../../src-shared/view/transcript.ts'
import { call } from '../app/host.ts'
import { useLive } from '../app/use-query.ts'

export const PASSAGES_HELD = 120

/**
 * A window on a node's transcript, starting at passage `from` or else following its end.
 * Passages that have not changed are not sent again, and keep their identity so that they are not redrawn.
 */
export function useTranscript(run: string, node: string, from: number | undefined) {
  const held = useRef(new Map<number, TranscriptEntry[]>())
  const fetch = async () => {
    const page = await call('transcript', {
      run,
      node,
      from,
      count: PASSAGES_HELD,
      have: [...held.current.keys()],
    })
    held.current = new Map(
      page.passages.map(({ version, entries }) => [version, entries ?? held.current.get(version) ?? []]),
    )
    return { total: page.total, from: page.from, entries: [...held.current.values()].flat() }
  }
  return useLive(JSON.stringify([run, node, from]), fetch, ({ runs }) => runs.includes(run))
}
