import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { signingKey } from "../../journal/signingKey.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { diagnose } from "../../ledger/recover.js"
import { seal as sealSession } from "../../ledger/seals.js"
import { journalDamaged } from "../../ledger/View.js"
import { CLIENT_FLAG, command, JSON_FLAG, KEY_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { mustExist, whichSession } from "../whichSession.js"

const sealNow = (given: SessionId | undefined, flags: { client?: SessionId; key?: string; json?: boolean }) =>
  Effect.gen(function* () {
    const id = yield* mustExist(yield* whichSession(given, flags.client))
    // A seal vouches for all that stands before it.
    const { journal } = yield* diagnose(yield* LedgerStore, id)
    if (journal !== undefined) return yield* journalDamaged(id, journal)
    const { hash, record } = yield* sealSession(id, yield* signingKey((yield* Locations).home, flags.key))
    yield* Terminal.show(flags.json, { session: id, seq: record.seq, head: hash, publicKey: record.publicKey }, [hash])
  })

export const seal: Register = ({ program, act, parsePath }) =>
  command(program, "seal", "sign a session's chain, and print its head to keep elsewhere", "seal > head.txt")
    .argument(...SESSION_ARGUMENT)
    .option(...KEY_FLAG, parsePath)
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withLedger(sealNow(id, flags))))
