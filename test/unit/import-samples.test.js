import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { folder, read, SAMPLES } from '../support/files.js'
import { opened } from '../support/imports.js'

const hasSamples = existsSync(join(SAMPLES, 'expected.json'))
const expected = hasSamples ? JSON.parse(read(SAMPLES, 'expected.json')) : { files: {}, groups: {} }
if (!hasSamples) console.warn(`Skipping the public samples: ${SAMPLES} is absent.`)

const inTheirTerms = ({ inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens }) => ({
  input_uncached: inputTokens - cacheReadTokens - cacheWriteTokens,
  cache_read: cacheReadTokens,
  cache_write: cacheWriteTokens,
  input_total: inputTokens,
  output: outputTokens,
})

describe.skipIf(!hasSamples)('public samples', () => {
  test('come with figures for files and for folders', () => {
    expect(expected.files).not.toEqual({})
    expect(expected.groups).not.toEqual({})
  })

  test.each(Object.entries(expected.files))('%s has its expected figures', async (name, figures) => {
    const run = await opened(join(SAMPLES, name))
    const format = name.split('/')[0]
    // The figures are those of the file alone, and opening it brings in its subagents and continuations.
    const isAlone = format === 'otlp' || run.nodeCount === 1
    expect(run.format).toBe(format)
    expect(inTheirTerms(isAlone ? run.totals : run.nodes[0].totals)).toEqual(figures.tokens)
    expect(run.problems.filter(({ line }) => line)).toHaveLength(figures.malformed_lines ?? 0)
    if (figures.recorded_cost_usd) expect(run.totals.usd).toBeCloseTo(figures.recorded_cost_usd, 5)
    if (isAlone) expect((await run.call('spend')).calls).toBe(figures.model_calls)
    if (format === 'otlp') {
      expect(run.nodeCount).toBe(figures.spans + Math.sign(figures.orphans))
      expect(run.nodes.filter(({ parent }) => parent === 'orphans')).toHaveLength(figures.orphans)
    } else {
      const tools = (await run.transcript()).filter(
        ({ kind, name }) => kind === 'tool' && name !== 'observation',
      )
      if (run.events < 1000) expect(tools).toHaveLength(figures.tool_calls + (figures.web_search_calls ?? 0))
    }
  })

  test.each(Object.entries(expected.groups))(
    'the folder %s has its expected totals',
    async (name, figures) => {
      expect(inTheirTerms((await opened(join(SAMPLES, name))).totals)).toMatchObject(figures)
    },
  )

  test('the agent-runtime runs verify', async () => {
    for (const name of [
      'meta-operator-recursion-smoke',
      'supervised-native-attempt-b',
      'supervised-nested-turns',
    ])
      expect(await (await opened(join(SAMPLES, 'agent-runtime', name))).call('verify')).toEqual({
        ok: true,
        problems: [],
      })
  })

  test('all of them together, exported and imported again, have the same tree and totals', async () => {
    const run = await opened(SAMPLES)
    const path = join(folder(), 'all.json')
    await run.call('exportRun', { path, format: 'otlp', content: true })
    const byId = ({ nodes }) => Object.fromEntries(nodes.map((node) => [node.id, node]))
    const again = await opened(path)
    expect(again.totals).toEqual(run.totals)
    expect(byId(again)).toEqual(byId(run))
  })
})
