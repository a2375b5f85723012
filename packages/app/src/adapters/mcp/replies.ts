/** The answers that highwater gives in a peer's place. */

import type { GateError } from "../../gate/Gate.js"
import type { LedgerError } from "../../ledger/Error.js"
import type { Machine } from "../../model/Machine.js"
import { withFullDocPaths } from "../../model/printable.js"
import { encode, type Id, type Invalid } from "./Message.js"

const REFUSED = -31001
const INTERNAL = -32603

export interface Refusal {
  readonly text: string
  readonly data: { readonly verdict: "ask" | "deny"; readonly reason: string; readonly approval?: string | undefined }
}

export const denial = (what: string, reason: string): Refusal => ({
  text: `highwater ${what}: ${reason}. Only the person can put this right.`,
  data: { verdict: "deny", reason }
})

export const refusalOf = (error: GateError): Refusal =>
  error._tag === "Refused"
    ? { text: error.message, data: { verdict: error.verdict, reason: error.reason, approval: error.approval } }
    : denial("refused the call", error.message)

export const withholding = (error: LedgerError): Refusal =>
  denial("withheld the result of a call that may have run", error.message)

/** No `structuredContent`: one SDK would validate it against the tool's schema even in an error. */
export const refuse = (
  { id, method }: { readonly id: Id | null; readonly method: string },
  { data, ...refusal }: Refusal,
  machine: Machine
): Buffer => {
  const text = withFullDocPaths(refusal.text, machine)
  return method === "tools/call"
    ? encode({
        id,
        result: {
          resultType: "complete",
          content: [{ type: "text", text }],
          isError: true,
          _meta: { "highwater/refusal": data }
        }
      })
    : encode({ id, error: { code: REFUSED, message: text, data } })
}

export const reject = ({ id, code, detail }: Invalid): Buffer =>
  encode({ id, error: { code, message: `highwater did not forward the message: ${detail}` } })

export const fail = (id: Id, cause: string): Buffer =>
  encode({ id, error: { code: INTERNAL, message: `highwater: ${cause}` } })
