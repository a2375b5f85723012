/** Both halves of a call around an effect or a stream. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import { Label } from "highwater/state"
import { claimedLabel } from "../classify/claimedLabel.js"
import type { Gate } from "./Gate.js"
import { recordableText } from "./recordable.js"
import type { Ticket } from "./Ticket.js"

/** Past this, a stream's further chunks are passed on and not kept. */
const KEPT_OF_STREAM = 8 * 1024 * 1024

/** Holds a stream's first chunks as JSON, so that none of the program's own values stays in memory. */
const makeKeeper = () => {
  const parts: Array<string> = []
  let size = 0
  let unkept: string | undefined
  return {
    add: (chunk: unknown): void => {
      if (unkept !== undefined) return
      const { text, unkept: why } = recordableText(chunk ?? null)
      size += text.length + 1
      unkept =
        why ?? (size > KEPT_OF_STREAM ? `only its first ${parts.length} chunks were kept, up to 8 MiB` : undefined)
      if (unkept === undefined) parts.push(text)
    },
    kept: () => ({ bytes: Buffer.from(`{"result":[${parts.join(",")}]}`), unkept })
  }
}

/** A result can raise its own label, as a server's can. */
export const settleOutcome = (
  settle: Gate["settle"],
  ticket: Ticket,
  outcome: { readonly result: unknown } | { readonly error: string }
): ReturnType<Gate["settle"]> => {
  const { text, unkept } = recordableText(outcome)
  return settle(ticket, Buffer.from(text), claimedLabel("result" in outcome ? outcome.result : undefined), { unkept })
}

export const makeGuards = ({
  admit,
  settle,
  observe
}: Pick<Gate, "admit" | "settle" | "observe">): Pick<Gate, "guard" | "guardStream"> => {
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
          yield* settleOutcome(
            settle,
            ticket,
            Exit.isSuccess(own) ? { result: own.value } : { error: Cause.pretty(own.cause) }
          )
          return yield* exit
        })
      ).pipe(Effect.withSpan("Gate.guard", { captureStackTrace: false })),
    guardStream: (call, stream) =>
      Effect.gen(function* () {
        const keeper = makeKeeper()
        // The session rose with the call, so a failure to keep the result withholds nothing.
        const keep = (ticket: Ticket) => {
          const { bytes, unkept } = keeper.kept()
          return Effect.catchAll(settle(ticket, bytes, undefined, { unkept }), Effect.logWarning)
        }
        const during = yield* Effect.acquireRelease(admit(call, { raises: true }), keep)
        return Stream.tap(stream, (chunk) => {
          keeper.add(chunk)
          const label = claimedLabel(chunk)
          return label === Label.lowest
            ? Effect.void
            : observe(
                { type: "message", reason: "a chunk's own label" },
                { label, during, sessions: [during.session], ifItRaises: true }
              )
        })
      }).pipe(Stream.unwrapScoped)
  }
}
