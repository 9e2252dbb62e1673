import { electronArgs, electronPath, ensureElectron } from './electron.js'
import { hasDisplay, run } from './shell.js'
import { ensureSystemPackages } from './system-packages.js'

ensureSystemPackages({ window: hasDisplay })
await import('./build.js')
if (hasDisplay) {
  ensureElectron()
  run(electronPath(), ['.', ...electronArgs, ...process.argv.slice(2)])
} else {
  console.log('There is no display, so here is the demo in the terminal.\n')
  run(process.execPath, ['out/main/cli.js', 'demo'])
}
