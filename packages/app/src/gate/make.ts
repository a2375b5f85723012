import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Label, SessionId } from "highwater/state"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { oncePerBatch } from "../host/sharedReads.js"
import { Symlinks } from "../host/Symlinks.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import * as Pointers from "../ledger/pointers.js"
import type { View } from "../ledger/View.js"
import type { Call } from "../model/Call.js"
import { sessionOfConversation } from "../model/conversation.js"
import type { Entry, KnownEntry } from "../model/Record.js"
import { makeFileLabels } from "../workspace/fileLabels.js"
import { makeAdmitter } from "./admit.js"
import { adopt } from "./adopt.js"
import * as Approvals from "./approvals.js"
import { makeConfinement } from "./confinement.js"
import { makeConversations } from "./conversations.js"
import type { Gate, ObserveOptions, Options, PendingApproval } from "./Gate.js"
import { makeGuards } from "./guard.js"
import { decideOn, makeJudge } from "./judge.js"
import { keeping } from "./keeping.js"
import { staysInProject } from "./leavesProject.js"
import * as PinKeeper from "./PinKeeper.js"
import { toolsOf } from "./Pins.js"
import { PolicySource } from "./policyFiles.js"
import { policyInSession } from "./projectTrust.js"
import { provenanceOf } from "./provenance.js"
import { raises } from "./raises.js"
import type { Refused } from "./Refused.js"
import { makeSettle } from "./settle.js"
import { findCall, isSettled, type Ticket, ticketOf } from "./Ticket.js"
import { findWaiting, type Waiting } from "./waiting.js"

const attributed = (entry: Entry, ticket: Ticket | undefined, session: SessionId): Entry =>
  ticket === undefined
    ? entry
    : {
        ...ticket.name,
        ...entry,
        call: ticket.seq,
        callSession: ticket.session === session ? undefined : ticket.session
      }

/** What a server says unasked is no part of a conversation's project, unless it is public. */
const withLeaving = (view: View, entry: Entry, label: Label = Label.lowest): Entry =>
  label.class !== "public" && staysInProject(view) ? { ...entry, leftProject: "read a server's message" } : entry

