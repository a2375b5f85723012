/** One event, from the client's terms to the gate's and back. */

import { hash } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { SessionId } from "highwater/state"
import { claimedLabel } from "../../classify/claimedLabel.js"
import { pathFrom } from "../../classify/path.js"
import type { Answer, HookClient } from "../../clients/Client.js"
import type { BeforeEvent, HookEvent, ToolEvent } from "../../clients/events.js"
import { builtinCall } from "../../clients/tools.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import type { Gate } from "../../gate/Gate.js"
import { announce, type Wrapped } from "../../gate/handoff.js"
import { homeKey } from "../../journal/signingKey.js"
import { isOpaque } from "../../model/Action.js"
import { type Call, commandOf, subjectOf } from "../../model/Call.js"
import { Failed, type Failure } from "../../model/causes.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { canonicalJson, textField } from "../../model/json.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { orderConfinement, sweepOrders, withoutLauncher } from "./orders.js"
import { questionFor } from "./question.js"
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

const callOf = ({ client, gate, session, wrapped }: Context, event: HookEvent & ToolEvent) =>
  Effect.gen(function* () {
    const { mcp, cwd } = event
    const given: Call =
      mcp === undefined
        ? builtinCall(client.tools, event, yield* CurrentMachine)
        : { ...mcp, server: wrapped?.name ?? mcp.server, cwd }
    const confiner = Effect.flatMap(
      lookAround((around) => client.ownSandbox(event, commandOf(given) ?? "", around)),
      (own) => (own === undefined ? Effect.flatMap(Sandbox, ({ confiner }) => confiner) : Effect.succeed(own))
    )
    return { ...(yield* gate.describe(given, confiner)), session, id: idOf(event) }
  })

/** Raises the session by a stranger's text that came with no event, before a call that could send. */
const noteUnseen = ({ client: { unseen }, gate, session }: Context, event: HookEvent, { actions }: Call) =>
  Effect.gen(function* () {
    const maySend = actions?.some(({ kind }) => !/^(read|search|list|remove)$/.test(kind)) ?? true
    if (unseen !== undefined && maySend)
      yield* gate.conversations.suspect(
        session,
        lookAround((around) => unseen(event, around))
      )
  })

const before = (context: Context, event: BeforeEvent): Effect.Effect<Answer, Failure, HookServices> =>
  Effect.gen(function* () {
    const { client, settings, gate, wrapped } = context
    let call: Call & { readonly session: SessionId } = yield* callOf(context, event)
    if (event.kind === "escalation") {
      if (call.sandbox?.by !== "client") return NO_OPINION
      const why = "it asks to leave the client's sandbox"
      call = { ...call, id: undefined, actions: call.actions?.filter(isOpaque), sandbox: { by: "nobody", why } }
    }
    yield* noteUnseen(context, event, call)
    const canAsk = yield* lookAround((around) => client.canAsk(event, around))
    // Only a wrapper can ask its servant, and it does so when the call reaches it.
    const signals = wrapped && (() => Effect.void)
    const { decision, record, ticket, refusal } = yield* gate.conversations.enter(call, {
      canAsk: () => canAsk,
      signals
    })
    if (refusal !== undefined && !record.dialog) return { verdict: "deny", reason: refusal.message, question: "" }
    if (wrapped !== undefined)
      yield* announce(yield* FileSystem.FileSystem, settings.home, { ...call, id: event.id }, client.name, ticket)
    const command =
      record.confined === "highwater"
        ? yield* orderConfinement(client, event.conversation, call, ticket, settings)
        : undefined
    return refusal === undefined
      ? { ...NO_OPINION, command }
      : {
          verdict: "ask",
          reason: refusal.message,
          question: questionFor(refusal, decision, settings.homeFlags),
          command
        }
  })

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
      origin: event.kind === "start" ? event.origin : "unseen",
      parent: lookAround((around) =>
        Either.getOrUndefined(sessionOfConversation(client.name, client.parentOf?.(event, around)))
      )
    })
    switch (event.kind) {
      case "start":
        yield* sweepOrders(settings.home)
        return yield* conversations.resume(session, cwd)
      case "prompt": {
        const machine = yield* CurrentMachine
        const paths = event.mentions.map((path) => pathFrom(cwd, path, machine))
        yield* conversations.resume(session, cwd)
        return paths.length === 0 ? undefined : yield* conversations.mention(session, cwd, paths)
      }
      case "after": {
        const [payload, label] = [Buffer.from(JSON.stringify(event.result)), claimedLabel(event.result)]
        return yield* Effect.asVoid(
          conversations.conclude(session, { id: idOf(event), payload, label, call: callOf(context, event) })
        )
      }
      default:
        return client.answer(event, yield* before(context, event))
    }
  })
