import { readFile } from 'node:fs/promises'
import { safeStorage } from 'electron'
import { type KeyStore, memoryKeys } from '../service/settings.ts'
import { prettyJson, writeDurably } from '../store/files.ts'

/** On Linux, `basic_text` encrypts with a fixed password, which is plain text by another name. */
const hasKeyring = () =>
  safeStorage.isEncryptionAvailable() &&
  (process.platform !== 'linux' || safeStorage.getSelectedStorageBackend() !== 'basic_text')

/** Keys encrypted by the system's keyring. Without one, they are kept in memory and never written. */
export async function openKeyStore(file: string): Promise<KeyStore> {
  if (!hasKeyring()) return memoryKeys()
  const stored = await readFile(file, 'utf8')
    .then(JSON.parse)
    .catch(() => ({}))
  const encrypted = new Map<string, string>(Object.entries(stored))
  return {
    persistent: true,
    get(provider) {
      const key = encrypted.get(provider)
      try {
        return key && safeStorage.decryptString(Buffer.from(key, 'base64'))
      } catch {
        // It was saved under another keyring. Settings show the provider as having no key.
        return undefined
      }
    },
    async set(provider, key) {
      if (key === null) encrypted.delete(provider)
      else encrypted.set(provider, safeStorage.encryptString(key).toString('base64'))
      await writeDurably(file, prettyJson(Object.fromEntries(encrypted)), 0o600)
    },
  }
}
