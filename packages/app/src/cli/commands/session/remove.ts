import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId, SessionState } from "highwater/state"
import { signingKey } from "../../../journal/signingKey.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { oldSessions, retire } from "../../../ledger/retire.js"
import { clipped, counted } from "../../../model/printable.js"
import type { Task } from "../../Cli.js"
import { WrongCall } from "../../Error.js"
import { Locations } from "../../Locations.js"
import { withRoom } from "../../stores.js"
import * as Terminal from "../../Terminal.js"
import { mustExist } from "../../whichSession.js"

interface Flags {
  readonly olderThan?: (now: number) => number
  readonly key?: string
  readonly yes?: boolean
}

const removeOne = (id: SessionId, { key, yes }: Flags) =>
  Effect.gen(function* () {
    const { state, head } = yield* (yield* Ledger).view(yield* mustExist(id))
    yield* Terminal.print(
      `The ${counted((head?.record.seq ?? -1) + 1, "record")} of session ${id} will be removed for good, with any journal that recovery set aside.`,
      `Its state (${SessionState.describe(state)}) stays. \`highwater gc\` then removes its blobs.`
    )
    yield* Terminal.confirm("Remove them?", yes)
    yield* retire(yield* LedgerStore, id, yield* signingKey((yield* Locations).home, key))
    return 0
  })

const removeOld = (before: number, { key, yes }: Flags) =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const { old, damage } = yield* oldSessions(store, before)
    yield* Effect.forEach(damage, ({ message }) => Terminal.note(`kept, since ${message}`))
    const moment = new Date(before).toISOString()
    const status = damage.length === 0 ? 0 : 1
    if (old.length === 0)
      return yield* Effect.as(Terminal.print(`No session's last record is from before ${moment}.`), status)
    yield* Terminal.print(
      `The records of ${counted(old.length, "session")}, last used before ${moment}, will be removed for good: ${clipped(old.join(", "), 400)}.`,
      "Their states stay. `highwater gc` then removes their blobs."
    )
    yield* Terminal.confirm("Remove them?", yes)
    const signer = yield* signingKey((yield* Locations).home, key)
    // One may have been resumed while the question stood.
    for (const id of old) yield* retire(store, id, signer, before)
    return status
  })

export const removeSessions = (id: SessionId | undefined, flags: Flags): Task => {
  const { olderThan } = flags
  if (id !== undefined && olderThan === undefined) return withRoom(removeOne(id, flags))
  if (id !== undefined || olderThan === undefined)
    return new WrongCall({ message: "name one session, or give --older-than" })
  return withRoom(Effect.flatMap(Clock.currentTimeMillis, (now) => removeOld(olderThan(now), flags)))
}
