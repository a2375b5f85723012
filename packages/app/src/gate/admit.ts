/** From a call to a ticket or a refusal, with the call on disk either way. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type Label, type SessionId, SessionState } from "highwater/state"
import type { Transaction } from "../ledger/Batch.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { type Call, methodOf } from "../model/Call.js"
import { field, parseJson } from "../model/json.js"
import { clipped } from "../model/printable.js"
import type { Entry } from "../model/Record.js"
import { evaluate } from "../policy/evaluate.js"
import { followedUrl } from "../policy/links.js"
import { decide, type Decision, type Pass, type Question } from "./decide.js"
import { allPaths, pathForms, reaches } from "./pathForms.js"
import { PolicySource } from "./PolicySource.js"
import { callName, Refused } from "./Refused.js"
import { oncePerBatch } from "./sharedReads.js"
import { Symlinks } from "./Symlinks.js"

/** A call that was recorded and may run. */
export interface Ticket {
  readonly session: SessionId
  readonly seq: number
  readonly name: Pick<Entry, "server" | "method" | "tool">
  readonly label: Label
  readonly sentToPublic: boolean
  /** Set if an approval let it pass. */
  readonly pass: Pass | undefined
}

/** A reason to deny a call that does not come from the table. */
export interface Objection {
  readonly rule: string
  readonly reason: string
  readonly remedy: string
  /** It refuses in observe mode too. */
  readonly always?: boolean
}

export interface AdmitOptions {
  /** The call's exact bytes. Without them, the call is recorded as JSON. */
  readonly payload?: Uint8Array | undefined
  /** More directories that a relative path may start from. */
  readonly directories?: ReadonlyArray<string> | undefined
  /** Something else that leaves with the call, such as the model's answer to the server's question. */
  readonly carries?: Call | undefined
  /** The ticket of the round before, when the server asked for more input. */
  readonly resumes?: Ticket | undefined
  readonly objection?: Objection | undefined
  /** Evaluates the signals that a rule requires, and fails with the reason unless all pass. */
  readonly signals?: ((ids: ReadonlyArray<string>) => Effect.Effect<void, string>) | undefined
}

export interface AdmissionOptions {
  /** A fixed session. Without it, the current one of `client`, read at each call. */
  readonly session?: SessionId | undefined
  readonly client?: SessionId | undefined
  /** "observe" records verdicts, and refuses only for damage and for protected paths. */
  readonly mode?: "enforce" | "observe" | undefined
  /** No argument may be a path to, or into, one of these. */
  readonly protect?: ReadonlyArray<string> | undefined
  /** Where a relative path may start from, besides the working directory. */
  readonly directories?: ReadonlyArray<string> | undefined
  /** What a person must add to a highwater command to reach this home. */
  readonly homeFlags?: string | undefined
}

/** A value that has no JSON form cannot be recorded, so it cannot be let through. */
export class Unrecordable extends Data.TaggedError("Unrecordable")<{ readonly cause: unknown }> {
  override get message(): string {
    return `the call's arguments cannot be written as JSON: ${String(this.cause)}`
  }
}

const PROTECTED: Objection = {
  rule: "protected",
  reason: "an argument is a path into highwater's home or to its policy",
  remedy: "Only the person can read or change those files, outside the agent.",
  always: true
}

const noServant = (): Effect.Effect<void, string> => Effect.fail("no servant is there to evaluate them")

const remedyFor = (
  { approval, rule }: Decision,
  byRule: boolean,
  { homeFlags = "", session, client }: AdmissionOptions
): string => {
  if (approval !== undefined) {
    return `Do not work around this. Tell the person: they can run \`highwater approve ${approval}${homeFlags}\` in their own terminal, and the same call then passes once.`
  }
  if (byRule) return `This cannot be approved. Only the person can change ${clipped(rule)} in the policy.`
  const freshStart =
    session === undefined
      ? `run \`highwater session new${client === undefined ? "" : ` --client ${client}`}${homeFlags}\``
      : "start again under another session id"
  return `This cannot be approved. The person can close their conversations and ${freshStart}.`
}

export const makeAdmit = (
  session: Effect.Effect<SessionId, LedgerError>,
  settings: AdmissionOptions
): Effect.Effect<
  (call: Call, options?: AdmitOptions) => Effect.Effect<Ticket, Refused | Unrecordable | LedgerError>,
  never,
  Ledger | PolicySource | Symlinks
