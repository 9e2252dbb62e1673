import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { InputError, messageOf } from '../../src-shared/errors.ts'
import { type Manifest, manifestSchema } from '../../src-shared/run/manifest.ts'
import { receiptOf } from '../../src-shared/view/receipt.ts'
import { sha256 } from './digest.ts'
import { errorCode, prettyJson, syncDirectory, writeDurably } from './files.ts'
import { Journal, StorageError } from './journal.ts'
import { BLOBS, MANIFEST, RECEIPT } from './layout.ts'
import { acquireLock, type Owner } from './lock.ts'
import type { Redactor } from './redactor.ts'

/** Refuses a place for a new run unless it is empty or absent, so that nothing is ever overwritten. */
export async function requireUnused(dir: string): Promise<void> {
  const entries = await readdir(dir).catch((error) => {
    if (errorCode(error) === 'ENOENT') return []
    throw new InputError(`${dir} cannot be a run directory: ${messageOf(error)}`)
  })
  if (entries.length > 0) throw new InputError(`${dir} is not empty. A new run needs an empty or new folder.`)
}

/** The lock comes first, so that no reader can see the run without its owner. */
export async function createRunDirectory(
  dir: string,
  given: Manifest,
  redactor: Redactor,
  address: Owner['address'],
) {
  const { value: manifest } = redactor.json(given)
  const text = prettyJson(manifest)
  let lock: AsyncDisposable | undefined
  try {
    await mkdir(dir, { recursive: true })
    lock = await acquireLock(dir, address)
    await mkdir(join(dir, BLOBS))
    await writeDurably(join(dir, MANIFEST), text)
    await syncDirectory(dirname(dir))
    return { lock, manifest, digest: sha256(text), journal: await Journal.open(dir, redactor) }
  } catch (error) {
    await lock?.[Symbol.asyncDispose]()
    throw error instanceof InputError ? error : new StorageError(dir, error)
  }
}

export async function readManifest(dir: string): Promise<Manifest> {
  return manifestSchema.parse(JSON.parse(await readFile(join(dir, MANIFEST), 'utf8')))
}

export const hasReceipt = (dir: string): boolean => existsSync(join(dir, RECEIPT))

/** Call once `run.ended` is committed. */
export async function writeReceipt(dir: string, manifest: Manifest, journal: Journal): Promise<void> {
  const receipt = prettyJson(receiptOf(manifest, journal.view, journal.digest))
  await writeDurably(join(dir, RECEIPT), receipt).catch((error) => {
    throw new StorageError(dir, error)
  })
}
