/** Runs a recorded session's calls past another policy, with the state that its labels would have given. */

import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { Label, SessionId, SessionState } from "highwater/state"
import * as Methods from "../adapters/mcp/methods.js"
import { pathForms } from "../gate/pathForms.js"
import { Symlinks } from "../gate/Symlinks.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { journalDamaged } from "../ledger/View.js"
import type { JournalRecord, Verdict } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { evaluate, type Ruling, verdictIn } from "../policy/evaluate.js"
import type { Policy } from "../policy/Policy.js"
import { makeReader } from "./Reader.js"

export interface Changed {
  readonly seq: number
  readonly server: string | undefined
  readonly method: string | undefined
  readonly tool: string | undefined
  readonly from: Verdict
  readonly to: Verdict
  readonly rule: string
}

export interface Replay {
  readonly calls: number
  /** Calls whose payload is erased or missing. */
  readonly skipped: number
  readonly changes: ReadonlyArray<Changed>
}

/** Refusals that no policy's verdict gave. */
const OBJECTIONS = new Set(["protected", "policy", "require", "pins", "control"])

const recordedLabel = (record: JournalRecord): Label => ({
  class: record.class ?? "public",
  untrusted: record.untrusted ?? false
})

/** An "ask" that the person or a followed link answered at the time would be answered again. */
const withAnswers = (verdict: Verdict, record: JournalRecord, { follow }: Ruling): Verdict => {
  const answered =
    record.verdict === "allow" && record.reason !== undefined && (record.follow === undefined || follow !== undefined)
  return verdict === "ask" && answered ? "allow" : verdict
}

export const replay = (
  session: SessionId,
  policy: Policy
): Effect.Effect<Replay, LedgerError, Ledger | LedgerStore | Symlinks> =>
  Effect.gen(function* () {
    const [ledger, symlinks] = [yield* Ledger, yield* Symlinks]
    const changes: Array<Changed> = []
    const inFlight = new Map<
      number,
      { readonly server: string | undefined; readonly recorded: Label; readonly drafted: Label }
    >()
    let [calls, skipped, state] = [0, 0, SessionState.initial]

    const onCall = (record: JournalRecord) =>
      Effect.gen(function* () {
        calls++
        const payload = record.payload && Option.getOrUndefined(yield* Effect.option(ledger.read(record.payload)))
        if (payload === undefined) {
          skipped++
          return
        }
        const call = recordedCall(record, payload.toString())
        const forms = yield* pathForms(symlinks, call.arguments, [process.cwd()])
        const ruling = evaluate(policy, call, (text) => forms.get(text))
        const { seq, server, method, tool, verdict: from = "allow" } = record
        if (record.forwarded) inFlight.set(seq, { server, recorded: recordedLabel(record), drafted: ruling.label })
        const to = withAnswers(verdictIn(policy, ruling, state), record, ruling)
        if (to === from || OBJECTIONS.has(record.rule ?? "")) return
        changes.push({
          seq,
          server,
          method,
          tool,
          from,
          to,
          rule: (ruling.by.verdict ?? ruling.by.sends)?.name ?? "default"
        })
      })

    const labelOf = (record: JournalRecord): Label => {
      const label = recordedLabel(record)
      if (record.type === "message" && Methods.ABOUT_CALLS_IN_FLIGHT.has(record.method ?? "")) {
        return [...inFlight.values()]
          .flatMap(({ server, drafted }) => (server === record.server ? [drafted] : []))
          .reduce(Label.join, Label.lowest)
      }
      if (record.type === "result" || record.type === "unanswered") {
        const call = record.callSession === undefined ? inFlight.get(record.call ?? -1) : undefined
        if (call === undefined) return label
        inFlight.delete(record.call ?? -1)
        // Whatever a result has above its call's label, the server itself added.
        const added = {
          class: label.class === call.recorded.class ? "public" : label.class,
          untrusted: label.untrusted && !call.recorded.untrusted
        } as const
        return record.type === "result" ? Label.join(call.drafted, added) : label
      }
      return record.raised && record.class === undefined ? SessionState.toLabel(record.state) : label
    }

    let damage: string | undefined
    const reader = makeReader(yield* LedgerStore, session, { required: [], local: undefined }, ({ kind, message }) => {
      if (kind !== "signature") damage ??= message
    })
    yield* Stream.runForEach(Stream.flattenIterables(reader.fresh), ({ record }) =>
      record.type === "call" ? onCall(record) : Effect.sync(() => (state = SessionState.raise(state, labelOf(record))))
    )
    return damage === undefined ? { calls, skipped, changes } : yield* journalDamaged(session, damage)
  })
