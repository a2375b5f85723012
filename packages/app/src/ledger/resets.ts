/** A person's word that a session's journal ends or starts over, so that running wrappers do not take it for loss. */

import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { parseJson, textField } from "../model/json.js"
import type { LedgerError } from "./Error.js"
import type { LedgerStore } from "./LedgerStore.js"

const nameOf = (id: SessionId): string => `resets/${SessionId.toFileName(id)}.json`

export const noteReset = (
  { documents }: LedgerStore,
  id: SessionId,
  kind: "recovered" | "removed"
): Effect.Effect<void, LedgerError> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    documents.locked(documents.write(nameOf(id), `${JSON.stringify({ kind, ts: new Date(now).toISOString() })}\n`))
  )

export const lastReset = (
  { documents }: LedgerStore,
  id: SessionId
): Effect.Effect<{ readonly kind: string | undefined; readonly ts: string }, LedgerError> =>
  Effect.map(documents.read(nameOf(id)), (text) => {
    const note = parseJson(text ?? "")
    return { kind: textField(note, "kind"), ts: textField(note, "ts") ?? "" }
  })
