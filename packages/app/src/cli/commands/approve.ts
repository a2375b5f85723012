import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import * as Approvals from "../../gate/approvals.js"
import { describeOrigin, provenanceOf } from "../../gate/provenance.js"
import { describeRaise } from "../../gate/Refused.js"
import { findWaiting } from "../../gate/waiting.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { callName } from "../../model/Call.js"
import { describeCover, describeEnd } from "../../model/Cover.js"
import { lossyNumbers } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import { coverageOf } from "../../model/Record.js"
import { recordedCall } from "../../model/recordedCall.js"
import { command, JSON_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { WrongCall } from "../Error.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { parseSessionId } from "../values.js"

interface Flags {
  readonly session?: SessionId
  readonly host?: boolean
  readonly yes?: boolean
  readonly json?: boolean
}

const waiting = (session: SessionId | undefined, approval?: string) =>
  Effect.flatMap(Effect.zip(Ledger, LedgerStore), ([ledger, store]) =>
    findWaiting(ledger, store, { session, approval })
  )

const list = ({ session, json }: Flags) =>
  Effect.gen(function* () {
    const rows = (yield* waiting(session)).map(({ ask, call }) => {
      const { approval: id = "", session, seq, ts, server, method, tool, reason, destination } = ask
      return { id, session, seq, ts, server, method, tool, reason, destination, arguments: call.arguments }
    })
    const lines = table([
      ["ID", "SESSION", "CALL", "ARGUMENTS"],
      ...rows.map((row) => [row.id, row.session, callName(row), clipped(JSON.stringify(row.arguments ?? {}), 80)])
    ])
    yield* Terminal.show(json, rows, rows.length === 0 ? ["Nothing waits for approval."] : lines)
  })

const approveOne = (id: string, { session, host, yes, json }: Flags) =>
  Effect.gen(function* () {
    const [found] = yield* waiting(session, id)
    if (found === undefined) return yield* Approvals.notWaiting(id)
    const { view, ask } = found
    if (host && ask.destination === undefined) return yield* Approvals.noDestination(id)
    // Read again, since nobody may approve a call whose arguments cannot be shown.
    const payload = ask.payload === undefined ? "" : String(yield* (yield* Ledger).read(ask.payload))
    const shown =
      lossyNumbers(payload).length > 0 ? payload : JSON.stringify(recordedCall(ask, payload).arguments ?? {})
    const preview = [
      `Call       ${callName(ask)}`,
      `Arguments  ${shown}`,
      `Why        ${ask.reason}`,
      ...(yield* provenanceOf(yield* Ledger, view, ask, found.call)).map(
        (each) => `Sends to   ${each.destination}, which ${describeOrigin(each)}`
      ),
      `Session    ${view.session}`,
      ...(yield* view.walk("raise")).reverse().map((record) => `           ${describeRaise(record)}`),
      ...coverageOf(ask).map((cover) => `Covers     ${describeCover(cover)}, ${describeEnd(cover, ask.hooks)}`),
      ...(host ? [`Trusts     ${ask.destination}, for this tool, ${describeEnd(undefined, ask.hooks)}`] : [])
    ]
    yield* json ? Effect.forEach(preview, Terminal.note) : Terminal.printAll(preview)
    yield* Terminal.confirm("Let this call pass once?", yes)
    yield* Approvals.approve({ ledger: yield* Ledger, store: yield* LedgerStore }, view.session, id, {
      host,
      via: "command"
    })
    yield* Terminal.show(json, { id, session: view.session, destination: host ? ask.destination : undefined }, [
      "Approved. Have the agent make the same call again within ten minutes."
    ])
  })

export const approve: Register = ({ program, act }) =>
  command(program, "approve", "list the calls that wait, or let one pass once", "approve 3f9c2a71b0de")
    .argument("[id]", "the id in the refusal")
    .option("--host", "also trust the call's one destination, until the session's state rises")
    .option("--session <id>", "look in this session only", parseSessionId)
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => {
      if (id === undefined && flags.host)
        return act(new WrongCall({ message: "--host needs the id of a call that waits" }))
      return act(withLedger(id === undefined ? list(flags) : approveOne(id.toLowerCase(), flags)))
    })
