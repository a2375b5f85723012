/** One event, from the client's terms to the gate's and back. */

import { hash } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import type { SessionId } from "highwater/state"
import { claimedLabel } from "../../classify/claimedLabel.js"
import { isGuardedName } from "../../classify/guarded.js"
import { pathFrom, tidy } from "../../classify/path.js"
import { STAND_IN } from "../../classify/secrets/index.js"
import { telling } from "../../clients/answers.js"
import type { Answer, EventClient } from "../../clients/Client.js"
import { type AfterEvent, type BeforeEvent, type HookEvent, type ToolEvent } from "../../clients/events.js"
import { builtinCall } from "../../clients/tools.js"
import { afterCommand, confinerFor, orderCommand, withUnwritten } from "../../exec/aroundCommands.js"
import { deskOf, type Staging } from "../../exec/Context.js"
import { Enclosures, withEnclosures } from "../../exec/Enclosures.js"
import { leaveNotices, takeNotices } from "../../exec/explain/notices.js"
import { questionFor, refusalFor } from "../../exec/explain/question.js"
import { sweepOrders, withoutLauncher } from "../../exec/orders.js"
import { scanAhead } from "../../exec/plan/scene.js"
import { withPushedWorkflows } from "../../exec/pushedWorkflows.js"
import { openGate, type Settings } from "../../exec/Settings.js"
import { inPlaceOfFile, keepEdits, noticeSecrets, restoreAfter, sayIfSecret } from "../../exec/standIns/hooks.js"
import { checkSession, expectWrites } from "../../exec/watch.js"
import type { Admission } from "../../gate/admit.js"
import type { Gate } from "../../gate/Gate.js"
import { announce } from "../../gate/handoff.js"
import { onlyLooks } from "../../gate/readCommand.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { homeKey } from "../../journal/signingKey.js"
import { isChange, isOpaque } from "../../model/Action.js"
import { BUILTIN, type Call, commandOf, subjectOf } from "../../model/Call.js"
import { Failed } from "../../model/causes.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { canonicalJson, textField } from "../../model/json.js"
import type { Machine } from "../../model/Machine.js"
import { printable } from "../../model/printable.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { SECRETS_WANTED } from "../../shell/variables.js"
import { notifyWaiting } from "../notifyWaiting.js"
import { noteLive } from "../upkeep.js"
import { expectMove, followMove, shellDirectory } from "./lastingShell.js"
import { noteReviewed, sayChanged } from "./reviewed.js"
import { awaitResult, giveUpOnResults, resultCame } from "./searches.js"
import { type Target, targetOf } from "./servers.js"
import { isLeftForLater } from "./twins.js"
import { noteUnknownTool } from "./unknownTools.js"

/** Its calls are decided and not recorded, so none of them may run. */
export const DOCTOR_CONVERSATION = "highwater-doctor"

const NO_OPINION: Answer = { verdict: "allow", reason: "", question: "" }

interface Context {
  readonly client: EventClient
  readonly settings: Settings
  readonly gate: Gate
  readonly session: SessionId
  readonly isSubagent: boolean
  /** Set if the event calls an MCP server. */
  readonly target: Target | undefined
}

/** Some clients give no id, and may change a call's other arguments between its two events. */
const idOf = ({ target }: Context, { id, tool, input }: ToolEvent): string => {
  if (id !== undefined) return id
  const subject =
    withoutLauncher(textField(input, "command")) ??
    textField(input, "pattern") ??
    textField(input, "prompt") ??
    subjectOf({ arguments: input })
  return hash("sha256", canonicalJson([tool, target === undefined ? (subject ?? "") : input])).slice(0, 32)
}

/** A conversation's own subagents share its session. Any other would take this one's data with none of its state. */
const isForeign = ({ client, gate, session }: Context, conversation: string) =>
  Effect.flatMap(sessionOfConversation(client.name, conversation), (own) =>
    Effect.map(gate.conversations.sessionFor(own), (shared) => shared !== session)
  )

