import { randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId, SessionState } from "highwater/state"
import { describeRaise } from "../../../gate/Refused.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import * as Pointers from "../../../ledger/pointers.js"
import { diagnose, recover } from "../../../ledger/recover.js"
import { sessionExists } from "../../../ledger/sessions.js"
import { counted } from "../../../model/printable.js"
import { CLIENT_FLAG, command, JSON_FLAG, KEY_FLAG, type Register, SESSION_ARGUMENT, YES_FLAG } from "../../Cli.js"
import { CannotDo, WrongCall } from "../../Error.js"
import { Locations } from "../../Locations.js"
import { withLedger } from "../../stores.js"
import * as Terminal from "../../Terminal.js"
import { parseSessionId, parseSince } from "../../values.js"
import { mustExist, whichClient, whichSession } from "../../whichSession.js"
import { listSessions, sessionSummary } from "./list.js"
import { removeSessions } from "./remove.js"

const show = (id: SessionId, json: boolean | undefined) =>
  Effect.gen(function* () {
    const view = yield* (yield* Ledger).view(id)
    const raises = (yield* view.walk("raise")).reverse()
    const raisedBy = raises.map(({ seq, ts, type, call, server, method, tool, reason, cause, state }) => ({
      seq,
      ts,
      type,
      call,
      server,
      method,
      tool,
      reason,
      cause,
      state
    }))
    const value = { ...sessionSummary(view), raisedBy }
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
    if (yield* sessionExists(store, id)) return yield* exists
    yield* Terminal.note(
      `client ${client} will go on in a new session, ${id}, which has read no secret and no stranger's text.`
    )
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
      return yield* new WrongCall({
        message: "with --store there is no current session; name one with `highwater run --session`"
      })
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

export const session: Register = ({ program, act, parsePath }) => {
  const group = command(program, "session", "list, show, start, switch, recover and remove sessions", "session show")
  command(group, "list", "list the sessions, the latest first", "session list --json")
    .option("--all", "show every session, not the latest 20")
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((flags) => act(withLedger(listSessions(flags))))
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
  command(group, "remove", "remove a session's records, and keep its state", "session remove --older-than 90d")
    .argument("[id]", "the session", parseSessionId)
    .option("--older-than <age>", "every session whose last record is older: 90d", parseSince)
    .option(...KEY_FLAG, parsePath)
    .option(...YES_FLAG)
    .action((id, flags) => act(removeSessions(id, flags)))
}
