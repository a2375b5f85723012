import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { findProgram } from "../../classify/findProgram.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { Failed } from "../../model/causes.js"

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
