import { sha256 } from './digest.ts'

// A journal line is an event's JSON with one member added at the end:
// "hash", the SHA-256 of the hash before it followed by that JSON.

export const FIRST_HASH = '0'.repeat(64)

const SUFFIX = /^,"hash":"([0-9a-f]{64})"}$/
const SUFFIX_BYTES = `,"hash":"${FIRST_HASH}"}`.length
const CLOSING_BRACE = Buffer.from('}')

export function link(previous: string, json: string): { line: string; hash: string } {
  const hash = sha256(previous + json)
  return { line: `${json.slice(0, -1)},"hash":"${hash}"}\n`, hash }
}

/** The hash that a line, without its newline, claims. */
export const claimedHash = (line: Buffer): string | undefined =>
  SUFFIX.exec(line.toString('latin1', Math.max(0, line.length - SUFFIX_BYTES)))?.[1]

/** The hash that it should claim. */
export const expectedHash = (previous: string, line: Buffer): string =>
  sha256(Buffer.concat([Buffer.from(previous), line.subarray(0, -SUFFIX_BYTES), CLOSING_BRACE]))

/** The line's JSON as it was hashed. Only verification needs the hash, and it is a quarter of an ordinary line. */
export function withoutHash(line: string): string {
  const end = line.length - SUFFIX_BYTES
  return line.startsWith(',"hash":"', end) ? `${line.slice(0, end)}}` : line
}
