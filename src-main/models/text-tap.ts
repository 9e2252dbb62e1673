import type { LanguageModelMiddleware } from 'ai'

export type OnText = (channel: 'reply' | 'reasoning', text: string) => void

type Stream = Awaited<ReturnType<NonNullable<LanguageModelMiddleware['wrapStream']>>>['stream']
type Part = Stream extends ReadableStream<infer Item> ? Item : never
type Delta = Extract<Part, { type: 'text-delta' | 'reasoning-delta' }>

const isDelta = (part: Part | undefined): part is Delta =>
  part?.type === 'text-delta' || part?.type === 'reasoning-delta'

/**
 * Takes streamed text straight from the provider, and passes each run of it on in one piece. The SDK
 * sends every part through a dozen web streams, which for many workers at once would fill the event loop.
 */
export function textTap(onText: OnText): LanguageModelMiddleware {
  return {
    async wrapStream({ doStream }) {
      const { stream, ...result } = await doStream()
      const reader = stream.getReader()
      const pull = async (controller: ReadableStreamDefaultController<Part>) => {
        let joined: Delta | undefined
        for (;;) {
          const { done, value: part } = await reader.read()
          if (isDelta(part)) {
            onText(part.type === 'text-delta' ? 'reply' : 'reasoning', part.delta)
            if (joined?.type === part.type && joined.id === part.id && !part.providerMetadata) {
              joined.delta += part.delta
              continue
            }
          }
          if (joined) controller.enqueue(joined)
          if (!isDelta(part)) return done ? controller.close() : controller.enqueue(part)
          joined = { ...part }
        }
      }
      return { ...result, stream: new ReadableStream({ pull, cancel: (reason) => reader.cancel(reason) }) }
    },
  }
}
