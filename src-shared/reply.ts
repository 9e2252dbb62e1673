import { InputError, type Issue, messageOf } from './errors.ts'

/** The outcome of a call, in a form that crosses a process boundary with its kind of error intact. */
export type Reply = { value: unknown } | { error: string; issues?: Issue[] }

export async function toReply(call: () => Promise<unknown>): Promise<Reply> {
  try {
    return { value: await call() }
  } catch (error) {
    return { error: messageOf(error), issues: error instanceof InputError ? error.issues : undefined }
  }
}

export function unwrapReply(reply: Reply): unknown {
  if (!('error' in reply)) return reply.value
  throw reply.issues ? new InputError(reply.issues) : new Error(reply.error)
}
