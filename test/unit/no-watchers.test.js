import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, startCli, writeSpec } from '../support/cli.js'
import { folder } from '../support/files.js'
import { shellGate } from '../support/processes.js'

const NO_WATCHERS = `const fs = require('node:fs')
fs.watch = fs.promises.watch = () => {
  throw Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' })
}
require('node:module').syncBuiltinESMExports()`

test('with no file watcher to be had, a run is followed to its end, and its folder is watched', async () => {
  const at = folder({ 'preload.cjs': NO_WATCHERS })
  const env = { NODE_OPTIONS: `--require ${join(at, 'preload.cjs')}` }
  const held = shellGate()
  const command = `touch ${at}/started; ${held.wait}`
  const { file, dir } = writeSpec({ sandbox: 'off', plan: [{ key: 'a', command }] })
  const owner = startCli(['run', file, '--dir', dir], { env })
  await expect.poll(() => existsSync(join(at, 'started'))).toBe(true)
  const follower = startCli(['show', dir, '--follow', '--json'], { env })
  await expect.poll(() => follower.output.stderr).toContain('a started')
  held.open()
  expect((await owner.done).code).toBe(0)
  expect((await follower.done).json).toMatchObject({ winner: { key: 'a' } })
  expect((await cli(['import', join(dir, '..'), '--json'], { env })).json).toMatchObject([{ dir }])
})
