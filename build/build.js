import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { ensureDependencies } from './dependencies.js'
import { root, run } from './shell.js'

ensureDependencies()
// 41 is the oldest Electron that the app runs on.
run('electron-vite', ['build', '--logLevel', 'warn'], { ELECTRON_MAJOR_VER: '41' })
run('tsc', [
  '-p',
  'src-main',
  '--noEmit',
  'false',
  '--declaration',
  '--emitDeclarationOnly',
  '--outDir',
  'out/types',
])
chmodSync(join(root, 'out', 'main', 'cli.js'), 0o755)
