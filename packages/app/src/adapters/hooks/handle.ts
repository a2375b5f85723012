/** One event, from the client's terms to the gate's and back. */

import { hash } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { SessionId } from "highwater/state"
import { claimedLabel } from "../../classify/claimedLabel.js"
import { isGuardedName } from "../../classify/guarded.js"
import { pathFrom, tidy } from "../../classify/path.js"
import { SECRETS_WANTED } from "../../classify/shell/variables.js"
import { STAND_IN } from "../../classify/standIns.js"
import type { Answer, HookClient } from "../../clients/Client.js"
import { type AfterEvent, type BeforeEvent, type HookEvent, telling, type ToolEvent } from "../../clients/events.js"
import { builtinCall } from "../../clients/tools.js"
import type { Admission } from "../../gate/admit.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import type { Gate } from "../../gate/Gate.js"
import { announce, type Wrapped } from "../../gate/handoff.js"
import { homeKey } from "../../journal/signingKey.js"
import { isChange, isOpaque } from "../../model/Action.js"
import { type Call, commandOf, subjectOf } from "../../model/Call.js"
import { Failed, type Failure } from "../../model/causes.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { canonicalJson, textField } from "../../model/json.js"
import { printable } from "../../model/printable.js"
import { noteCommits } from "../../sandbox/gitChanges.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { sweepSessionNotes } from "../../sandbox/sessionNotes.js"
import { checkSession, expectWrites } from "../../sandbox/watch.js"
import { afterCommand, confinerFor, withUnwritten } from "./aroundCommands.js"
import { leaveNotices, takeNotices } from "./confine/running.js"
import { deskOf } from "./confine/stage.js"
import { orderConfinement, sweepOrders, withoutLauncher } from "./orders.js"
import { questionFor, refusalFor } from "./question.js"
import { awaitResult, giveUpOnResults, resultCame } from "./searches.js"
import { type HookServices, openGate, type Settings } from "./Settings.js"
import { wrapperOf } from "./wrapperOf.js"

/** Its calls are decided and not recorded, so none of them may run. */
export const DOCTOR_CONVERSATION = "highwater-doctor"

const NO_OPINION: Answer = { verdict: "allow", reason: "", question: "" }

interface Context {
  readonly client: HookClient
  readonly settings: Settings
  readonly gate: Gate
  readonly session: SessionId
  readonly wrapped: Wrapped | undefined
}

/** Gemini CLI gives no id, and may change a call's other arguments between its two events. */
const idOf = ({ id, tool, input, mcp }: ToolEvent): string => {
  if (id !== undefined) return id
  const subject =
    withoutLauncher(textField(input, "command")) ??
    textField(input, "pattern") ??
    textField(input, "prompt") ??
    subjectOf({ arguments: input })
  return hash("sha256", canonicalJson([tool, mcp === undefined ? (subject ?? "") : input])).slice(0, 32)
}

const callOf = (context: Context, event: HookEvent & ToolEvent) =>
  Effect.gen(function* () {
    const { client, gate, session, wrapped } = context
    const { mcp, cwd } = event
    const given: Call =
      mcp === undefined
        ? yield* lookAround((around) => builtinCall(client.tools, event, around))
        : { ...mcp, server: wrapped?.name ?? mcp.server, cwd }
    const described = yield* gate.describe({ ...given, session }, confinerFor(context, event, commandOf(given) ?? ""))
    return { ...described, session, id: idOf(event) }
  })

/** Raises the session by what the model may have been shown with no event, before a call that could send. */
const noteUnseen = (context: Context, event: HookEvent, { actions }: Call) =>
  Effect.gen(function* () {
    const {
      client: { unseen },
      gate,
      session
    } = context
    if (actions?.every(({ kind }) => /^(read|search|list|remove)$/.test(kind))) return
    yield* giveUpOnResults(context)
    if (unseen !== undefined)
      yield* gate.conversations.suspect(
        session,
        lookAround((around) => unseen(event, around))
      )
  })

/** What must be on disk before a call runs. It gives the command to run in its place, if any. */
const prepare = (context: Context, event: BeforeEvent, call: Call, { record, ticket }: Admission) =>
  Effect.gen(function* () {
    const { client, settings, gate, session, wrapped } = context
    const machine = yield* CurrentMachine
    if (wrapped !== undefined)
      yield* announce(yield* FileSystem.FileSystem, settings.home, { ...call, id: event.id }, client.name, ticket)
    yield* awaitResult(context, call, record)
    const guarded = (call.actions ?? [])
      .filter(isChange)
      .filter(({ kind, path }) => kind !== "remove" && isGuardedName(tidy(path), machine))
    if (guarded.length > 0)
      yield* expectWrites(settings.home, yield* gate.confinement.resolve(guarded.map(({ path }) => path)))
    // What this call fetches is not among the commits that the person had.
    if (record.raised && call.sandbox?.by === "highwater")
      yield* noteCommits(deskOf(context), (yield* gate.confinement.openingOf(session))?.directory ?? event.cwd)
    return record.confined === "highwater"
      ? yield* orderConfinement(client, event.conversation, call, ticket, settings)
      : undefined
  })

