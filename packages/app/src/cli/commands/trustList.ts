/** What `highwater trust --list` shows. */

import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import type { SessionId } from "highwater/state"
import { trustedIn } from "../../gate/approvals.js"
import { trustedInProject } from "../../gate/projectTrust.js"
import { lentIn, rememberedIn } from "../../gate/remembered.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { describeCover } from "../../model/Cover.js"
import { layersOf, mayTrustForSession } from "../../policy/Policy.js"
import type { Task } from "../Cli.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { thisProject } from "../thisProject.js"
import { mustExist } from "../whichSession.js"
import { loadPolicy } from "./policy/load.js"

interface Flags {
  readonly policy?: string
  readonly session?: SessionId
  readonly json?: boolean
}

const named = ({ key, value }: { readonly key: string; readonly value: string }): string =>
  key === "programs" ? `the program ${value}` : value

const lentTo = ({ name, to }: { readonly name: string; readonly to: string }): string =>
  `${to}, which is lent the key ${name}`

const byYes = (ts: string): string => `this project, by your yes of ${ts.slice(0, 10)}`

export const listTrust = ({ policy: file, session, json }: Flags): Task =>
  Effect.gen(function* () {
    const policy = yield* loadPolicy({ policy: file === undefined ? undefined : [file] }, true)
    const listed = layersOf(policy).flatMap(({ trustList, source, base }) =>
      trustList
        .filter(([, value]) => !base?.locked.has("trust") || value.startsWith("!"))
        .map(([key, value]) => ({ key, value, file: source }))
    )
    const ofPolicy = [...policy.lent].flatMap(([name, hosts]) => hosts.map((to) => ({ name, to })))
    const registries = policy.settings.registries === true
    const [home, here] = [{ ledger: yield* Ledger, store: yield* LedgerStore }, yield* thisProject]
    const project = here === undefined || !mayTrustForSession(policy) ? [] : yield* trustedInProject(home.store, here)
    const remembered = here === undefined ? [] : yield* rememberedIn(home, here)
    const lent = here === undefined ? [] : yield* lentIn(home, here)
    const view = session && (yield* home.ledger.view(yield* mustExist(session)))
    const forSession = view ? [...new Set((yield* trustedIn(view)).map(describeCover))] : []
    const rows = [
      ...(registries ? [["the package registries", "every project, by trust.registries"]] : []),
      ...listed.map((entry) => [named(entry), `every project, by trust.${entry.key} in ${entry.file}`]),
      ...ofPolicy.map((loan) => [lentTo(loan), "every project, by secrets.lend"]),
      ...project.map((entry) => [named(entry), "this project"]),
      ...remembered.map(({ repository, ts }) => [repository, byYes(ts)]),
      ...lent.map((yes) => [lentTo(yes), byYes(yes.ts)]),
      ...forSession.map((cover) => [cover, `the conversation ${session}`])
    ]
    yield* Terminal.show(
      json,
      {
        registries,
        policy: listed,
        project,
        remembered: remembered.map((yes) => Struct.omit(yes, "secret")),
        lent: [...ofPolicy, ...lent.map((yes) => Struct.omit(yes, "secret", "digest"))],
        session: forSession
      },
      rows.length === 0 ? ["Nothing is trusted or remembered here."] : table([["TRUSTED", "IN"], ...rows])
    )
  }).pipe(withLedger)
