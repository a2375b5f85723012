import { randomBytes } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isCredential } from "../../classify/files.js"
import { hasSettings, mask } from "../../classify/secrets/index.js"
import { standInKey } from "../../sandbox/standIns/key.js"
import { sealed } from "../../sandbox/standIns/sealing.js"
import { makeInspector } from "../../workspace/credentialFiles.js"
import { command, type Register, type Task } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { Locations } from "../Locations.js"
import * as Terminal from "../Terminal.js"
import { loadPolicy } from "./policy/load.js"

const show = (path: string): Task =>
  Effect.gen(function* () {
    const [fs, { home }, policy] = [yield* FileSystem.FileSystem, yield* Locations, yield* loadPolicy({})]
    const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
    const file = yield* (yield* makeInspector(fs, policy)).inspect(path, real, false)
    if (typeof file !== "object") return yield* new CannotDo({ message: `${path} is not a file that can be read` })
    const isListed = [path, real].some((each) => policy.secretPaths(each, { directories: [], disk: {} }))
    if (isListed || !hasSettings(path) || (isCredential(real) && !hasSettings(real)))
      return yield* Terminal.print("# Nothing is shown of a file that is no list of settings, as a .env is.")
    const text = yield* (
      file.secrets.length === 0
        ? Effect.succeed(file.content)
        : Effect.flatMap(standInKey(home), (key) => sealed(home, key, { path, real }, file))
    ).pipe(
      // A sandbox hides the home, or keeps it read-only.
      Effect.tapError(() => Terminal.note("the home's key cannot be used here, so these stand-ins cannot be put back")),
      Effect.orElseSucceed(() => mask(path, file.content, file.rule, randomBytes(32), (_, index) => String(index)))
    )
    yield* Terminal.print(
      ...text
        .toString()
        .replace(/\r?\n$/, "")
        .split(/\r?\n/)
    )
  })

export const peek: Register = ({ program, act, parsePath }) =>
  command(program, "peek", "print a credential file with stand-ins for its secrets", "peek .env")
    .argument("<file>", "the file", parsePath)
    .action((path) => act(show(path)))
