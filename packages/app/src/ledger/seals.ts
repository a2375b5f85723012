import type { KeyObject } from "node:crypto"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import type { SessionId } from "highwater/state"
import { GENESIS, type Line } from "../journal/Line.js"
import type { Failure } from "../model/causes.js"
import type { Transaction } from "./Batch.js"
import type { LedgerError } from "./Error.js"
import { Ledger } from "./Ledger.js"

const INTERVAL = "30 seconds"

/** Give `head` if the transaction has appended already. */
export const appendSeal = (
  transaction: Transaction,
  key: KeyObject,
  head = transaction.head
): Effect.Effect<Line, LedgerError> =>
  transaction.append({ type: "seal", head: head?.hash ?? GENESIS }, { signWith: key })

/** Signs the chain's head, and gives the seal, which is the new head. */
export const seal = (session: SessionId, key: KeyObject): Effect.Effect<Line, LedgerError, Ledger> =>
  Effect.flatMap(Ledger, (ledger) => ledger.transact(session, (transaction) => appendSeal(transaction, key)))

/** Seals what this process has written, at intervals and when the scope closes. */
export const keepSealed = <R>(
  loadKey: Effect.Effect<KeyObject, Failure, R>,
  /** A client gives a wrapper little time to leave. */
  patience: Duration.DurationInput = "2 seconds"
): Effect.Effect<void, never, Ledger | Scope.Scope | R> =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    const sealWritten = Effect.gen(function* () {
      for (const [session, last] of yield* ledger.written) {
        if (last.record.type === "seal") continue
        yield* Effect.catchAll(
          Effect.flatMap(loadKey, (key) => seal(session, key)),
          (error) => Effect.logWarning(`session ${session} was not sealed: ${error.message}`)
        )
      }
    })
    const lastSeal = Effect.forkDaemon(Effect.interruptible(Effect.timeoutOption(sealWritten, patience)))
    yield* Effect.addFinalizer(() => Effect.flatMap(lastSeal, Fiber.await))
    yield* Effect.forkScoped(Effect.forever(Effect.delay(sealWritten, INTERVAL)))
  })
