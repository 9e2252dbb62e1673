import { execFile, execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { cpSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { listen } from '../../src-main/transport/loopback.ts'
import { commitAll, folder, ROOT, read, withIdentity, write } from './files.js'
import { closeWithModels } from './scripted.js'
import { pathWith } from './stand-ins.js'

export const ENV_SECRET = 'whsec-9f8e7d6c5b4a39281706'

/** A registry on loopback that has one real package: this project's own copy of `ms`. */
async function serveRegistry() {
  const packed = folder()
  cpSync(join(ROOT, 'node_modules/ms'), join(packed, 'package'), { recursive: true })
  const tarball = execFileSync('tar', ['-czf', '-', '-C', packed, 'package'])
  const manifest = JSON.parse(read(packed, 'package/package.json'))
  const integrity = `sha512-${hash('sha512', tarball, 'base64')}`
  const listener = await listen(async ({ url }, response) => {
    const dist = { tarball: `http://127.0.0.1:${listener.port}/ms/-/ms-${manifest.version}.tgz`, integrity }
    const versions = { [manifest.version]: { ...manifest, dist } }
    response.end(
      url.endsWith('.tgz')
        ? tarball
        : JSON.stringify({ name: 'ms', 'dist-tags': { latest: manifest.version }, versions }),
    )
  })
  closeWithModels(listener[Symbol.asyncDispose])
  return { port: listener.port, version: manifest.version }
}

/** A pnpm workspace whose API package uses its core package, which has a bug: it gives milliseconds for seconds. */
export async function pnpmWorkspace(scripts = {}) {
  const { port, version } = await serveRegistry()
  const json = (value) => `${JSON.stringify(value, null, 2)}\n`
  const path = folder({
    '.gitignore': 'node_modules\n.env\n',
    '.npmrc': `registry=http://127.0.0.1:${port}/\nupdate-notifier=false\n`,
    'pnpm-workspace.yaml': 'packages: [packages/*]\n',
    'package.json': json({
      private: true,
      scripts: { test: 'node packages/api/test/api.test.js', dev: 'node packages/api/dev.js' },
    }),
    'packages/core/package.json': json({ name: 'core', version: '1.0.0', dependencies: { ms: version } }),
    'packages/core/index.js': "const ms = require('ms')\n\nexports.seconds = (text) => ms(text)\n",
    'packages/api/package.json': json({
      name: 'api',
      version: '1.0.0',
      dependencies: { core: 'workspace:*' },
    }),
    'packages/api/index.js': `const { createServer } = require('node:http')
const { seconds } = require('core')

exports.server = createServer(({ url }, response) => response.end(String(seconds(url.slice(1)))))
`,
    'packages/api/dev.js': "require('.').server.listen(process.env.PORT, '127.0.0.1')\n",
    'packages/api/test/api.test.js': `const assert = require('node:assert')
const { server } = require('..')

process.loadEnvFile()
console.log('Signing with', process.env.SIGNING_SECRET)
assert(process.env.SIGNING_SECRET)
server.listen(process.env.PORT, '127.0.0.1', async () => {
  assert.equal(await (await fetch(\`http://127.0.0.1:\${process.env.PORT}/2m\`)).text(), '120')
  server.close()
})
`,
  })
  const PATH = pathWith(scripts)
  symlinkSync(
    join(ROOT, `node_modules/@pnpm/exe.${process.platform}-${process.arch}/pnpm`),
    join(PATH, 'pnpm'),
  )
  await promisify(execFile)('pnpm', ['install', '--lockfile-only'], {
    cwd: path,
    env: { PATH, HOME: folder() },
  })
  rmSync(join(path, 'node_modules'), { recursive: true, force: true })
  write(path, { '.env': `SIGNING_SECRET=${ENV_SECRET}\nNODE_ENV=development\n` })
  return { path: withIdentity(commitAll(path)), PATH }
}
