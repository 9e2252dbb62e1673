import type { z } from 'zod'
import { InputError, parseInput } from '../errors.ts'
import type { Call, Handlers, Method } from './contract.ts'

/** The one way in to a set of handlers: the method must exist, and its input must parse. */
export function dispatcher<Methods extends Method>(
  inputs: Record<Methods, z.ZodType>,
  handlers: Handlers<Methods>,
): Call<Methods> {
  return async (method, input) => {
    if (!Object.hasOwn(inputs, method)) throw new InputError(`There is no method named ${method}`)
    return handlers[method](parseInput(inputs[method], input) as never)
  }
}
