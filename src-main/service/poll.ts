import { setTimeout as sleep } from 'node:timers/promises'

export interface Pace {
  everyMs: number
  /** The wait is also at least this many times as long as the last step took. */
  rest: number
}

/** Takes steps until one resolves to false. Files are followed so because a watcher can fail, or run out. */
export async function poll({ everyMs, rest }: Pace, step: () => Promise<boolean>): Promise<void> {
  for (let took = 0; ;) {
    await sleep(Math.max(everyMs, took * rest), undefined, { ref: false })
    const start = performance.now()
    if (!(await step())) return
    took = performance.now() - start
  }
}
