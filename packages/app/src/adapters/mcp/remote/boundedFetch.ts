import { AsyncLocalStorage } from "node:async_hooks"

export class MessageTooLong extends Error {}

/** What the SDK's transport has no way to be told of a request, or to tell. */
export interface Exchange {
  /** The SDK's encoding of the request, and the client's own bytes to send in its place. */
  readonly body?: readonly [encoded: string, original: Uint8Array]
  isEventStream?: boolean
  tooLong?: MessageTooLong
}

export const exchanges = new AsyncLocalStorage<Exchange>()

/** The SDK reads a body as fast as it comes and at any length. This fetch adds a limit and back-pressure. */
export const boundedFetch =
  (maxMessage: number, room: () => Promise<unknown>) =>
  async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const exchange = exchanges.getStore() ?? {}
    const response = await fetch(
      url,
      exchange.body !== undefined && exchange.body[0] === init?.body ? { ...init, body: exchange.body[1] } : init
    )
    if (response.body === null) return response
    const isEventStream = response.headers.get("content-type")?.includes("text/event-stream") === true
    exchange.isEventStream = isEventStream && response.status === 200
    let held = 0
    let ending = ""
    const limiter = new TransformStream<Uint8Array, Uint8Array>({
      transform: async (chunk, controller) => {
        await room()
        held += chunk.length
        const text = isEventStream ? ending + Buffer.from(chunk).toString("latin1") : ""
        const eventEnd = Math.max(text.lastIndexOf("\n\n"), text.lastIndexOf("\n\r\n"))
        if (eventEnd >= 0) held = text.length - eventEnd
        ending = text.slice(-2)
        if (held <= maxMessage) return controller.enqueue(chunk)
        exchange.tooLong = new MessageTooLong(
          `sent a message that is longer than the limit of ${maxMessage} bytes (--max-message)`
        )
        throw exchange.tooLong
      }
    })
    return new Response(response.body.pipeThrough(limiter), response)
  }
