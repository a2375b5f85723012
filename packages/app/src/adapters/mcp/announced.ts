/** A call that a hook has decided already is recorded once, in its conversation's session. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Label } from "highwater/state"
import type { AdmitOptions } from "../../gate/admit.js"
import { Gate, type GateError } from "../../gate/Gate.js"
import { type Announcement, makeTakeAnnouncement } from "../../gate/handoff.js"
import { isSettled, type Ticket, ticketOf } from "../../gate/Ticket.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { lineAt } from "../../ledger/View.js"
import type { Call } from "../../model/Call.js"
import { textField } from "../../model/json.js"

export type Admit = (call: Call, options: AdmitOptions, params: unknown) => Effect.Effect<Ticket, GateError>

/** The id that the client gave the hook too. */
const idIn = (params: unknown): string | undefined =>
  textField(params, "_meta", "claudecode/toolUseId") ?? textField(params, "_meta", "callId")

export const makeAdmit = (
  gate: Gate,
  home: string,
  client: string
): Effect.Effect<Admit, never, FileSystem.FileSystem | Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const [fs, ledger, store] = [yield* FileSystem.FileSystem, yield* Ledger, yield* LedgerStore]
    const takeAnnouncement = makeTakeAnnouncement(fs, home, client)

    /** The wrapper knows more than the hook did: its pins, its servant, the client's roots. So it may still refuse. */
    const adopt = (call: Call, options: AdmitOptions, { session, seq, isSame }: Announcement) =>
      Effect.gen(function* () {
        const { record } = yield* lineAt(store, session, seq)
        const own = yield* gate.check({ ...call, session }, { ...options, before: record })
        const wasAnswered = record.dialog === true || record.verdict !== "allow" || record.reason !== undefined
        const stands =
          own.verdict === "allow" ||
          (own.verdict === "ask" && wasAnswered) ||
          (record.forwarded && record.verdict === own.verdict)
        if (!isSame || !stands || (yield* isSettled(yield* ledger.view(session), seq)))
          return yield* gate.admit({ ...call, session }, options)
        const { approval, fingerprint, state } = record
        const spentAt = yield* Clock.currentTimeMillis
        const ticket = ticketOf(
          session,
          record,
          approval && fingerprint ? { session, approval, fingerprint, upTo: state, spentAt } : undefined
        )
        return { ...ticket, label: Label.join(ticket.label, own.label), named: true }
      })

    return (call, options, params) => {
      // A further round of a call stays in the session of the first.
      if (options.resumes?.named) return gate.admit({ ...call, session: options.resumes.session }, options)
      return Effect.flatMap(
        takeAnnouncement({ tool: call.tool, arguments: call.arguments, id: idIn(params) }),
        (found) => (found === undefined ? gate.admit(call, options) : adopt(call, options, found))
      )
    }
  })
