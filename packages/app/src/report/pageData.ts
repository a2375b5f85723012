import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as Option from "effect/Option"
import { SessionId, SessionState } from "highwater/state"
import { withoutCredentials } from "../classify/withoutCredentials.js"
import { storedEvidence, verifyEvidence } from "../evidence/verify.js"
import { type IsKnownName, makeWithholder } from "../evidence/withheld.js"
import type { Stores } from "../gate/layers.js"
import type { Finding, Trust } from "../journal/Chain.js"
import type * as Line from "../journal/Line.js"
import { Ledger } from "../ledger/Ledger.js"
import { describeAction } from "../model/Action.js"
import { BUILTIN, callName } from "../model/Call.js"
import { Failed, type Failure } from "../model/causes.js"
import { clipped, printable } from "../model/printable.js"
import { coverageOf, isSecret, type JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { type CommandPart, commandPartOf } from "./commandPart.js"
import { describeRecord } from "./describeRecord.js"
import { legible, legibleLine } from "./legible.js"
import { LEVELS, type Outcome, type PageData, type Row } from "./page/data.js"
import { readable } from "./readable.js"
import { shareRoom } from "./room.js"
import { idOfFinding, verificationOf } from "./verification.js"
import { withoutColours } from "./withoutColours.js"

const MAX_ROWS = 200_000
const MAX_ACTIONS = 50

const levelOf = (state: SessionState): number => LEVELS.indexOf(SessionState.describe(state))

const outcomeOf = ({ verdict, forwarded, dialog }: JournalRecord): Outcome | undefined => {
  if (verdict === undefined || verdict === "allow") return undefined
  return forwarded ? "observed" : dialog ? "asked" : "refused"
}

/** The record's own texts may repeat a credential of its call. They are searched before anything is cut short. */
const withTextsChanged = (record: JournalRecord, change: (text: string) => string): JournalRecord => {
  const { reason, cause, destination, unkept } = record
  return {
    ...record,
    reason: reason && change(reason),
    cause: cause && change(cause),
    destination: destination && change(destination),
    coverage: coverageOf(record).map((cover) =>
      "to" in cover && cover.to ? { ...cover, to: change(cover.to) } : cover
    ),
    unkept: unkept && change(unkept)
  }
}

const toRow = (record: JournalRecord, summary: string, part: CommandPart | undefined): Row => ({
  id: `r${record.seq}`,
  seq: record.seq,
  ts: printable(record.ts),
  type: clipped(record.type),
  server: record.server && clipped(record.server, 400),
  name: callName(record),
  summary,
  verdict: record.verdict ?? (part && "allow"),
  outcome: outcomeOf(record),
  byState: record.reason?.includes(", and the session is ") || undefined,
  level: levelOf(record.state),
  raised: record.raised,
  cause: record.raised && record.cause ? legibleLine(record.cause, 200) : undefined,
  approval: record.approval,
  inDialog: record.spent,
  part: part?.kind,
  keys: part?.keys?.map((key) => clipped(key)),
  call: record.callSession === undefined ? record.call : undefined
})

/** What the agent sent stays exact. Colours go before credentials are sought, since a code may stand within one. */
const uncoloured = ({ type }: JournalRecord, text: string): string => (type === "call" ? text : withoutColours(text))

/** Each record that cannot be believed gets a row where it stood. */
const withFindings = (rows: ReadonlyArray<Row>, findings: ReadonlyArray<Finding>): Array<Row> => {
  const flagged = findings.flatMap(({ seq, message }, index): Array<Row> => {
    if (seq === undefined) return []
    const { ts = "", level = 0 } = rows.findLast((row) => row.seq <= seq) ?? {}
    return [
      {
        id: idOfFinding(index),
        seq,
        ts,
        level,
        type: "finding",
        outcome: "damaged",
        name: "",
        summary: printable(message)
      }
    ]
  })
  return flagged.length === 0 ? [...rows] : [...flagged, ...rows].sort((a, b) => a.seq - b.seq)
}

/** Verifies a session, and gathers what the page shows of it. */
export const pageData = (
  session: SessionId,
  trust: Trust,
  withoutSecrets: { readonly isKnownName: IsKnownName } | undefined
): Effect.Effect<PageData, Failure, Ledger | Stores> =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    if (((yield* Effect.option(ledger.view(session))).pipe(Option.getOrUndefined)?.head?.record.seq ?? 0) >= MAX_ROWS) {
      return yield* new Failed({
        message: `session ${session} has more than the ${MAX_ROWS} records that a page can hold; use \`highwater log\``
      })
    }
    const records: Array<JournalRecord> = []
    const withSecrets = withoutSecrets === undefined
    const withhold = withSecrets ? identity<JournalRecord> : makeWithholder(withoutSecrets.isKnownName)
    const masked = withSecrets ? identity<string> : withoutCredentials
    const onLine = ({ record }: Line.Line): void =>
      void records.push(withTextsChanged(withhold(record), (text) => masked(uncoloured(record, text))))
    const evidence = yield* storedEvidence(session)
    const report = yield* verifyEvidence(evidence, { trust, onLine })
    const isHidden = (record: JournalRecord): boolean => !withSecrets && isSecret(record)
    const roomFor = shareRoom(records.filter((record) => !isHidden(record)))

    const rowOf = (record: JournalRecord): Effect.Effect<Row> => {
      const { payload, seq } = record
      const plain = (text?: string): Row =>
        toRow(record, describeRecord(record, text, legibleLine), commandPartOf(record, text))
      const lacking = (note: string, row = plain()): Row => ({ ...row, note, isPartial: true })
      const whole = `highwater log ${session} --show ${seq}`
      if (payload === undefined) return Effect.succeed(plain())
      if (isHidden(record)) {
        const note = `The payload is secret. To include it: highwater report ${session} --include-secrets --out secrets.html`
        return Effect.succeed(lacking(note))
      }
      const room = roomFor(record)
      if (room === 0) return Effect.succeed(lacking(`The page is full. See: ${whole}`))
      return Effect.match(ledger.read(payload), {
        onFailure: (error) =>
          lacking(
            error._tag === "NotFound" && report.erased.includes(error.digest)
              ? "The payload was erased."
              : error.message
          ),
        onSuccess: (bytes) => {
          const stored = bytes.toString()
          const withoutCodes = uncoloured(record, stored)
          const text = masked(withoutCodes)
          const { actions = [] } = record.server === BUILTIN && record.type === "call" ? recordedCall(record, text) : {}
          // JSON's escapes can hide a credential from the first search.
          const shown = masked(readable(text, actions.length > 0 && actions.length <= MAX_ACTIONS ? ["actions"] : []))
          const row: Row = {
            ...plain(text),
            payload: legible(shown.slice(0, room)),
            note: withoutCodes === stored ? undefined : `Colour codes are left out. For the exact bytes: ${whole}`,
            actions:
              actions.length === 0
                ? undefined
                : actions.slice(0, MAX_ACTIONS).map((action) => legibleLine(describeAction(action), 300))
          }
          return shown.length > room ? lacking(`Cut short. For all ${bytes.length} bytes: ${whole}`, row) : row
        }
      })
    }

    // The state file outlives a removed or altered journal, and the journal outlives a lowered state.
    const stored = yield* Effect.option(evidence.state)
    const known = [
      ...records.map(({ state }) => state),
      ...Option.toArray(stored),
      report.removal?.state ?? SessionState.initial
    ]
    const highest = SessionState.describe(known.reduce((a, b) => SessionState.raise(a, SessionState.toLabel(b))))
    // A session that goes on after a removal or a recovery numbers its records anew.
    const isFirstChain = !report.gaps.some(({ kind }) => kind === "removal" || kind === "recovery")
    return {
      session,
      withSecrets,
      verification: verificationOf(report),
      began: isFirstChain && records[0]?.seq === 0 ? printable(records[0].ts) : undefined,
      mark: report.ok ? highest : `${highest}, at least`,
      rows: withFindings(yield* Effect.forEach(records, rowOf), report.findings)
    }
  })
