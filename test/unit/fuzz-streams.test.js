import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeRequest, ProtobufStream } from '../../src-main/formats/otlp/protobuf.ts'
import { JsonLines } from '../../src-main/formats/read/json-lines.ts'
import { JsonStream } from '../../src-main/formats/read/json-stream.ts'
import { LineSplitter } from '../../src-main/store/lines.ts'
import { otlp } from '../support/formats.js'
import { damaged, madeOf } from '../support/mutations.js'

const RUNS = { seed: 11, numRuns: 2000 }
const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 5 })

/** As a reader does, it overwrites each chunk afterwards. */
function feed(splitter, bytes, steps) {
  for (let from = 0, turn = 0; from < bytes.length; turn++) {
    const chunk = Buffer.from(bytes.subarray(from, from + steps[turn % steps.length]))
    splitter.push(chunk)
    from += chunk.fill(0).length
  }
}

function heardFrom(create, bytes, steps) {
  const heard = []
  const splitter = create({
    item: (...given) => heard.push(['item', ...given]),
    record: (...given) => heard.push(['record', ...given]),
    problem: (message, line, isProse = false) => heard.push(['problem', message, line, isProse]),
  })
  feed(splitter, bytes, steps)
  return [splitter.finish(), heard]
}

const json = madeOf(...'{}[]",:\\\n\r 1xé\uFEFF', '"spans":[', '{"spans":[', '{"a":"b"}', ' '.repeat(70)).map(
  (text) => Buffer.from(text),
)

const request = encodeRequest(
  otlp.request([1, 2].map((id) => otlp.span(id, id - 1, 'chat', [0, 1], otlp.usage(1, 2)))),
)
const framed = Buffer.concat([Buffer.alloc(4), request])
framed.writeUInt32BE(request.length)
const protobuf = fc.oneof(
  ...[request, framed].map((one) => damaged(Buffer.concat([one, one]))),
  fc
    .array(fc.constantFrom(0, 1, 2, 0x0a, 0x12, 0x80, 0xff), { size: 'medium' })
    .map((bytes) => Buffer.from(bytes)),
)

test.each([
  ['JSON lines', json, (sink) => new JsonLines(sink)],
  ['JSON with a record a line', json, (sink) => new JsonStream(sink, true, 'spans')],
  ['JSON in any layout', json, (sink) => new JsonStream(sink, false, 'spans')],
  ['protobuf', protobuf, (sink) => new ProtobufStream(sink)],
])('damaged %s gives the same records and problems wherever chunks end', async (_, input, create) => {
  await fc.assert(
    fc.property(input, sizes, (bytes, steps) => {
      expect(heardFrom(create, bytes, steps)).toEqual(heardFrom(create, bytes, [bytes.length]))
    }),
    RUNS,
  )
})

test('lines are those of the whole text, without the ones past the limit, wherever chunks end', async () => {
  const longest = 12
  await fc.assert(
    fc.property(madeOf('\n', '\r', 'a', 'é', '🌲', '\0'), sizes, (text, steps) => {
      const lines = []
      const splitter = new LineSplitter((line, next) => lines.push([line, next]), 0, longest)
      feed(splitter, Buffer.from(text), steps)
      const whole = text.split('\n')
      const tail = Buffer.from(whole.pop())
      let offset = 0
      const expected = whole.map((line) => {
        const bytes = Buffer.byteLength(line) + 1
        offset += bytes
        return [bytes > longest ? undefined : line, offset]
      })
      expect(lines).toEqual(expected)
      expect(splitter.tail).toEqual({ bytes: tail.length > longest ? undefined : tail, offset })
    }),
    RUNS,
  )
})

test('the stream finds every item and its bytes, whatever the layout and wherever chunks end', async () => {
  const value = fc.jsonValue({
    maxDepth: 3,
    stringUnit: fc.constantFrom('"', '\\', '[', '}', 'é', '\n', 'spans', ':'),
  })
  const document = fc.record({
    before: value,
    spans: fc.array(fc.record({ value, spans: fc.array(value, { maxLength: 1 }) }), { maxLength: 4 }),
    after: fc.string(),
  })
  await fc.assert(
    fc.property(
      fc.array(document, { minLength: 1, maxLength: 3 }),
      fc.constantFrom(0, 2),
      fc.integer({ min: 1, max: 40 }),
      (documents, indent, step) => {
        fc.pre(!documents.some(({ before }) => /"spans":\[/.test(JSON.stringify(before))))
        const bytes = Buffer.from(documents.map((one) => JSON.stringify(one, null, indent)).join('\n'))
        const [items, records] = [[], []]
        const stream = new JsonStream(
          {
            item(item, { offset, length }) {
              expect(JSON.parse(bytes.toString('utf8', offset, offset + length))).toEqual(item)
              items.push(item)
            },
            record: (record) => records.push({ ...record, spans: items.slice(...record.spans) }),
            problem: (message) => expect.fail(message),
          },
          indent === 0,
          'spans',
        )
        for (let from = 0; from < bytes.length; from += step) stream.push(bytes.subarray(from, from + step))
        expect(stream.finish()).toBeUndefined()
        expect(JSON.stringify(records)).toBe(JSON.stringify(documents))
      },
    ),
    { seed: 4, numRuns: 300 },
  )
})
