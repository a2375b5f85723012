/** Which sessions have a call that waits, so that nobody has to open them all. The journal alone says what still does. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { payloadText } from "../ledger/payloadText.js"
import { openingOf } from "../ledger/sessions.js"
import type { View } from "../ledger/View.js"
import type { Call } from "../model/Call.js"
import { EXEC_CLIENT } from "../model/conversation.js"
import type { JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { LIFETIME_MILLIS, stillNeeded, waitingIn } from "./approvals.js"

const FOLDER = "waiting"

export interface Waiting {
  readonly view: View
  readonly ask: JournalRecord
  readonly call: Call
  /** The call's own bytes. Empty if they were erased. */
  readonly payload: string
}

const notes = ({ documents }: LedgerStore) =>
  Effect.map(documents.list(FOLDER), (names) =>
    names.map((name) => {
      const [, until, approval, session = ""] = /^(\d+)\.(\w+)\.(.*)\.ask$/.exec(name) ?? []
      return { name, until: Number(until), approval, session }
    })
  )

/** A failure loses nothing: `--session` still finds the call, and it is noted when it is made again. */
export const noteWaiting = (
  store: LedgerStore,
  { session, approval, ts, expires }: JournalRecord
): Effect.Effect<void> =>
  Effect.gen(function* () {
    const now = Date.parse(ts)
    const until = expires === undefined ? now + LIFETIME_MILLIS : Date.parse(expires)
    const { documents } = store
    yield* documents.locked(documents.write(`${FOLDER}/${until}.${approval}.${session}.ask`, "\n"))
    const lapsed = (yield* notes(store)).filter((note) => note.until < now).slice(0, 8)
    for (const { name } of lapsed) yield* documents.remove?.(`${FOLDER}/${name}`) ?? Effect.void
  }).pipe(Effect.ignore)

const candidates = (store: LedgerStore, now: number, approval: string | undefined) =>
  Effect.map(notes(store), (all) =>
    all
      .filter((note) => note.until > now && (approval ?? note.approval) === note.approval)
      .map(({ session }) => session)
      .filter((session) => SessionId.is(session))
  )

export const findWaiting = (
  ledger: Ledger,
  store: LedgerStore,
  only: { readonly session?: SessionId | undefined; readonly approval?: string | undefined }
): Effect.Effect<Array<Waiting>, LedgerError> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    const inSession = (session: SessionId) =>
      Effect.gen(function* () {
        const view = yield* ledger.view(session)
        // Nothing can go on in the session of an exec that has ended.
        if (view.head?.record.type === "seal" && (yield* openingOf(store, session))?.client === EXEC_CLIENT) return []
        const asks =
          only.approval === undefined
            ? yield* stillNeeded(view, now)
            : (yield* waitingIn(view, now)).filter(({ approval }) => approval === only.approval)
        return yield* Effect.forEach(asks, (ask) =>
          Effect.map(payloadText(ledger, ask), (payload = "") => ({
            view,
            ask,
            payload,
            call: recordedCall(ask, payload)
          }))
        )
        // One session's damage must not hold up the others.
      }).pipe(Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(message), [])))
    const sessions = only.session === undefined ? new Set(yield* candidates(store, now, only.approval)) : [only.session]
    return (yield* Effect.forEach(sessions, inSession)).flat().sort((a, b) => a.ask.ts.localeCompare(b.ask.ts))
  })
