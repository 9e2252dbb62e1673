import { z } from 'zod'
import { parseInput } from '../../src-shared/errors.ts'
import type { ToolDefinition } from '../models/stream.ts'
import type { Session } from './agent.ts'

export interface ToolOutput {
  text: string
  failed?: boolean
  /** Ends the conversation with this result. */
  result?: string
}

export interface Tool extends ToolDefinition {
  /** A throw becomes a failed output that the model reads. `signal` also aborts on an interrupting steer. */
  run(input: unknown, session: Session, signal: AbortSignal): Promise<ToolOutput>
}

export function defineTool<Schema extends z.ZodType>(
  name: string,
  { description, input }: { description: string; input: Schema },
  run: (input: z.output<Schema>, session: Session, signal: AbortSignal) => Promise<ToolOutput>,
): Tool {
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(input, { io: 'input' })
  return {
    name,
    description,
    parameters,
    run: async (given, session, signal) => run(parseInput(input, given), session, signal),
  }
}
