import { z } from 'zod'
import { eventSchema, type RunEvent } from '../../src-shared/run/events.ts'

type EventSchema = (typeof eventSchema.options)[number]

const SCHEMAS = new Map<unknown, EventSchema>(
  eventSchema.options.map((schema) => [schema.shape.type.value, schema]),
)
/** Each is compiled when its type is first met, which a small run never pays for in full. */
const compiled = new Map<unknown, EventSchema>()

function schemaFor(type: unknown): EventSchema | undefined {
  let schema = compiled.get(type)
  if (!schema && SCHEMAS.has(type)) {
    schema = z.compile(SCHEMAS.get(type) as EventSchema)
    compiled.set(type, schema)
  }
  return schema
}

/** An event, or what is wrong with the line. */
export function parseLine(chunk: Buffer | undefined, start: number, end: number): RunEvent | string {
  if (!chunk) return 'is longer than 16 MiB'
  let json: { type?: unknown } | null
  try {
    json = JSON.parse(chunk.toString('utf8', start, end))
  } catch {
    return 'is not valid JSON'
  }
  const schema = schemaFor(json?.type)
  if (!schema)
    return typeof json?.type === 'string'
      ? `has an unknown event type, "${json.type.slice(0, 60)}"`
      : 'is not an event'
  const parsed = schema.safeParse(json)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  return `is not a valid event: ${issue?.path.join('.')}: ${issue?.message}`
}
