import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { SessionId, SessionState } from "highwater/state"
import { type Report, storedEvidence, verifyEvidence } from "../evidence/verify.js"
import type { Stores } from "../gate/layers.js"
import type { Trust } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import { Ledger } from "../ledger/Ledger.js"
import { callName } from "../model/Call.js"
import { Failed, type Failure } from "../model/causes.js"
import { clipped, counted, printable, printableLines } from "../model/printable.js"
import type { JournalRecord, Payload as RecordedPayload } from "../model/Record.js"
import { describeRecord } from "./describeRecord.js"
import { LEVELS, type PageData, type Row } from "./page/data.js"

const PAYLOAD_BYTES = 64 * 1024
const ALL_PAYLOADS_BYTES = 32 * 1024 * 1024
const MAX_ROWS = 200_000

const toRow = (record: JournalRecord): Row => ({
  seq: record.seq,
  ts: printable(record.ts),
  type: clipped(record.type),
  server: record.server && clipped(record.server),
  name: callName(record),
  summary: describeRecord(record),
  verdict: record.verdict,
  refused: record.forwarded === false || undefined,
  level: LEVELS.indexOf(SessionState.describe(record.state)),
  raised: record.raised,
  call: record.callSession === undefined ? record.call : undefined
})

const factsOf = ({ records, seals, unsealed, head, signers, erased }: Report): Array<string> => [
  `${counted(records, "record")}; ${seals === 0 ? "no seal" : `${counted(seals, "seal")}, and ${counted(unsealed, "record")} after the last`}. Head ${head ?? "none"}`,
  ...signers.map((key) => `Signed by ${key}`),
  ...erased.map((digest) => `Blob ${digest} was erased, by a signed record`)
]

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
    const rows: Array<Row> = []
    const wanted: Array<{ readonly row: Row; readonly index: number; readonly payload: RecordedPayload }> = []
    let room = ALL_PAYLOADS_BYTES

    const onLine = ({ record }: Line.Line): void => {
      const { payload, seq } = record
      const row = toRow(record)
      if (payload === undefined) return void rows.push(row)
      if (!withSecrets && (record.state.taint === "secret" || record.class === "secret")) {
        return void rows.push({ ...row, note: "The payload is secret, and was left out." })
      }
      room -= Math.min("text" in payload ? payload.text.length : payload.size, PAYLOAD_BYTES)
      if (room >= 0) wanted.push({ row, index: rows.length, payload })
      rows.push({ ...row, note: `The page is full. See: highwater log ${session} --show ${seq}` })
    }
    const report = yield* verifyEvidence(yield* storedEvidence(session), { trust, onLine })

    for (const { row, index, payload } of wanted) {
      rows[index] = yield* Effect.match(ledger.read(payload), {
        onFailure: (error) => ({
          ...row,
          note:
            error._tag === "NotFound" && report.erased.includes(error.digest)
              ? "The payload was erased."
              : error.message
        }),
        onSuccess: (bytes) => ({
          ...row,
          payload: printableLines(bytes.toString("utf8", 0, PAYLOAD_BYTES)),
          note:
            bytes.length > PAYLOAD_BYTES
              ? `Cut short. For all ${bytes.length} bytes: highwater log ${session} --show ${row.seq}`
              : undefined
        })
      })
    }
    return {
      session,
      ok: report.ok,
      facts: factsOf(report),
      findings: report.findings.map(({ message }) => printable(message)),
      rows
    }
  })
