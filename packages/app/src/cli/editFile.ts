/** Changes to files that a person also edits. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { DurableFile } from "highwater/state"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { Failure } from "../model/causes.js"
import { inPackage } from "../model/Machine.js"
import { PolicyError } from "../policy/Error.js"
import { textIfThere } from "../setup/configFiles.js"
import { ConfigError } from "../setup/ConfigText.js"
import { draftPolicy, type PolicyDraft } from "../setup/PolicyDraft.js"
import type { FileChange } from "../setup/survey.js"
import { writeOut } from "./writeOut.js"

/** Keeps the file's mode and any link to it, and gives way to whoever has changed it meanwhile. */
export const applyChange = ({ file, before, after }: FileChange): Effect.Effect<void, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    if ((yield* textIfThere(file)) !== before)
      return yield* new ConfigError({ file, detail: "it changed meanwhile; run this again" })
    if (after === undefined) return yield* fs.remove(file)
    if (before === undefined) return yield* DurableFile.replace(fs, file, Buffer.from(after))
    const [{ mode }, real] = [yield* fs.stat(file), yield* fs.realPath(file)]
    yield* writeOut(real, Stream.make(Buffer.from(after)))
    yield* fs.chmod(real, mode & 0o777)
  })

export const openDraft = (
  file: string
): Effect.Effect<{ readonly draft: PolicyDraft; readonly change: () => FileChange }, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const before = yield* textIfThere(file)
    const draft = yield* Either.mapLeft(
      draftPolicy(before, inPackage(yield* CurrentMachine, "policy.schema.json")),
      (problem) => new PolicyError({ source: file, ...problem })
    )
    return { draft, change: () => ({ file, before, after: draft.text() }) }
  })
