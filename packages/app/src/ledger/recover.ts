import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Label, type SessionId, SessionState } from "highwater/state"
import { Chain } from "../journal/Chain.js"
import type { Line } from "../journal/Line.js"
import type { LedgerError } from "./Error.js"
import { Ledger } from "./Ledger.js"
import { LedgerStore } from "./LedgerStore.js"
import { lastReset, noteReset } from "./resets.js"

/** What is wrong with each part of a session, if anything. */
export interface Diagnosis {
  readonly state: string | undefined
  readonly journal: string | undefined
}

export const diagnose = (store: LedgerStore, session: SessionId): Effect.Effect<Diagnosis, LedgerError> =>
  Effect.gen(function* () {
    let journal: string | undefined
    // Whose key signed is for verify to judge. It is no reason to start a new chain.
    const chain = new Chain(session, { required: [], local: undefined }, ({ kind, message }) => {
      if (kind !== "signature") journal ??= message
    })
    yield* Stream.runForEach(store.lines(session), (lines) =>
      Effect.sync(() => lines.forEach((line) => chain.add(line)))
    ).pipe(Effect.catchAll(({ message }) => Effect.sync(() => (journal ??= message))))
    const state = yield* Effect.match(store.readState(session), {
      onFailure: (error) => (error._tag === "Unreadable" ? error.detail : error.message),
      onSuccess: (found) => (SessionState.covers(found, chain.state) ? undefined : "it is lower than the journal's")
    })
    if (chain.records === 0 && state === undefined && (yield* store.hasState(session))) {
      if ((yield* lastReset(store, session)).kind !== "removed") journal ??= "it is missing"
    }
    return { state, journal }
  })

/** Sets the damaged parts aside and goes on at the highest state, since nobody knows what the session had seen. */
export const recover = (session: SessionId): Effect.Effect<Line, LedgerError, Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const reasons = yield* store.locked(session)(
      Effect.gen(function* () {
        const found = yield* diagnose(store, session)
        const setAside = (part: keyof Diagnosis): Effect.Effect<Array<string>, LedgerError> =>
          found[part] === undefined
            ? Effect.succeed([])
            : Effect.map(store.setAside(session, part), (name) => [
                `the ${part}: ${found[part]}${name === undefined ? "" : ` (kept as ${name})`}`
              ])
        const ofState = yield* setAside("state")
        // Before the journal goes: at no moment may the session look new.
        yield* store.raise(session, SessionState.initial, Label.highest)
        yield* noteReset(store, session, "recovered")
        return [...ofState, ...(yield* setAside("journal"))]
      })
    )
    const entry = { type: "recovery", reason: reasons.join("; ") || "no damage was found" }
    return yield* (yield* Ledger).transact(session, (transaction) =>
      transaction.append(entry, { label: Label.highest })
    )
  })