const before = (context: Context, event: BeforeEvent): Effect.Effect<Answer, Failure, HookServices> =>
  Effect.gen(function* () {
    const { client, settings, gate, session, wrapped } = context
    let call = { ...(yield* withUnwritten(context, yield* callOf(context, event))), session }
    if (event.kind === "escalation") {
      if (call.sandbox?.by !== "client" || !call.actions?.some(isOpaque)) return NO_OPINION
      const why = "it asks to leave the client's sandbox"
      call = { ...call, id: undefined, actions: call.actions.filter(isOpaque), sandbox: { by: "nobody", why } }
    }
    yield* noteUnseen(context, event, call)
    const canAsk = yield* lookAround((around) => client.canAsk(event, around))
    // Only a wrapper can ask its servant, and it does so when the call reaches it.
    const signals = wrapped && (() => Effect.void)
    const ownPorts = (yield* Sandbox).servedPorts(session)
    const admission = yield* gate.conversations.enter(call, { canAsk: () => canAsk, signals, ownPorts })
    const { decision, record, refusal } = admission
    const wording = { policy: (yield* gate.policy).policy, homeFlags: settings.homeFlags }
    const reason = refusal === undefined ? "" : refusalFor(refusal, decision, wording)
    if (refusal !== undefined && !record.dialog) return { verdict: "deny", reason, question: "" }
    const command = yield* prepare(context, event, call, admission)
    return refusal === undefined
      ? { ...NO_OPINION, command }
      : {
          verdict: "ask",
          reason,
          question: questionFor(refusal, decision, wording),
          command
        }
  })

const after = (context: Context, event: AfterEvent, found: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const { client, gate, session } = context
    const [payload, label] = [Buffer.from(JSON.stringify(event.result)), claimedLabel(event.result)]
    const record = yield* gate.conversations.conclude(session, {
      id: idOf(event),
      payload,
      label,
      call: callOf(context, event)
    })
    if (record !== undefined) yield* resultCame(context, record, !client.isPartial?.(event))
    const lines = [
      ...found,
      ...(yield* takeNotices(deskOf(context))),
      ...(record?.confined === "highwater" ? yield* afterCommand(context, event, record) : [])
    ]
    return lines.length === 0
      ? undefined
      : telling(event, lines.map((line) => `highwater: ${printable(line)}`).join("\n"), true)
  })

const ON_STAND_INS = `highwater may run your commands in a sandbox, where secrets such as the values in .env read ${STAND_IN}. \`highwater peek FILE\` shows such a file in the same way, and is no reading of a secret.
Put ${SECRETS_WANTED} before a command only if it needs the real values. That counts as reading a secret, and much more is asked or denied afterwards.`

const answerDoctor = (context: Context, event: BeforeEvent) =>
  Effect.gen(function* () {
    const { broken } = yield* context.gate.policy
    if (broken !== undefined) return yield* broken
    const { verdict, reason } = yield* context.gate.check(yield* callOf(context, event))
    if (verdict !== "deny") return yield* new Failed({ message: "the test call would pass" })
    return context.client.answer(event, { verdict, reason: `highwater refused the test call: ${reason}`, question: "" })
  })

/** What to print, if anything. */
export const handle = (
  client: HookClient,
  event: HookEvent,
  settings: Settings
): Effect.Effect<unknown, Failure, HookServices> =>
  Effect.gen(function* () {
    const { conversation, cwd } = event
    const session = yield* sessionOfConversation(client.name, conversation)
    const wrapped =
      "mcp" in event && event.mcp ? yield* wrapperOf(settings.home, client.name, event.mcp.server, cwd) : undefined
    const gate = yield* openGate(settings, wrapped)
    const [context, { conversations }] = [{ client, settings, gate, session, wrapped }, gate]

    if (event.kind === "before" && conversation === DOCTOR_CONVERSATION) return yield* answerDoctor(context, event)
    if (event.kind === "other") return yield* conversations.resume(session, cwd)
    if (event.kind === "end") {
      yield* sweepOrders(settings.home, conversation)
      return yield* conversations.end(session, homeKey(settings.home))
    }
    yield* conversations.begin(session, {
      client: client.name,
      directory: cwd,
      folders: lookAround((around) =>
        client.folders(around).map((folder) => tidy(pathFrom(cwd, folder, around.machine)))
      ),
      origin: event.kind === "start" ? event.origin : "unseen",
      parent: lookAround((around) =>
        Either.getOrUndefined(sessionOfConversation(client.name, client.parentOf?.(event, around)))
      )
    })
    const found = yield* checkSession(gate, deskOf(context))
    if (event.kind !== "after") yield* leaveNotices(deskOf(context), found)
    switch (event.kind) {
      case "start":
        yield* sweepOrders(settings.home)
        yield* sweepSessionNotes(settings.home)
        yield* conversations.resume(session, cwd)
        return (yield* (yield* Sandbox).confiner).by === "highwater" ? telling(event, ON_STAND_INS, false) : undefined
      case "prompt": {
        const machine = yield* CurrentMachine
        const paths = event.mentions.map((path) => pathFrom(cwd, path, machine))
        yield* conversations.resume(session, cwd)
        return paths.length === 0 ? undefined : yield* conversations.mention(session, cwd, paths)
      }
      case "after":
        return yield* after(context, event, found)
      default:
        return client.answer(event, yield* before(context, event))
    }
  })
