/** Both halves of a call around an effect or a stream. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import type { Gate } from "./Gate.js"
import { recordableOutcome } from "./recordable.js"
import type { Ticket } from "./Ticket.js"

/** Past this, a stream's further chunks are passed on and not kept. */
const MOST_CHUNKS = 100_000

export const makeGuards = ({ admit, settle }: Pick<Gate, "admit" | "settle">): Pick<Gate, "guard" | "guardStream"> => {
  const settleOutcome = (ticket: Ticket, outcome: Parameters<typeof recordableOutcome>[0], cutShort?: string) => {
    const { bytes, unkept = cutShort } = recordableOutcome(outcome)
    return settle(ticket, bytes, undefined, { unkept })
  }
  return {
    guard: (call, effect) =>
      Effect.uninterruptibleMask((restore) =>
        Effect.gen(function* () {
          // An interruption takes the call back until it is recorded. From then on its effect always begins.
          let [wanted, recorded, begun] = [true, false, false]
          const admitting = yield* Effect.forkDaemon(admit(call, { isWanted: () => (recorded = wanted) }))
          const waited = yield* Effect.exit(restore(Fiber.await(admitting)))
          wanted = Exit.isSuccess(waited)
          if (Exit.isFailure(waited) && !recorded) return yield* Effect.failCause(waited.cause)
          const ticket = yield* Fiber.join(admitting)
          const begin = Effect.suspend(() => {
            begun = true
            return effect
          })
          const exit = yield* Effect.exit(restore(begin))
          const own = begun
            ? exit
            : yield* Effect.fork(Effect.interruptible(begin)).pipe(
                Effect.zipLeft(Effect.yieldNow()),
                Effect.flatMap(Fiber.interrupt)
              )
          yield* settleOutcome(ticket, Exit.isSuccess(own) ? { result: own.value } : { error: Cause.pretty(own.cause) })
          return yield* exit
        })
      ).pipe(Effect.withSpan("Gate.guard", { captureStackTrace: false })),
    guardStream: (call, stream) =>
      Effect.gen(function* () {
        const chunks: Array<unknown> = []
        let count = 0
        // The session rose with the call, so a failure to keep the result withholds nothing.
        const keep = (ticket: Ticket) =>
          Effect.catchAll(
            settleOutcome(
              ticket,
              { result: chunks },
              count > MOST_CHUNKS ? `only its first ${MOST_CHUNKS} chunks were kept` : undefined
            ),
            Effect.logWarning
          )
        yield* Effect.acquireRelease(admit(call, { raises: true }), keep)
        return Stream.tap(stream, (chunk) => Effect.sync(() => ++count <= MOST_CHUNKS && chunks.push(chunk)))
      }).pipe(Stream.unwrapScoped)
  }
}
