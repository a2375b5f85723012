import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import * as Approvals from "../../../gate/approvals.js"
import { findWaiting } from "../../../gate/waiting.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { callName, subjectOf } from "../../../model/Call.js"
import { describeCover, describeEnd } from "../../../model/Cover.js"
import { clipped } from "../../../model/printable.js"
import { coverageOf } from "../../../model/Record.js"
import { command, JSON_FLAG, type Register, YES_FLAG } from "../../Cli.js"
import { WrongCall } from "../../Error.js"
import { withLedger } from "../../stores.js"
import { table } from "../../table.js"
import * as Terminal from "../../Terminal.js"
import { parseSessionId } from "../../values.js"
import { answerByKeys } from "./oneKey.js"
import { ageOf, describeRequest } from "./request.js"

interface Flags {
  readonly session?: SessionId
  readonly all?: boolean
  readonly host?: boolean
  readonly yes?: boolean
  readonly json?: boolean
}

const waiting = (session: SessionId | undefined, approval?: string) =>
  Effect.flatMap(Effect.zip(Ledger, LedgerStore), ([ledger, store]) =>
    findWaiting(ledger, store, { session, approval })
  )

const list = ({ session, all, json }: Flags) =>
  Effect.gen(function* () {
    const [found, { stdin, stdout }] = [yield* waiting(session), yield* Terminal.Terminal]
    if (stdin.isTTY && stdout.isTTY && !json) return yield* answerByKeys(found, all === true || session !== undefined)
    const now = yield* Clock.currentTimeMillis
    const rows = found.map(({ ask, call }) => {
      const { approval: id = "", session, seq, ts, server, method, tool, reason, destination } = ask
      return { id, session, seq, ts, server, method, tool, reason, destination, arguments: call.arguments }
    })
    const lines = table([
      ["ID", "SESSION", "ASKED", "CALL", "WHY"],
      ...found.map((each) => [
        each.ask.approval ?? "",
        each.view.session,
        ageOf(each, now),
        `${callName(each.ask)} ${clipped(subjectOf(each.call) ?? JSON.stringify(each.call.arguments ?? {}), 60)}`,
        each.ask.reason ?? ""
      ])
    ])
    return yield* Terminal.show(json, rows, rows.length === 0 ? ["Nothing waits for approval."] : lines)
  })

const approveOne = (id: string, { session, host, yes, json }: Flags) =>
  Effect.gen(function* () {
    const [found] = yield* waiting(session, id)
    if (found === undefined) return yield* Approvals.notWaiting(id)
    const { view, ask } = found
    if (host && ask.destination === undefined) return yield* Approvals.noDestination(id)
    const preview = [
      ...(yield* describeRequest(found)),
      ...coverageOf(ask).map((cover) => `Covers     ${describeCover(cover)}, ${describeEnd(cover, ask.hooks)}`),
      ...(host ? [`Trusts     ${ask.destination}, for this tool, ${describeEnd(undefined, ask.hooks)}`] : [])
    ]
    yield* json ? Effect.forEach(preview, Terminal.note) : Terminal.printAll(preview)
    yield* Terminal.confirm(coverageOf(ask).length === 0 && !host ? "Let this call pass once?" : "Allow that?", yes)
    yield* Approvals.approve({ ledger: yield* Ledger, store: yield* LedgerStore }, view.session, id, {
      host,
      via: "command"
    })
    yield* Terminal.show(json, { id, session: view.session, destination: host ? ask.destination : undefined }, [
      "Approved. Have the agent make the same call again within ten minutes."
    ])
  })

export const approve: Register = ({ program, act }) =>
  command(program, "approve", "answer the requests that wait for your approval", "approve 3f9c2a71b0de")
    .argument("[id]", "the id in the refusal; without it, each request in turn")
    .option("--all", "on a terminal, go through every project's requests")
    .option("--host", "also trust the call's one destination, until the session's state rises")
    .option("--session <id>", "look in this session only", parseSessionId)
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => {
      if (id === undefined && flags.host)
        return act(new WrongCall({ message: "--host needs the id of a call that waits" }))
      return act(withLedger(id === undefined ? list(flags) : approveOne(id.toLowerCase(), flags)))
    })