const builtinCallOf = (context: Context, event: ToolEvent) =>
  Effect.gen(function* () {
    const { client } = context
    const at = (cwd: string) => lookAround((around) => builtinCall(client.tools, { ...event, cwd }, around))
    const call = yield* at(event.cwd)
    if (event.resumes !== undefined && (yield* isForeign(context, event.resumes))) {
      const why = "it would resume a conversation that is no subagent of this one, though a new subagent is allowed"
      return { ...call, actions: [{ kind: "forbidden", why }] } satisfies Call
    }
    return client.keepsShell && call.shell !== undefined
      ? yield* at((yield* shellDirectory(context)) ?? event.cwd)
      : call
  })

const callOf = (context: Context, event: HookEvent & ToolEvent) =>
  Effect.gen(function* () {
    const { gate, session, target } = context
    const given: Call = target === undefined ? yield* builtinCallOf(context, event) : { ...target.mcp, cwd: event.cwd }
    const described = yield* gate.describe({ ...given, session }, confinerFor(context, event, commandOf(given) ?? ""))
    return { ...described, session, id: idOf(context, event) }
  })

const tell = ({ client }: Context, event: HookEvent, text: string, isForPerson: boolean): unknown =>
  (client.tell ?? telling)(event, text, isForPerson)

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

const mayWrite = (call: Call | undefined): boolean => call?.actions === undefined || !onlyLooks(call.actions)

/** What must be on disk before a call runs. It gives the command to run in its place, if any. */
const prepare = (context: Context, event: BeforeEvent, call: Call, { record, ticket }: Admission) =>
  Effect.gen(function* () {
    const { client, settings, gate, session, target } = context
    const machine = yield* CurrentMachine
    const { wrapped, orElse } = target ?? {}
    if (orElse !== undefined)
      yield* gate.conversations.suspect(session, Effect.succeed("a tool that several servers may have"), orElse)
    if (wrapped !== undefined)
      yield* announce(yield* FileSystem.FileSystem, settings.home, { ...call, id: event.id }, wrapped.client, ticket)
    if (client.keepsShell && call.shell !== undefined) yield* expectMove(context, call, record)
    yield* awaitResult(context, call, record)
    if (mayWrite(call)) yield* noteReviewed(context, event.cwd)
    const guarded = (call.actions ?? [])
      .filter(isChange)
      .filter(({ kind, path }) => kind !== "remove" && isGuardedName(tidy(path), machine))
    if (guarded.length > 0)
      yield* expectWrites(settings.home, yield* gate.confinement.resolve(guarded.map(({ path }) => path)))
    return yield* orderCommand(context, event, call, record)
  })

