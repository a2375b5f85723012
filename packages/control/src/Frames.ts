import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Connection } from "./Connection.js"
import { ChannelClosed, type LineTooLong, type Malformed, type TransportError } from "./Error.js"
import * as Lines from "./Lines.js"
import * as Wire from "./Wire.js"

export type SendError = ChannelClosed | LineTooLong | Malformed

/** A connection seen as lines in and envelopes out. The handshake and the session read from the same one. */
export interface Frames {
  /** The next lines, or none at the end. */
  readonly readLines: Effect.Effect<Array<Buffer>, LineTooLong | TransportError>
  /** One line. Any that came with it stay for the next read. */
  readonly readLine: Effect.Effect<Buffer | undefined, LineTooLong | TransportError>
  readonly write: (envelope: Omit<Wire.Envelope, "ts">) => Effect.Effect<void, SendError>
  readonly close: Effect.Effect<void>
}

export const make = (connection: Connection, clock: Clock.Clock): Frames => {
  const read = Lines.reader(connection.read, Wire.MAX_FRAME_BYTES)
  let early: Array<Buffer> = []
  const readLines = Effect.suspend(() => (early.length > 0 ? Effect.succeed(early.splice(0)) : read))
  let stamp = { millis: NaN, text: "" }
  const timestamp = (): string => {
    const millis = clock.unsafeCurrentTimeMillis()
    if (millis !== stamp.millis) stamp = { millis, text: new Date(millis).toISOString() }
    return stamp.text
  }
  const closed = (): Effect.Effect<never, ChannelClosed> => new ChannelClosed()
  return {
    readLines,
    readLine: Effect.map(readLines, ([first, ...rest]) => {
      early = rest
      return first
    }),
    write: ({ v, type, id, re, payload }) =>
      Effect.suspend((): Effect.Effect<void, SendError> => {
        const line = Wire.encode({ v, type, id, re, ts: timestamp(), payload })
        return Either.isLeft(line) ? line.left : Effect.catchAll(connection.write(line.right), closed)
      }),
    close: connection.close
  }
}
