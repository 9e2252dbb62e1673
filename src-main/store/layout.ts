import { join } from 'node:path'

export const MANIFEST = 'run.json'
export const JOURNAL = 'journal.jsonl'
export const RECEIPT = 'receipt.json'
export const BLOBS = 'blobs'

export const blobPath = (dir: string, digest: string): string => join(dir, BLOBS, digest)
