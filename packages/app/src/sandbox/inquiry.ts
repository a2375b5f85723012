/** Runs a short program of ours for its output. */

import { execFile } from "node:child_process"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { findProgram } from "../classify/findProgram.js"
import { Failed } from "../model/causes.js"
import type { Surroundings } from "../model/Disk.js"
import type { Environment } from "../model/Machine.js"
import { clipped } from "../model/printable.js"

const INQUIRY_MILLIS = 10_000

export const inquiryVariables = (around: Surroundings): Environment => ({
  HOME: around.machine.userHome,
  PATH: `${Path.dirname(findProgram("git", around) ?? "/bin/git")}:/usr/bin:/bin`
})

export const outputOf = (
  [program = "", ...args]: ReadonlyArray<string>,
  { env, cwd, input = "" }: { readonly env: Environment; readonly cwd?: string; readonly input?: string | undefined }
): Effect.Effect<string, Failed> =>
  Effect.async((resume) => {
    const options = { env, cwd, timeout: INQUIRY_MILLIS, maxBuffer: 1 << 26 }
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (error === null) return resume(Effect.succeed(stdout))
      const silent = error.killed ? "it took too long" : `${program} ended with ${error.signal ?? error.code}`
      resume(new Failed({ message: clipped(stderr.trim() || silent, 400) }))
    })
    child.stdin?.on("error", () => {}).end(input)
  })
