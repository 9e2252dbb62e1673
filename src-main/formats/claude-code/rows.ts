import { z } from 'zod'
import type { PricedTokens } from '../../models/prices.ts'
import { cost, count, fieldsOf, flag, mainCount, optionalText, parser, time } from '../fields.ts'
import { note, said, saidIfAny, toolCall, toolResult, unknownRecord } from '../parts.ts'
import type { Part } from '../recording.ts'

const counts = z.object({
  input_tokens: mainCount,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  output_tokens: mainCount,
  cache_creation: z.object({ ephemeral_1h_input_tokens: count }).nullish(),
})

/** `input_tokens` leaves out both cache figures. */
const tokensOf = (usage: z.infer<typeof counts>): PricedTokens => ({
  inputTokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
  cacheReadTokens: usage.cache_read_input_tokens,
  cacheWriteTokens: usage.cache_creation_input_tokens,
  outputTokens: usage.output_tokens,
  longCacheWriteTokens: Math.min(
    usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
    usage.cache_creation_input_tokens,
  ),
})

/** The steps of a reply that the provider bills, and leaves out of the reply's own figures. */
const BILLED_APART = new Set<string | undefined>(['advisor_message', 'compaction'])

const usage = counts
  .extend({
    speed: optionalText,
    iterations: z.array(counts.extend({ type: optionalText, model: optionalText })).nullish(),
  })
  .transform((own) => ({
    tokens: tokensOf(own),
    isFast: own.speed === 'fast',
    apart: own.iterations
      ?.filter(({ type }) => BILLED_APART.has(type))
      .map((step) => ({ model: step.model, tokens: tokensOf(step) })),
  }))
  .nullish()

export const parseRow = parser(
  z.object({
    type: z.string(),
    subtype: optionalText,
    uuid: optionalText,
    parentUuid: optionalText,
    sessionId: optionalText,
    agentId: optionalText,
    requestId: optionalText,
    isSidechain: flag,
    isMeta: flag,
    isCompactSummary: flag,
    timestamp: time,
    cwd: optionalText,
    costUSD: cost,
    message: z
      .object({ id: optionalText, model: optionalText, content: z.unknown().optional(), usage })
      .optional(),
    attachment: z
      .object({
        type: z.string(),
        sent: z.object({ model: optionalText }).optional(),
        came: z.object({ requestId: optionalText, usage }).optional(),
      })
      .optional(),
  }),
)
export type Row = ReturnType<typeof parseRow>

/** Rows that only keep Claude Code's own state, or repeat what other rows have. */
const BOOKKEEPING = new Set(
  `progress file-history-snapshot queue-operation last-prompt mode permission-mode atis-latch tools-used cost-state
  api-request api-request-route api-request-shape api-request-blob summary custom-title ai-title agent-name
  turn_duration stop_hook_summary`.split(/\s+/),
)

/** What it tells the model of its surroundings, at every turn. */
const SURROUNDINGS =
  /^(environment|model|model_call|date|session_context|remote_session_change|prompt_snapshot|skill_listing|.*_(delta|reminder))$/

/** Slash commands, their output and notices of background work are written as if the user had sent them. */
const OWN_MESSAGE = /^<(command-name|local-command-std\w+|task-notification)>([^<]{0,80})/

/** Claude Code writes its own errors and notices as replies from this model. */
export const NO_MODEL = '<synthetic>'

export const blocksOf = (content: unknown): Record<string, unknown>[] =>
  Array.isArray(content) ? content.map(fieldsOf) : [{ type: 'text', text: content }]

function partsOfReply(content: unknown): Part[] {
  const parts: Part[] = []
  for (const block of blocksOf(content)) {
    const { type, id, name } = block
    if (type === 'text') parts.push(...saidIfAny('reply', block.text))
    else if (type === 'thinking') parts.push(...saidIfAny('reasoning', block.thinking))
    else if (typeof id === 'string' && typeof name === 'string') parts.push(toolCall(id, name, block.input))
    else if (typeof block.tool_use_id === 'string') parts.push(toolResult(block.tool_use_id, block.content))
    else if (type !== 'redacted_thinking') parts.push(unknownRecord(`${type} block`, block))
  }
  return parts
}

function partsOfUser({ message, isMeta, isCompactSummary }: Row): Part[] {
  const parts: Part[] = []
  const written: unknown[] = []
  for (const block of blocksOf(message?.content)) {
    if (block.type !== 'tool_result') written.push(block)
    else parts.push(toolResult(String(block.tool_use_id), block.content, block.is_error === true))
  }
  if (written.length === 0) return parts
  if (isCompactSummary) return [...parts, note('Summary of the conversation so far', written)]
  const [, tag, inside] = OWN_MESSAGE.exec(String(fieldsOf(written[0]).text)) ?? []
  if (tag)
    return [...parts, note(tag === 'command-name' ? `Command: ${inside}` : tag.replaceAll('-', ' '), written)]
  return [...parts, isMeta ? note('Added by Claude Code', written) : said('user', written)]
}

export function partsOf(row: Row, raw: unknown): Part[] {
  const { type, subtype, message, attachment } = row
  if (BOOKKEEPING.has(type)) return []
  if (type === 'user' && message) return partsOfUser(row)
  if (type === 'assistant' && message)
    return message.model === NO_MODEL ? [note('Notice', message.content)] : partsOfReply(message.content)
  if (attachment)
    return SURROUNDINGS.test(attachment.type)
      ? []
      : [note(`Attached: ${attachment.type}`, fieldsOf(raw).attachment)]
  if (type !== 'system') return [unknownRecord(type, raw)]
  if (subtype === 'compact_boundary') return [note('Compacted', fieldsOf(raw).compactMetadata ?? raw)]
  return BOOKKEEPING.has(subtype ?? '')
    ? []
    : [note(`System: ${subtype ?? 'notice'}`, fieldsOf(raw).content || raw)]
}
