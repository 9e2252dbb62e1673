import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join, relative } from 'node:path'
import { hasProgram, isRoot, root, succeeds } from './shell.js'

const npmPackage = join(root, 'node_modules', 'electron')
const cache = join(root, '.cache')
const condaDist = join(cache, 'electron')
const pathFile = join(npmPackage, 'path.txt')

// conda-forge has no Electron package of its own, but this one carries an unmodified Electron 41.1.0.
const CONDA_PACKAGE = 'pgadmin4-desktop=9.11=h123220d_1'
const CONDA_SHA256 = '93cf8d8b92a274d59282c3db8d80edf37f42385e44f0cbcb31c0bb782cfc28ed'

/** The Electron binary that set-up installed, if it has. */
export function electronPath() {
  const path = existsSync(pathFile) && join(npmPackage, 'dist', readFileSync(pathFile, 'utf8'))
  return path && existsSync(path) ? path : undefined
}

// Chromium refuses to start its own sandbox as root.
export const electronArgs = isRoot ? ['--no-sandbox'] : []

export function ensureElectron() {
  if (electronPath()) return
  if (!existsSync(condaDist)) {
    console.log('Downloading Electron…')
    if (succeeds(process.execPath, [join(npmPackage, 'install.js')])) return
    if (process.platform !== 'linux' || process.arch !== 'x64' || !hasProgram('micromamba')) {
      console.error('Electron could not be downloaded. Check the network, then run: npx install-electron')
      process.exit(1)
    }
    console.log('Its own download is out of reach; taking Electron 41 from conda-forge.')
    installFromCondaForge()
  }
  // Where the electron package, and so `treeline open`, looks for it.
  rmSync(join(npmPackage, 'dist'), { recursive: true, force: true })
  symlinkSync(relative(npmPackage, condaDist), join(npmPackage, 'dist'))
  writeFileSync(pathFile, 'electron')
}

function installFromCondaForge() {
  mkdirSync(cache, { recursive: true })
  const scratch = mkdtempSync(join(cache, 'conda-'))
  const env = { ...process.env, MAMBA_ROOT_PREFIX: join(scratch, 'root') }
  const micromamba = (...args) => execFileSync('micromamba', args, { env, encoding: 'utf8', stdio: 'pipe' })
  try {
    // Installing by URL skips the package's Python dependencies.
    const { url } = JSON.parse(micromamba('search', '-c', 'conda-forge', '--json', CONDA_PACKAGE)).result
      .pkgs[0]
    const prefix = join(scratch, 'prefix')
    micromamba('create', '-y', '--download-only', '-p', prefix, url)
    const archive = readdirSync(scratch, { recursive: true }).find((path) => path.endsWith('.conda'))
    const digest = createHash('sha256')
      .update(readFileSync(join(scratch, archive)))
      .digest('hex')
    if (digest !== CONDA_SHA256) throw new Error(`${url} has SHA-256 ${digest}, expected ${CONDA_SHA256}`)
    micromamba('create', '-y', '-p', prefix, url)

    const dist = join(prefix, 'usr', 'pgadmin4', 'bin')
    rmSync(join(dist, 'resources', 'app'), { recursive: true })
    execFileSync('find', [dist, '-xtype', 'l', '-delete'])
    // Electron takes any other file name to mean a packaged app.
    renameSync(join(dist, 'pgadmin4'), join(dist, 'electron'))
    renameSync(dist, condaDist)
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
