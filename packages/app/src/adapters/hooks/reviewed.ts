/** Workflows and hook scripts are ordinary files, which run later with no command of the agent's. The person hears of a change. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { HOOK_SCRIPT_PLACES } from "../../classify/guarded.js"
import { WORKFLOW_PLACES } from "../../classify/workflows.js"
import { type Context, deskOf, type Staging } from "../../exec/Context.js"
import { listed } from "../../exec/explain/standInNotices.js"
import { checkoutAt, hookFolderOf } from "../../git/checkouts.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine, machineKey } from "../../host/CurrentMachine.js"
import { remember } from "../../host/watch/Workspace.js"
import { mapOf } from "../../model/json.js"
import { notesOf } from "../../sandbox/sessionNotes.js"

type Conversation = Omit<Context, "order">

/** Each file's size and time, or "" once its change has been told. */
const seen = notesOf("reviewed", mapOf(Schema.String))

const DEPTH = 3

const versionsIn = (directory: string): Staging<Record<string, string>> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const checkout = yield* checkoutAt(fs, directory)
    if (checkout === undefined) return {}
    const [{ root }, hooks] = [checkout, yield* hookFolderOf(fs, checkout)]
    const files = yield* lookAround(({ disk }) => {
      const below = (path: string, depth: number): Array<string> =>
        disk.isDirectory(path)
          ? (depth === 0 ? [] : disk.names(path)).flatMap((name) =>
              /^_$|\.sample$|^node_modules$/.test(name) ? [] : below(Path.join(path, name), depth - 1)
            )
          : [path]
      const places = [...WORKFLOW_PLACES, ...HOOK_SCRIPT_PLACES].filter((name) =>
        disk.names(root).includes(name.replace(/\/.*/, ""))
      )
      return [...new Set([...places.map((name) => Path.join(root, name)), hooks])].flatMap((path) =>
        path.endsWith("/_") ? [] : below(path, DEPTH)
      )
    })
    const infos = yield* Effect.forEach(files, (path) => Effect.option(fs.stat(path)), { concurrency: 8 })
    return Object.fromEntries(
      files.flatMap((path, at) =>
        Option.toArray(infos[at] ?? Option.none()).map(({ ino, size, mtime }) => [
          Path.relative(root, path),
          JSON.stringify([Option.getOrNull(ino), Number(size), Option.getOrNull(mtime)])
        ])
      )
    )
  })

const versionsFor = ({ gate, session }: Conversation, cwd: string): Staging<Record<string, string>> =>
  Effect.gen(function* () {
    const directory = (yield* gate.confinement.openingOf(session))?.directory ?? cwd
    return yield* remember(["reviewed", directory, machineKey(yield* CurrentMachine)], versionsIn(directory))
  })

/** For the moment before a call that may change files. */
export const noteReviewed = (conversation: Conversation, cwd: string): Staging<void> =>
  Effect.gen(function* () {
    if ((yield* seen.read(deskOf(conversation), "files")) !== undefined) return
    yield* seen.write(deskOf(conversation), "files", yield* versionsFor(conversation, cwd))
  })

/** Each file is named once in a conversation. */
export const sayChanged = (conversation: Conversation, cwd: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const now = yield* versionsFor(conversation, cwd)
    let changed: Array<string> = []
    yield* seen.update(deskOf(conversation), "files", (before) => {
      changed = Object.keys(now).filter(
        (name) => before !== undefined && before[name] !== "" && before[name] !== now[name]
      )
      return changed.length === 0 ? undefined : { ...before, ...Object.fromEntries(changed.map((name) => [name, ""])) }
    })
    return changed.length === 0
      ? []
      : [
          `${listed(changed)} changed in this conversation. git's hooks and CI run such a file outside the sandbox, so read the change first.`
        ]
  })
