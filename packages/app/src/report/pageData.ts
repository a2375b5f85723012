import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as Option from "effect/Option"
import { SessionId, SessionState } from "highwater/state"
import { withoutCredentials } from "../classify/withoutCredentials.js"
import { type Report, storedEvidence, verifyEvidence } from "../evidence/verify.js"
import { type IsKnownName, makeWithholder } from "../evidence/withheld.js"
import type { Stores } from "../gate/layers.js"
import type { Finding, Trust } from "../journal/Chain.js"
import type * as Line from "../journal/Line.js"
import { Ledger } from "../ledger/Ledger.js"
import { describeAction } from "../model/Action.js"
import { BUILTIN, callName } from "../model/Call.js"
import { Failed, type Failure } from "../model/causes.js"
import { clipped, counted, printable } from "../model/printable.js"
import { coverageOf, isSecret, type JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { describeRecord } from "./describeRecord.js"
import { legible, legibleLine } from "./legible.js"
import { LEVELS, type Outcome, type PageData, type Row } from "./page/data.js"
import { readable } from "./readable.js"

const PAYLOAD_BYTES = 64 * 1024
const ALL_PAYLOADS_BYTES = 8 * 1024 * 1024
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

const toRow = (record: JournalRecord, summary: string): Row => ({
  id: `r${record.seq}`,
  seq: record.seq,
  ts: printable(record.ts),
  type: clipped(record.type),
  server: record.server && clipped(record.server, 400),
  name: callName(record),
  summary,
  verdict: record.verdict,
  outcome: outcomeOf(record),
  byState: record.reason?.includes(", and the session is ") || undefined,
  level: levelOf(record.state),
  raised: record.raised,
  cause: record.raised && record.cause ? legibleLine(record.cause, 200) : undefined,
  approval: record.approval,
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

const idOfFinding = (index: number): string => `f${index}`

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
    const onLine = ({ record }: Line.Line): void => void records.push(withTextsChanged(withhold(record), masked))
    const evidence = yield* storedEvidence(session)
    const report = yield* verifyEvidence(evidence, { trust, onLine })
    const isHidden = (record: JournalRecord): boolean => !withSecrets && isSecret(record)
    const held = withinBudget(records.filter((record) => !isHidden(record)))

    const rowOf = (record: JournalRecord): Effect.Effect<Row> => {
      const { payload, seq } = record
      const plain = (note?: string, text?: string): Row => ({
        ...toRow(record, describeRecord(record, text, legibleLine)),
        note
      })
      const whole = `highwater log ${session} --show ${seq}`
      if (payload === undefined) return Effect.succeed(plain())
      if (isHidden(record))
        return Effect.succeed(
          plain(
            `The payload is secret. To include it: highwater report ${session} --include-secrets --out secrets.html`
          )
        )
      if (!held.has(record))
        return Effect.succeed(
          plain(`The page is full. See: ${whole}`, "text" in payload ? masked(payload.text) : undefined)
        )
      return Effect.match(ledger.read(payload), {
        onFailure: (error) =>
          plain(
            error._tag === "NotFound" && report.erased.includes(error.digest)
              ? "The payload was erased."
              : error.message
          ),
        onSuccess: (bytes) => {
          const text = masked(bytes.toString())
          const { actions = [] } = record.server === BUILTIN && record.type === "call" ? recordedCall(record, text) : {}
          // JSON's escapes can hide a credential from the first search.
          const shown = masked(readable(text, actions.length > 0 && actions.length <= MAX_ACTIONS ? ["actions"] : []))
          return {
            ...plain(
              shown.length > PAYLOAD_BYTES ? `Cut short. For all ${bytes.length} bytes: ${whole}` : undefined,
              text
            ),
            payload: legible(shown.slice(0, PAYLOAD_BYTES)),
            actions:
              actions.length === 0
                ? undefined
                : actions.slice(0, MAX_ACTIONS).map((action) => legibleLine(describeAction(action), 300))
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
    // A session that goes on after a removal or a recovery numbers its records anew.
    const isFirstChain = yield* Effect.match(evidence.reset, {
      onFailure: () => false,
      onSuccess: (reset) => reset?.kind === undefined
    })
    return {
      session,
      withSecrets,
      isWhole: report.ok && isFirstChain,
      began: isFirstChain && records[0]?.seq === 0 ? printable(records[0].ts) : undefined,
      ok: report.ok,
      removed: report.removed,
      mark: report.ok ? highest : `${highest}, at least`,
      facts: factsOf(report),
      findings: [
        ...report.findings.map(({ seq, message }, index) => ({
          text: printable(message),
          id: seq === undefined ? undefined : idOfFinding(index)
        })),
        ...(report.moreFindings === 0 ? [] : [{ text: `and ${counted(report.moreFindings, "more finding")}` }])
      ],
      rows: withFindings(yield* Effect.forEach(records, rowOf), report.findings)
    }
  })
