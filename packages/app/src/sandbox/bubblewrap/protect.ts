/** A file that is replaced from outside loses its mount. This puts a new one on it, in a sandbox that runs already. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { findProgram } from "../../classify/findProgram.js"
import { lookAround } from "../../gate/consult.js"
import { Failed, type Failure } from "../../model/causes.js"
import { outputOf } from "../inquiry.js"

/** Nobody may join the namespaces that bubblewrap makes, unless they lie in a user namespace that can be joined first. */
export const joinable = (unshare: string, bwrap: string): Array<string> => [
  unshare,
  "--user",
  "--map-root-user",
  bwrap,
  "--uid",
  String(process.getuid?.()),
  "--gid",
  String(process.getgid?.())
]

const asInMountTable = (path: string): string =>
  path.replace(/[ \t\n\\]/g, (each) => `\\${each.charCodeAt(0).toString(8).padStart(3, "0")}`)

/** The supervisor has left the number of the sandbox's bubblewrap in its bridge. */
export const protectIn = (
  bridge: string,
  paths: ReadonlyArray<string>
): Effect.Effect<void, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const [nsenter, mount] = yield* lookAround((around) =>
      ["nsenter", "mount"].map((name) => findProgram(name, around))
    )
    if (nsenter === undefined || mount === undefined)
      return yield* new Failed({ message: "util-linux is not installed" })
    const pid = Number(yield* fs.readFileString(`${bridge}/pid`))
    const first = Number.parseInt(yield* fs.readFileString(`/proc/${pid}/task/${pid}/children`))
    const inside = [nsenter, `--user=/proc/${pid}/ns/user`, `--mount=/proc/${first}/ns/mnt`, "--preserve-credentials"]
    for (const path of paths)
      yield* outputOf([...inside, mount, "-n", "--rbind", "-o", "ro,nosuid,nodev", path, path], { env: {} })
    // The command may have put a link in the file's place, and the mount has then gone where that leads.
    const table = yield* fs.readFileString(`/proc/${first}/mountinfo`)
    const open = paths.find((path) => !table.includes(` ${asInMountTable(path)} ro,`))
    if (open !== undefined) yield* new Failed({ message: `${open} could not be made read-only` })
  })
