import { CLI } from '../support/cli.js'
import { folder, removeFolders } from '../support/files.js'
import { generateRun } from '../support/generate.js'
import { count, node, SEED, timed } from './measure.js'
import { SHAPES, SIZES } from './open.js'

export async function* diff() {
  for (const shape of SHAPES) {
    let smaller
    for (const total of SIZES) {
      // Two seeds, so that every node differs: the most work that a diff can be.
      const [a, b] = [SEED, SEED + 1].map((seed) => generateRun(folder(), { shape, total, seed }))
      const ms = await timed(() => node([CLI, 'diff', a, b, '--json']))
      if (smaller)
        yield {
          work: `treeline diff, ${shape}, ${count(total)} events each`,
          value: ms,
          beside: 'a tenth the size',
          other: smaller,
          target: 12,
        }
      smaller = ms
      removeFolders()
    }
  }
}
