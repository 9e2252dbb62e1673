import { mkdir, readdir, realpath, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { ifMissing } from '../store/files.ts'

/** The runs that Treeline knows: a folder with a directory for each, or a link to one that is kept elsewhere. */
export class Registry {
  readonly folder: string

  constructor(folder: string) {
    this.folder = folder
  }

  async link(id: string, dir: string): Promise<void> {
    await mkdir(this.folder, { recursive: true })
    await symlink(dir, join(this.folder, id), 'junction')
  }

  /** Real paths. Links to runs that have since been removed are passed over. */
  async directories(only?: 'linked'): Promise<string[]> {
    const entries = (await readdir(this.folder, { withFileTypes: true }).catch(ifMissing)) ?? []
    const wanted = entries.filter((entry) => entry.isSymbolicLink() || (!only && entry.isDirectory()))
    const paths = await Promise.all(
      wanted.map(({ name }) => realpath(join(this.folder, name)).catch(() => undefined)),
    )
    return [...new Set(paths.filter((path) => path !== undefined))]
  }
}
