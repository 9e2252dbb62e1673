import { useEffect, useState } from 'react'
import type { Overview } from '../../src-shared/api/shapes.ts'

const TICK_MS = 250

/** The time at the right edge of a run: the clock while it is live, and otherwise its last event. */
export function useNow({ isLive, time }: Overview): number {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    if (!isLive) return
    const timer = setInterval(() => setNow(Date.now()), TICK_MS)
    return () => clearInterval(timer)
  }, [isLive])
  return isLive ? Math.max(now, time) : time
}
