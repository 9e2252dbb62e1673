import { join } from 'node:path'
import { folder } from './files.js'
import { newService } from './runs.js'

/** Opens a path as the window does. */
export async function opened(path, service = newService()) {
  const call = (method, input) => service.call(method, { run: path, ...input })
  const summary = await call('summary', { nodes: true })
  const { inputTokens, outputTokens } = summary.totals
  const labelOf = (id) => summary.nodes.find((node) => node.id === id)?.label
  return {
    ...summary,
    call,
    tokens: [inputTokens, outputTokens],
    /** Each node's label, with its parent's. */
    parents: Object.fromEntries(summary.nodes.map(({ label, parent }) => [label, labelOf(parent) ?? null])),
    node: (label) => summary.nodes.find((node) => node.label === label),
    async transcript(label = summary.nodes[0].label) {
      const node = summary.nodes.find((one) => one.label === label).id
      return (await call('transcript', { node, from: 0, count: 1000 })).passages.flatMap(
        ({ entries }) => entries,
      )
    },
  }
}

/** Writes the files, and opens one of them or else their folder. */
export const openFiles = (files, name = '') => opened(join(folder(files), name))

/** Each entry's kind and its main text. */
export const told = (entries) =>
  entries
    .filter(({ kind }) => kind !== 'call')
    .map(
      (entry) =>
        `${entry.kind}: ${(entry.title ?? entry.text ?? `${entry.name} ${entry.input} → ${entry.end?.output}`).trim()}`,
    )
