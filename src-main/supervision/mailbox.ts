import { untilAborted } from '../../src-shared/abort.ts'
import type { SupervisorEvent } from '../../src-shared/run/verbs.ts'

/** What has happened since the supervisor last looked. */
export class Mailbox {
  #events: SupervisorEvent[] = []
  #wake: (() => void) | undefined

  get isEmpty(): boolean {
    return this.#events.length === 0
  }

  post(event: SupervisorEvent): void {
    this.#events.push(event)
    this.wake()
  }

  wake(): void {
    this.#wake?.()
  }

  take(): SupervisorEvent[] {
    return this.#events.splice(0)
  }

  /** Until the next post or wake. */
  wait(signal: AbortSignal | undefined): Promise<void> {
    const woken = new Promise<void>((resolve) => {
      this.#wake = resolve
    })
    return untilAborted(woken, signal)
  }
}
