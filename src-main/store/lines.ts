import { open } from 'node:fs/promises'

const NEWLINE = 0x0a
/** Small enough that parsing one does not hold up the event loop. */
export const CHUNK_BYTES = 1 << 18
const LONGEST_LINE = 16 << 20

export interface LineReader {
  /**
   * A line without its newline, and the file offset at which the next starts. Its bytes are
   * `chunk[start..end)`, and are reused afterwards. A line of over 16 MiB has no text, and is never held.
   */
  onLine(text: string | undefined, next: number, chunk: Buffer, start: number, end: number): void
  /** Return false to stop early. */
  onChunk?(): unknown
}

/** `whole` is whole lines, from file offset `position`. Decoding them together is much faster than one by one. */
function splitLines(whole: Buffer, position: number, reader: LineReader): void {
  const text = whole.toString()
  for (let start = 0, textStart = 0; start < whole.length; ) {
    const textEnd = text.indexOf('\n', textStart)
    const end = text.length === whole.length ? textEnd : whole.indexOf(NEWLINE, start)
    reader.onLine(text.slice(textStart, textEnd), position + end + 1, whole, start, end)
    start = end + 1
    textStart = textEnd + 1
  }
}

/** Reads whole lines from an offset. Returns the offset reached, which is past the last line if that has no newline. */
export async function readLines(path: string, from: number, reader: LineReader): Promise<number> {
  const file = await open(path)
  // The next chunk is read into one buffer while the other is parsed.
  let spare: Buffer = Buffer.allocUnsafe(CHUNK_BYTES)
  let reading = file.read(Buffer.allocUnsafe(CHUNK_BYTES) as Buffer, 0, CHUNK_BYTES, from)
  try {
    let position = from
    let carried: Buffer[] = []
    let carriedBytes = 0
    for (;;) {
      const { buffer, bytesRead } = await reading
      if (bytesRead === 0) return position
      reading = file.read(spare, 0, CHUNK_BYTES, position + bytesRead)
      spare = buffer
      const chunk = buffer.subarray(0, bytesRead)
      const [afterFirst, afterLast] = [chunk.indexOf(NEWLINE) + 1, chunk.lastIndexOf(NEWLINE) + 1]
      if (afterFirst > 0) {
        if (carriedBytes + afterFirst > LONGEST_LINE)
          reader.onLine(undefined, position + afterFirst, chunk, 0, 0)
        else
          splitLines(
            Buffer.concat([...carried, chunk.subarray(0, afterFirst)]),
            position - carriedBytes,
            reader,
          )
        splitLines(chunk.subarray(afterFirst, afterLast), position + afterFirst, reader)
        carried = []
        carriedBytes = 0
      }
      carriedBytes += bytesRead - afterLast
      if (carriedBytes <= LONGEST_LINE) carried.push(Buffer.from(chunk.subarray(afterLast)))
      position += bytesRead
      if (reader.onChunk?.() === false) return position
    }
  } finally {
    await reading.catch(() => {})
    await file.close()
  }
}
