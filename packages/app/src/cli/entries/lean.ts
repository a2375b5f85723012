/** What the entry points that start for every call share. They read their own flags, and load no command line library. */

import { realpathSync } from "node:fs"
import { createRequire } from "node:module"
import { homedir } from "node:os"
import * as Path from "node:path"
import { SystemError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DirectFileSystem } from "highwater/state"
import manifest from "../../../../../package.json" with { type: "json" }
import type { HookOptions } from "../../adapters/hooks/services.js"
import { expandHome } from "../../classify/path.js"
import { shellWord } from "../../model/printable.js"

/** The values of each `--name value`, and the words after "--". */
export const readFlags = (
  argv: ReadonlyArray<string>
): { readonly all: (name: string) => Array<string>; readonly rest: ReadonlyArray<string> } => {
  const dashes = argv.findIndex((word, index) => word === "--" && index % 2 === 0)
  const own = dashes < 0 ? argv : argv.slice(0, dashes)
  return {
    all: (name) => own.filter((_, index) => index % 2 === 1 && own[index - 1] === `--${name}`),
    rest: dashes < 0 ? [] : argv.slice(dashes + 1)
  }
}

export const hookOptions = (all: (name: string) => Array<string>): HookOptions => {
  const path = (text: string): string => Path.resolve(expandHome(text))
  const usual = Path.join(homedir(), ".highwater")
  const home = path(all("home").at(-1) || process.env.HIGHWATER_HOME || usual)
  const [blobs] = all("blobs").map(path).slice(-1)
  return {
    home,
    blobs: blobs ?? Path.join(home, "blobs"),
    homeFlags: `${home === usual ? "" : ` --home ${shellWord(home)}`}${blobs === undefined ? "" : ` --blobs ${shellWord(blobs)}`}`,
    policies: all("policy").map(path),
    version: manifest.version,
    decode: (text) => {
      const { decodeToJson }: typeof import("./policyDecoder.js") = createRequire(import.meta.url)(
        "./policyDecoder.cjs"
      )
      const outcome = decodeToJson(text)
      return "detail" in outcome ? Effect.fail(outcome) : Effect.succeed(outcome)
    }
  }
}

const rest = FileSystem.makeNoop({
  realPath: (path) =>
    Effect.try({
      try: () => realpathSync.native(path),
      catch: (cause) => new SystemError({ module: "FileSystem", method: "realPath", reason: "NotFound", cause })
    })
})

export const runLean = (effect: Effect.Effect<void, never, FileSystem.FileSystem>): void => {
  effect.pipe(
    Effect.provideService(FileSystem.FileSystem, DirectFileSystem.overNode(rest)),
    Effect.withTracerEnabled(false),
    Effect.runFork
  )
}
