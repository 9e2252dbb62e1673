import { z } from 'zod'
import { wholeNumber } from './quantities.ts'

const perMillion = z.number().nonnegative()

export const providerIdSchema = z
  .string()
  .regex(/^[a-z][a-z0-9-]*$/, 'must be lower-case letters, digits and dashes')

export const providerSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL, such as http://localhost:11434/v1' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a password: name a variable in keyEnv'),
  api: z.enum(['openai-compatible', 'openai', 'anthropic']).default('openai-compatible'),
  /** The environment variable that holds the key. */
  keyEnv: z
    .string()
    .regex(/^[A-Z_][A-Z0-9_]*$/, 'must be the name of an environment variable, not the key itself')
    .optional(),
  /** Dollars for a million tokens, in place of the public price list. */
  price: z
    .strictObject({
      input: perMillion,
      output: perMillion,
      cacheRead: perMillion.optional(),
      cacheWrite: perMillion.optional(),
    })
    .optional(),
  maxOutputTokens: wholeNumber('8192', 1e6).optional(),
  scripted: z.boolean().optional(),
})
export type Provider = z.output<typeof providerSchema>

export const modelNameSchema = z
  .string()
  .trim()
  .regex(/^[^/\s]+\/\S+$/, 'must be provider/model, such as anthropic/claude-sonnet-4-5')
