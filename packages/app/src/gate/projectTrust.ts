/** What the person trusts in one project alone. It counts there as the policy's own `trust` lists do. */

import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import type { SessionId } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import type { LedgerStore } from "../ledger/LedgerStore.js"
import { openingOf } from "../ledger/sessions.js"
import { jsonReaderOf } from "../model/json.js"
import type { Policy } from "../policy/Policy.js"
import { TrustEntry, withTrust } from "../policy/withTrust.js"
import { projectDocument } from "./remembered.js"

/** A document that cannot be read trusts nothing. */
const readDocument = jsonReaderOf(Schema.Struct({ trust: Schema.Array(TrustEntry) }))

const documentOf = (project: string): string => projectDocument(project, "trust.json")

export const trustedInProject = (
  { documents }: LedgerStore,
  project: string
): Effect.Effect<ReadonlyArray<TrustEntry>, LedgerError> =>
  Effect.map(documents.read(documentOf(project)), (text) => (text && readDocument(text)?.trust) || [])

/** Adds an entry or takes it out, and gives whether that changed anything. */
export const setProjectTrust = (
  store: LedgerStore,
  project: string,
  entry: TrustEntry,
  isTrusted: boolean
): Effect.Effect<boolean, LedgerError> =>
  Effect.gen(function* () {
    const before = yield* trustedInProject(store, project)
    const others = before.filter(({ key, value }) => key !== entry.key || value !== entry.value)
    if (isTrusted === others.length < before.length) return false
    const trust = isTrusted ? [...others, entry] : others
    yield* store.documents.write(documentOf(project), `${JSON.stringify({ project, trust })}\n`)
    return true
  }).pipe(store.documents.locked)

export const withProjectTrust = (
  store: LedgerStore,
  policy: Policy,
  project: string | undefined
): Effect.Effect<Policy, LedgerError> =>
  project === undefined
    ? Effect.succeed(policy)
    : Effect.map(trustedInProject(store, project), (entries) => withTrust(policy, entries))

/** The project is the one that the conversation began in, wherever its commands go later. */
export const policyInSession = (
  store: LedgerStore,
  policy: Policy,
  session: SessionId | undefined
): Effect.Effect<Policy, LedgerError> =>
  session === undefined
    ? Effect.succeed(policy)
    : Effect.flatMap(openingOf(store, session), (opening) => withProjectTrust(store, policy, opening?.project))
