/** Each client's current session. */

import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { causeText } from "../model/causes.js"
import { Damaged, type LedgerError } from "./Error.js"
import type { LedgerStore } from "./LedgerStore.js"

/** A client's name follows the rules of a session's id, and is the id of its first session. */
export type Client = SessionId

export const DEFAULT_CLIENT: Client = SessionId("default")

const pointer = (client: Client): string => `current/${SessionId.toFileName(client)}`
/** Written after the first pointer. It tells a pointer that was deleted from one that was never written. */
const marker = (client: Client): string => `clients/${SessionId.toFileName(client)}`

const damaged = (client: Client, problem: string): Damaged =>
  new Damaged({ what: "pointer", detail: `the file that names the current session of client ${client} ${problem}` })

/** The client's session, or undefined before its first use. */
export const peek = ({ documents }: LedgerStore, client: Client): Effect.Effect<SessionId | undefined, LedgerError> => {
  const read = Effect.mapError(documents.read(pointer(client)), (error) =>
    error._tag === "StoreFailed" ? damaged(client, `cannot be read (${causeText(error.cause)})`) : error
  )
  const parse = (text: string | undefined): Effect.Effect<SessionId, Damaged> => {
    const id = text?.trim()
    if (id === undefined) return damaged(client, "is missing")
    return SessionId.is(id) ? Effect.succeed(id) : damaged(client, "holds no session id")
  }
  return Effect.flatMap(read, (text) =>
    text !== undefined
      ? parse(text)
      : Effect.flatMap(documents.read(marker(client)), (used) =>
          // Read again: another process may have written both since the first look.
          used === undefined ? Effect.succeed(undefined) : Effect.flatMap(read, parse)
        )
  )
}

const write = ({ documents }: LedgerStore, client: Client, id: SessionId): Effect.Effect<void, LedgerError> =>
  Effect.zipRight(documents.write(pointer(client), `${id}\n`), documents.write(marker(client), "used\n"))

export const point = (store: LedgerStore, client: Client, id: SessionId): Effect.Effect<void, LedgerError> =>
  store.documents.locked(write(store, client, id))

/** Reads the pointer each time that it runs, and writes it at first use. */
export const current = (store: LedgerStore, client: Client): Effect.Effect<SessionId, LedgerError> => {
  const look = peek(store, client)
  const start = store.documents.locked(
    Effect.flatMap(look, (id) =>
      id === undefined ? Effect.as(write(store, client, client), client) : Effect.succeed(id)
    )
  )
  let used = false
  return Effect.flatMap(look, (id) => {
    if (id === undefined && used) return damaged(client, "is missing")
    return Effect.map(id === undefined ? start : Effect.succeed(id), (session) => {
      used = true
      return session
    })
  })
}

export const clients = ({ documents }: LedgerStore): Effect.Effect<ReadonlyArray<Client>, LedgerError> =>
  Effect.zipWith(documents.list("current"), documents.list("clients"), (a, b) =>
    [...new Set([...a, ...b])]
      .map(SessionId.fromFileName)
      .filter((name) => SessionId.is(name))
      .sort()
  )
