import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { SessionId, SessionState } from "highwater/state"
import { type Report, storedEvidence, verifyEvidence } from "../evidence/verify.js"
import type { Stores } from "../gate/layers.js"
import type { Finding, Trust } from "../journal/Chain.js"
import type * as Line from "../journal/Line.js"
import { Ledger } from "../ledger/Ledger.js"
import { describeAction } from "../model/Action.js"
import { BUILTIN, callName } from "../model/Call.js"
import { Failed, type Failure } from "../model/causes.js"
import { clipped, counted, printable, printableLines } from "../model/printable.js"
import { isSecret, type JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { describeRecord } from "./describeRecord.js"
import { LEVELS, type Outcome, type PageData, type Row } from "./page/data.js"
import { readable } from "./readable.js"

const PAYLOAD_BYTES = 64 * 1024
const ALL_PAYLOADS_BYTES = 8 * 1024 * 1024
const MAX_ROWS = 200_000

const levelOf = (state: SessionState): number => LEVELS.indexOf(SessionState.describe(state))

const outcomeOf = ({ verdict, forwarded, dialog }: JournalRecord): Outcome | undefined => {
  if (verdict === undefined || verdict === "allow") return undefined
  return forwarded ? "observed" : dialog ? "asked" : "refused"
}

/** Where a call sends to, and why, is worked out from its arguments, and so is as secret as they are. */
const withoutArguments = (record: JournalRecord): JournalRecord => ({
  ...record,
  destination: undefined,
  reason: record.type === "call" ? undefined : record.reason
})

const toRow = (record: JournalRecord, summary: string): Row => ({
  seq: record.seq,
  ts: printable(record.ts),
  type: clipped(record.type),
  server: record.server && clipped(record.server),
  name: callName(record),
  summary,
  verdict: record.verdict,
  outcome: outcomeOf(record),
  byState: record.reason?.includes(", and the session is ") || undefined,
  level: levelOf(record.state),
  raised: record.raised,
  cause: record.raised && record.cause ? clipped(record.cause, 200) : undefined,
  call: record.callSession === undefined ? record.call : undefined
})

const factsOf = ({ records, seals, unsealed, head, signers, erased, removal }: Report): Array<string> =>
  removal === null
    ? [
        `${counted(records, "record")}; ${seals === 0 ? "no seal" : `${counted(seals, "seal")}, and ${counted(unsealed, "record")} after the last`}. Head ${head ?? "none"}`,
        ...signers.map((key) => `Signed by ${key}`),
        ...erased.map((digest) => `Blob ${digest} was erased, by a signed record`)
      ]
    : [
        removal.signer === null
          ? "No sound signature vouches for the removal"
          : `The removal of head ${removal.head} is signed by ${removal.signer}`
      ]

/** The payloads that fit. A reader comes for the refusals and for what raised the session, and then for the latest. */
const withinBudget = (records: ReadonlyArray<JournalRecord>): Set<JournalRecord> => {
  const raisers = new Set(records.flatMap(({ raised, call, seq }) => (raised ? [seq, call] : [])))
  const rank = (record: JournalRecord): number => (raisers.has(record.seq) ? 2 : outcomeOf(record) ? 1 : 0)
  let room = ALL_PAYLOADS_BYTES
  const fits = ({ payload }: JournalRecord): boolean =>
    payload !== undefined &&
    (room -= Math.min("text" in payload ? payload.text.length : payload.size, PAYLOAD_BYTES)) >= 0
  return new Set(records.toSorted((a, b) => rank(b) - rank(a) || b.seq - a.seq).filter(fits))
}

/** Each record that cannot be believed gets a row where it stood. */
const withFindings = (rows: ReadonlyArray<Row>, findings: ReadonlyArray<Finding>): Array<Row> => {
  const flagged = findings.flatMap(({ seq, message }): Array<Row> => {
    if (seq === undefined) return []
    const { ts = "", level = 0 } = rows.findLast((row) => row.seq <= seq) ?? {}
    return [{ seq, ts, level, type: "finding", outcome: "damaged", name: "", summary: printable(message) }]
  })
  return flagged.length === 0 ? [...rows] : [...flagged, ...rows].sort((a, b) => a.seq - b.seq)
}

/** Verifies a session, and gathers what the page shows of it. */
export const pageData = (
  session: SessionId,
  trust: Trust,
  withSecrets: boolean
): Effect.Effect<PageData, Failure, Ledger | Stores> =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    if (((yield* Effect.option(ledger.view(session))).pipe(Option.getOrUndefined)?.head?.record.seq ?? 0) >= MAX_ROWS) {
      return yield* new Failed({
        message: `session ${session} has more than the ${MAX_ROWS} records that a page can hold; use \`highwater log\``
      })
    }
    const records: Array<JournalRecord> = []
    const onLine = ({ record }: Line.Line): void => void records.push(record)
    const evidence = yield* storedEvidence(session)
    const report = yield* verifyEvidence(evidence, { trust, onLine })
    const isHidden = (record: JournalRecord): boolean => !withSecrets && isSecret(record)
    const held = withinBudget(records.filter((record) => !isHidden(record)))

    const rowOf = (record: JournalRecord): Effect.Effect<Row> => {
      const { payload, seq } = record
      const plain = (note?: string, text?: string): Row => ({
        ...toRow(record, describeRecord(isHidden(record) ? withoutArguments(record) : record, text)),
        note
      })
      const whole = `highwater log ${session} --show ${seq}`
      if (payload === undefined) return Effect.succeed(plain())
      if (isHidden(record))
        return Effect.succeed(plain("The payload is secret. `highwater report --include-secrets` includes it."))
      if (!held.has(record))
        return Effect.succeed(plain(`The page is full. See: ${whole}`, "text" in payload ? payload.text : undefined))
      return Effect.match(ledger.read(payload), {
        onFailure: (error) =>
          plain(
            error._tag === "NotFound" && report.erased.includes(error.digest)
              ? "The payload was erased."
              : error.message
          ),
        onSuccess: (bytes) => {
          const text = bytes.toString()
          const shown = readable(text)
          return {
            ...plain(
              shown.length > PAYLOAD_BYTES ? `Cut short. For all ${bytes.length} bytes: ${whole}` : undefined,
              text
            ),
            payload: printableLines(shown.slice(0, PAYLOAD_BYTES)),
            actions:
              record.server === BUILTIN && record.type === "call"
                ? recordedCall(record, text)
                    .actions?.slice(0, 50)
                    .map((action) => clipped(describeAction(action), 300))
                : undefined
          }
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
    return {
      session,
      ok: report.ok,
      removed: report.removed,
      mark: report.ok ? highest : `${highest}, at least`,
      facts: factsOf(report),
      findings: report.findings.map(({ message }) => printable(message)),
      rows: withFindings(yield* Effect.forEach(records, rowOf), report.findings)
    }
  })
