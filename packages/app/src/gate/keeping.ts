/** What is left out of the journal, unless the policy says `keep: { secrets: true }`. */

import * as Effect from "effect/Effect"
import { Digest } from "highwater/blobs"
import type { Transaction } from "../ledger/Batch.js"
import type { Ledger } from "../ledger/Ledger.js"
import type { Reading } from "./policyFiles.js"

const UNKEPT = "the policy keeps nothing that may hold a secret"

/** A call stays, since the person must see what they approve, and a sandbox runs the command that its record holds. */
const withoutSecrets = (transaction: Transaction): Transaction => ({
  ...transaction,
  append: (entry, options = {}) => {
    const { payload, label } = options
    const isSecret = transaction.state.taint === "secret" || label?.class === "secret" || entry.class === "secret"
    return payload === undefined || !isSecret || entry.type === "call" || entry.type === "prompt"
      ? transaction.append(entry, options)
      : transaction.append(
          { ...entry, digest: Digest.of(payload), size: payload.length, unkept: UNKEPT },
          { ...options, payload: undefined }
        )
  }
})

/** The ledger follows the policy as it was last read, so that recording a result costs no further look at its file. */
export const keeping = (
  ledger: Ledger,
  current: Effect.Effect<Reading>
): Effect.Effect<{ readonly ledger: Ledger; readonly policy: Effect.Effect<Reading> }> =>
  Effect.map(current, (first) => {
    let last = first
    return {
      policy: Effect.map(current, (reading) => (last = reading)),
      ledger: {
        ...ledger,
        transact: (session, job) =>
          ledger.transact(
            session,
            last.policy.settings.keep?.secrets === true ? job : (transaction) => job(withoutSecrets(transaction))
          )
      }
    }
  })
