import { join } from 'node:path'
import { CLI } from '../support/cli.js'
import { folder } from '../support/files.js'
import { generateRun } from '../support/generate.js'
import { count, medians, node, SEED, timed } from './measure.js'

const BARE_READ = `
  const fs = require('node:fs'), file = fs.openSync(process.argv[1]), buffer = Buffer.alloc(1 << 20)
  let rest = ''
  for (let size; (size = fs.readSync(file, buffer)) > 0; ) {
    const lines = (rest + buffer.toString('utf8', 0, size)).split('\\n')
    rest = lines.pop()
    for (const line of lines) JSON.parse(line)
  }`

export async function* open() {
  for (const total of [100, 100_000, 1_000_000]) {
    const dir = generateRun(folder(), { total, seed: SEED })
    const { ours, bare } = await medians(3, {
      ours: () => timed(() => node([CLI, 'show', dir, '--json'])),
      bare: () => timed(() => node(['-e', BARE_READ, join(dir, 'journal.jsonl')])),
    })
    yield {
      work: `treeline show, ${count(total)} events`,
      value: ours,
      beside: 'read and JSON.parse in a fresh Node',
      other: bare,
    }
  }
}
