import { randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId, SessionState } from "highwater/state"
import { describeRaise } from "../../gate/Refused.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import * as Pointers from "../../ledger/pointers.js"
import { diagnose, recover } from "../../ledger/recover.js"
import { retire } from "../../ledger/retire.js"
import type { View } from "../../ledger/View.js"
import { counted } from "../../model/printable.js"
import { CLIENT_FLAG, command, JSON_FLAG, type Register, SESSION_ARGUMENT, YES_FLAG } from "../Cli.js"
import { CannotDo, WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { parseSessionId } from "../values.js"
import { mustExist, whichClient, whichSession } from "../whichSession.js"

const list = (client: SessionId | undefined, json: boolean | undefined) =>
  Effect.gen(function* () {
    const [store, ledger] = [yield* LedgerStore, yield* Ledger]
    const clients = client === undefined ? yield* Pointers.clients(store) : [client]
    const [broken, pointers] = yield* Effect.partition(clients, (name) =>
      Effect.map(Pointers.peek(store, name), (id) => ({ name, id }))
    )
    const ids = new Set([...(yield* store.sessions), ...pointers.flatMap(({ id }) => id ?? [])])
    const rows = yield* Effect.forEach(ids, (id) =>
      Effect.map(Effect.either(ledger.view(id)), (view) => {
        const current = pointers.filter((pointer) => pointer.id === id).map(({ name }) => name)
        if (Either.isLeft(view))
          return {
            value: { id, current, damage: view.left.message },
            cells: [id, "damaged", "", ""],
            damage: [view.left]
          }
        const value = { ...summary(view.right), current }
        return {
          value,
          cells: [id, SessionState.describe(value), String(value.records), value.updated ?? ""],
          damage: []
        }
      })
    )
    const lines = table([
      ["SESSION", "STATE", "RECORDS", "UPDATED", "CURRENT FOR"],
      ...rows.map(({ cells, value }) => [...cells, value.current.join(", ")])
    ])
    yield* Terminal.show(
      json,
      rows.map(({ value }) => value),
      rows.length === 0 ? ["No sessions yet."] : lines
    )
    const damage = [...broken, ...rows.flatMap((row) => row.damage)]
    yield* Effect.forEach(damage, ({ message }) => Terminal.note(message))
    return damage.length === 0 ? 0 : 1
  })

const summary = ({ session, state, head }: View) => ({
  id: session,
  ...state,
  records: head === undefined ? 0 : head.record.seq + 1,
  head: head?.hash ?? null,
  updated: head?.record.ts ?? null
})

const show = (id: SessionId, json: boolean | undefined) =>
  Effect.gen(function* () {
    const view = yield* (yield* Ledger).view(id)
    const raises = (yield* view.walk("raise")).reverse()
    const raisedBy = raises.map(({ seq, ts, type, call, server, method, tool, reason, state }) => ({
      seq,
      ts,
      type,
      call,
      server,
      method,
      tool,
      reason,
      state
    }))
    const value = { ...summary(view), raisedBy }
    const isNew = value.records === 0 && !(yield* (yield* LedgerStore).hasState(id))
    yield* Terminal.show(json, value, [
      `Session ${id} is ${SessionState.describe(view.state)}, ${isNew ? "and new" : `with ${counted(value.records, "record")}`}.`,
      ...raises.map((record) => `  ${describeRaise(record)}`)
    ])
  })

const freshId = Effect.map(Clock.currentTimeMillis, (now) =>
  SessionId(
    `${new Date(now).toISOString().slice(0, 16).replace(/[-:]/g, "").replace("T", "-")}-${randomUUID().slice(0, 6)}`
  )
)

const open = (given: SessionId | undefined, flags: { client?: SessionId; yes?: boolean; json?: boolean }) =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const id = given ?? (yield* freshId)
    const client = yield* whichClient(flags.client)
    const exists = new CannotDo({ message: `session ${id} exists, and a session never starts over; choose another id` })
    if ((yield* store.sessions).includes(id)) return yield* exists
    yield* Terminal.note(`client ${client} will go on in a new session, ${id}, which is private and trusted.`)
    yield* Terminal.note("this is your word that none of that client's open conversations holds anything from before.")
    yield* Terminal.confirm("Start it?", flags.yes)
    yield* (yield* Ledger).transact(id, (transaction) =>
      Effect.gen(function* () {
        if (transaction.head !== undefined) return yield* exists
        yield* transaction.append({ type: "opened", reason: `a new session of client ${client}` })
      })
    )
    yield* Pointers.point(store, client, id)
    yield* Terminal.show(flags.json, { id, client }, [id])
  })

