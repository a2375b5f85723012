import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { findProgram } from "../../classify/findProgram.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine, machineKey } from "../../host/CurrentMachine.js"
import { remember } from "../../host/watch/Workspace.js"
import { SandboxUnavailable, unavailable } from "../Sandbox.js"

const NAMES = ["bwrap", "socat", "bash", "nsenter", "setpriv", "setsid", "mount"] as const

export type Programs = Readonly<Record<(typeof NAMES)[number], string>>

const lookForPrograms: Effect.Effect<Programs, SandboxUnavailable, FileSystem.FileSystem> = Effect.gen(function* () {
  if ((yield* CurrentMachine).platform !== "linux")
    return yield* new SandboxUnavailable({ detail: "highwater confines commands on Linux and macOS only" })
  const found = yield* lookAround((around) => NAMES.map((name) => [name, findProgram(name, around)] as const))
  const [missing] = found.find(([, path]) => path === undefined) ?? []
  if (missing === undefined) {
    // Some are started inside an enclosure with rights that its commands lack, so no link there may lead to them.
    const { realPath } = yield* FileSystem.FileSystem
    const real = Effect.forEach(found, ([name, path = ""]) =>
      Effect.map(realPath(path), (file) => [name, file] as const)
    )
    return Object.fromEntries(yield* Effect.mapError(real, unavailable)) as Programs
  }
  return yield* new SandboxUnavailable({
    detail: /bwrap|socat|bash/.test(missing)
      ? "bubblewrap and socat are not both installed"
      : `${missing}, which util-linux has, is not installed`
  })
})

export const findPrograms: typeof lookForPrograms = Effect.flatMap(CurrentMachine, (machine) =>
  remember(["programs", machineKey(machine)], lookForPrograms)
)

/** The real paths of the programs that a script or a hook starts as `git`. A wrapper that is itself a script is left alone. */
export const findGits: Effect.Effect<Array<string>, never, FileSystem.FileSystem> = Effect.gen(function* () {
  const [fs, { environment }] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
  const real = (paths: ReadonlyArray<string>) =>
    Effect.map(Effect.allSuccesses(paths.map((path) => fs.realPath(path))), (found) => [...new Set(found)])
  const folders = (environment.PATH ?? "").split(Path.delimiter).filter((folder) => Path.isAbsolute(folder))
  const onPath = yield* real(folders.map((folder) => Path.join(folder, "git")))
  const all = yield* real(
    onPath.flatMap((git) => [git, ...["lib", "libexec"].map((name) => Path.join(git, "../..", name, "git-core/git"))])
  )
  return yield* lookAround(({ disk }) =>
    all.filter((git) => disk.part(git, 4).toString("latin1") === "\x7fELF" && git.endsWith("/git"))
  )
})
