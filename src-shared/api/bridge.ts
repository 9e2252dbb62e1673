import type { Reply } from '../reply.ts'
import type { Notice } from './contract.ts'

export const CALL_CHANNEL = 'treeline:call'
export const NOTICE_CHANNEL = 'treeline:notice'

/** All that the page can reach of the host. */
export interface Bridge {
  call(method: string, input: unknown): Promise<Reply>
  /** Where a dropped file is. */
  pathOf(file: unknown): string
  onNotice(listener: (notice: Notice) => void): void
}