const use = (id: SessionId, flags: { client?: SessionId; yes?: boolean }) =>
  Effect.gen(function* () {
    if ((yield* Locations).store !== undefined)
      return yield* new WrongCall({ message: "with --store there is no current session; give run --session" })
    const client = yield* whichClient(flags.client)
    const { state } = yield* (yield* Ledger).view(yield* mustExist(id))
    yield* Terminal.print(
      `Client ${client} will go on in session ${id}, which is ${SessionState.describe(state)}.`,
      "This is your word that none of that client's open conversations holds anything from another session."
    )
    yield* Terminal.confirm("Switch?", flags.yes)
    yield* Pointers.point(yield* LedgerStore, client, id)
  })

const recoverSession = (id: SessionId, flags: { yes?: boolean; force?: boolean }) =>
  Effect.gen(function* () {
    const found = Object.entries(yield* diagnose(yield* LedgerStore, id)).filter(([, problem]) => problem !== undefined)
    if (found.length === 0 && !flags.force) {
      return yield* new CannotDo({
        message: `no damage was found in session ${id}; if a running wrapper reports some, add --force`
      })
    }
    yield* Terminal.print(
      ...found.map(([part, problem]) => `The ${part} will be set aside: ${problem}.`),
      `Session ${id} will go on as secret and untrusted, since nobody knows what it had seen.`
    )
    yield* Terminal.confirm("Recover it?", flags.yes)
    const { record } = yield* recover(id)
    yield* Terminal.print(`Recovered at record ${record.seq}: ${record.reason}.`)
  })

const remove = (id: SessionId, yes: boolean | undefined) =>
  Effect.gen(function* () {
    const { state, head } = yield* (yield* Ledger).view(yield* mustExist(id))
    yield* Terminal.print(
      `The ${counted((head?.record.seq ?? -1) + 1, "record")} of session ${id} will be removed for good, with any journal that recovery set aside.`,
      `Its state (${SessionState.describe(state)}) stays. \`highwater gc\` then removes its blobs.`
    )
    yield* Terminal.confirm("Remove them?", yes)
    yield* retire(yield* LedgerStore, id)
  })

export const session: Register = ({ program, act }) => {
  const group = command(program, "session", "list, show, start, switch, recover and remove sessions", "session show")
  command(group, "list", "list the sessions", "session list --json")
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action(({ client, json }) => act(withLedger(list(client, json))))
  command(group, "show", "show a session's state, and the calls that raised it", "session show --client cursor")
    .argument(...SESSION_ARGUMENT)
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, { client, json }) => act(withLedger(Effect.flatMap(whichSession(id, client), (id) => show(id, json)))))
  command(
    group,
    "new",
    "start a clean session, once the client's conversations are closed",
    "session new --client cursor"
  )
    .argument("[id]", "its id; made up unless given", parseSessionId)
    .option(...CLIENT_FLAG)
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withLedger(open(id, flags))))
  command(group, "use", "make a session the client's current one", "session use taxes")
    .argument("<id>", "the session", parseSessionId)
    .option(...CLIENT_FLAG)
    .option(...YES_FLAG)
    .action((id, flags) => act(withLedger(use(id, flags))))
  command(group, "recover", "after damage, go on as secret and untrusted", "session recover default")
    .argument("<id>", "the session", parseSessionId)
    .option("--force", "recover even if no damage shows on disk")
    .option(...YES_FLAG)
    .action((id, flags) => act(withLedger(recoverSession(id, flags))))
  command(group, "remove", "remove a session's records, and keep its state", "session remove taxes")
    .argument("<id>", "the session", parseSessionId)
    .option(...YES_FLAG)
    .action((id, { yes }) => act(withLedger(remove(id, yes))))
}
