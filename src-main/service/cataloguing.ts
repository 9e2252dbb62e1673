import { existsSync } from 'node:fs'
import { stat } from 'node:fs/promises'
import type { Handlers } from '../../src-shared/api/contract.ts'
import type { RunListing } from '../../src-shared/api/shapes.ts'
import { InputError } from '../../src-shared/errors.ts'
import { chargedTokens } from '../../src-shared/run/usage.ts'
import { ifMissing, resolvePath } from '../store/files.ts'
import type { Context } from './context.ts'

const SORT_KEYS = {
  createdAt: (run: RunListing) => run.createdAt,
  name: (run: RunListing) => run.name.toLowerCase(),
  status: (run: RunListing) => run.status,
  nodeCount: (run: RunListing) => run.nodeCount,
  ms: (run: RunListing) => run.ms,
  tokens: (run: RunListing) => chargedTokens(run.usage),
  cost: (run: RunListing) => run.usage.nanoUsd,
}

/** Every word must be in the run's name, id, status, format, workspace or tags. `#word` must be a tag. */
function matcher(filter: string): (run: RunListing) => boolean {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean)
  return ({ name, id, status, format, workspace = '', tags }) =>
    words.every((word) =>
      word.startsWith('#')
        ? tags.some((tag) => tag.toLowerCase() === word.slice(1))
        : [name, id, status, format === 'treeline' ? '' : format, workspace, ...tags].some((text) =>
            text.toLowerCase().includes(word),
          ),
    )
}

/** The methods of the run library. */
export function cataloguingHandlers({
  library,
  runs,
  settings,
}: Context): Handlers<'listRuns' | 'search' | 'openRun' | 'setTags' | 'watchFolder' | 'lookAtPath'> {
  return {
    async listRuns({ filter, sort, descending, from, count }) {
      const [listings, tagsOf] = await Promise.all([library.listings(), settings.tags()])
      const all = listings.map((listing) => ({
        ...listing,
        tags: tagsOf(listing.id),
      }))
      const keyed = all.filter(matcher(filter)).map((run) => ({ run, key: SORT_KEYS[sort](run) }))
      const direction = descending ? -1 : 1
      keyed.sort((a, b) =>
        a.key === b.key ? b.run.createdAt - a.run.createdAt : a.key > b.key ? direction : -direction,
      )
      return {
        total: keyed.length,
        from,
        rows: keyed.slice(from, count === undefined ? undefined : from + count).map(({ run }) => run),
      }
    },

    search: async ({ query, within }) => library.search(query, within && (await runs.locate(within))),

    async openRun({ run: path }) {
      const run = await runs.peek(path)
      if (await library.isOneRun(run.dir)) {
        // Not before it has loaded, or the index would read it too, on a core that the window needs.
        const listed = run.loaded.then(() => library.registry.add(run.dir)).then(() => library.note(run))
        if (run.progress === 1) await listed
        else listed.catch(() => {})
      }
      return { run: run.dir }
    },

    async setTags({ run, tags }) {
      const { id } = (await runs.peek(run)).manifest
      await settings.update(({ tags: { [id]: _old, ...others }, ...stored }) => ({
        ...stored,
        tags: tags.length > 0 ? { ...others, [id]: [...new Set(tags)] } : others,
      }))
      return null
    },

    async lookAtPath({ path: typed }) {
      const path = resolvePath('.', typed)
      return { path, exists: existsSync(path) }
    },

    async watchFolder({ path, watch }) {
      const folder = resolvePath('.', path)
      if (watch && !(await stat(folder).catch(ifMissing))?.isDirectory())
        throw new InputError(`${folder} is not a folder`)
      await settings.update((stored) => ({
        ...stored,
        watched: [...stored.watched.filter((other) => other !== folder), ...(watch ? [folder] : [])],
      }))
      return null
    },
  }
}
