import { expect, test } from 'vitest'
import { BAR } from '../../src-shared/view/timeline.ts'
import { newService } from '../support/runs.js'
import { call, node, say, scene, tool } from '../support/scenes.js'

test('spend is broken down by node, model and tool, and each breakdown adds up to the total', async () => {
  const delivered = (score) => ({ settled: { verdict: 'delivered', score } })
  const run = scene([
    node(
      'a',
      0,
      10,
      [
        call({ model: 'big', rate: 3000 }),
        tool('read', 'x'.repeat(500)),
        call({ model: 'big', rate: 3000, input: 2000, cached: 1000 }),
      ],
      delivered(1),
    ),
    node(
      'b',
      20,
      30,
      [call({ model: 'small' }), tool('read', 'x'), tool('shell', 'no', true)],
      delivered(0.5),
    ),
    node('c', 40, 50, [call({ model: 'small' })], delivered(2)),
  ])
  const spend = await newService().call('spend', { run })
  const costs = (rows) => rows.map(({ name, calls, usage }) => [name, calls, usage.nanoUsd / 1e5])
  expect(costs(spend.byNode)).toEqual([
    ['a', 2, 93],
    ['b', 1, 15],
    ['c', 1, 15],
  ])
  expect(costs(spend.byModel)).toEqual([
    ['big', 2, 93],
    ['small', 2, 30],
  ])
  expect(spend.byTool).toMatchObject([
    { name: 'read', calls: 2, failed: 0, outputSize: 501 },
    { name: 'shell', failed: 1 },
  ])
  expect(spend.contexts.map(({ inputTokens }) => inputTokens)).toEqual([1000, 2000, 1000, 1000])
  expect(spend.largestResults[0]).toMatchObject({ node: 'a', tool: 'read', size: 500 })
  expect(spend.records.map(({ label, score, spent }) => [label, score, spent.nanoUsd / 1e5])).toEqual([
    ['a', 1, 93],
    ['c', 2, 123],
  ])
  expect(spend.history.at(-1).spent.nanoUsd).toBe(123e5)
})

test('a reply in many small chunks is one entry, and a flood of text is paged by its size', async () => {
  const run = scene([
    node('reply', 0, 1, [say(...Array(1000).fill('word '))]),
    node('flood', 0, 1, [say(...Array(500).fill('x'.repeat(4000)))]),
  ])
  const page = (name, from) => newService().call('transcript', { run, node: name, from, count: 60 })
  expect((await page('reply')).passages).toMatchObject([{ entries: [{ text: 'word '.repeat(1000) }] }])
  const [first, last] = [await page('flood', 0), await page('flood')]
  expect([first.from, first.passages.length, last.from + last.passages.length]).toEqual([0, 5, last.total])
})

test('what the window is sent of 200,000 spans is only as much as it can show', async () => {
  const nodes = Array.from({ length: 2000 }, (_, worker) =>
    node(
      `w${worker}`,
      worker * 50,
      worker * 50 + 1000,
      Array.from({ length: 100 }, (_, index) => {
        const from = worker * 50 + index * 10
        return call({ from, to: from + 8 })
      }),
    ),
  )
  const [run, service] = [scene(nodes, { end: 101_000 }), newService()]
  const ask = (method, input) => service.call(method, { run, ...input })
  const onScreen = Array.from({ length: 40 }, (_, index) => `w${1000 + index}`)
  const answers = {
    tree: await ask('tree', { collapsed: [], from: 1000, count: 40 }),
    timeline: await ask('timeline', { nodes: onScreen, pixels: 1000, collapseGaps: true, critical: true }),
    transcript: await ask('transcript', { node: 'w1000', count: 20 }),
    overview: await ask('overview'),
    spend: await ask('spend'),
  }
  expect(answers.spend.calls).toBe(200_000)
  expect(answers.tree.rows).toHaveLength(40)
  expect(answers.timeline.lanes).toHaveLength(40)
  for (const { bars } of answers.timeline.lanes) expect(bars.length / BAR.size).toBeLessThan(10)
  for (const [method, answer] of Object.entries(answers))
    expect(JSON.stringify(answer).length, method).toBeLessThan(200_000)
}, 120_000)
