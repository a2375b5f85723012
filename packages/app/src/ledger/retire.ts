import * as Effect from "effect/Effect"
import { Label, SessionId } from "highwater/state"
import type { LedgerError } from "./Error.js"
import { LedgerStore } from "./LedgerStore.js"
import { noteReset } from "./resets.js"
import { load } from "./View.js"

/** Removes a session's records and leaves its state, so that its id can never come back clean. */
export const retire = (store: LedgerStore, session: SessionId): Effect.Effect<void, LedgerError> =>
  store.locked(session)(
    Effect.gen(function* () {
      // This fails on a lowered state, whose only witness is the journal that is about to go.
      const { state } = yield* load(store, session)
      yield* store.raise(session, state, Label.lowest)
      yield* noteReset(store, session, "removed")
      yield* store.removeJournals(session)
    })
  )
