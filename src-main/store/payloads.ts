import { open, readFile } from 'node:fs/promises'
import type { EventOf, EventType, Value } from '../../src-shared/run/events.ts'
import type { Moment } from '../../src-shared/view/moment.ts'
import { entriesOf, type Passage, type TranscriptEntry } from '../../src-shared/view/transcript.ts'
import type { RunView } from '../../src-shared/view/view.ts'
import { readEvents } from './journal-reader.ts'
import { blobPath } from './layout.ts'

// A view holds no payloads. These fetch them from the run directory when they are wanted.

export async function readEvent<Type extends EventType>(
  dir: string,
  view: RunView,
  type: Type,
  seq: number | undefined,
): Promise<EventOf<Type> | undefined> {
  const event = seq === undefined ? undefined : (await readEvents(dir, view, [seq])).get(seq)
  return event?.type === type ? (event as EventOf<Type>) : undefined
}

export async function readPassages(
  dir: string,
  moment: Moment,
  passages: Passage[],
): Promise<TranscriptEntry[][]> {
  const events = await readEvents(dir, moment.view, passages.flat())
  return passages.map((seqs) =>
    entriesOf(
      moment,
      seqs.flatMap((seq) => events.get(seq) ?? []),
    ),
  )
}

export async function readValue(dir: string, value: Value): Promise<string> {
  return typeof value === 'string' ? value : readFile(blobPath(dir, value.blob), 'utf8')
}

const isContinuation = (byte = 0) => (byte & 0xc0) === 0x80

/** About 64 KiB of a blob as text, ending between characters, and the offset of the next page. */
export async function readBlobPage(dir: string, digest: string, offset: number) {
  const length = 64 * 1024
  const file = await open(blobPath(dir, digest))
  const spare = 4
  const { buffer, bytesRead } = await file
    .read(Buffer.alloc(length + spare), 0, length + spare, offset)
    .finally(() => file.close())
  let end = Math.min(length, bytesRead)
  while (end < bytesRead && isContinuation(buffer[end])) end++
  return { text: buffer.toString('utf8', 0, end), next: offset + end }
}
