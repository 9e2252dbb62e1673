import { open } from 'node:fs/promises'

const NEWLINE = 0x0a
/** Small enough that parsing one does not hold up the event loop. */
export const CHUNK_BYTES = 1 << 18
const LONGEST_LINE = 16 << 20

export interface LineReader {
  /**
   * The line is `chunk[start..end)`, and the next starts at file offset `next`. The chunk is reused
   * afterwards, and is absent for a line of over 16 MiB, which is skipped without being held.
   */
  onLine(chunk: Buffer | undefined, start: number, end: number, next: number): void
  /** Return false to stop early. */
  onChunk?(): unknown
}

/** Reads whole lines from an offset. Returns the offset reached, which is past the last line if that has no newline. */
export async function readLines(path: string, from: number, reader: LineReader): Promise<number> {
  const file = await open(path)
  try {
    let buffer = Buffer.allocUnsafe(CHUNK_BYTES)
    let position = from
    let carried = 0
    let isOverlong = false
    for (;;) {
      const { bytesRead } = await file.read(buffer, carried, buffer.length - carried, position + carried)
      if (bytesRead === 0) return position + carried
      const chunk = buffer.subarray(0, carried + bytesRead)
      let start = 0
      for (let end = chunk.indexOf(NEWLINE, carried); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        reader.onLine(isOverlong ? undefined : chunk, start, end, position + end + 1)
        isOverlong = false
        start = end + 1
      }
      if (chunk.length - start >= LONGEST_LINE) {
        isOverlong = true
        start = chunk.length
      }
      position += start
      carried = chunk.length - start
      if (carried === buffer.length) buffer = Buffer.allocUnsafe(buffer.length * 2)
      chunk.copy(buffer, 0, start)
      if (reader.onChunk?.() === false && !isOverlong && start > 0) return position
    }
  } finally {
    await file.close()
  }
}
