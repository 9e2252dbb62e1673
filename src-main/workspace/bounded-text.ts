import { withCommas } from '../../src-shared/format.ts'
/** Keeps the start and the end of a stream of any length. */
export class BoundedText {
  readonly #half: number
  #head = ''
  #tail = ''
  #length = 0

  constructor(limit: number) {
    this.#half = Math.floor(limit / 2)
  }

  /** Returns the part of `text` that went into the start. */
  add(text: string): string {
    const forHead = text.slice(0, this.#half - this.#head.length)
    this.#length += text.length
    this.#head += forHead
    this.#tail += text.slice(forHead.length)
    if (this.#tail.length > this.#half * 2) this.#tail = this.#tail.slice(-this.#half)
    return forHead
  }

  /** What follows the start: a note of what was left out, and the end. */
  get rest(): string {
    const tail = this.#tail.slice(-this.#half)
    const omitted = this.#length - this.#head.length - tail.length
    return omitted > 0 ? `\n[${withCommas(omitted)} characters left out]\n${tail}` : tail
  }

  toString(): string {
    return this.#head + this.rest
  }
}

export function bound(text: string, limit: number): string {
  const bounded = new BoundedText(limit)
  bounded.add(text)
  return bounded.toString()
}
