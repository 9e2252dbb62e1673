import { afterEach, beforeEach, vi } from 'vitest'
import { folder, removeFolders } from './files.js'
import { endRuns } from './runs.js'
import { closeModels } from './scripted.js'

const OF_THE_MACHINE = /(_API_KEY|_BASE_URL|_PROXY)$|^(CLAUDE|CODEX|GEMINI|PI|XDG)_/i
const environment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !OF_THE_MACHINE.test(name)),
)

// A test may set any variable and spy on anything: the next one starts afresh.
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name]
  Object.assign(process.env, environment)
  process.env.HOME = folder()
  process.env.TREELINE_HOME = folder()
})

afterEach(async () => {
  vi.restoreAllMocks()
  await endRuns()
  await closeModels()
  removeFolders()
})