const before = (context: Context, event: BeforeEvent): Staging<Answer> =>
  Effect.gen(function* () {
    const { client, settings, gate, session, target } = context
    const described = yield* withUnwritten(context, yield* callOf(context, event))
    let call = { ...(yield* withPushedWorkflows(context, described)), session }
    if (event.kind === "escalation") {
      if (call.sandbox?.by !== "client" || !call.actions?.some(isOpaque)) return NO_OPINION
      const why = "it asks to leave the client's sandbox"
      const actions = [...call.actions.filter(isOpaque), { kind: "opaque", cause: "requested", why } as const]
      call = { ...call, id: undefined, actions, sandbox: { by: "nobody", why } }
    }
    if (call.server === BUILTIN && call.actions === undefined) yield* noteUnknownTool(settings.home, client, event.tool)
    const standIns = yield* inPlaceOfFile(context, call)
    if (standIns !== undefined) return { verdict: "deny", reason: standIns, question: "" }
    yield* noteUnseen(context, event, call)
    const hasDialog = yield* lookAround((around) => client.canAsk(event, around))
    const canAsk = ({ isConfined }: { readonly isConfined: boolean }): boolean =>
      hasDialog && !(isConfined && client.dropsRewriteToAsk)
    // Only a wrapper can ask its servant, and it does so when the call reaches it.
    const signals = target?.wrapped && (() => Effect.void)
    const ownPorts = (yield* Sandbox).servedPorts(session)
    const admission = yield* gate.conversations.enter(call, { canAsk, signals, ownPorts })
    const { decision, record, refusal } = admission
    const wording = { policy: (yield* gate.policy).policy, homeFlags: settings.homeFlags }
    const reason = refusal === undefined ? "" : refusalFor(refusal, decision, wording)
    if (refusal !== undefined && !record.dialog) {
      if (refusal.approval !== undefined)
        yield* notifyWaiting(session, (yield* gate.confinement.openingOf(session))?.directory)
      return { verdict: "deny", reason, question: "" }
    }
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

/** The call's own record has the change, so a copy of the whole file would only make each edit as large as the file. */
const resultBytes = ({ wholeFileKeys }: EventClient, { tool, result }: AfterEvent): Buffer => {
  const keys = wholeFileKeys?.(tool) ?? []
  const leftOut = (key: string, value: unknown): unknown =>
    keys.includes(key) && typeof value === "string"
      ? { unkept: "the whole file", digest: hash("sha256", value), size: Buffer.byteLength(value) }
      : value
  return Buffer.from(keys.length === 0 ? JSON.stringify(result) : JSON.stringify(result, leftOut))
}

const after = (context: Context, event: AfterEvent, found: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const { client, gate, session } = context
    const [payload, label] = [resultBytes(client, event), claimedLabel(event.result)]
    yield* noticeSecrets(context, event)
    const record = yield* gate.conversations.conclude(session, {
      id: idOf(context, event),
      payload,
      label,
      call: callOf(context, event)
    })
    if (record !== undefined) yield* resultCame(context, record, !client.isPartial?.(event))
    if (record !== undefined && client.keepsShell) yield* followMove(context, record)
    const call = record && (yield* gate.confinement.callAt(record))
    const lines = [
      ...found,
      ...(yield* restoreAfter(context, event, record, call)),
      ...(mayWrite(call) ? yield* sayChanged(context, event.cwd) : []),
      ...(yield* takeNotices(deskOf(context))),
      ...(record?.confined === "highwater" ? yield* afterCommand(context, event, record) : []),
      ...(yield* sayIfSecret(context))
    ]
    return lines.length === 0
      ? undefined
      : tell(context, event, lines.map((line) => `highwater: ${printable(line)}`).join("\n"), true)
  })

const onStandIns = ({ platform }: Machine): string =>
  `highwater runs your commands in a sandbox. ${platform === "linux" ? `Each secret in a file such as .env reads as ${STAND_IN}-…, and reading that is harmless. To change such a file, use sed -i or >>, or write a new one and mv it there: keep each stand-in under its name, and highwater puts the real value back. Copying or replacing it while a background job runs counts as reading a secret.` : `Read a .env file with your own read tool, which shows each secret as ${STAND_IN}-…, since \`cat\` counts as reading a secret.`}
A stand-in works as the key in requests to a package registry or a well-known API, such as a model provider's, since highwater lends the real one on the way. Put ${SECRETS_WANTED} before a command only if it needs the real values. That counts as reading a secret, and much more is asked or denied afterwards.`

const answerDoctor = (context: Context, event: BeforeEvent) =>
  Effect.gen(function* () {
    const { broken } = yield* context.gate.policy
    if (broken !== undefined) return yield* broken
    const { verdict, reason } = yield* context.gate.check(yield* callOf(context, event))
    if (verdict !== "deny") return yield* new Failed({ message: "the test call would pass" })
    return context.client.answer(event, { verdict, reason: `highwater refused the test call: ${reason}`, question: "" })
  })

const begin = ({ client, gate, session }: Context, event: HookEvent) =>
  gate.conversations.begin(session, {
    client: client.name,
    directory: event.cwd,
    folders: lookAround((around) =>
      [...event.folders, ...(client.folders?.(around) ?? [])].map((folder) =>
        tidy(pathFrom(event.cwd, folder, around.machine))
      )
    ),
    origin: event.origin,
    parent: lookAround((around) =>
      Either.getOrUndefined(sessionOfConversation(client.name, client.parentOf?.(event, around)))
    )
  })

