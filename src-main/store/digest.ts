import { createHash, hash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { pipeline } from 'node:stream/promises'

export const sha256 = (data: string | Buffer): string => hash('sha256', data, 'hex')

export async function sha256OfFile(path: string): Promise<string> {
  const hasher = createHash('sha256')
  await pipeline(createReadStream(path), hasher)
  return hasher.digest('hex')
}
