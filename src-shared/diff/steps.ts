import type { EventType, RunEvent, Value } from '../run/events.ts'

export type StepKind =
  | 'profile'
  | 'task'
  | 'prompt'
  | 'reply'
  | 'output'
  | 'tool call'
  | 'tool result'
  | 'check'
  | 'patch'
  | 'result'
  | 'reason'

/** One thing that a node was told or did, with its text reduced to a number. */
export interface Step {
  kind: StepKind
  /** Streamed text runs from `seq` to `lastSeq`. */
  seq: number
  lastSeq: number
  hash: number
}

export interface Behaviour {
  steps: Step[]
  /** Whether any of its text had timings in it, which also shift token counts a little. */
  hadNoise: boolean
}

export const STEP_TYPES: EventType[] = [
  'node.spawned',
  'prompt',
  'text',
  'call.ended',
  'tool.started',
  'tool.ended',
  'check.ended',
  'patch.captured',
  'node.settled',
]

/** What an event adds to its node's behaviour. `task` is the run's, for a node with none of its own. */
export function partsOf(event: RunEvent, task: string): [StepKind, Value][] {
  switch (event.type) {
    case 'node.spawned':
      return [
        ['profile', JSON.stringify(event.profile)],
        ['task', event.task ?? task],
      ]
    case 'prompt':
      return [['prompt', event.text]]
    case 'text':
      return event.channel === 'reasoning' ? [] : [[event.channel, event.text]]
    case 'tool.started':
      return [['tool call', typeof event.input === 'string' ? `${event.name} ${event.input}` : event.input]]
    case 'tool.ended':
      return [['tool result', event.output]]
    case 'check.ended':
      // Not its output, which is mostly timings and paths.
      return [['check', `${event.passed ? 'passed' : 'did not pass'}: ${event.detail}`]]
    case 'patch.captured':
      return [
        [
          'patch',
          `${event.patch.files} changed, +${event.patch.additions} −${event.patch.deletions}, ${event.patch.blob}`,
        ],
      ]
    case 'node.settled':
      return (['result', 'reason'] as const).flatMap((kind) =>
        event[kind] === undefined ? [] : [[kind, event[kind]]],
      )
    default:
      return []
  }
}

const DURATION = /\b(?:\d+[hm] ?)*\d+(?:\.\d+)? ?(?:ms|µs|us|ns|s|secs?|seconds?)\b|\bduration_ms:? [\d.]+/
const CLOCK_TIME = /\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?/
const WORKING_COPY = /\/workspaces\/[\w-]+\/[\w@-]+\//
/** What a supervisor sees of a worker depends on when it looks. The worker's own steps are compared anyway. */
const OBSERVED = /"activity":"(?:[^"\\]|\\.){0,20000}"/
const NOISE = new RegExp(
  [OBSERVED, DURATION, CLOCK_TIME, WORKING_COPY].map(({ source }) => source).join('|'),
  'g',
)

/** Only what programs print is noisy. A "5s" that a person or a model wrote is meant. */
const NOISY: ReadonlySet<StepKind> = new Set(['output', 'tool result', 'reason'])

/** Two multiplicative hashes side by side: 53 bits, so that a million steps are unlikely to collide. */
function hashOf(text: string): number {
  let low = 0x811c9dc5
  let high = text.length
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index)
    low = Math.imul(low ^ code, 0x01000193)
    high = Math.imul((high << 5) ^ (high >>> 27) ^ code, 0x9e3779b1)
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0)
}

/** Builds one node's behaviour. How a stream was cut into chunks makes no difference. */
export class BehaviourBuilder {
  readonly #behaviour: Behaviour = { steps: [], hadNoise: false }
  #stream: (Omit<Step, 'hash'> & { text: string }) | undefined

  add(kind: StepKind, seq: number, text: string): void {
    if (this.#stream?.kind !== kind) this.endStream()
    if (kind !== 'reply' && kind !== 'output') {
      // A command's result repeats its output, noise and all.
      const isEcho = kind === 'result' && this.#behaviour.steps.some((step) => step.kind === 'output')
      this.#push(kind, seq, seq, text, isEcho)
      return
    }
    this.#stream ??= { kind, seq, lastSeq: seq, text: '' }
    this.#stream.text += text
    this.#stream.lastSeq = seq
  }

  /** How far a reply had got when it was interrupted is a matter of timing. */
  endStream(wasInterrupted = false): void {
    if (this.#stream && wasInterrupted) this.#stream.text = ''
    if (this.#stream) this.#push(this.#stream.kind, this.#stream.seq, this.#stream.lastSeq, this.#stream.text)
    this.#stream = undefined
  }

  finish(): Behaviour {
    this.endStream()
    return this.#behaviour
  }

  #push(kind: StepKind, seq: number, lastSeq: number, text: string, isNoisy = false): void {
    const quiet = isNoisy || NOISY.has(kind) ? text.replace(NOISE, '~') : text
    this.#behaviour.hadNoise ||= quiet !== text
    // Standard output and standard error interleave by chance.
    const settled = kind === 'output' ? quiet.split('\n').sort().join('\n') : quiet
    this.#behaviour.steps.push({ kind, seq, lastSeq, hash: hashOf(settled) })
  }
}

export const isSameStep = (a: Step | undefined, b: Step | undefined): boolean =>
  a?.kind === b?.kind && a?.hash === b?.hash
