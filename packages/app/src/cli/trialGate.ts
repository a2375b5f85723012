/** The gate on which `policy explain`, `test` and `replay` try calls. It guards what a hook's or a wrapper's does. */

import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { ALL_TOOLS, hookSettingsOn } from "../clients/index.js"
import { builtinCall } from "../clients/tools.js"
import type { Gate } from "../gate/Gate.js"
import { make } from "../gate/make.js"
import { PolicySource } from "../gate/policyFiles.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import * as Symlinks from "../host/Symlinks.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Ledger } from "../ledger/Ledger.js"
import type { LedgerStore } from "../ledger/LedgerStore.js"
import { BUILTIN, type Call } from "../model/Call.js"
import { layerForPlatform } from "../sandbox/forPlatform.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { guardedBy, Locations } from "./Locations.js"
import { unlessGiven } from "./stores.js"

export const layerSandbox: Layer.Layer<Sandbox, never, Locations | FileSystem.FileSystem> = Layer.unwrapEffect(
  Effect.map(Locations, ({ home }) => unlessGiven(Sandbox, layerForPlatform(home)))
)

export const trialGate = (
  source: PolicySource
): Effect.Effect<Gate, never, Ledger | LedgerStore | Locations | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [place, machine] = [yield* Locations, yield* CurrentMachine]
    return yield* make({ mode: "enforce", protect: guardedBy(place), hookSettings: hookSettingsOn(machine) })
  }).pipe(
    Effect.provideService(PolicySource, source),
    Effect.provide(unlessGiven(Symlinks.Symlinks, Symlinks.layerNode))
  )

/** A call as a hook would put it, here and now. A built-in tool may be any client's. */
export const trialCall = (
  gate: Gate,
  given: Pick<Call, "server" | "method" | "tool" | "arguments">
): Effect.Effect<Call, LedgerError, Sandbox | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const { cwd } = yield* CurrentMachine
    const call =
      given.server === BUILTIN
        ? yield* lookAround((around) =>
            builtinCall(ALL_TOOLS, { tool: given.tool ?? "Bash", input: given.arguments, cwd }, around)
          )
        : { ...given, cwd }
    return yield* gate.describe(call, (yield* Sandbox).confiner)
  })
