import type { Balance } from '../run/budget.ts'
import type { EventOf, Patch, Value } from '../run/events.ts'
import type { Problem } from '../run/manifest.ts'
import type { AgentKind, Profile } from '../run/profile.ts'
import type { Provider } from '../run/provider.ts'
import type { Usage } from '../run/usage.ts'
import type { NodeState, QuestionState, RunStatus } from '../view/moment.ts'
import type { TranscriptEntry } from '../view/transcript.ts'

export interface RunListing {
  dir: string
  id: string
  name: string
  createdAt: number
  status: RunStatus
  usage: Usage
  scripted: boolean
  /** How many questions wait on the person. */
  waiting: number
}

export interface InboxItem extends QuestionState {
  run: string
  runName: string
}

export interface Overview extends RunListing {
  task: string
  workspace: string | undefined
  model: string | undefined
  supervisor: AgentKind | undefined
  reason: string | undefined
  seq: number
  nodeCount: number
  startedAt: number
  /** The time of this moment's event. */
  time: number
  timeLimit: number
  balance: Balance
  sandbox: EventOf<'run.started'>['sandbox'] | undefined
  checkPassesOnBase: boolean | undefined
  problems: Problem[]
}

export interface NodeDetail extends NodeState {
  profile: Profile | undefined
  task: Value
  result: Value | undefined
  patch: Patch | undefined
  check: EventOf<'check.ended'> | undefined
  /** Those that are still open. */
  questions: QuestionState[]
}

export interface TranscriptPage {
  total: number
  from: number
  /** `entries` is absent where the caller has this version. */
  passages: { seq: number; version: number; entries?: TranscriptEntry[] }[]
}

export interface Verification {
  ok: boolean
  problems: Problem[]
}

export type ApplyResult =
  | { status: 'applied' | 'already-applied'; files: string[] }
  | { status: 'conflict'; files: string[]; detail: string }

export type Applied = ApplyResult & { folder: string; key: string }

export interface LaunchPreview {
  files: number
  dependencies: string[]
  /** The first of the files that are put back before each check. */
  protected: string[]
  protectedCount: number
}

export interface ProviderStatus extends Provider {
  id: string
  builtIn: boolean
  keySource: 'saved' | 'environment' | undefined
}

export interface Settings {
  theme: 'system' | 'light' | 'dark'
  providers: ProviderStatus[]
  /** Whether saved keys outlast the app. Without a keyring they are held in memory only. */
  keyring: boolean
  home: string
}
