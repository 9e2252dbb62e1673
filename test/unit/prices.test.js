import { calcPrice } from '@pydantic/genai-prices'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { listPriceOf, priceOf } from '../../src-main/models/prices.ts'
import { NO_TOKENS, NO_USAGE } from '../../src-shared/run/usage.ts'
import { START } from '../support/formats.js'

test("a list price is what the price list's own arithmetic gives", async () => {
  const count = fc.nat(150_000)
  const models = fc.constantFrom('claude-sonnet-4-5', 'claude-opus-4-6', 'claude-haiku-4-5-20251001')
  await fc.assert(
    fc.property(models, count, count, count, count, count, (model, fresh, read, short, long, output) => {
      const tokens = {
        inputTokens: fresh + read + short + long,
        cacheReadTokens: read,
        cacheWriteTokens: short + long,
        longCacheWriteTokens: long,
        outputTokens: output,
      }
      const usage = {
        input_tokens: tokens.inputTokens,
        cache_read_tokens: read,
        cache_write_tokens: short + long,
        cache_write_1h_tokens: long,
        output_tokens: output,
      }
      expect(listPriceOf(model, START, tokens) / 1e9).toBeCloseTo(
        calcPrice(usage, model, { timestamp: new Date(START) }).total_price,
        8,
      )
    }),
    { seed: 4, numRuns: 200 },
  )
  expect(listPriceOf('no-such-model', START, { inputTokens: 1 })).toBeUndefined()
})

test('a list price that depends on the hour is the one at the time of the call', () => {
  const [model, tokens] = ['deepseek-chat', { ...NO_TOKENS, inputTokens: 1e6 }]
  const hours = Array.from({ length: 48 }, (_, half) => START + half * 1_800_000 + 1000)
  const listed = hours.map(
    (at) => calcPrice({ input_tokens: 1e6 }, model, { timestamp: new Date(at) }).total_price,
  )
  expect(new Set(listed).size).toBeGreaterThan(1)
  expect(hours.map((at) => listPriceOf(model, at, tokens) / 1e9)).toEqual(
    listed.map((usd) => expect.closeTo(usd, 8)),
  )
})

test('a local server does not take the price of a hosted model with the same name', () => {
  const endpoint = { api: 'openai-compatible', url: 'http://localhost:11434/v1' }
  expect(priceOf({ id: 'gpt-4o', endpoint }, { ...NO_USAGE, inputTokens: 1000 })).toBeUndefined()
})
