import type { Changes } from './changes.ts'
import type { Home } from './home.ts'
import type { Library } from './library.ts'
import type { OpenRuns } from './open-runs.ts'
import type { SettingsStore } from './settings.ts'

/** The parts of the service, as its handlers see them. */
export interface Context {
  home: Home
  changes: Changes
  runs: OpenRuns
  library: Library
  settings: SettingsStore
  /** Whether a person is present to approve commands. */
  attended: boolean
}