const endJobs = (session: SessionId): Effect.Effect<void, Failed> =>
  Effect.gen(function* () {
    const enclosures = Option.getOrUndefined(yield* Effect.serviceOption(Enclosures))
    if (enclosures !== undefined && !(yield* enclosures.clear(session)))
      yield* new Failed({
        message: "a process of the command still runs and can read this terminal, so close the terminal"
      })
  })

const answerTo = (context: Context, event: Exclude<HookEvent, { kind: "end" | "other" }>) =>
  Effect.gen(function* () {
    const [{ client, settings, gate, session }, { cwd }] = [context, event]
    yield* withEnclosures(({ adopt }) => adopt({ gate, settings, session, order: undefined }))
    if (event.kind === "after" && client.sharesTerminal) yield* endJobs(session)
    const found = [...(yield* checkSession(gate, deskOf(context))), ...(yield* keepEdits(context))]
    if (event.kind !== "after") yield* leaveNotices(deskOf(context), found)
    switch (event.kind) {
      case "start": {
        yield* sweepOrders(settings.home)
        yield* gate.conversations.resume(session, cwd)
        const { by } = yield* (yield* Sandbox).confiner
        yield* scanAhead(context, cwd, by === "highwater")
        return by === "highwater" ? tell(context, event, onStandIns(yield* CurrentMachine), false) : undefined
      }
      case "prompt": {
        const machine = yield* CurrentMachine
        const paths = event.mentions.map((path) => pathFrom(cwd, path, machine))
        yield* gate.conversations.resume(session, cwd)
        // The resident may have ended since the conversation's start, and its scan with it.
        yield* scanAhead(context, cwd, false)
        return paths.length === 0 ? undefined : yield* gate.conversations.mention(session, cwd, paths)
      }
      case "after":
        return yield* after(context, event, found)
      default:
        return client.answer(event, yield* before(context, event))
    }
  })

const contextOf = (client: EventClient, event: HookEvent, settings: Settings): Staging<Context> =>
  Effect.gen(function* () {
    const own = yield* sessionOfConversation(client.name, event.conversation)
    const parent = event.parent === undefined ? undefined : yield* sessionOfConversation(client.name, event.parent)
    const gate = yield* openGate(settings, { session: own })
    const session = client.namesParents ? yield* gate.conversations.sessionFor(own, parent) : own
    const target = "tool" in event ? yield* targetOf(client, event, session, settings) : undefined
    const wrapped = target?.wrapped
    return {
      client,
      settings,
      session,
      isSubagent: session !== own,
      target,
      gate: wrapped ? yield* openGate(settings, { wrapped, session }) : gate
    }
  })

/** What to print, if anything. */
export const handle = (
  client: EventClient,
  event: HookEvent,
  settings: Settings,
  isOwnEntry = true
): Staging<unknown> =>
  Effect.gen(function* () {
    const context = yield* contextOf(client, event, settings)
    const [{ session }, { conversations }] = [context, context.gate]
    if (event.kind === "before" && event.conversation === DOCTOR_CONVERSATION)
      return yield* answerDoctor(context, event)
    if (client.borrows && (yield* isLeftForLater(deskOf(context), event, isOwnEntry))) return undefined
    if (!("tool" in event) && event.kind !== "end") yield* noteLive(deskOf(context))
    // A subagent's prompt is the model's own.
    const hear = event.typed && !context.isSubagent ? conversations.hear(session, event.typed) : Effect.void
    if (event.kind === "other") return yield* Effect.zipRight(hear, conversations.resume(session, event.cwd))
    if (event.kind === "end") {
      yield* sweepOrders(settings.home, event.conversation)
      yield* withEnclosures(({ retire }) => retire(session))
      // No sandbox is named, and the masks that none has any more go.
      yield* Effect.ignore(keepEdits(context, ""))
      return yield* conversations.end(session, homeKey(settings.home))
    }
    yield* begin(context, event)
    const level = event.origin === "subagent" ? conversations.level(session) : Effect.void
    yield* Effect.zipRight(level, hear)
    return yield* Effect.zipLeft(answerTo(context, event), level)
  })
