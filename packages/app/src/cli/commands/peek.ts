import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isDotenv, STAND_IN } from "../../classify/standIns.js"
import { standInOf } from "../../sandbox/standIns.js"
import { command, type Register, type Task } from "../Cli.js"
import { CannotDo } from "../Error.js"
import * as Terminal from "../Terminal.js"

/** A file that is no `.env` may be secret by any policy, so nothing of it is shown. */
const show = (path: string): Task =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const type = yield* Effect.match(fs.stat(path), { onFailure: () => undefined, onSuccess: (info) => info.type })
    if (type !== "File") return yield* new CannotDo({ message: `${path} is not a file` })
    const text =
      (yield* standInOf(fs, path)) ??
      (isDotenv(path) || path.endsWith("/.npmrc") ? yield* fs.readFileString(path) : `# ${STAND_IN}`)
    const why =
      text.trim() === `# ${STAND_IN}` ? ["# Nothing is shown of a file that is no list of settings, as a .env is."] : []
    yield* Terminal.print(...text.replace(/\r?\n$/, "").split(/\r?\n/), ...why)
  })

export const peek: Register = ({ program, act, parsePath }) =>
  command(program, "peek", "print a credential file with stand-ins for its secrets", "peek .env")
    .argument("<file>", "the file", parsePath)
    .action((path) => act(show(path)))
