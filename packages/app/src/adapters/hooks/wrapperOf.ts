import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isWithin } from "../../classify/path.js"
import { runningWrappers, type Wrapped } from "../../gate/handoff.js"
import { nameLike } from "../../gate/judge.js"

/** The running wrapper of the server that a client knows by this key, if there is one. */
export const wrapperOf = (
  home: string,
  client: string,
  server: string,
  cwd: string
): Effect.Effect<Wrapped | undefined, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const all = yield* runningWrappers(yield* FileSystem.FileSystem, home)
    const own = all.filter((each) => each.client === client || each.client === "default")
    const entry = nameLike(
      own.map((each) => each.entry),
      server
    )
    const rank = (each: Wrapped): number =>
      (isWithin(cwd, each.cwd) ? each.cwd.length : 0) + Number(each.client === client) / 2
    return own.filter((each) => each.entry === entry).sort((a, b) => rank(b) - rank(a))[0]
  })
