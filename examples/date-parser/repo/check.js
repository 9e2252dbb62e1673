// Runs the tests. The score is how many pass, so a fix that also adds a test beats one that does not.
import { spawnSync } from 'node:child_process'

const { status, stdout } = spawnSync(process.execPath, ['--test', '--test-reporter=spec'], {
  encoding: 'utf8',
})
console.log(stdout.trimEnd())
console.log(JSON.stringify({ score: Number(/^ℹ pass (\d+)$/m.exec(stdout)?.[1] ?? 0) }))
process.exitCode = status ?? 1
