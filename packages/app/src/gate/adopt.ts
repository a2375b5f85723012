/** A call that a hook has decided already is recorded once, in its conversation's session. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Label } from "highwater/state"
import { lineAt } from "../ledger/View.js"
import type { Call } from "../model/Call.js"
import type { Admitter, AdmitOptions } from "./admit.js"
import type { Gate, GateError } from "./Gate.js"
import type { Announcement } from "./handoff.js"
import { isSettled, type Ticket, ticketOf } from "./Ticket.js"
import type { Workings } from "./Workings.js"

/** The wrapper knows more than the hook did: its pins, its servant, the client's roots. So it may still refuse. */
export const adopt = (
  { ledger, store }: Workings,
  { admit, check }: Pick<Gate, "admit"> & Pick<Admitter, "check">,
  call: Call,
  options: AdmitOptions,
  { session, seq, isSame }: Announcement
): Effect.Effect<Ticket, GateError> =>
  Effect.gen(function* () {
    const { record } = yield* lineAt(store, session, seq)
    const own = yield* check({ ...call, session }, { ...options, before: record })
    const wasAnswered = record.dialog === true || record.verdict !== "allow" || record.reason !== undefined
    const stands =
      own.verdict === "allow" ||
      (own.verdict === "ask" && wasAnswered) ||
      (record.forwarded && record.verdict === own.verdict)
    if (!isSame || !stands || (yield* isSettled(yield* ledger.view(session), { seq })))
      return yield* admit({ ...call, session }, options)
    const { approval, fingerprint, state } = record
    const spentAt = yield* Clock.currentTimeMillis
    const pass = approval && fingerprint ? { session, approval, fingerprint, upTo: state, spentAt } : undefined
    const ticket = ticketOf(session, record, pass)
    return { ...ticket, label: Label.join(ticket.label, own.label), named: true }
  })
