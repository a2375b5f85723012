/** What a conversation's journal says of its commands and its refusals. */

import * as Effect from "effect/Effect"
import type { LedgerError } from "../ledger/Error.js"
import type { Ledger } from "../ledger/Ledger.js"
import { payloadText } from "../ledger/payloadText.js"
import type { View } from "../ledger/View.js"
import type { Confiner } from "../model/Action.js"
import type { JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"

const CALLS_SEARCHED = 200

/** Who confined the latest command that needed a sandbox. Undefined if none of the latest calls ran one. */
export const latestConfiner = (ledger: Ledger, view: View): Effect.Effect<Confiner | undefined, LedgerError> =>
  Effect.gen(function* () {
    const isRun = ({ type, forwarded, dialog }: JournalRecord): boolean =>
      type === "call" && (forwarded === true || dialog === true)
    const found = yield* view.search('"type":"call"', (records) => records.length >= CALLS_SEARCHED)
    for (const record of found.slice(0, CALLS_SEARCHED).filter(isRun)) {
      if (record.confined === "highwater" || record.confined === "client") return { by: record.confined }
      const { sandbox } = recordedCall(record, (yield* payloadText(ledger, record)) ?? "")
      if (sandbox?.by === "nobody") return sandbox
      if (sandbox?.by === "highwater" && !sandbox.isSpared) return { by: "nobody", why: "the policy says so" }
    }
    return undefined
  })

export interface Refusals {
  readonly add: (record: JournalRecord) => void
  /** The calls that did not run, and whether the journal has lost records that could have named more. */
  readonly result: () => { readonly refused: Array<JournalRecord>; readonly hasGap: boolean }
}

/** A question in the client's dialog is a refusal until its call has been seen to run. */
export const makeRefusals = (): Refusals => {
  const refused = new Map<number, JournalRecord>()
  let hasGap = false
  return {
    add: (record) => {
      if (record.type === "call" && record.forwarded === false) refused.set(record.seq, record)
      if (record.type === "approval" && record.spent) refused.delete(record.call ?? -1)
      hasGap ||= record.type === "recovery" || record.type === "removal"
    },
    result: () => ({ refused: [...refused.values()], hasGap })
  }
}
