import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId, SessionState } from "highwater/state"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import * as Pointers from "../../../ledger/pointers.js"
import { byLastUse, openingOf } from "../../../ledger/sessions.js"
import type { View } from "../../../ledger/View.js"
import type { Failure } from "../../../model/causes.js"
import { counted } from "../../../model/printable.js"
import { table } from "../../table.js"
import * as Terminal from "../../Terminal.js"

/** How many sessions the table shows unless it is asked for all. */
const LATEST = 20

export const sessionSummary = ({
  session,
  state,
  head
}: View): SessionState & { id: SessionId; records: number; head: string | null; updated: string | null } => ({
  id: session,
  ...state,
  records: head === undefined ? 0 : head.record.seq + 1,
  head: head?.hash ?? null,
  updated: head?.record.ts ?? null
})

export const listSessions = ({
  client,
  json,
  all
}: {
  client?: SessionId
  json?: boolean
  all?: boolean
}): Effect.Effect<number, Failure, Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const [store, ledger] = [yield* LedgerStore, yield* Ledger]
    const clients = client === undefined ? yield* Pointers.clients(store) : [client]
    const [broken, pointers] = yield* Effect.partition(clients, (name) =>
      Effect.map(Pointers.peek(store, name), (id) => ({ name, id }))
    )
    const known = json ? yield* store.sessions : (yield* byLastUse(store)).map(({ session }) => session)
    const ids = new Set([...(json || all ? known : known.slice(0, LATEST)), ...pointers.flatMap(({ id }) => id ?? [])])
    const rows = yield* Effect.forEach(ids, (id) =>
      Effect.map(Effect.either(Effect.zip(ledger.view(id), openingOf(store, id))), (found) => {
        const current = pointers.filter((pointer) => pointer.id === id).map(({ name }) => name)
        if (Either.isLeft(found))
          return {
            value: { id, current, damage: found.left.message },
            cells: [id, "damaged", "", "", current.join(", "), "", ""],
            damage: [found.left]
          }
        const [view, opened] = found.right
        const value = { ...sessionSummary(view), current, client: opened?.client, directory: opened?.directory }
        return {
          value,
          cells: [
            id,
            SessionState.describe(value),
            String(value.records),
            value.updated ?? "",
            current.join(", "),
            value.client ?? "",
            value.directory ?? ""
          ],
          damage: []
        }
      })
    )
    const more = known.filter((id) => !ids.has(id)).length
    const lines = [
      ...table([
        ["SESSION", "STATE", "RECORDS", "UPDATED", "CURRENT FOR", "CLIENT", "DIRECTORY"],
        ...rows.map(({ cells }) => cells)
      ]),
      ...(more === 0 ? [] : [`and ${counted(more, "earlier session")}, which --all shows`])
    ]
    yield* Terminal.show(
      json,
      rows.map(({ value }) => value),
      rows.length === 0 ? ["No sessions yet."] : lines
    )
    const damage = [...broken, ...rows.flatMap((row) => row.damage)]
    yield* Effect.forEach(damage, ({ message }) => Terminal.note(message))
    return damage.length === 0 ? 0 : 1
  })
