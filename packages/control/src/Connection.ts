import type { Readable, Writable } from "node:stream"
import * as Effect from "effect/Effect"
import { TransportError } from "./Error.js"

/** Bytes in both directions, each with back-pressure. */
export interface Connection {
  /** The next chunk, or undefined once the peer has finished. One fiber reads at a time. */
  readonly read: Effect.Effect<Uint8Array | undefined, TransportError>
  /** Waits for room, then takes all of its parts at once: an interrupted write has written nothing. */
  readonly write: (...parts: ReadonlyArray<Uint8Array | string>) => Effect.Effect<void, TransportError>
  /** Ends the writing half, and waits until the peer has taken what was written. */
  readonly end: Effect.Effect<void>
  /** Closes both halves, giving unsent bytes a second to leave. */
  readonly close: Effect.Effect<void>
}

/** A peer that exits with bytes unread resets the connection. That is still its end. */
const isHangUp = (error: Error): boolean => "code" in error && (error.code === "ECONNRESET" || error.code === "EPIPE")

const reading = (stream: Readable): Connection["read"] => {
  const chunks: Array<Uint8Array> = []
  let ending: Connection["read"] | undefined
  let waiter: ((next: Connection["read"]) => void) | undefined
  const wake = (next: Connection["read"]): void => {
    const resume = waiter
    waiter = undefined
    resume?.(next)
  }
  const finish = (cause?: Error): void => {
    ending ??=
      cause === undefined || isHangUp(cause)
        ? Effect.succeed(undefined)
        : Effect.fail(new TransportError({ operation: "read", cause }))
    wake(ending)
  }
  stream.on("data", (chunk: Uint8Array) => {
    if (waiter !== undefined) return wake(Effect.succeed(chunk))
    chunks.push(chunk)
    stream.pause()
  })
  stream
    .on("error", finish)
    .on("end", finish)
    .on("close", () => finish())
  const forget = Effect.sync(() => {
    waiter = undefined
  })
  return Effect.async((resume) => {
    if (chunks.length > 0) return resume(Effect.succeed(chunks.shift()))
    if (ending !== undefined) return resume(ending)
    waiter = resume
    stream.resume()
    return forget
  })
}

/** Past this, the peer may as well start on what there is. */
const GATHERED_BYTES = 3072

const writing = (stream: Writable): Pick<Connection, "write" | "end"> => {
  const waiters = new Set<() => void>()
  let failure: Error | undefined
  const wakeAll = (): void => waiters.forEach((wake) => wake())
  const fail = (cause: Error): void => {
    failure ??= cause
    wakeAll()
  }
  stream.on("drain", wakeAll).on("finish", wakeAll).on("error", fail)
  stream.on("close", () => fail(new Error("the connection is closed")))
  const changed = Effect.async<void>((resume) => {
    const wake = (): void => {
      waiters.delete(wake)
      resume(Effect.void)
    }
    waiters.add(wake)
    return Effect.sync(() => waiters.delete(wake))
  })
  // The first write of a turn leaves at once. Those that follow it leave together, in one system call.
  const gather = (): void => {
    if (stream.writableCorked > 0) return
    stream.cork()
    process.nextTick(() => stream.uncork())
  }
  const write: Connection["write"] = (...parts) =>
    Effect.suspend(() => {
      if (stream.writableEnded) failure ??= new Error("the connection is closed")
      if (failure !== undefined) return new TransportError({ operation: "write", cause: failure })
      if (stream.writableNeedDrain) return Effect.zipRight(changed, write(...parts))
      if (parts.length > 1) gather()
      for (const part of parts) stream.write(part)
      if (stream.writableLength > GATHERED_BYTES) stream.uncork()
      gather()
      return Effect.void
    })
  const end: Effect.Effect<void> = Effect.suspend(() => {
    if (!stream.writableEnded) stream.end()
    return stream.writableLength === 0 || stream.destroyed ? Effect.void : Effect.zipRight(changed, end)
  })
  return { write, end }
}

/** Adapts a socket, or a pair of pipes. Unlike `NodeStream`, a chunk reaches its reader in one fiber step. */
export const fromStreams = (readable: Readable, writable: Writable): Connection => {
  const { write, end } = writing(writable)
  const destroy = Effect.sync(() => {
    writable.destroy()
    readable.destroy()
  })
  // A real timer, so that closing ends under a test clock too.
  const patience = Effect.async<void>((resume) => {
    const timer = setTimeout(() => resume(Effect.void), 1000)
    return Effect.sync(() => clearTimeout(timer))
  })
  const flush = Effect.race(Effect.interruptible(end), Effect.interruptible(patience))
  return {
    read: reading(readable),
    write,
    end,
    close: Effect.ensuring(
      Effect.suspend(() => (writable.writableLength === 0 ? end : flush)),
      destroy
    )
  }
}
