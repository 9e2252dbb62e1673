import type { TokenCounts } from './usage.ts'

export interface WorkerContext {
  key: string
  task: string
  /** The worker's own copy of the workspace, if the run has one. */
  dir: string | undefined
  /** Aborted on a cancel and at the deadline. The worker ends then, whether or not the function does. */
  signal: AbortSignal
  /** Adds text to the worker's transcript. */
  write(text: string): void
  /** Resolves to the answer. */
  ask(question: string, choices?: string[]): Promise<string>
  /** Until this is called, steers are refused as unsupported. */
  onSteer(listener: (text: string) => void): void
  /** Charges the budget for model calls that the function made by itself. */
  reportUsage(usage: Partial<TokenCounts> & { usd?: number }): void
}

export type WorkerFunction = (context: WorkerContext) => unknown

export interface CheckContext {
  key: string
  /** A clean copy of the workspace with the worker's patch, if the run has one. */
  dir: string | undefined
  signal: AbortSignal
}

export type CheckAnswer = boolean | { passed: boolean; score?: number; notes?: string }

// biome-ignore lint/suspicious/noExplicitAny: the caller knows what its own workers return
export type CheckFunction = (result: any, context: CheckContext) => CheckAnswer | Promise<CheckAnswer>
