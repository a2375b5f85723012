/** Runs a recorded session's calls past another policy, with the state that its labels would have given. */

import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Label, SessionId, SessionState } from "highwater/state"
import { readEndpoint, REGISTRY } from "../classify/host.js"
import { coveredBy, stillHolds } from "../gate/approvals.js"
import type { Gate } from "../gate/Gate.js"
import * as Pins from "../gate/Pins.js"
import { wasTyped } from "../gate/typedUrls.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { payloadText } from "../ledger/payloadText.js"
import { openingOf } from "../ledger/sessions.js"
import { journalDamaged } from "../ledger/View.js"
import type { Action } from "../model/Action.js"
import type { Cover } from "../model/Cover.js"
import type { DiskFacts, History } from "../model/Facts.js"
import { field, parseJson } from "../model/json.js"
import {
  type CallRecord,
  type InForce,
  isCall,
  type JournalRecord,
  labelIn,
  type Verdict,
  coverageOf
} from "../model/Record.js"
import { recordedCall, samplingIn } from "../model/recordedCall.js"
import type { Decision } from "../policy/decide.js"
import { PolicyError } from "../policy/Error.js"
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

/** Whatever a record has above the label that its call had, the server or the result itself added. */
const above = (label: Label, call: Label): Label => ({
  class: label.class === call.class ? "public" : label.class,
  untrusted: label.untrusted && !call.untrusted
})

/** The records so far that hold the person's word. */
interface Said {
  readonly grants: Array<JournalRecord>
  readonly trusted: Array<Cover>
  /** Newest first. */
  readonly prompts: Array<JournalRecord>
}

/** A record with no `cut` has only places among its hosts. */
const connectionNamed = (place: string): Action => ({
  kind: "connect",
  to: place === REGISTRY ? { service: REGISTRY } : place.startsWith("/") ? { socket: place } : readEndpoint(place)
})

/** What answered for the call at the time answers for it again. `first` is its decision with no history. */
const historyIn = (record: CallRecord, { grants, trusted, prompts }: Said, first: Decision): History => ({
  approval: record.approval ?? "",
  granted: record.verdict === "allow" && record.approval !== undefined ? "approved" : undefined,
  covered: coveredBy(grants.filter((grant) => stillHolds(grant, first.state))),
  trusted,
  typed: first.refused.flatMap(({ url }) => (url !== undefined && wasTyped(prompts, url) ? url : [])),
  remembered: record.remembered,
  follow: record.follow,
  cut: record.hosts && (record.cut ?? record.hosts.map(connectionNamed))
})

/** Today's disk, with what the record says of the disk at the time laid over it. */
const asItWas = (today: DiskFacts, then: DiskFacts | undefined): DiskFacts => ({
  ...today,
  ...then,
  symlinks: { ...today.symlinks, ...then?.symlinks },
  holdsCredential: { ...today.holdsCredential, ...then?.holdsCredential }
})

/** `draft` gives a gate under the policy, with the ready ones that a wrapper's flags added at the time. */
export const replay = (
  session: SessionId,
  draft: (use: ReadonlyArray<string>) => Effect.Effect<Gate, PolicyError>
): Effect.Effect<Replay, LedgerError | PolicyError, Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const [ledger, store] = [yield* Ledger, yield* LedgerStore]
    const opening = yield* openingOf(store, session)
    const changes: Array<Changed> = []
    const open = new Map<number, { readonly server: string; readonly recorded: Label; readonly drafted: Label }>()
    const said: Said = { grants: [], trusted: [], prompts: [] }
    let [calls, skipped, state, recordedState] = [0, 0, SessionState.initial, SessionState.initial]
    let inForce: InForce | undefined

    const onCall = (record: CallRecord) =>
      Effect.gen(function* () {
        calls++
        inForce = record.inForce ?? inForce
        const payload = yield* payloadText(ledger, record)
        if (payload === undefined) {
          skipped++
          return record.raised ? labelIn(record) : Label.lowest
        }
        const { seq, server, method, tool, verdict: from } = record
        const recorded = recordedCall(record, payload)
        // Format 1 began without the tool's parameters, which its pins still hold.
        const declared = inForce === undefined ? yield* Pins.declaredBy(store.documents, server, tool ?? "") : {}
        const [cwd, ...others] = inForce?.directories ?? []
        const call = {
          ...declared,
          ...recorded,
          parameters: recorded.parameters ?? declared.parameters,
          cwd: recorded.cwd ?? cwd
        }
        const carries = samplingIn(server, field(parseJson(payload), "params"))
        const gate = yield* draft(inForce?.use ?? [])
        const { facts: today, at } = yield* gate.rehearse(call, opening, { carries, directories: others })
        // A label that a file got later must not reach back.
        const isKept = recordedState.taint !== "secret" && inForce !== undefined
        const labels = isKept ? record.facts?.labels : today.disk.labels
        const facts = {
          directories: today.directories,
          hasHooks: today.hasHooks,
          disk: { ...asItWas(today.disk, record.facts), labels }
        }
        const history = historyIn(record, said, at(state, facts))
        const { verdict: to, rule, label } = at(state, { ...facts, history })
        const mayRun = record.forwarded || record.dialog === true
        if (mayRun) open.set(seq, { server, recorded: labelIn(record), drafted: label })
        if (to !== from && !OBJECTIONS.has(record.rule)) changes.push({ seq, server, method, tool, from, to, rule })
        // A hook raises the session with the call, and a wrapper with the result.
        return mayRun && (record.raised || call.actions !== undefined || recorded.cwd !== undefined)
          ? label
          : Label.lowest
      })

    const labelOf = (record: JournalRecord): Label => {
      const label = labelIn(record)
      if (record.type === "message" && /^notifications\/(progress|message)$/.test(record.method ?? "")) {
        const during = [...open.values()].filter(({ server }) => server === record.server)
        const joined = (key: "recorded" | "drafted"): Label =>
          during.map((call) => call[key]).reduce(Label.join, Label.lowest)
        return Label.join(joined("drafted"), above(label, joined("recorded")))
      }
      const call = record.callSession === undefined && record.call !== undefined ? open.get(record.call) : undefined
      if (call !== undefined && (record.type === "result" || record.type === "unanswered")) {
        open.delete(record.call ?? -1)
        return record.type === "result" ? Label.join(call.drafted, above(label, call.recorded)) : label
      }
      return record.raised && record.class === undefined ? SessionState.toLabel(record.state) : label
    }

    let damage: string | undefined
    const reader = makeReader(store, session, { required: [], local: undefined }, ({ kind, message }) => {
      if (kind !== "signature") damage ??= message
    })
    yield* Stream.runForEach(Stream.flattenIterables(reader.fresh), ({ record }) =>
      Effect.map(isCall(record) ? onCall(record) : Effect.succeed(labelOf(record)), (label) => {
        if (record.type === "trust") said.trusted.push(...coverageOf(record))
        if (record.type === "approval" || record.raised) said.grants.push(record)
        if (record.urls !== undefined) said.prompts.unshift(record)
        state = SessionState.raise(state, label)
        recordedState = record.state
      })
    )
    return damage === undefined ? { calls, skipped, changes } : yield* journalDamaged(session, damage)
  })
