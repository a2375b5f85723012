/** What `highwater trust --list` shows, and the remembered yeses that `--remove` takes back. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import type { SessionId } from "highwater/state"
import { trustedIn } from "../../gate/approvals.js"
import { forget, projectAt, rememberedIn } from "../../gate/remembered.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import type { Failure } from "../../model/causes.js"
import { describeCover } from "../../model/Cover.js"
import { layersOf } from "../../policy/Policy.js"
import type { Task } from "../Cli.js"
import type { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { mustExist } from "../whichSession.js"
import { loadPolicy } from "./policy/load.js"

const rememberedHere = Effect.gen(function* () {
  const project = yield* projectAt(yield* FileSystem.FileSystem, (yield* CurrentMachine).cwd)
  const home = { ledger: yield* Ledger, store: yield* LedgerStore }
  return { project, yeses: project === undefined ? [] : yield* rememberedIn(home, project) }
})

/** False if the project of the working directory remembers no yes for that repository. */
export const forgetHere = (repository: string): Effect.Effect<boolean, Failure, FileSystem.FileSystem | Locations> =>
  Effect.gen(function* () {
    const { project, yeses } = yield* rememberedHere
    if (project === undefined || !yeses.some((yes) => yes.repository === repository)) return false
    return yield* Effect.as(forget(yield* LedgerStore, project, repository), true)
  }).pipe(withLedger)

interface Flags {
  readonly policy?: string
  readonly session?: SessionId
  readonly json?: boolean
}

export const listTrust = ({ policy: file, session, json }: Flags): Task =>
  Effect.gen(function* () {
    const policy = yield* loadPolicy({ policy: file === undefined ? undefined : [file] }, true)
    const listed = layersOf(policy).flatMap(({ trustList, source, base }) =>
      trustList
        .filter(([, value]) => !base?.locked.has("trust") || value.startsWith("!"))
        .map(([key, value]) => ({ key, value, file: source }))
    )
    const registries = policy.settings.registries === true
    const remembered = (yield* rememberedHere).yeses.map((yes) => Struct.omit(yes, "secret"))
    const view = session && (yield* (yield* Ledger).view(yield* mustExist(session)))
    const forSession = view ? [...new Set((yield* trustedIn(view)).map(describeCover))] : []
    const rows = [
      ...(registries ? [["the package registries", "trust.registries"]] : []),
      ...listed.map(({ key, value, file }) => [value, `trust.${key} in ${file}`]),
      ...remembered.map(({ repository, ts }) => [
        repository,
        `a yes of ${ts.slice(0, 10)}, remembered for this project`
      ]),
      ...forSession.map((cover) => [cover, `trust for ${session}`])
    ]
    yield* Terminal.show(
      json,
      { registries, policy: listed, remembered, session: forSession },
      rows.length === 0 ? ["Nothing is trusted or remembered here."] : table([["TRUSTED", "BY"], ...rows])
    )
  }).pipe(withLedger)
