import { calcPrice } from '@pydantic/genai-prices'
import { NANO_PER_USD, type TokenCounts } from '../../src-shared/run/usage.ts'
import type { Model } from './catalog.ts'

/** In nanodollars, or `undefined` if the model has no known price. */
export function priceOf({ id, endpoint }: Model, tokens: TokenCounts): number | undefined {
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = tokens
  const { price } = endpoint
  if (price) {
    const perMillion =
      Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens) * price.input +
      cacheReadTokens * (price.cacheRead ?? price.input) +
      cacheWriteTokens * (price.cacheWrite ?? price.input) +
      outputTokens * price.output
    return Math.round(perMillion * (NANO_PER_USD / 1e6))
  }
  const usage = {
    input_tokens: inputTokens,
    cache_read_tokens: cacheReadTokens,
    cache_write_tokens: cacheWriteTokens,
    output_tokens: outputTokens,
  }
  // A compatible server is known by its URL: the same model costs nothing on a laptop.
  const seller =
    endpoint.api === 'openai-compatible' ? { providerApiUrl: endpoint.url } : { providerId: endpoint.api }
  try {
    const priced = calcPrice(usage, id, seller)
    return priced ? Math.round(priced.total_price * NANO_PER_USD) : undefined
  } catch {
    // The provider's counts contradict each other, such as more cached tokens than input.
    return undefined
  }
}
