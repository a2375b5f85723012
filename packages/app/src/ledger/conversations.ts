/** Which conversations took place in which directory, so that nobody has to open every session to find one. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { SessionId } from "highwater/state"
import * as Line from "../journal/Line.js"
import type { LedgerError } from "./Error.js"
import { LedgerStore } from "./LedgerStore.js"

const folderOf = (directory: string): string => `directories/${hash("sha256", directory).slice(0, 32)}`

const sessionNamedIn = ({ documents }: LedgerStore, name: string): Effect.Effect<SessionId | undefined, LedgerError> =>
  Effect.map(documents.read(name), (text = "") => Option.getOrUndefined(SessionId.option(text.trim())))

const latestAt = (store: LedgerStore, directory: string): Effect.Effect<SessionId | undefined, LedgerError> =>
  sessionNamedIn(store, `${folderOf(directory)}.latest`)

export const noteConversation = (
  store: LedgerStore,
  directory: string,
  session: SessionId,
  isLatest = true
): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const { documents } = store
    if ((yield* latestAt(store, directory)) === session) return
    const member = `${folderOf(directory)}/${session}.in`
    const isNew = (yield* documents.read(member)) === undefined
    yield* documents.locked(
      Effect.zipRight(
        isNew ? documents.write(member, "\n") : Effect.void,
        isLatest ? documents.write(`${folderOf(directory)}.latest`, `${session}\n`) : Effect.void
      )
    )
  })

/** The latest conversation in this directory, or in the nearest one above it. */
export const latestConversation = (
  store: LedgerStore,
  directory: string
): Effect.Effect<SessionId | undefined, LedgerError> =>
  Effect.flatMap(latestAt(store, directory), (session) =>
    session !== undefined || Path.dirname(directory) === directory
      ? Effect.succeed(session)
      : latestConversation(store, Path.dirname(directory))
  )

export const conversationsIn = (
  { documents }: LedgerStore,
  directory: string
): Effect.Effect<Array<SessionId>, LedgerError> =>
  Effect.map(documents.list(folderOf(directory)), (names) =>
    names.map((name) => name.replace(/\.in$/, "")).filter((name) => SessionId.is(name))
  )

/** A hook's first record names its client. One that is damaged may have done so. */
export const mayHaveHooks = (store: LedgerStore, session: SessionId): Effect.Effect<boolean, LedgerError> =>
  Effect.map(
    store.lineAt(session, 0),
    (bytes) =>
      bytes !== undefined &&
      Either.match(Line.decode(bytes), {
        onLeft: () => true,
        onRight: ({ record }) => record.type === "opened" && record.client !== undefined
      })
  )

const parentNote = (subagent: SessionId): string => `subagents/${subagent}.of`

export const noteSubagent = (
  { documents }: LedgerStore,
  subagent: SessionId,
  parent: SessionId
): Effect.Effect<void, LedgerError> => documents.locked(documents.write(parentNote(subagent), `${parent}\n`))

export const sessionOfSubagent = (
  store: LedgerStore,
  subagent: SessionId
): Effect.Effect<SessionId | undefined, LedgerError> => sessionNamedIn(store, parentNote(subagent))
