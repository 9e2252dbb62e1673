import { expect, test } from 'vitest'
import { anthropicMessages } from '../../src-main/models/gateway/anthropic.ts'
import { gemini } from '../../src-main/models/gateway/gemini.ts'
import { openAiChat, openAiResponses } from '../../src-main/models/gateway/openai.ts'
import { refersToInput } from '../../src-main/models/gateway/references.ts'
import { isOverflow, transience } from '../../src-main/models/provider-error.ts'

test("Gemini's wait and its overflow are understood", () => {
  const responseBody =
    '{"error": {"details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "42.5s"}]}}'
  expect(transience({ statusCode: 429, responseBody })).toEqual({ isRateLimit: true, retryAfterMs: 42_500 })
  expect(
    isOverflow(
      'google answered 400: The input token count (1200000) exceeds the maximum number of tokens allowed',
    ),
  ).toBe(true)
})

test('tokens that a provider leaves out of its main figures are charged', () => {
  const reasoned = { usage: { prompt_tokens: 12, completion_tokens: 1, total_tokens: 399 } }
  expect(openAiChat.tally(reasoned).tokens).toMatchObject({ inputTokens: 12, outputTokens: 387 })
  const own = { input_tokens: 10, output_tokens: 5 }
  const iterations = [
    { type: 'compaction', input_tokens: 1000, cache_read_input_tokens: 200, output_tokens: 70 },
    { type: 'message', ...own },
  ]
  expect(anthropicMessages.tally({ usage: { ...own, iterations } }).tokens).toMatchObject({
    inputTokens: 1210,
    cacheReadTokens: 200,
    outputTokens: 75,
  })
})

test('no request leaves the gateway for another model or tier, or with input of unknown size', () => {
  const limited = (wire, body, api) => wire.limit(body, 100, api) ?? body
  expect(limited(anthropicMessages, { fallbacks: [{ model: 'dearer' }] })).toEqual({ max_tokens: 100 })
  expect(limited(gemini, { serviceTier: 'priority' })).toEqual({ generationConfig: { maxOutputTokens: 100 } })
  expect(limited(openAiResponses, {}, 'openai').service_tier).toBe('default')
  expect(limited(openAiChat, {}, 'openai-compatible')).toEqual({ max_tokens: 100 })
  expect(refersToInput({ input: [{ id: 'msg_1' }] })).toBe(true)
})
