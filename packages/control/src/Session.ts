import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Dispatcher from "./Dispatcher.js"
import { ChannelClosed, type ChannelError, Flooded, Malformed } from "./Error.js"
import type { Frames, SendError } from "./Frames.js"
import type * as Payload from "./Payload.js"
import * as Wire from "./Wire.js"

/** By frame type. A handler's failure ends the channel, so answer a bad payload instead of failing on it. */
export type Handlers<E = never, R = never> = Readonly<
  Record<string, (frame: Wire.Envelope) => Effect.Effect<unknown, E, R>>
>

/** What both ends can do once the hello has passed. */
export interface Endpoint {
  readonly version: number
  /** Sends a notification or, given `re`, the response to that request. */
  readonly send: (
    type: string,
    payload?: unknown,
    options?: { readonly re?: string | undefined }
  ) => Effect.Effect<void, SendError>
  /** Gives the response as it is, an error payload included. `serve` must be running to receive it. */
  readonly request: (type: string, payload?: unknown) => Effect.Effect<Wire.Envelope, SendError>
  /** The read loop. It succeeds at EOF, once its handlers have finished, and closes the channel however it ends. */
  readonly serve: <E = never, R = never>(handlers: Handlers<E, R>) => Effect.Effect<void, E | ChannelError, R>
  readonly close: Effect.Effect<void>
}

/** The host's end. */
export interface Session extends Endpoint {
  readonly hello: Payload.Hello
  readonly ack: (mode: Payload.Mode, config?: Partial<Payload.EffectiveConfig>) => Effect.Effect<void, SendError>
}

type Answer = Effect.Effect<Wire.Envelope, ChannelClosed>

/** Reading pauses here, unless an answer is awaited: it may lie behind the backlog. */
const PAUSE_BYTES = 1024 * 1024
const FLOOD_BYTES = 32 * 1024 * 1024

export const makeEndpoint = (frames: Frames, version: number, idPrefix: string): Endpoint => {
  const pending = new Map<string, (answer: Answer) => void>()
  const mayRead = Effect.unsafeMakeLatch(true)
  let requests = 0
  let ended = false

  const endRequests = Effect.sync(() => {
    ended = true
    pending.forEach((answer) => answer(Effect.fail(new ChannelClosed())))
  })
  const close = Effect.all([endRequests, mayRead.open, frames.close], { discard: true })
  const send: Endpoint["send"] = (type, payload, options) =>
    frames.write({ v: version, type, re: options?.re, payload })

  const request: Endpoint["request"] = (type, payload) =>
    Effect.suspend(() => {
      if (ended) return new ChannelClosed()
      const id = `${idPrefix}${++requests}`
      let early: Answer | undefined
      let resume = (answer: Answer): void => void (early = answer)
      pending.set(id, (answer) => resume(answer))
      mayRead.unsafeOpen()
      const answer = () =>
        Effect.async<Wire.Envelope, ChannelClosed>((waiter) =>
          early === undefined ? void (resume = waiter) : waiter(early)
        )
      return Effect.onError(Effect.flatMap(frames.write({ v: version, type, id, payload }), answer), () =>
        Effect.sync(() => pending.delete(id))
      )
    })

  const settle = (re: string, frame: Wire.Envelope): boolean => {
    pending.get(re)?.(Effect.succeed(frame))
    return pending.delete(re)
  }

  const unhandled = ({ type, id, re }: Wire.Envelope): Effect.Effect<void> => {
    const name = JSON.stringify(type.slice(0, 80))
    if (re !== undefined) return Effect.logWarning(`dropped a late control response of type ${name}`)
    if (id === undefined) return Effect.logWarning(`ignored a control notification of unknown type ${name}`)
    return Effect.ignore(send("error", { error: "unsupported", type }, { re: id }))
  }

  const serve = <E, R>(handlers: Handlers<E, R>): Effect.Effect<void, E | ChannelError, R> =>
    Effect.gen(function* () {
      const dispatcher = yield* Dispatcher.make<E, R>((backlog) => {
        if (backlog < PAUSE_BYTES) mayRead.unsafeOpen()
      })

      const route = (lines: ReadonlyArray<Buffer>): Malformed | undefined => {
        for (const line of lines) {
          const decoded = Wire.decode(line)
          if (Either.isLeft(decoded)) return decoded.left
          const frame = decoded.right
          if (frame.v !== version) return new Malformed({ detail: `its version is ${frame.v}, not ${version}` })
          if (frame.re !== undefined && settle(frame.re, frame)) continue
          const handler =
            frame.re === undefined && Object.hasOwn(handlers, frame.type) ? handlers[frame.type] : undefined
          const work = Effect.suspend((): Effect.Effect<unknown, E, R> => (handler ?? unhandled)(frame))
          dispatcher.add(work, line.length, frame.id === undefined)
        }
        return undefined
      }

      const readOn: Effect.Effect<void, ChannelError> = Effect.flatMap(frames.readLines, (lines) => {
        if (lines.length === 0) return endRequests
        const malformed = route(lines)
        dispatcher.flush()
        if (malformed !== undefined) return malformed
        if (dispatcher.backlog() > FLOOD_BYTES) return new Flooded({ limit: FLOOD_BYTES })
        if (dispatcher.backlog() < PAUSE_BYTES || pending.size > 0 || ended) return readOn
        mayRead.unsafeClose()
        return mayRead.whenOpen(readOn)
      })

      yield* Effect.raceFirst(dispatcher.failure, Effect.zipRight(readOn, dispatcher.drained))
    }).pipe(Effect.scoped, Effect.ensuring(close))

  return { version, send, request, serve, close }
}
