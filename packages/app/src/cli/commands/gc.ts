import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { findGarbage } from "../../evidence/garbage.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { counted } from "../../model/printable.js"
import { command, JSON_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"

/** Only this home's journals can be counted, so only its own blobs may be judged by them. */
const ownStore = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { home, blobs, store } = yield* Locations
  const real = (path: string) =>
    Effect.catchIf(fs.realPath(path), DurableFile.isNotFound, () => Effect.succeed(undefined))
  const shared = new CannotDo({
    message: `other homes may share the blob store ${blobs}, so gc cannot know what is unused there`
  })
  if (store !== undefined || blobs !== Path.join(home, "blobs")) return yield* shared
  const [realHome, realBlobs] = [yield* real(home), yield* real(blobs)]
  return realBlobs === undefined || Path.dirname(realBlobs) === realHome ? blobs : yield* shared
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
    .action((flags) => act(Effect.flatMap(ownStore, (directory) => withLedger(collect(directory, flags)))))
