/** From a launcher's flags to what it should run. */

import * as Effect from "effect/Effect"
import { type Staging } from "../Context.js"
import { type ConfineFlags, openGate, type Settings } from "../Settings.js"
import { noteStart } from "../takingEffect.js"
import { carryOut, contextOf, inBase, notOrdered } from "./line.js"
import { planForScript } from "./script.js"
import { type ClientShell, shellWords, withFunctions } from "./shells.js"
import type { Plan } from "./Staged.js"

export const planCommand = (settings: Settings, flags: ConfineFlags): Staging<Plan> =>
  Effect.gen(function* () {
    const { session, call, script, trial } = flags
    if (script !== undefined) return yield* planForScript(settings, script)
    const gate = yield* openGate(settings, { session })
    const context = yield* contextOf(gate, settings, session, call)
    if (trial) {
      const run = yield* inBase(context, ["/bin/sh", "-c", ":"], yield* gate.confinement.read("true", {}))
      return { run: { ...run, isTrial: true } }
    }
    if (context.order === undefined) return yield* notOrdered()
    yield* noteStart(context, context.order.record.seq)
    const shell: ClientShell = { name: flags.shell?.includes("zsh") ? "zsh" : "bash" }
    const argvFor = (command: string) => [...shellWords(shell), "-c", withFunctions(shell, command)]
    return { run: yield* carryOut({ ...context, shell }, context.order, argvFor) }
  })
