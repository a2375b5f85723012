import { Option as Flag } from "@commander-js/extra-typings"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schedule from "effect/Schedule"
import { SessionId, SessionState } from "highwater/state"
import { makeMetadata, type Metadata } from "../../evidence/metadata.js"
import type { IsKnownName } from "../../evidence/withheld.js"
import * as Line from "../../journal/Line.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { payloadText } from "../../ledger/payloadText.js"
import { lastReset } from "../../ledger/resets.js"
import { lineAt } from "../../ledger/View.js"
import { callName } from "../../model/Call.js"
import type { Failure } from "../../model/causes.js"
import { clipped } from "../../model/printable.js"
import { blobOf, isSecret, type JournalRecord, type Verdict } from "../../model/Record.js"
import { describeRecord } from "../../report/describeRecord.js"
import { CLIENT_FLAG, command, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { CannotDo, WrongCall } from "../Error.js"
import { explainMissingBlob } from "../explainMissingBlob.js"
import { feed } from "../feed.js"
import { knownNames } from "../knownNames.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { parseCount, parseSince, parseWebAddress } from "../values.js"
import { mustExist, whichSession } from "../whichSession.js"

interface Flags {
  readonly all?: boolean
  readonly follow?: boolean
  readonly json?: boolean
  readonly metadata?: boolean
  readonly cursor?: string
  readonly otlp?: URL
  readonly server?: string
  readonly tool?: string
  readonly verdict?: Verdict
  readonly since?: (now: number) => number
}

/** A longer call is not read just to name it. */
const LONGEST_NAMED = 1024 * 1024
const WHILE_COLLECTOR_IS_DOWN = Schedule.union(Schedule.exponential("1 second"), Schedule.spaced("30 seconds"))

const asText = (ledger: Ledger, record: JournalRecord, withSession: boolean): Effect.Effect<string> => {
  const { type, payload } = record
  const isNamed = type === "call" && payload !== undefined && ("text" in payload || payload.size <= LONGEST_NAMED)
  return Effect.map(isNamed ? payloadText(ledger, record) : Effect.succeed(undefined), (text) =>
    [
      withSession && record.session,
      String(record.seq).padStart(4),
      `${record.ts.slice(0, 19)}Z`,
      type.padEnd(8),
      callName(record),
      describeRecord(record, text),
      record.raised && `=> the session is now ${SessionState.describe(record.state)}`
    ]
      .filter(Boolean)
      .join("  ")
  )
}

/** Every line is looked at, since what a record may show depends on those before it. */
const metadataWhere = (wanted: (line: Line.Line) => boolean) => {
  let isKnownName: IsKnownName = () => false
  const metadataOf = makeMetadata((server, tool) => isKnownName(server, tool))
  return Effect.fnUntraced(function* (lines: ReadonlyArray<Line.Line>) {
    // A feed outlives changes to the pins and the policy.
    if (lines.some(({ record }) => isSecret(record))) isKnownName = yield* knownNames
    return lines.flatMap((line): Array<Metadata> => [metadataOf(line)].filter(() => wanted(line)))
  })
}

type Output = (
  lines: ReadonlyArray<Line.Line>
) => Effect.Effect<void, Failure, Effect.Effect.Context<typeof knownNames>>

const outputFor = (
  { otlp, metadata, json, follow, all = false }: Flags,
  wanted: (line: Line.Line) => boolean
): Effect.Effect<Output, never, Ledger> =>
  Effect.gen(function* () {
    const [ledger, metadataIn] = [yield* Ledger, metadataWhere(wanted)]
    if (otlp !== undefined) {
      const send = (yield* Effect.promise(() => import("../../evidence/otlp.js"))).otlpSender(otlp)
      return (lines) =>
        Effect.flatMap(metadataIn(lines), (records) => {
          const sending = send(records)
          if (!follow) return sending
          return Effect.retry(
            Effect.tapErrorTag(sending, "Failed", ({ message }) => Terminal.note(`${message}; trying again`)),
            { schedule: WHILE_COLLECTOR_IS_DOWN, while: ({ _tag }) => _tag === "Failed" }
          )
        })
    }
    if (metadata)
      return (lines) =>
        Effect.flatMap(metadataIn(lines), (records) =>
          Terminal.printJsonLines(records.map((each) => JSON.stringify(each)))
        )
    if (json)
      return (lines) =>
        Terminal.printJsonLines(lines.filter(wanted).map(({ bytes }) => Line.recordBytes(bytes).toString()))
    return (lines) =>
      Effect.flatMap(
        Effect.forEach(lines.filter(wanted), ({ record }) => asText(ledger, record, all)),
        Terminal.printAll
      )
  })

const timeline = (session: SessionId | undefined, flags: Flags) =>
  Effect.gen(function* () {
    const { follow, cursor, server, tool, verdict, since } = flags
    const from = since?.(yield* Clock.currentTimeMillis) ?? -Infinity
    const wanted = ({ record }: Line.Line): boolean =>
      (server === undefined || record.server === server) &&
      (tool === undefined || record.tool === tool) &&
      (verdict === undefined || record.verdict === verdict) &&
      (since === undefined || Date.parse(record.ts) >= from)
    if (session !== undefined && !follow) yield* mustExist(session)
    // A removal leaves no record in the timeline, whose numbers then begin anew.
    const reset = session && (yield* lastReset(yield* LedgerStore, session))
    if (reset && (reset.kind === "removed" || reset.kind === "continued"))
      yield* Terminal.note(`the records of session ${session} up to ${clipped(reset.ts)} were removed`)
    return yield* feed({ session, from, follow, cursor }, yield* outputFor(flags, wanted))
  })

const showOne = (id: SessionId, seq: number, json: boolean | undefined) =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    if ((yield* store.lineAt(id, seq)) === undefined)
      return yield* new CannotDo({ message: `session ${id} has no record ${seq}` })
    const { hash, record } = yield* lineAt(store, id, seq)
    const { payload, ...fields } = record
    const bytes = yield* Effect.either(
      payload === undefined ? Effect.succeed(undefined) : explainMissingBlob((yield* Ledger).read(payload))
    )
    const text = Either.getOrUndefined(bytes)?.toString()
    const rows = Object.entries({ hash, ...fields, blob: blobOf(record), payload: text }).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, typeof value === "string" ? value : JSON.stringify(value)]]
    )
    yield* Terminal.show(json, { hash, record, payload: text ?? null }, table(rows))
    yield* bytes
  })

