import { execFile } from "node:child_process"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { HOOK_SECONDS } from "../clients/Client.js"
import { CurrentMachine } from "../host/CurrentMachine.js"

interface Output {
  readonly stdout: string
  readonly stderr: string
}

const run = ([program = "", ...args]: ReadonlyArray<string>, cwd: string, input = ""): Effect.Effect<Output> =>
  Effect.flatMap(CurrentMachine, ({ environment: env }) =>
    Effect.async((resume) => {
      const child = execFile(program, args, { cwd, env, timeout: HOOK_SECONDS * 1000 }, (_, stdout, stderr) =>
        resume(Effect.succeed({ stdout, stderr }))
      )
      child.stdin?.on("error", () => {}).end(input)
    })
  )

/** Runs a program to its end, as a client runs a hook. The machine's own, unless a test gives others. */
export class Programs extends Context.Reference<Programs>()("highwater/Programs", { defaultValue: () => ({ run }) }) {}
