/** One event, from the client's terms to the gate's and back. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Label, SessionId, SessionState } from "highwater/state"
import { claimedLabel } from "../../classify/claimedLabel.js"
import { tidy } from "../../classify/path.js"
import { makeAdmitter } from "../../gate/admit.js"
import { sweepFileLabels } from "../../gate/fileLabels.js"
import { announce } from "../../gate/handoff.js"
import { NO_RULES, PolicySource } from "../../gate/policyFiles.js"
import { makeSettle } from "../../gate/settle.js"
import { findCall, ticketOf } from "../../gate/Ticket.js"
import { homeKey } from "../../journal/signingKey.js"
import type { LedgerError } from "../../ledger/Error.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { appendSeal } from "../../ledger/seals.js"
import { sessionExists } from "../../ledger/sessions.js"
import type { View } from "../../ledger/View.js"
import type { Action } from "../../model/Action.js"
import { BUILTIN, type Call, methodOf, subjectOf } from "../../model/Call.js"
import type { Failure } from "../../model/causes.js"
import { sessionOfConversation } from "../../model/conversation.js"
import type { Objection } from "../../model/Facts.js"
import { canonicalJson, textField } from "../../model/json.js"
import type { KnownEntry } from "../../model/Record.js"
import type { Policy } from "../../policy/Policy.js"
import { builtinCall } from "./builtinCall.js"
import { ourSandbox } from "./confine/available.js"
import { orderConfinement, withoutLauncher } from "./confine/orders.js"
import { ensureOpen } from "./conversation.js"
import type { Answer, HookClient, HookEvent, ToolEvent } from "./HookClient.js"
import { questionFor } from "./question.js"
import { objectionTo, serverCall, wrapperOf } from "./serverCall.js"
import { type HookOptions, type HookServices, policyFor } from "./services.js"
import { pathFrom } from "./tools.js"

type Calling = HookEvent & ToolEvent

/** Its calls are decided, refused whatever the verdict, and not recorded. */
export const DOCTOR_CONVERSATION = "highwater-doctor"

const NO_OPINION: Answer = { verdict: "allow", reason: "", question: "" }

/** Gemini CLI gives no id, and may change a call's other arguments between its two events. */
const idOf = ({ id, tool, input, mcp }: Calling): string => {
  const subject =
    withoutLauncher(textField(input, "command")) ??
    textField(input, "pattern") ??
    textField(input, "prompt") ??
    subjectOf({ arguments: input })
  return id ?? hash("sha256", canonicalJson([tool, mcp === undefined ? (subject ?? "") : input])).slice(0, 32)
}

