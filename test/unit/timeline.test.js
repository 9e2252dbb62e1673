import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { positionOf, timeAt } from '../../src-shared/view/axis.ts'
import { BAR } from '../../src-shared/view/timeline.ts'
import { folder } from '../support/files.js'
import { generateRun } from '../support/generate.js'
import { newService } from '../support/runs.js'
import { call, node, scene } from '../support/scenes.js'

const timelineOf = (run, nodes, options, service = newService()) =>
  service.call('timeline', { run, nodes, pixels: 1000, collapseGaps: false, critical: true, ...options })

const barsOf = ({ bars }) =>
  Array.from({ length: bars.length / BAR.size }, (_, index) => {
    const [from, to, , seq, count] = bars.slice(index * BAR.size)
    return { from, to, seq, count }
  })

test('the critical path runs through the last worker and the one that it followed, not one that ran beside them', async () => {
  const run = scene(
    [
      node('first', 100, 400),
      node('beside', 100, 700),
      node('second', 500, 900),
      node('called-off', 100, 950, [], { settled: { ending: 'cancelled' } }),
    ],
    { end: 1000 },
  )
  const { lanes } = await timelineOf(run, ['root', 'first', 'beside', 'second', 'called-off'])
  expect(lanes.map(({ critical }) => critical)).toEqual([
    [
      [0, 100],
      [400, 500],
      [900, 1000],
    ],
    [[100, 400]],
    [],
    [[500, 900]],
    [],
  ])
})

test('the critical path covers the whole run once, at any depth', async () => {
  await fc.assert(
    fc.property(fc.constantFrom('wide', 'deep'), fc.nat(), async (shape, seed) => {
      const run = generateRun(folder(), { shape, total: 2000, seed })
      const { lanes, length } = await timelineOf(
        run,
        ['root', ...Array.from({ length: 40 }, (_, index) => `w${index + 1}`)],
        { window: [0, 1e-6] },
      )
      const stretches = lanes.flatMap(({ critical }) => critical).sort((a, b) => a[0] - b[0] || a[1] - b[1])
      expect(stretches.map(([from]) => from)).toEqual([0, ...stretches.slice(0, -1).map(([, to]) => to)])
      expect(stretches.at(-1)[1]).toBe(length)
    }),
    { seed: 7, numRuns: 10 },
  )
})

test('an idle hour is collapsed, and positions still map back to their times', async () => {
  const run = scene([node('a', 0, 5000), node('b', 3_605_000, 3_610_000)])
  const { axis, length } = await timelineOf(run, [], { collapseGaps: true })
  expect(axis.gaps.map(({ from, to }) => to - from)).toEqual([3_600_000])
  expect(length).toBeLessThan(11_000)
  await fc.assert(
    fc.property(
      fc.nat(3_610_000),
      (elapsed) => Math.abs(timeAt(axis, positionOf(axis, axis.start + elapsed)) - axis.start - elapsed) < 1,
    ),
    { seed: 8 },
  )
})

test('spans too close to tell apart share a bar, and zooming in parts them', async () => {
  const calls = Array.from({ length: 5000 }, (_, index) => call({ from: index * 10, to: index * 10 + 8 }))
  const run = scene([node('a', 0, 50_000, calls)])
  const service = newService()
  const whole = barsOf((await timelineOf(run, ['a'], { pixels: 300 }, service)).lanes[0])
  expect(whole.length).toBeLessThan(150)
  expect(whole.reduce((sum, { count }) => sum + count, 0)).toBe(5000)

  const close = barsOf((await timelineOf(run, ['a'], { window: [1000, 1019] }, service)).lanes[0])
  expect(close).toMatchObject([
    { from: 1000, to: 1008, count: 1 },
    { from: 1010, to: 1018, count: 1 },
  ])
  expect(await service.call('span', { run, seq: close[0].seq })).toMatchObject({
    kind: 'call',
    ms: 8,
    usage: { inputTokens: 1000 },
  })
  const { focus, passages } = await service.call('transcript', {
    run,
    node: 'a',
    around: close[0].seq,
    count: 10,
  })
  expect(passages.find(({ seq }) => seq === focus).entries).toMatchObject([
    { kind: 'call', seq: close[0].seq + 1 },
  ])
})

test('steers, questions and findings are marked where they happened', async () => {
  const marks = [
    { at: 100, type: 'instruction.sent', instruction: 'i', by: 'person', text: 'Left', interrupt: false },
    {
      at: 200,
      type: 'question.asked',
      question: 'q',
      kind: 'question',
      to: 'person',
      urgency: 'blocks-step',
      text: 'Why?',
      choices: [],
    },
    { at: 300, type: 'finding.raised', text: 'Looping' },
  ]
  const { lanes } = await timelineOf(scene([node('a', 0, 400, marks)]), ['a'])
  expect(lanes[0].marks).toMatchObject([
    { kind: 'steer', x: 100 },
    { kind: 'question', x: 200 },
    { kind: 'finding', x: 300, text: 'Looping' },
  ])
})
