import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { replay } from "../../../evidence/replay.js"
import type { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { callName } from "../../../model/Call.js"
import { counted } from "../../../model/printable.js"
import type { Task } from "../../Cli.js"
import { WrongCall } from "../../Error.js"
import { Locations } from "../../Locations.js"
import { withLedger } from "../../stores.js"
import { table } from "../../table.js"
import * as Terminal from "../../Terminal.js"
import { trialGate } from "../../trialGate.js"
import { mustExist, whichSession } from "../../whichSession.js"
import { openPolicy, type PolicyFlags } from "./load.js"

interface Flags extends PolicyFlags {
  readonly client?: SessionId
  readonly all?: boolean
  readonly check?: boolean
}

const replayAll = (given: SessionId | undefined, flags: Flags) =>
  Effect.gen(function* () {
    if (flags.all && given !== undefined) return yield* new WrongCall({ message: "give a session or --all, not both" })
    const context = yield* Effect.context<Ledger | LedgerStore | Locations | FileSystem.FileSystem>()
    const drafts = yield* Effect.cachedFunction((names: string) =>
      Effect.provide(
        Effect.flatMap(
          openPolicy({ ...flags, use: [...(flags.use ?? []), ...names.split(",").filter(Boolean)] }),
          trialGate
        ),
        context
      )
    )
    yield* drafts("")
    const sessions = flags.all
      ? yield* (yield* LedgerStore).sessions
      : [yield* mustExist(yield* whichSession(given, flags.client))]
    const [damage, replays] = yield* Effect.partition(sessions, (session) =>
      Effect.map(
        replay(session, (use) => drafts(use.join())),
        (replayed) => ({ session, ...replayed })
      )
    )
    if (!flags.all && damage[0] !== undefined) return yield* damage[0]

    const total = (key: "calls" | "skipped"): number => replays.reduce((sum, each) => sum + each[key], 0)
    const changes = replays.flatMap(({ session, changes }) => changes.map((change) => ({ session, ...change })))
    const first = flags.all ? 0 : 1
    const rows = changes.map((change) =>
      [change.session, String(change.seq), callName(change), change.from, change.to, change.rule].slice(first)
    )
    yield* Terminal.show(
      flags.json,
      flags.all ? { calls: total("calls"), skipped: total("skipped"), changes, sessions: replays } : replays[0],
      [
        ...(rows.length === 0
          ? []
          : table([["SESSION", "RECORD", "CALL", "WAS", "WOULD BE", "BY"].slice(first), ...rows])),
        `The draft would change ${changes.length} of ${counted(total("calls"), "verdict")} in ${flags.all ? counted(replays.length, "session") : `session ${sessions[0]}`}.`,
        ...(total("skipped") > 0
          ? [`${counted(total("skipped"), "call")} could not be replayed: the payload is erased or missing.`]
          : [])
      ]
    )
    yield* Effect.forEach(damage, ({ message }) => Terminal.note(message))
    return damage.length > 0 || (flags.check && changes.length > 0) ? 1 : 0
  })

export const replayDraft = (given: SessionId | undefined, flags: Flags): Task => withLedger(replayAll(given, flags))
