/** The live Sandbox on macOS. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { namesIn, runFolder } from "../../host/notes.js"
import { Processes } from "../../host/Processes.js"
import type { Confiner } from "../../model/Action.js"
import { inquiryVariables, outputOf } from "../inquiry.js"
import { NOTHING_SERVED, Sandbox, unavailable } from "../Sandbox.js"
import { enclose, insideLauncher, profileFor } from "./enclosure.js"
import { servedPorts } from "./loopback.js"
import type { Rules } from "./profile.js"
import { selfTest } from "./selfTest.js"

const READ_ONLY: Rules = {
  readable: ["/"],
  emptied: [],
  passed: [],
  writable: [],
  readOnly: [],
  hidden: [],
  unreadable: [],
  hasKeychain: false,
  openSockets: [],
  closedSockets: []
}

/** Removes what killed residents have left. */
const sweep = Effect.fnUntraced(function* (home: string) {
  const [fs, { isAlive }] = [yield* FileSystem.FileSystem, yield* Processes]
  for (const [folder, pidAt] of [
    ["bridges", 0],
    ["groups", 1]
  ] as const)
    for (const name of yield* namesIn(fs, runFolder(home, folder)))
      if (!isAlive(Number.parseInt(name.split(".")[pidAt] ?? "")))
        yield* Effect.ignore(fs.remove(runFolder(home, folder, name), { recursive: true }))
})

/** Only a test gives another program or another self-test. */
export const layer = (
  home: string,
  { program = "/usr/bin/sandbox-exec", test = selfTest } = {}
): Layer.Layer<Sandbox, never, FileSystem.FileSystem> =>
  Layer.effect(
    Sandbox,
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const withDisk = Effect.provideService(FileSystem.FileSystem, fs)
      // A failure may have a passing cause, and trying at every call would be slow. An interruption would be kept too.
      const proven = Effect.uninterruptible(yield* Effect.cachedWithTTL(withDisk(test(program, home)), "5 minutes"))
      return {
        confiner: Effect.match(proven, {
          onSuccess: (): Confiner => ({ by: "highwater" }),
          onFailure: ({ message }): Confiner => ({ by: "nobody", why: message })
        }),
        hasRoute: Effect.succeed(false),
        partLauncher: Effect.map(CurrentMachine, (machine) => insideLauncher(machine, "part")),
        isLeft: () => Effect.succeed(false),
        open: (session, egress) =>
          Effect.as(Effect.zipRight(Effect.mapError(proven, unavailable), withDisk(sweep(home))), {
            isAlive: Effect.succeed(true),
            hasProcesses: Effect.succeed(false),
            followPorts: Effect.void,
            enclose: (policy, token) => withDisk(enclose({ program, home, session, egress }, policy, token))
          }),
        // Its profiles close sockets by themselves, its rules hold for a file that is replaced, and its processes are this machine's.
        servedOutside: () => Effect.succeed(NOTHING_SERVED),
        protect: () => Effect.void,
        namesProcess: () => Effect.succeed(false),
        inquire: Effect.fnUntraced(function* (script, args, cwd, input) {
          yield* proven
          const [profile, env] = [yield* profileFor(READ_ONLY), yield* lookAround(inquiryVariables)]
          const shell = ["/bin/bash", "--norc", "-p", "-c", script, "bash", ...args]
          return yield* outputOf([program, "-p", profile, ...shell], { env, cwd, input })
        }, withDisk),
        servedPorts: (session) => withDisk(servedPorts(home, session))
      }
    })
  )