/** `@.env` and `@"my notes.txt"`, and in Gemini CLI `@my\ notes.txt`. Lines after a # and a sentence's end are no part of it. */
const mentionsIn = (prompt: string, cwd: string): Array<Action> =>
  [...prompt.matchAll(/(?<![\w.])@(?:"([^"\n]+)"|((?:\\.|[^\s"])+))/g)]
    .slice(0, 200)
    .flatMap(([, quoted, bare = ""]) => {
      const name = quoted ?? bare.replace(/\\(.)/g, "$1")
      return [...new Set([name, name.replace(/#L?[\d-]+|[,;:!?)\]'`].*|\.$/g, "")])].map(
        (path) => ({ kind: "read", path: pathFrom(cwd)(path) }) as const
      )
    })

const open = (client: HookClient, event: HookEvent, session: SessionId, options: HookOptions) =>
  Effect.gen(function* () {
    const mcp = "mcp" in event ? event.mcp : undefined
    const wrapped =
      mcp && (yield* wrapperOf(yield* FileSystem.FileSystem, options.home, client.name, mcp.server, event.cwd))
    const source = yield* policyFor(options, wrapped)
    const reading = yield* source.current
    const settings = {
      homeFlags: options.homeFlags,
      mode: wrapped?.mode,
      directories: wrapped && [wrapped.cwd, ...wrapped.directories]
    }
    const admitter = yield* Effect.provideService(makeAdmitter(Effect.succeed(session), settings), PolicySource, {
      current: Effect.succeed(reading)
    })
    const describe = (calling: Calling) =>
      Effect.map(
        calling.mcp === undefined
          ? builtinCall(
              client.tools,
              calling,
              (command) => client.ownSandbox(calling, command) ?? ourSandbox(options.home)
            )
          : serverCall(admitter.sources.documents, reading.policy, { ...calling, mcp: calling.mcp }, wrapped),
        (call): Call => ({ ...call, session, id: idOf(calling) })
      )
    return { ...admitter, describe, wrapped, reading }
  })

const raiseBy = (
  ledger: Ledger,
  session: SessionId,
  entry: KnownEntry,
  label: Label
): Effect.Effect<unknown, LedgerError> =>
  ledger.transact(session, (transaction) =>
    SessionState.equals(transaction.state, SessionState.raise(transaction.state, label))
      ? Effect.void
      : transaction.append({ ...entry, ...label }, { label })
  )

/** A policy that is gone would take the person's own secrets out of the lists, in silence. */
const lostPolicy = (
  ledger: Ledger,
  fs: FileSystem.FileSystem,
  session: SessionId,
  { source, hash: digest }: Policy
): Effect.Effect<Objection | undefined, LedgerError> =>
  Effect.gen(function* () {
    if (digest !== hash("sha256", NO_RULES) || (yield* Effect.orElseSucceed(fs.exists(source), () => false)))
      return undefined
    const [latest] = yield* (yield* ledger.view(session)).walk("inForce")
    const isLost = latest?.server === BUILTIN && (latest.inForce?.policy !== digest || latest.rule === "policy")
    return isLost
      ? {
          rule: "policy",
          reason: `the policy ${source} is gone`,
          remedy: "Calls go on once the person has put it back."
        }
      : undefined
  })

const before = (client: HookClient, event: Calling, session: SessionId, options: HookOptions) =>
  Effect.gen(function* () {
    const [ledger, fs] = [yield* Ledger, yield* FileSystem.FileSystem]
    const { enter, describe, wrapped, reading, sources } = yield* open(client, event, session, options)
    let call = yield* describe(event)
    if (event.kind === "escalation") {
      if (call.sandbox?.by !== "client") return NO_OPINION
      const why = "it asks to leave Codex's sandbox"
      call = {
        ...call,
        id: undefined,
        actions: call.actions?.filter(({ kind }) => kind === "opaque"),
        sandbox: { by: "nobody", why }
      }
    }
    const maySend = call.actions?.some(({ kind }) => !/^(read|search|list|remove)$/.test(kind)) ?? true
    const unseen =
      maySend && client.unseen && !(yield* ledger.view(session)).state.untrusted ? client.unseen(event) : undefined
    if (unseen !== undefined)
      yield* raiseBy(ledger, session, { type: "message", reason: unseen }, { class: "public", untrusted: true })
    // So that a file which is written anew does not take over the label of one that was removed.
    if (call.actions?.some(({ kind }) => kind === "write" || kind === "read"))
      yield* sweepFileLabels(
        sources.documents,
        fs,
        call.actions.flatMap((action) => ("path" in action ? [tidy(action.path)] : []))
      )

    const objection = (yield* lostPolicy(ledger, fs, session, reading.policy)) ?? (event.mcp && objectionTo(call))
    // Only a wrapper can ask its servant, and it does so when the call reaches it.
    const signals = wrapped && (() => Effect.void)
    const { decision, record, ticket, refusal } = yield* enter(call, {
      raises: true,
      canAsk: () => client.canAsk(event),
      objection,
      signals
    })
    if (refusal !== undefined && !record.dialog)
      return { verdict: "deny", reason: refusal.message, question: "" } satisfies Answer
    if (wrapped !== undefined) yield* announce(fs, options.home, { ...call, id: event.id }, client.name, ticket)
    const command =
      record.confined === "highwater" ? yield* orderConfinement(client, event, call, ticket, options) : undefined
    return refusal === undefined
      ? { ...NO_OPINION, command }
      : ({
          verdict: "ask",
          reason: refusal.message,
          question: questionFor(refusal, decision, options.homeFlags),
          command
        } satisfies Answer)
  })

const after = (
  client: HookClient,
  event: Calling & { readonly result: unknown },
  session: SessionId,
  options: HookOptions
) =>
  Effect.gen(function* () {
    const [ledger, fs] = [yield* Ledger, yield* FileSystem.FileSystem]
    const { check, describe, reading, sources } = yield* open(client, event, session, options)
    const [id, payload, view] = [idOf(event), Buffer.from(JSON.stringify(event.result)), yield* ledger.view(session)]
    const found = yield* findCall(view, id)
    if (found !== undefined) {
      yield* makeSettle(ledger, sources, Effect.succeed(reading))(
        ticketOf(session, found),
        payload,
        claimedLabel(event.result)
      )
      return yield* sweepFileLabels(sources.documents, fs)
    }
    // No hook saw this call begin, as when the hooks were installed while it ran. Its result still counts.
    const call = yield* describe(event)
    const actions = call.actions?.map((action): Action =>
      action.kind === "search" ? { ...action, kind: "read", below: { hidden: true } } : action
    )
    const { label } = yield* check({ ...call, actions })
    const entry = {
      type: "message",
      server: call.server,
      method: methodOf(call),
      tool: call.tool,
      id,
      reason: "a result whose call was not seen",
      ...label
    }
    yield* ledger.transact(session, (transaction) =>
      Effect.flatMap(
        transaction.search(`"id":${JSON.stringify(id)}`, (records) => records.length > 0),
        ([latest]) =>
          latest?.type === "message" &&
          SessionState.equals(transaction.state, SessionState.raise(transaction.state, label))
            ? Effect.void
            : transaction.append(entry, { label, payload })
      )
    )
  })

const prompted = (
  client: HookClient,
  event: HookEvent & { readonly text: string },
  session: SessionId,
  options: HookOptions
) =>
  Effect.gen(function* () {
    // Gemini CLI puts the files' content after the prompt, each under its name.
    const [typed = "", attached = ""] = event.text.split(/\n--- Content from referenced files ---\n(.*)/s)
    const actions = mentionsIn(
      [
        typed,
        ...(attached.match(/(?<=^Content from )@.*(?=:$)/gm) ?? []).map((name) => name.replaceAll(" ", "\\ "))
      ].join("\n"),
      event.cwd
    )
    if (actions.length === 0) return
    const { check } = yield* open(client, event, session, options)
    const { label, judged, rule } = yield* check({ server: BUILTIN, tool: "prompt", cwd: event.cwd, session, actions })
    const cause =
      judged?.causes
        .map(({ name }) => name)
        .slice(0, 3)
        .join(" and ") || undefined
    const entry: KnownEntry = { type: "message", reason: "a file that the prompt mentions", cause }
    yield* raiseBy(yield* Ledger, session, entry, rule === "protected" ? Label.highest : label)
  })

const ended = (session: SessionId, { home }: HookOptions) =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    const isOpen = ({ head }: View): boolean => head !== undefined && head.record.type !== "seal"
    if (!isOpen(yield* ledger.view(session))) return
    const key = yield* homeKey(Path.resolve(home))
    yield* ledger.transact(session, (transaction) => (isOpen(transaction) ? appendSeal(transaction, key) : Effect.void))
  })

/** What to print, if anything. */
export const handle = (
  client: HookClient,
  event: HookEvent,
  options: HookOptions
): Effect.Effect<unknown, Failure, HookServices> =>
  Effect.gen(function* () {
    const session = yield* sessionOfConversation(client.name, event.conversation)
    if (event.kind === "before" && event.conversation === DOCTOR_CONVERSATION) {
      const { check, describe } = yield* open(client, event, session, options)
      const { verdict, reason } = yield* check(yield* describe(event))
      return client.answer(event, {
        verdict: "deny",
        reason: verdict === "deny" ? `highwater refused the test call: ${reason}` : "the test call would pass",
        question: ""
      })
    }
    if (event.kind === "end") return yield* Effect.as(ended(session, options), undefined)
    if (event.kind === "other" && !(yield* sessionExists(yield* LedgerStore, session))) return undefined
    yield* ensureOpen(client, event, session)
    if (event.kind === "before" || event.kind === "escalation")
      return client.answer(event, yield* before(client, event, session, options))
    if (event.kind === "after") yield* after(client, event, session, options)
    if (event.kind === "prompt") yield* prompted(client, event, session, options)
    return undefined
  })
