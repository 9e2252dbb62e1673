import { cpus, totalmem } from 'node:os'
import { removeFolders } from '../support/files.js'
import { claims } from './claims.js'
import { diff } from './diff.js'
import { treeDigest } from './digest.js'
import { evals } from './evals.js'
import { fanOut } from './fan-out.js'
import { gateway } from './gateway.js'
import { history, importing } from './import.js'
import { journal } from './journal.js'
import { library } from './library.js'
import { SEED } from './measure.js'
import { open, show } from './open.js'
import { setUp } from './set-up.js'
import { soak } from './soak.js'
import { steer } from './steer.js'
import { supervision } from './supervision.js'
import { trace } from './trace.js'
import { window } from './window.js'
import { worker } from './worker.js'

const GROUPS = {
  'fan-out': fanOut,
  journal,
  supervision,
  worker,
  gateway,
  'set-up': setUp,
  claims,
  digest: treeDigest,
  evals,
  open,
  show,
  trace,
  window,
  diff,
  library,
  steer,
  import: importing,
  history,
  soak,
}

/** A time under one frame meets its target, whatever the ratio. */
const FRAME_MS = 16

const figure = (value, unit) => `${Number(value.toPrecision(3)).toLocaleString('en')} ${unit}`

const ratio = (a, b) => `${Number((a / b).toPrecision(2))}×`

/** `tenth` is the same figure on an input a tenth the size. */
function format({ work, value, beside, other, target, unit = 'ms', mb, tenth }) {
  const isRate = unit === 'a second'
  const isMet = isRate
    ? value >= other * target
    : value <= other * target || (unit === 'ms' && value < FRAME_MS)
  const cells = [
    work,
    figure(value, unit),
    `${beside}: ${figure(other, unit)}`,
    ratio(value, other),
    target && `${isRate ? '≥' : '≤'} ${target}×, ${isMet ? 'met' : '**missed**'}`,
    mb && figure(mb, 'MB'),
    tenth && ratio(value, tenth),
  ]
  return `| ${cells.join(' | ')} |`
}

export async function printRows(names) {
  const unknown = names.find((name) => !Object.hasOwn(GROUPS, name))
  if (unknown)
    throw new Error(`There is no benchmark named ${unknown}. Choose from: ${Object.keys(GROUPS).join(', ')}`)
  console.log(
    `Seed ${SEED}; Node ${process.version}; ${cpus().length} × ${cpus()[0].model}; ${Math.round(totalmem() / 2 ** 30)} GiB\n`,
  )
  console.log(
    '| Work | Treeline | Beside | Ratio | Target | Peak memory | Over a tenth the size |\n|---|---|---|---|---|---|---|',
  )
  for (const name of names.length > 0 ? names : Object.keys(GROUPS).filter((each) => each !== 'soak')) {
    try {
      for await (const row of GROUPS[name]()) console.log(format(row))
    } finally {
      removeFolders()
    }
  }
}
