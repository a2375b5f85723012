import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { Failed } from "../../model/causes.js"
import { findProgram } from "../findProgram.js"

export interface Programs {
  readonly bwrap: string
  readonly socat: string
  readonly bash: string
}

export const findPrograms: Effect.Effect<Programs, Failed, FileSystem.FileSystem> = Effect.gen(function* () {
  if ((yield* CurrentMachine).platform !== "linux")
    return yield* new Failed({ message: "highwater confines commands on Linux and macOS only" })
  const [bwrap, socat, bash] = yield* lookAround((around) =>
    ["bwrap", "socat", "bash"].map((name) => findProgram(name, around))
  )
  return bwrap === undefined || socat === undefined || bash === undefined
    ? yield* new Failed({ message: "bubblewrap and socat are not both installed" })
    : { bwrap, socat, bash }
})
