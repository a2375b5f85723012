/** Signs that a journal which verifies is not the session's whole story. A crash or a person leaves them, so they are no findings. */

import { type SessionId, SessionState } from "highwater/state"
import type { Trust } from "../journal/Chain.js"
import { FOUND_HIGHER } from "../ledger/Batch.js"
import type { Reset } from "../ledger/resets.js"
import { clipped, counted } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"
import { checkRemoval } from "./removal.js"

export interface Gap {
  readonly kind: "removal" | "recovery" | "unexplained-state" | "torn"
  /** The record that shows it, if one does. */
  readonly seq?: number | undefined
  readonly message: string
}

const UNEXPLAINED = "which no record explains: records were cut off, or a crash or another program raised it"

const recovery = (ts: string, seq?: number): Gap => ({
  kind: "recovery",
  seq,
  message: `the session was recovered at ${clipped(ts)}, which gave it the highest state and set aside whatever was damaged`
})

export const gapAt = ({ type, seq, ts, state, event, reason }: JournalRecord): Gap | undefined => {
  if (type === "recovery") return recovery(ts, seq)
  if (type === "repair" && event === "cut")
    return { kind: "torn", seq, message: `the journal broke off within a record, before record ${seq}` }
  if (type === "raise" && reason === FOUND_HIGHER) {
    const message = `before record ${seq} the state became ${SessionState.describe(state)}, ${UNEXPLAINED}`
    return { kind: "unexplained-state", seq, message }
  }
  return undefined
}

const removal = (session: SessionId, { ts, proof }: Reset, trust: Trust): Gap => {
  // The records that follow stand on their own, so a bad signature here is told, and fails nothing.
  const { signer, head } = checkRemoval(session, proof, trust, () => {})
  const vouched =
    signer === null ? "no sound signature vouches for that" : `the removal of head ${head} is signed by ${signer}`
  return { kind: "removal", message: `its earlier records were removed at ${clipped(ts)}; ${vouched}` }
}

/** Adds the last removal or recovery. Each is followed by a record that catches up with the state, which it explains. */
export const withReset = (
  gaps: ReadonlyArray<Gap>,
  session: SessionId,
  reset: Reset | undefined,
  trust: Trust
): Array<Gap> => {
  const recoveries = new Set(gaps.flatMap(({ kind, seq }) => (kind === "recovery" ? [seq] : [])))
  // The note is changed only after the first new record, so a crash can leave it as "removed".
  const wasRemoved = reset?.kind === "continued" || reset?.kind === "removed"
  const isExplained = ({ kind, seq }: Gap): boolean =>
    kind === "unexplained-state" && seq !== undefined && (recoveries.has(seq + 1) || (wasRemoved && seq === 0))
  return [
    ...(wasRemoved ? [removal(session, reset, trust)] : []),
    ...(reset?.kind === "recovered" && recoveries.size === 0 ? [recovery(reset.ts)] : []),
    ...gaps.filter((gap) => !isExplained(gap))
  ]
}

export const gapsAtEnd = (recorded: SessionState, stored: SessionState | undefined, torn: Buffer): Array<Gap> => {
  const gaps: Array<Gap> = []
  if (stored !== undefined && !SessionState.covers(recorded, stored))
    gaps.push({ kind: "unexplained-state", message: `the state is ${SessionState.describe(stored)}, ${UNEXPLAINED}` })
  if (torn.length > 0) {
    const message = `${counted(torn.length, "byte")} of a torn append follow the last record; the next writer repairs that`
    gaps.push({ kind: "torn", message })
  }
  return gaps
}
