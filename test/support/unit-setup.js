import { afterEach, beforeEach } from 'vitest'
import { folder, removeFolders } from './files.js'
import { endRuns } from './runs.js'
import { closeModels } from './scripted.js'

beforeEach(() => {
  for (const name of Object.keys(process.env)) {
    if (/(_API_KEY|_BASE_URL|_PROXY)$/i.test(name)) delete process.env[name]
  }
  process.env.HOME = folder()
  process.env.TREELINE_HOME = folder()
})

afterEach(async () => {
  await endRuns()
  await closeModels()
  removeFolders()
})
