import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type SessionId, SessionState } from "highwater/state"
import { latestConfiner, makeRefusals } from "../../evidence/conversation.js"
import { callWithSubject } from "../../evidence/subject.js"
import { coveredBy, grantsIn, stillNeeded, trustedIn } from "../../gate/approvals.js"
import { describeRaise } from "../../gate/Refused.js"
import { rememberedIn } from "../../gate/remembered.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { openingOf } from "../../ledger/sessions.js"
import type { Confiner } from "../../model/Action.js"
import { callName } from "../../model/Call.js"
import { describeCover, describeEnd, isLasting } from "../../model/Cover.js"
import { hasRead } from "../../model/plainState.js"
import { counted } from "../../model/printable.js"
import { CLIENT_FLAG, command, JSON_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { feed } from "../feed.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { mustExist, whichSession } from "../whichSession.js"

const section = (title: string, lines: ReadonlyArray<string>): Array<string> =>
  lines.length === 0 ? [] : [title, ...lines.map((line) => `  ${line}`)]

const describeConfiner = (confiner: Confiner | undefined): string => {
  if (confiner === undefined)
    return `It has run no command lately that needs a sandbox. \`highwater doctor\` tries the sandbox.`
  if (confiner.by === "nobody") return `Its latest command ran OUTSIDE the sandbox, because ${confiner.why}.`
  return `Its commands run in ${confiner.by === "client" ? "the client's own" : "highwater's"} sandbox.`
}

/** It reads the whole journal, and so fails too if that does not verify. */
const checkRefusals = (session: SessionId, json: boolean | undefined) =>
  Effect.gen(function* () {
    const refusals = makeRefusals()
    const status = yield* feed({ session }, (lines) =>
      Effect.sync(() => lines.forEach(({ record }) => refusals.add(record)))
    )
    const { refused, hasGap } = refusals.result()
    const isWhole = status === 0 && !hasGap
    const calls = refused.map((record) => ({ seq: record.seq, call: callName(record), reason: record.reason }))
    yield* Terminal.show(json, { session, refused: calls, whole: isWhole }, [
      calls.length === 0
        ? `highwater refused nothing in ${session}${isWhole ? "" : ", as far as its records go"}.`
        : `highwater refused ${counted(calls.length, "call")} in ${session}:`,
      ...refused.flatMap((record) => [
        `  ${callWithSubject(record)}`,
        `    Why: ${record.reason} (record ${record.seq})`
      ]),
      ...(isWhole ? [] : ["Some of its records are gone or damaged, so there may have been more."])
    ])
    return calls.length === 0 && isWhole ? 0 : 1
  })

const show = (session: SessionId, json: boolean | undefined) =>
  Effect.gen(function* () {
    const [view, { flags }] = [yield* (yield* Ledger).view(session), yield* Locations]
    const raises = (yield* view.walk("raise")).reverse()
    const asks = yield* stillNeeded(view, yield* Clock.currentTimeMillis)
    const waiting = asks.map((ask) => ({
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
    const confiner = hasHooks ? yield* latestConfiner(yield* Ledger, view) : undefined
    const yeses =
      opening?.project === undefined ? [] : yield* rememberedIn({ ledger: yield* Ledger, store }, opening.project)
    const remembered = yeses.map(({ repository }) => repository)
    const leftProject = (yield* view.walk("project", (_, index) => index === 0))[0]?.leftProject
    const raisedBy = raises.map(({ seq, ts, cause, reason, state }) => ({ seq, ts, cause, reason, state }))
    yield* Terminal.show(
      json,
      {
        session,
        ...view.state,
        hooks: hasHooks,
        confinedBy: confiner?.by,
        raisedBy,
        waiting,
        trusts,
        covers,
        remembered,
        leftProject
      },
      [
        `${hasHooks ? "Conversation" : "Session"} ${session} has read ${hasRead(view.state)} (its state is "${SessionState.describe(view.state)}").`,
        hasHooks
          ? describeConfiner(confiner)
          : "Only its calls to wrapped servers are guarded, and no command is confined.",
        ...section("How it got there:", raises.map(describeRaise)),
        ...section(
          "What waits for your approval:",
          asks.flatMap((ask) => [
            callWithSubject(ask),
            `  Why: ${ask.reason}`,
            `  To allow it: highwater approve ${ask.approval}${flags}`
          ])
        ),
        ...section("What it trusts, besides what the policy does:", [
          ...trusts,
          ...new Set(
            inForce.map(
              ({ cover, grant }) =>
                `${describeCover(cover)}, ${describeEnd(isLasting(cover) ? undefined : cover, grant.hooks)}`
            )
          )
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
  command(program, "status", "show what a conversation has read, whether it is confined, and what waits", "status")
    .argument(...SESSION_ARGUMENT)
    .option("--check", "list its refused calls, and end with status 1 if there are any")
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, { client, check, json }) =>
      Effect.gen(function* () {
        const session = yield* mustExist(yield* whichSession(id, client))
        return check ? yield* checkRefusals(session, json) : yield* show(session, json)
      }).pipe(withLedger, act)
    )
