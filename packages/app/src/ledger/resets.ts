/** A person's word that a session's journal ends or starts over, so that running wrappers do not take it for loss. */

import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import * as Line from "../journal/Line.js"
import { jsonReaderOf } from "../model/json.js"
import type { LedgerError } from "./Error.js"
import { LedgerStore } from "./LedgerStore.js"

const Reset = Schema.Struct({
  /** "continued" once a removed session has records again, whose loss the removal must not excuse. */
  kind: Schema.optional(Schema.String),
  ts: Schema.optionalWith(Schema.String, { default: () => "" }),
  /** The signed line that ends a removed chain. The first release wrote none. */
  proof: Schema.optional(Schema.String)
})
export type Reset = typeof Reset.Type

const readReset = jsonReaderOf(Reset)

const FOLDER = "resets"

const nameOf = (id: SessionId): string => `${FOLDER}/${SessionId.toFileName(id)}.json`

const write = ({ documents }: LedgerStore, id: SessionId, reset: Reset): Effect.Effect<void, LedgerError> =>
  documents.locked(documents.write(nameOf(id), `${JSON.stringify(reset)}\n`))

export const noteReset = (
  store: LedgerStore,
  id: SessionId,
  kind: "recovered" | "removed",
  proof?: Line.Line
): Effect.Effect<void, LedgerError> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    write(store, id, { kind, ts: new Date(now).toISOString(), proof: proof?.bytes.toString() })
  )

export const lastReset = ({ documents }: LedgerStore, id: SessionId): Effect.Effect<Reset, LedgerError> =>
  Effect.map(documents.read(nameOf(id)), (text) => readReset(text) ?? { ts: "" })

export const noteContinued = (store: LedgerStore, id: SessionId): Effect.Effect<void, LedgerError> =>
  Effect.flatMap(lastReset(store, id), (reset) =>
    reset.kind === "removed" ? write(store, id, { ...reset, kind: "continued" }) : Effect.void
  )

/** A session that has a note existed, even if nothing else of it is left. */
export const resetSessions = ({ documents }: LedgerStore): Effect.Effect<Array<SessionId>, LedgerError> =>
  Effect.map(documents.list(FOLDER), (names) =>
    names.map((name) => SessionId.fromFileName(name.replace(/\.json$/, ""))).filter((name) => SessionId.is(name))
  )
