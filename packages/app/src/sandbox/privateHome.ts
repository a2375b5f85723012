/** The folders that a project's sandboxes have in place of the user's own. Nothing outside a sandbox reads settings from them. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Places } from "../classify/guarded.js"
import { changedBelow } from "./bubblewrap/written.js"
import type { View } from "./SandboxPolicy.js"
import { type Desk, notesOf, type Noting } from "./sessionNotes.js"

/** In highwater's home, which no sandbox sees. "runtime" stands for a runtime folder that is also the temporary one. */
export const privateFolder = (home: string, { projects: [project = ""] }: Places, kind: "home" | "runtime"): string =>
  Path.join(home, "private", hash("sha256", project).slice(0, 32), kind)

/**
 * Claude Code's script ends by writing its working directory to a temporary file, from which the client learns of a `cd`. If
 * that file lands in a private folder, the client gets a link to it.
 */
const linkCwdFile = (view: View, argv: ReadonlyArray<string>): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [, folder, name = ""] = /pwd -P >\| '?(\/[^'\n]*)\/(claude-\w+-cwd)'?$/.exec(argv.at(-1) ?? "") ?? []
    const own = view.private.find(({ path }) => path === folder)
    if (own !== undefined)
      yield* Effect.ignore((yield* FileSystem.FileSystem).symlink(Path.join(own.from, name), Path.join(own.path, name)))
  })

/** Up to when a conversation has been told what its commands wrote there. */
const looked = notesOf("private", Schema.Number)

/** A file's time comes from a clock that lags the process's by a few milliseconds. */
const CLOCK_LAG_MILLIS = 10

/** Call it before a sandbox with this view starts these words. */
export const enterPrivate = (desk: Desk, view: View, argv: ReadonlyArray<string>): Noting<void> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    yield* looked.update(desk, "at", (before) => (before === undefined ? now - CLOCK_LAG_MILLIS : undefined))
    yield* linkCwdFile(view, argv)
  })

/** What has been written in the private home since this was last asked in the conversation, by the names below it. */
export const takeWritten = (desk: Desk, places: Places): Noting<Array<string>> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    const since = yield* looked.update(desk, "at", () => now)
    return since === undefined
      ? []
      : yield* Effect.promise(() => changedBelow(privateFolder(desk.home, places, "home"), since))
  })
