import * as Effect from "effect/Effect"
import type { Ledger } from "../ledger/Ledger.js"
import type { LedgerStore } from "../ledger/LedgerStore.js"
import type { Sources } from "../workspace/lookUp.js"
import type { AdmissionOptions } from "./admit.js"
import type { Reading } from "./policyFiles.js"

/** What every operation of one gate stands on. */
export interface Workings {
  readonly ledger: Ledger
  readonly store: LedgerStore
  readonly policy: Effect.Effect<Reading>
  readonly sources: Sources
  readonly settings: AdmissionOptions
}
