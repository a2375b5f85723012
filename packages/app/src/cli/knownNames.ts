import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { ALL_TOOLS } from "../clients/index.js"
import type { IsKnownName } from "../evidence/withheld.js"
import * as Pins from "../gate/Pins.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { BUILTIN } from "../model/Call.js"
import { allRules } from "../policy/matchRules.js"
import { layersOf } from "../policy/Policy.js"
import { loadPolicy } from "./commands/policy/load.js"
import type { Locations } from "./Locations.js"

/** The gate's own calls, and the clients' tools. A pattern among those would let a model choose the rest of a name. */
const BUILTIN_TOOLS = [
  "connect",
  "grant",
  ...ALL_TOOLS.flatMap(([names]) => (typeof names === "string" ? names.split(" ") : []))
]

/** The names that the clients, the pins and the policy spell out. What cannot be read names nothing, so more is withheld. */
export const knownNames: Effect.Effect<IsKnownName, never, LedgerStore | Locations | FileSystem.FileSystem> =
  Effect.gen(function* () {
    const { documents } = yield* LedgerStore
    const policy = Option.getOrUndefined(yield* Effect.option(loadPolicy({}, true)))
    const servers = new Set([
      BUILTIN,
      ...(yield* Effect.orElseSucceed(Pins.owners(documents), () => [])).map(({ server }) => server),
      ...(policy === undefined ? [] : layersOf(policy).flatMap((layer) => [...layer.servers.keys()]))
    ])
    const tools = new Map<string, ReadonlySet<string>>()
    for (const server of servers) {
      const pinned = yield* Effect.orElseSucceed(Pins.toolsOf(documents, server), () => new Map<string, unknown>())
      const ruled = policy === undefined ? [] : allRules(policy, server).flatMap(({ tool }) => tool?.patterns ?? [])
      tools.set(server, new Set([...pinned.keys(), ...ruled, ...(server === BUILTIN ? BUILTIN_TOOLS : [])]))
    }
    return (server, tool) => (tool === undefined ? tools.has(server) : tools.get(server)?.has(tool) === true)
  })
