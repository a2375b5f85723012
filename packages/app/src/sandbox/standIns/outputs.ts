/**
 * A build may copy a credential file into its output, and remove that folder when it next runs. A mask's mount would forbid
 * that. So such a copy holds the stand-ins itself while a script runs, and the real values in between.
 */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { checkoutAt, indexOf } from "../../git/checkouts.js"
import { remember } from "../../host/watch/Workspace.js"
import { everySession, notesOf, type Noting } from "../sessionNotes.js"
import type { Cover } from "./covers.js"
import { replaceFile } from "./replace.js"
import { keyedDigest, sealed } from "./sealing.js"

/** The keyed digest of each as it was restored. One that has changed since is the person's own. */
const outputs = notesOf("outputs", Schema.String)

export const isOutput = (home: string, path: string): Noting<boolean> =>
  Effect.map(outputs.read(everySession(home), hash("sha256", path)), (digest) => digest !== undefined)

/** A build's output is a folder of a checkout in which git tracks nothing. */
export const noteIfOutput = (home: string, key: Uint8Array, path: string, content: Buffer): Noting<void> =>
  Effect.gen(function* () {
    const [fs, folder] = [yield* FileSystem.FileSystem, Path.dirname(path)]
    const checkout = yield* checkoutAt(fs, folder)
    if (checkout === undefined || checkout.root === folder) return
    if ((yield* indexOf(fs, checkout)).includes(`${Path.relative(checkout.root, folder)}/`)) return
    yield* outputs.write(everySession(home), hash("sha256", path), keyedDigest(key, content))
  })

/** Seals the outputs among these in place, and gives the others. With no output, that is the same array. */
export const withoutOutputs = (
  home: string,
  key: Uint8Array,
  covers: ReadonlyArray<Cover>
): Noting<ReadonlyArray<Cover>> =>
  Effect.gen(function* () {
    const noted = Effect.filter(covers, ({ real, file }) =>
      Effect.map(
        outputs.read(everySession(home), hash("sha256", real)),
        (digest) => digest !== undefined && typeof file === "object" && digest === keyedDigest(key, file.content)
      )
    )
    const gone = new Set<string>()
    for (const { path, real, file } of yield* remember(["outputs", home, key, covers], noted))
      if (
        typeof file === "object" &&
        (yield* Effect.isSuccess(replaceFile(real, yield* sealed(home, key, { path, real }, file))))
      )
        gone.add(real)
    return gone.size === 0 ? covers : covers.filter(({ real }) => !gone.has(real))
  })
