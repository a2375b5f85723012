import { Option as Flag } from "@commander-js/extra-typings"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { SessionId, SessionState } from "highwater/state"
import { makeReader } from "../../evidence/Reader.js"
import * as Line from "../../journal/Line.js"
import { homePublicKey } from "../../journal/signingKey.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { lineAt } from "../../ledger/View.js"
import { callName } from "../../model/Call.js"
import { blobOf, type Verdict } from "../../model/Record.js"
import { describeRecord } from "../../report/describeRecord.js"
import { CLIENT_FLAG, command, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { explainMissingBlob } from "../explainMissingBlob.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { parseCount, parseSince } from "../values.js"
import { mustExist, whichSession } from "../whichSession.js"

const POLL = "200 millis"

interface Flags {
  readonly follow?: boolean
  readonly json?: boolean
  readonly server?: string
  readonly tool?: string
  readonly verdict?: Verdict
  readonly since?: (now: number) => number
}

const asText = ({ record }: Line.Line): string =>
  [
    String(record.seq).padStart(4),
    `${record.ts.slice(0, 19)}Z`,
    record.type.padEnd(8),
    callName(record),
    describeRecord(record),
    record.raised && `=> the session is now ${SessionState.describe(record.state)}`
  ]
    .filter(Boolean)
    .join("  ")

const asJson = ({ bytes }: Line.Line): string => Line.recordBytes(bytes).toString()

const timeline = (id: SessionId, { follow, json, server, tool, verdict, since }: Flags) =>
  Effect.gen(function* () {
    const from = since?.(yield* Clock.currentTimeMillis) ?? -Infinity
    const wanted = ({ record }: Line.Line): boolean =>
      (server === undefined || record.server === server) &&
      (tool === undefined || record.tool === tool) &&
      (verdict === undefined || record.verdict === verdict) &&
      (since === undefined || Date.parse(record.ts) >= from)
    const findings: Array<string> = []
    let status = 0
    const reader = makeReader(
      yield* LedgerStore,
      id,
      { required: [], local: yield* homePublicKey((yield* Locations).home) },
      ({ message }) => {
        status = 1
        findings.push(message)
      }
    )
    const printNew = Stream.runForEach(reader.fresh, (lines) =>
      Effect.zipRight(
        Terminal.printAll(lines.filter(wanted).map(json ? asJson : asText)),
        Effect.forEach(findings.splice(0), Terminal.note)
      )
    )
    yield* follow ? Effect.repeat(printNew, Schedule.spaced(POLL)) : Effect.zipRight(mustExist(id), printNew)
    return status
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

export const log: Register = ({ program, act }) =>
  command(program, "log", "show a session as a timeline", "log --verdict ask --since 1h")
    .argument(...SESSION_ARGUMENT)
    .option("-f, --follow", "keep printing records as they come")
    .option("--server <name>", "only this server's records")
    .option("--tool <name>", "only this tool's records")
    .addOption(
      new Flag("--verdict <verdict>", "only calls with this verdict").choices(["allow", "ask", "deny"] as const)
    )
    .option("--since <when>", "only from this time, or this long ago: 30m, 2h, 7d", parseSince)
    .option("--show <seq>", "print one record, with its verified payload", parseCount)
    .option(...CLIENT_FLAG)
    .option("--json", "print the records, one a line")
    .action((given, flags) =>
      act(
        withLedger(
          Effect.flatMap(whichSession(given, flags.client), (id) =>
            flags.show === undefined ? timeline(id, flags) : Effect.as(showOne(id, flags.show, flags.json), 0)
          )
        )
      )
    )