export const log: Register = ({ program, act, parsePath }) =>
  command(program, "log", "show a session as a timeline", "log --verdict ask --since 1h")
    .argument(...SESSION_ARGUMENT)
    .option("--all", "every session")
    .option("-f, --follow", "keep printing records as they come")
    .option("--server <name>", "only this server's records")
    .option("--tool <name>", "only this tool's records")
    .addOption(
      new Flag("--verdict <verdict>", "only calls with this verdict").choices(["allow", "ask", "deny"] as const)
    )
    .option("--since <when>", "only from this time, or this long ago: 30m, 2h, 7d", parseSince)
    .option("--show <seq>", "print one record, with its verified payload", parseCount)
    .option(...CLIENT_FLAG)
    .option("--json", "print the whole records, one a line")
    .option("--metadata", "print JSON with the decisions alone, and no payloads")
    .option("--otlp <url>", "send that metadata to an OpenTelemetry collector", parseWebAddress)
    .option("--cursor <file>", "note there how far it got, and go on from there the next time", parsePath)
    .action((given, flags) => {
      const { all, show, client, json, metadata, otlp } = flags
      if (all && (given ?? show ?? client) !== undefined)
        return act(new WrongCall({ message: "--all takes no session, --client or --show" }))
      if (show !== undefined && (metadata ?? otlp) !== undefined)
        return act(new WrongCall({ message: "--show prints a payload, so it takes no --metadata or --otlp" }))
      const one = (id: SessionId) => (show === undefined ? timeline(id, flags) : Effect.as(showOne(id, show, json), 0))
      return act(withLedger(all ? timeline(undefined, flags) : Effect.flatMap(whichSession(given, client), one)))
    })
