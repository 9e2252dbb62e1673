import { messageOf } from '../../src-shared/errors.ts'
import { firstLine } from '../../src-shared/format.ts'
import type { Endpoint } from './catalog.ts'

/** `status` is absent when no answer came. */
export function describeFailure(endpoint: Endpoint, status: number | undefined, error: unknown): string {
  const { id, url, key, keySource, keyEnv } = endpoint
  const detail = firstLine(messageOf(error), 300).replaceAll(key ?? '\0', '[redacted]')
  if (status === undefined) return `Cannot reach ${id} at ${url}: ${detail}`
  if (status === 401 || status === 403) {
    if (!key) return `${id} needs a key (${status}): ${detail}`
    return `${id} rejected the key ${keySource === 'saved' ? 'saved in settings' : `in ${keyEnv}`} (${status}): ${detail}`
  }
  return `${id} answered ${status}: ${detail}`
}
