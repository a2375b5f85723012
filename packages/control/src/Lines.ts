/** Splits bytes at LF, before any decoding, so a character may straddle two chunks. */

import * as Effect from "effect/Effect"
import { LineTooLong } from "./Error.js"

const LF = 0x0a

/** Bounds the bookkeeping for a line that arrives a few bytes at a time. */
const MOST_PARTS = 4096

/**
 * Turns an effect that gives chunks, and undefined at the end, into one that gives the next whole lines, and none at
 * the end. Lines come without their LF, a final line needs none, and `limit` counts it.
 */
export const reader = <E>(
  read: Effect.Effect<Uint8Array | undefined, E>,
  limit: number
): Effect.Effect<Array<Buffer>, E | LineTooLong> => {
  let parts: Array<Buffer> = []
  let held = 0
  let overflowed = false

  const finish = (last: Buffer): Buffer => {
    const line = held === 0 ? last : Buffer.concat([...parts, last])
    parts = []
    held = 0
    return line
  }

  const split = (chunk: Buffer): Array<Buffer> => {
    const lines: Array<Buffer> = []
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(LF, start)
      const part = chunk.subarray(start, end < 0 ? chunk.length : end)
      overflowed = held + part.length >= limit
      if (overflowed) break
      if (end >= 0) lines.push(finish(part))
      else {
        held += part.length
        if (parts.push(part) > MOST_PARTS) parts = [Buffer.concat(parts)]
      }
      start += part.length + 1
    }
    return lines
  }

  const onChunk = (chunk: Uint8Array | undefined): Effect.Effect<Array<Buffer>, E | LineTooLong> => {
    if (chunk === undefined) return Effect.succeed(held === 0 ? [] : [finish(Buffer.alloc(0))])
    const lines = split(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length))
    return lines.length > 0 ? Effect.succeed(lines) : next
  }
  const readMore = Effect.flatMap(read, onChunk)
  const next: Effect.Effect<Array<Buffer>, E | LineTooLong> = Effect.suspend(() =>
    overflowed ? new LineTooLong({ limit }) : readMore
  )
  return next
}
