/** A request that waits, in words for the person who decides. */

import * as Effect from "effect/Effect"
import { describeOrigin, provenanceOf } from "../../../gate/provenance.js"
import { describeRaise } from "../../../gate/Refused.js"
import type { Waiting } from "../../../gate/waiting.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { payloadText } from "../../../ledger/payloadText.js"
import { lineAt } from "../../../ledger/View.js"
import { callName, commandOf } from "../../../model/Call.js"
import type { Failure } from "../../../model/causes.js"
import { lossyNumbers } from "../../../model/json.js"
import { counted } from "../../../model/printable.js"
import { recordedCall } from "../../../model/recordedCall.js"

export const ageOf = ({ ask }: Waiting, now: number): string => {
  const minutes = Math.floor((now - Date.parse(ask.ts)) / 60_000)
  return minutes < 1 ? "just now" : `${counted(minutes, "minute")} ago`
}

/** Nothing of the call is left out or shortened. */
export const describeRequest = (waiting: Waiting): Effect.Effect<Array<string>, Failure, Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const [{ view, ask }, ledger] = [waiting, yield* Ledger]
    // Read again, since nobody may approve a call whose arguments cannot be shown.
    const payload = ask.payload === undefined ? "" : String(yield* ledger.read(ask.payload))
    const call = recordedCall(ask, payload)
    const command = call.shell === undefined ? undefined : commandOf(call)
    const maker =
      ask.call === undefined ? undefined : (yield* lineAt(yield* LedgerStore, view.session, ask.call)).record
    const behind = maker && commandOf(recordedCall(maker, (yield* payloadText(ledger, maker)) ?? ""))
    return [
      `Call       ${callName(ask)}`,
      ...(command === undefined
        ? [`Arguments  ${lossyNumbers(payload).length > 0 ? payload : JSON.stringify(call.arguments ?? {})}`]
        : [`Command    ${command}`, `Folder     ${call.cwd}`]),
      ...(behind === undefined ? [] : [`Made by    ${behind}`]),
      `Why        ${ask.reason}`,
      ...(yield* provenanceOf(ledger, view, ask, call)).map(
        (each) => `Sends to   ${each.destination}, which ${describeOrigin(each)}`
      ),
      `Session    ${view.session}`,
      ...(yield* view.walk("raise")).reverse().map((record) => `           ${describeRaise(record)}`)
    ]
  })
