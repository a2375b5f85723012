import * as Effect from "effect/Effect"
import type { JournalRecord } from "../model/Record.js"
import { Ledger } from "./Ledger.js"

/** A record's payload, or undefined if it has none, or it is erased or cannot be read. */
export const payloadText = (ledger: Ledger, { payload }: JournalRecord): Effect.Effect<string | undefined> =>
  payload === undefined
    ? Effect.succeed(undefined)
    : Effect.match(ledger.read(payload), { onFailure: () => undefined, onSuccess: String })
