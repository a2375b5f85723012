import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { findGarbage, ownsBlobs } from "../../evidence/garbage.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { counted } from "../../model/printable.js"
import { command, JSON_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { Locations } from "../Locations.js"
import { withRoom } from "../stores.js"
import * as Terminal from "../Terminal.js"

const ownStore = Effect.gen(function* () {
  const { home, blobs, store } = yield* Locations
  if (store === undefined && (yield* ownsBlobs(home, blobs))) return blobs
  return yield* new CannotDo({
    message: `other homes may share the blob store ${blobs}, so gc cannot know what is unused there`
  })
})

/** What a put left behind when its process was killed. */
const draftsIn = (directory: string) =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => fs.readDirectory(directory)).pipe(
    Effect.catchIf(DurableFile.isNotFound, () => Effect.succeed([])),
    Effect.map((names) => names.filter((name) => name.startsWith("tmp-")).map((name) => Path.join(directory, name)))
  )

const collect = (
  directory: string,
  { dryRun = false, yes, json }: { dryRun?: boolean; yes?: boolean; json?: boolean }
) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const { digests, collect } = yield* findGarbage
    const drafts = (yield* draftsIn(directory)).length
    const nothing = digests.length + drafts === 0
    const what = `${counted(digests.length, "unused blob")}${drafts === 0 ? "" : ` and ${counted(drafts, "unfinished write")}`}`
    const preview = nothing
      ? ["Nothing to remove."]
      : [...digests, `${what} ${dryRun ? "would" : "will"} be removed for good.`]
    if (dryRun || nothing) return yield* Terminal.show(json, { dryRun, unused: digests, removed: [] }, preview)
    yield* json ? Terminal.note(`${what} will be removed for good.`) : Terminal.printAll(preview)
    yield* Terminal.confirm("Remove them?", yes)
    const removed = yield* collect
    yield* (yield* LedgerStore).withoutBlobWriters(
      Effect.flatMap(
        draftsIn(directory),
        Effect.forEach((path) => fs.remove(path))
      )
    )
    yield* Terminal.show(json, { dryRun, unused: digests, removed }, [`Removed ${counted(removed.length, "blob")}.`])
  })

export const gc: Register = ({ program, act }) =>
  command(program, "gc", "remove the blobs that no journal refers to", "gc --dry-run")
    .option("--dry-run", "only show what would go")
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action((flags) => act(Effect.flatMap(ownStore, (directory) => withRoom(collect(directory, flags)))))