export const make = (
  options: Options & { readonly home?: string } = {}
): Effect.Effect<Gate, never, Ledger | LedgerStore | PolicySource | Symlinks> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const { ledger, policy } = yield* keeping(yield* Ledger, (yield* PolicySource).current)
    const pointed = Pointers.current(store, options.client ?? Pointers.DEFAULT_CLIENT)
    const fs = Option.getOrUndefined(yield* Effect.serviceOption(FileSystem.FileSystem))
    const labels = makeFileLabels(store.documents, fs)
    const sources = { symlinks: yield* Symlinks, machine: yield* CurrentMachine, labels, fs, home: options.home }
    const workings = { ledger, store, policy, sources, settings: options }
    const judge = makeJudge(workings)
    const admitter = makeAdmitter(workings, judge, oncePerBatch(pointed))
    const { enter, check } = admitter
    // Each result reads the pointer after its own record is stored, and those of one batch are stored together.
    const afterwards = oncePerBatch(pointed)
    const settleIn = makeSettle(workings)
    const conversations = makeConversations(workings, admitter, settleIn)
    const confinement = makeConfinement(workings, conversations, admitter)
    const rehearse: Gate["rehearse"] = (call, opening, more = {}) =>
      Effect.map(
        judge.gather(call, { hasHooks: opening?.client !== undefined, ...more }, Effect.succeed(opening)),
        (found) => ({
          facts: found.facts,
          at: (state, facts = found.facts) => decideOn({ ...found, facts }, state)
        })
      )

    const record = (id: SessionId, entry: Entry, { label, payload, ifItRaises }: ObserveOptions) =>
      ledger.transact(id, (transaction) =>
        ifItRaises && !raises(transaction.state, label ?? Label.lowest)
          ? Effect.succeed(transaction.state)
          : Effect.map(
              transaction.append(withLeaving(transaction, entry, label), { label, payload }),
              ({ record }) => record.state
            )
      )

    const asked = (
      refusal: Refused | string
    ): Effect.Effect<readonly [SessionId, string], Approvals.NotApprovable | LedgerError> => {
      if (typeof refusal === "object" && refusal !== null)
        return refusal.approval === undefined
          ? new Approvals.NotApprovable({ approval: refusal.call, detail: "its verdict is deny" })
          : Effect.succeed([refusal.session, refusal.approval])
      const approval = String(refusal)
      return Effect.flatMap(findWaiting(ledger, store, { approval }), ([found]) =>
        found === undefined ? Approvals.notWaiting(approval) : Effect.succeed([found.view.session, approval] as const)
      )
    }

    const mustAllowTrust = Effect.flatMap(policy, (reading) => Approvals.mustAllowTrust(reading.policy))

    const pendingOf = ({ view, ask, call }: Waiting): Effect.Effect<PendingApproval, LedgerError> =>
      Effect.map(provenanceOf(ledger, view, ask, call), (destinations) => ({
        id: ask.approval ?? "",
        session: view.session,
        call: { server: call.server, method: call.method, tool: call.tool, arguments: call.arguments },
        reason: ask.reason ?? "",
        destination: ask.destination,
        destinations,
        askedAt: new Date(ask.ts)
      }))

    const gateFor = (fixed: SessionId | undefined): Gate => {
      const session = fixed === undefined ? pointed : Effect.succeed(fixed)
      const inSession = (call: Call): Call =>
        fixed === undefined || call.session !== undefined ? call : { ...call, session: fixed }
      const admit: Gate["admit"] = (call, more) =>
        Effect.flatMap(
          enter(inSession(call), more),
          ({ ticket, refusal }) =>
            refusal ??
            Effect.succeed(fixed === undefined && call.session === undefined ? ticket : { ...ticket, named: true })
        )
      const settle: Gate["settle"] = (ticket, result, label, more) =>
        settleIn(ticket, result, label, more, ticket.named ? undefined : fixed === undefined ? afterwards : session)
      const observe: Gate["observe"] = (entry, options = {}) =>
        Effect.gen(function* () {
          const now = yield* session
          const recordIn = (id: SessionId) =>
            record(id, attributed({ ...entry, ...options.label }, options.during, id), options)
          for (const other of new Set(options.sessions)) if (other !== now) yield* recordIn(other)
          return yield* recordIn(now)
        })
      return {
        admit,
        settle,
        observe,
        session,
        policy,
        conversations,
        confinement,
        rehearse,
        policyIn: (id) => Effect.flatMap(policy, (reading) => policyInSession(store, reading.policy, id)),
        describe: judge.describe,
        pinnedTools: (server) => Effect.map(toolsOf(store.documents, server), (tools) => [...tools.keys()]),
        ...makeGuards({ admit, settle, observe }),
        adopt: (call, more, announced) => adopt(workings, { admit, check }, call, more, announced),
        keepPins: (more) => PinKeeper.make(store.documents, more),
        head: Effect.map(Effect.flatMap(session, ledger.view), ({ head }) => head),
        state: Effect.map(Effect.flatMap(session, ledger.view), ({ state }) => state),
        check: (call, more) =>
          Effect.map(check(inSession(call), more), ({ verdict, reason = "nothing stands against it", label }) => ({
            verdict,
            reason,
            label
          })),
        find: (id, given) =>
          Effect.gen(function* () {
            const view = yield* ledger.view(given ?? (yield* session))
            const found = yield* findCall(view, id)
            return found && { ...ticketOf(view.session, found), named: given !== undefined }
          }),
        abandon: ({ session, seq, name, record }, reason) =>
          ledger.transact(session, (transaction) =>
            Effect.unlessEffect(
              transaction.append({
                type: "unanswered",
                call: seq,
                ...name,
                id: record?.id,
                reason
              } satisfies KnownEntry),
              isSettled(transaction, { seq, record })
            )
          ),
        label: (text, { class: dataClass = "private", untrusted = false }, source = "text in the prompt") =>
          observe(
            { type: "message", reason: source },
            { label: { class: dataClass, untrusted }, payload: Buffer.from(text) }
          ),
        prompt: (text) => Effect.asVoid(observe({ type: "prompt" }, { payload: Buffer.from(text) })),
        trust: Effect.fnUntraced(function* (destination, { by = sources.machine.user } = {}) {
          yield* mustAllowTrust
          yield* Approvals.trust(ledger, yield* session, [yield* Approvals.trustInPlace(destination)], by)
        }),
        approve: (refusal, options) =>
          Effect.flatMap(asked(refusal), ([id, approval]) =>
            (options?.trust ? mustAllowTrust : Effect.void).pipe(
              Effect.zipRight(Approvals.approve(workings, id, approval, options)),
              Effect.catchTag("NotTrustable", ({ detail }) => new Approvals.NotApprovable({ approval, detail }))
            )
          ),
        decline: (refusal, options) =>
          Effect.flatMap(asked(refusal), ([id, approval]) => Approvals.decline(ledger, id, approval, options?.by)),
        pending: Effect.flatMap(findWaiting(ledger, store, {}), Effect.forEach(pendingOf)),
        conversation: (id) => Effect.map(sessionOfConversation("conversation", id), gateFor)
      }
    }
    return gateFor(options.session)
  })
