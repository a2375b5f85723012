/** The ways in which a person can say yes to a request that waits: once, for its conversation, or for its project. */

import * as Effect from "effect/Effect"
import { listedPlace } from "../classify/trusted.js"
import type { LedgerError } from "../ledger/Error.js"
import { BUILTIN, callName } from "../model/Call.js"
import { isCommandPart, isConnection } from "../model/commandParts.js"
import { type Cover, describeCover, isLasting } from "../model/Cover.js"
import { coverageOf, type JournalRecord } from "../model/Record.js"
import { mayTrustForSession, type Policy } from "../policy/Policy.js"
import type { TrustEntry } from "../policy/withTrust.js"
import { approve, type NotApprovable, type NotTrustable, type Reach } from "./approvals.js"
import { setProjectTrust } from "./projectTrust.js"
import type { Waiting } from "./waiting.js"
import type { Workings } from "./Workings.js"

export interface Yes extends Reach {
  readonly scope: "once" | "conversation" | "project"
  /** What it lets pass besides the call, for the person. */
  readonly allows: ReadonlyArray<string>
  /** Set if it covers further calls of the same tool to the same place. */
  readonly host?: boolean
  readonly trusts?: ReadonlyArray<TrustEntry>
}

/** The entries of `trust` under which such a call would not have asked. */
export const trustEntriesFor = (ask: JournalRecord): Array<TrustEntry> => {
  const [coverage, { server, destination, state }] = [coverageOf(ask), ask]
  // Trust is for private data, and for no workflow.
  if (server !== BUILTIN || state.taint === "secret" || ask.class === "secret") return []
  if (coverage.some(({ kind }) => kind === "workflow" || kind === "lend")) return []
  if (destination === undefined)
    return coverage.flatMap((cover) => (cover.kind === "runs" ? { key: "programs" as const, value: cover.to } : []))
  const [key, value] = destination.startsWith("/")
    ? ["sockets" as const, destination]
    : (listedPlace(destination) ?? [])
  // A call chooses its destination, and must not choose a pattern.
  return key === undefined || value !== destination || /[*?[\]{}()!\\]/.test(value) ? [] : [{ key, value }]
}

const describeEntry = ({ key, value }: TrustEntry): string =>
  key === "programs" ? `runs of ${value} outside the sandbox` : `anything but secrets to ${value}`

const describeLasting = (cover: Cover): string =>
  describeCover(cover.kind === "remembered" ? { kind: "anything", to: cover.to } : cover)

/** The gate's own tools have names that mean nothing to the person. */
const callsLike = (ask: JournalRecord): string =>
  isConnection(ask) ? "connections" : isCommandPart(ask) ? "what commands send" : `calls of ${callName(ask)}`

const isOfConversation = ({ kind }: Cover): boolean => kind !== "remembered"

/** `project` is that of the request's conversation, if it has one. */
export const yesesTo = (ask: JournalRecord, policy: Policy, project: string | undefined): Array<Yes> => {
  const once: Yes = { scope: "once", allows: [], coverage: [], remembers: false }
  if (policy.settings.covers === "call") return [once]
  const [offered, { destination }] = [coverageOf(ask), ask]
  const coverage = offered.filter(isOfConversation)
  const conversation: Yes | undefined =
    coverage.length > 0
      ? { scope: "conversation", allows: coverage.map(describeCover), coverage, remembers: false }
      : destination === undefined
        ? undefined
        : { ...once, scope: "conversation", allows: [`${callsLike(ask)} to ${destination}`], host: true }
  const [lasting, trusts] = [offered.filter(isLasting), trustEntriesFor(ask)]
  const forProject: Yes | undefined =
    lasting.length > 0
      ? { scope: "project", allows: lasting.map(describeLasting), coverage: offered, remembers: true }
      : trusts.length > 0
        ? { scope: "project", allows: trusts.map(describeEntry), coverage, remembers: false, trusts }
        : undefined
  return [
    // A connection that was cut is gone, and its command would ask again for the next.
    isConnection(ask) && coverage.length > 0 ? undefined : once,
    conversation,
    project !== undefined && mayTrustForSession(policy) ? forProject : undefined
  ].filter((yes) => yes !== undefined)
}

/** The approval comes first, so that a request which has lapsed meanwhile leaves no trust behind. */
export const sayYes = (
  home: Pick<Workings, "ledger" | "store">,
  { view, ask }: Waiting,
  project: string | undefined,
  yes: Yes
): Effect.Effect<void, NotApprovable | NotTrustable | LedgerError> =>
  Effect.gen(function* () {
    yield* approve(home, view.session, ask.approval ?? "", { host: yes.host, via: "command" }, yes)
    if (project !== undefined)
      for (const entry of yes.trusts ?? []) yield* setProjectTrust(home.store, project, entry, true)
  })
