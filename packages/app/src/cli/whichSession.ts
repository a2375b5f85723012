/** Which client and session a command means when it is not told. */

import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { latestConversation } from "../ledger/conversations.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import * as Pointers from "../ledger/pointers.js"
import { sessionExists } from "../ledger/sessions.js"
import type { Failure } from "../model/causes.js"
import { CannotDo, WrongCall } from "./Error.js"
import { Locations, variable } from "./Locations.js"
import { foldId, ID_RULE } from "./values.js"

export const sessionFromEnvironment: Effect.Effect<SessionId | undefined, WrongCall> = Effect.flatMap(
  variable("HIGHWATER_SESSION"),
  (text) =>
    text === undefined
      ? Effect.succeed(undefined)
      : Effect.mapError(
          SessionId.option(foldId(text)),
          () => new WrongCall({ message: `HIGHWATER_SESSION must be ${ID_RULE}` })
        )
)

export const whichClient = (given: SessionId | undefined): Effect.Effect<SessionId, Failure, LedgerStore> =>
  Effect.gen(function* () {
    if (given !== undefined) return given
    const known = yield* Pointers.clients(yield* LedgerStore)
    if (known.length > 1 && !known.includes(Pointers.DEFAULT_CLIENT)) {
      return yield* new WrongCall({
        message: `there are several clients; add --client with one of ${known.join(", ")}`
      })
    }
    return (known.length === 1 ? known[0] : undefined) ?? Pointers.DEFAULT_CLIENT
  })

export const whichSession = (
  id: SessionId | undefined,
  client: SessionId | undefined
): Effect.Effect<SessionId, Failure, LedgerStore | Locations> =>
  Effect.gen(function* () {
    const named = id ?? (client === undefined ? yield* sessionFromEnvironment : undefined)
    if (named !== undefined) return named
    if ((yield* Locations).store !== undefined)
      return yield* new WrongCall({ message: "with --store, name the session" })
    const conversation =
      client === undefined ? yield* latestConversation(yield* LedgerStore, (yield* CurrentMachine).cwd) : undefined
    if (conversation !== undefined) return conversation
    const owner = yield* whichClient(client)
    return (yield* Pointers.peek(yield* LedgerStore, owner)) ?? owner
  })

/** For a command that would otherwise answer a mistyped id with silence. */
export const mustExist = (id: SessionId): Effect.Effect<SessionId, Failure, LedgerStore> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    if (yield* sessionExists(store, id)) return id
    const [problem, others] =
      id === Pointers.DEFAULT_CLIENT
        ? ["no conversation is on record in this folder", "the others"]
        : [`session ${id} has no records`, "those that have"]
    const step =
      (yield* store.sessions).length === 0
        ? "run `highwater init`, and start a conversation with your agent"
        : `\`highwater session list\` shows ${others}`
    return yield* new CannotDo({ message: `${problem}; ${step}` })
  })
