import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { PolicyError } from "../policy/Error.js"
import { type FileOptions, NO_RULES, PolicySource, watchPolicy } from "./policyFiles.js"

export { type FileOptions, PolicySource, type Reading } from "./policyFiles.js"

/** Reads the file at each call, so that an edit takes effect at once, and compiles it when its bytes change. */
export const makeFile = (
  path: string,
  options: FileOptions = {}
): Effect.Effect<PolicySource, PolicyError, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => watchPolicy(path, options, fs))

export const layerFile = (
  path: string,
  options?: FileOptions
): Layer.Layer<PolicySource, PolicyError, FileSystem.FileSystem> => Layer.effect(PolicySource, makeFile(path, options))

/** Its bases are read only if the program has a `FileSystem`. */
export const layerText = (text = NO_RULES, use: ReadonlyArray<string> = []): Layer.Layer<PolicySource, PolicyError> =>
  Layer.effect(
    PolicySource,
    Effect.flatMap(Effect.serviceOption(FileSystem.FileSystem), (fs) =>
      watchPolicy({ text, source: "text" }, { use }, Option.getOrUndefined(fs))
    )
  )