> =>
  Effect.gen(function* () {
    const { mode = "enforce", protect = [], directories = [] } = settings
    const ledger = yield* Ledger
    const currentPolicy = oncePerBatch((yield* PolicySource).current)
    const symlinks = yield* Symlinks
    const bases = [...new Set([process.cwd(), ...directories])]
    const protectedPaths = allPaths(yield* pathForms(symlinks, protect, [process.cwd()]))

    const record = (
      transaction: Transaction,
      question: Question,
      objection: Objection | undefined,
      payload: Uint8Array
    ) =>
      Effect.gen(function* () {
        const { call, ruling } = question
        const decision: Decision =
          objection === undefined
            ? yield* decide(ledger, transaction, question)
            : { verdict: "deny", sends: ruling.sends, rule: objection.rule, reason: objection.reason }
        const { verdict, reason = "", fingerprint, destination } = decision
        const forwarded = verdict === "allow" || (mode === "observe" && objection?.always !== true)
        // A call that was only observed has neither asked for an approval nor spent one.
        const approval = forwarded && verdict !== "allow" ? undefined : decision.approval
        const name = { server: call.server, method: methodOf(call), tool: call.tool }
        // Written out, since spreading these would cost more than the decision did.
        const entry = {
          type: "call",
          server: name.server,
          method: name.method,
          tool: name.tool,
          class: ruling.label.class,
          untrusted: ruling.label.untrusted,
          sends: decision.sends,
          verdict,
          rule: decision.rule,
          forwarded,
          reason: decision.reason,
          approval,
          fingerprint,
          destination,
          follow: decision.follow,
          hints: call.hints
        }
        const { seq } = (yield* transaction.append(entry, { payload })).record
        if (verdict === "allow" || forwarded) {
          const upTo = SessionState.raise(transaction.state, ruling.label)
          const spent =
            fingerprint === undefined
              ? question.resumes
              : { session: transaction.session, fingerprint, upTo, spentAt: transaction.now }
          const pass = approval === undefined || spent === undefined ? undefined : { ...spent, approval }
          return Either.right<Ticket>({
            session: transaction.session,
            seq,
            name,
            label: ruling.label,
            sentToPublic: decision.sends === "public",
            pass
          })
        }
        const remedy = objection?.remedy ?? remedyFor(decision, ruling.verdict === "deny", settings)
        const raisedBy = (yield* transaction.walk("raise")).reverse()
        return Either.left(
          new Refused({
            call: callName(name),
            session: transaction.session,
            verdict,
            reason,
            remedy,
            approval,
            destination,
            raisedBy
          })
        )
      })

    /** Policy sees what the record holds, so a value such as a URL object is judged by its JSON form. */
    const asRecorded = (call: Call): Either.Either<readonly [Call, Uint8Array], Unrecordable> =>
      Either.try({
        try: () => {
          const text = JSON.stringify({
            server: call.server,
            method: methodOf(call),
            tool: call.tool,
            arguments: call.arguments
          })
          return [{ ...call, arguments: field(parseJson(text), "arguments") }, Buffer.from(text)] as const
        },
        catch: (cause) => new Unrecordable({ cause })
      })

    return (given, options = {}) =>
      Effect.gen(function* () {
        const [call, payload] = options.payload === undefined ? yield* asRecorded(given) : [given, options.payload]
        const { policy, broken } = yield* currentPolicy
        const forms = yield* pathForms(
          symlinks,
          [call.arguments, options.carries?.arguments],
          [...bases, ...(options.directories ?? [])]
        )
        const rule = (each: Call) => evaluate(policy, each, (text) => forms.get(text))
        const ruling = rule(call)

        let objection = reaches(forms, protectedPaths) ? PROTECTED : options.objection
        if (broken !== undefined) {
          objection ??= {
            rule: "policy",
            reason: broken.message,
            remedy: "Calls go on once the person has mended the policy."
          }
        }
        if (objection === undefined && ruling.require.length > 0) {
          const failure = yield* Effect.either((options.signals ?? noServant)(ruling.require))
          if (Either.isLeft(failure)) {
            const reason = `the policy requires the signals ${clipped(ruling.require.join(", "))}, and ${failure.left}`
            objection = {
              rule: "require",
              reason,
              remedy: "The person can look into the server, or change the policy."
            }
          }
        }

        const question: Question = {
          call,
          policy,
          ruling,
          carried: options.carries && rule(options.carries),
          link: ruling.follow === undefined ? undefined : followedUrl(call, ruling.follow),
          resumes: options.resumes?.pass
        }
        return yield* yield* ledger.transact(yield* session, (transaction) =>
          record(transaction, question, objection, payload)
        )
      })
  })
