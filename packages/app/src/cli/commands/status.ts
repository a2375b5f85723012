import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type SessionId, SessionState } from "highwater/state"
import { coveredBy, grantsIn, trustedIn, waitingIn } from "../../gate/approvals.js"
import { describeRaise } from "../../gate/Refused.js"
import { Ledger } from "../../ledger/Ledger.js"
import { callName } from "../../model/Call.js"
import { describeCover } from "../../model/Cover.js"
import { CLIENT_FLAG, command, JSON_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { mustExist, whichSession } from "../whichSession.js"

const section = (title: string, lines: ReadonlyArray<string>): Array<string> =>
  lines.length === 0 ? [] : [title, ...lines.map((line) => `  ${line}`)]

const show = (given: SessionId | undefined, { client, json }: { client?: SessionId; json?: boolean }) =>
  Effect.gen(function* () {
    const session = yield* mustExist(yield* whichSession(given, client))
    const [view, { flags }] = [yield* (yield* Ledger).view(session), yield* Locations]
    const raises = (yield* view.walk("raise")).reverse()
    const waiting = (yield* waitingIn(view, yield* Clock.currentTimeMillis)).map((ask) => ({
      id: ask.approval,
      call: callName(ask),
      reason: ask.reason
    }))
    const trusts = [...new Set((yield* trustedIn(view)).map(describeCover))]
    const covers = [...new Set(coveredBy(yield* grantsIn(view)).map(describeCover))]
    const raisedBy = raises.map(({ seq, ts, cause, reason, state }) => ({ seq, ts, cause, reason, state }))
    yield* Terminal.show(json, { session, ...view.state, raisedBy, waiting, trusts, covers }, [
      `Session ${session} is ${SessionState.describe(view.state)}.`,
      ...section("What raised it:", raises.map(describeRaise)),
      ...section(
        "What waits:",
        waiting.map(({ id, call, reason }) => `${call}, because ${reason}: highwater approve ${id}${flags}`)
      ),
      ...section("What it trusts, besides what the policy does:", [
        ...trusts,
        ...covers.map((cover) => `${cover}, until the state rises`)
      ])
    ])
  })

export const status: Register = ({ program, act }) =>
  command(program, "status", "show a conversation's state, what raised it, what waits, and what it trusts", "status")
    .argument(...SESSION_ARGUMENT)
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withLedger(show(id, flags))))
