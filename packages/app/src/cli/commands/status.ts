import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type SessionId, SessionState } from "highwater/state"
import { coveredBy, grantsIn, trustedIn, waitingIn } from "../../gate/approvals.js"
import { describeRaise } from "../../gate/Refused.js"
import { rememberedIn } from "../../gate/remembered.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { openingOf } from "../../ledger/sessions.js"
import { callName } from "../../model/Call.js"
import { describeCover, describeEnd } from "../../model/Cover.js"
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
    const held = (yield* grantsIn(view)).flatMap((grant) => coveredBy([grant]).map((cover) => ({ cover, grant })))
    const inForce = held.filter(
      ({ cover }) => cover.kind !== "remembered" && (cover.kind !== "unconfined" || !view.state.untrusted)
    )
    const covers = [...new Set(inForce.map(({ cover }) => describeCover(cover)))]
    const store = yield* LedgerStore
    const opening = yield* openingOf(store, session)
    const hasHooks = opening?.client !== undefined
    const yeses =
      opening?.project === undefined ? [] : yield* rememberedIn({ ledger: yield* Ledger, store }, opening.project)
    const remembered = yeses.map(({ repository }) => repository)
    const leftProject = (yield* view.walk("project", (_, index) => index === 0))[0]?.leftProject
    const raisedBy = raises.map(({ seq, ts, cause, reason, state }) => ({ seq, ts, cause, reason, state }))
    yield* Terminal.show(
      json,
      { session, ...view.state, hooks: hasHooks, raisedBy, waiting, trusts, covers, remembered, leftProject },
      [
        `Session ${session} is ${SessionState.describe(view.state)}.${hasHooks ? " Hooks guard it." : ""}`,
        ...section("What raised it:", raises.map(describeRaise)),
        ...section(
          "What waits:",
          waiting.map(({ id, call, reason }) => `${call}, because ${reason}: highwater approve ${id}${flags}`)
        ),
        ...section("What it trusts, besides what the policy does:", [
          ...trusts,
          ...new Set(inForce.map(({ cover, grant }) => `${describeCover(cover)}, ${describeEnd(cover, grant.hooks)}`))
        ]),
        ...section(
          leftProject === undefined
            ? "What its project remembers a yes for:"
            : `What its project remembers a yes for, which does not apply since it ${leftProject}:`,
          remembered
        )
      ]
    )
  })

export const status: Register = ({ program, act }) =>
  command(program, "status", "show a conversation's state, what raised it, what waits, and what it trusts", "status")
    .argument(...SESSION_ARGUMENT)
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withLedger(show(id, flags))))
