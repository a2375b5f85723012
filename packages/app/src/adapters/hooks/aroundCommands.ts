/** What the hooks do for a shell command besides deciding it: before it, and once its result is in. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { isCredential } from "../../classify/files.js"
import { isGuardedName, isWritablePlace } from "../../classify/guarded.js"
import { ancestry, isWithin } from "../../classify/path.js"
import { refusedWrites } from "../../classify/refusedWrites.js"
import { SECRETS_WANTED } from "../../classify/shell/variables.js"
import type { HookClient } from "../../clients/Client.js"
import type { AfterEvent, HookEvent } from "../../clients/events.js"
import { fingerprintOf } from "../../gate/approvals.js"
import { checkoutAt } from "../../gate/checkouts.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { knownGitIn, onlyLooks } from "../../gate/readCommand.js"
import type { Action, Confiner } from "../../model/Action.js"
import { type Call, commandOf } from "../../model/Call.js"
import { textField, Texts, textsIn } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import type { JournalRecord } from "../../model/Record.js"
import { foreignIn, isNoted, sourcesOf } from "../../sandbox/gitChanges.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { notesOf } from "../../sandbox/sessionNotes.js"
import { type Context, deskOf, type Staging } from "./confine/stage.js"
import { hasPrefix, withoutLauncher } from "./orders.js"
import type { HookServices } from "./Settings.js"

type Conversation = Omit<Context, "order"> & { readonly client: HookClient }

/** The paths that a confined command could not write, by its fingerprint. */
const blocked = notesOf("blocked", Texts)
const overruled = notesOf("overruled", Schema.Boolean)

const OVERRULED = "another hook has replaced the command that highwater gave the client"

/** Who can confine this conversation's commands. A rewrite is no way to, where another hook's may take its place. */
export const confinerFor = (
  conversation: Conversation,
  event: HookEvent,
  command: string
): Effect.Effect<Confiner, never, HookServices> =>
  Effect.gen(function* () {
    const { client, settings } = conversation
    const confiner =
      (yield* lookAround((around) => client.ownSandbox(event, command, around))) ?? (yield* (yield* Sandbox).confiner)
    if (
      confiner.by !== "highwater" ||
      (yield* lookAround((around) => hasPrefix(client, event.conversation, settings.home, around)))
    )
      return confiner
    if (yield* overruled.read(deskOf(conversation), "seen")) return { by: "nobody", why: OVERRULED }
    const rival = yield* lookAround((around) =>
      client.rivalHook({ ...around, machine: { ...around.machine, cwd: event.cwd } })
    )
    return rival === undefined
      ? { ...confiner, rewrites: true }
      : { by: "nobody", why: `another hook, in ${rival}, could undo its confinement` }
  })

/** Adds the writes that the command's text does not show: those that failed when it last ran, and git's. */
export const withHiddenWrites = (conversation: Conversation, call: Call): Staging<Call> =>
  Effect.gen(function* () {
    const [{ gate, session }, desk, command] = [conversation, deskOf(conversation), commandOf(call)]
    if (call.sandbox?.by !== "highwater" || command === undefined) return call
    const again = (yield* blocked.read(desk, fingerprintOf(call))) ?? []
    const writes = again.map((path): Action => ({ kind: "write", path, isShared: true }))
    const reading = command.includes("git")
      ? yield* gate.confinement.read(command, { cwd: call.cwd, session })
      : undefined
    for (const use of reading === undefined ? [] : knownGitIn(reading)) {
      const checkout = use.sources && (yield* checkoutAt(yield* FileSystem.FileSystem, use.directory))
      const sources = checkout && (yield* isNoted(desk, checkout)) ? sourcesOf(use, checkout) : undefined
      for (const path of checkout && sources ? yield* foreignIn(gate, desk, checkout, sources, "asking") : [])
        writes.push({ kind: "write", path })
    }
    return writes.length === 0 ? call : { ...call, actions: [...(call.actions ?? []), ...writes] }
  })

/** What to say of a write that the sandbox refused. Running the command again then asks about what can be opened for it. */
const sayBlocked = (conversation: Conversation, call: Call, output: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { gate, session, settings } = conversation
    const [machine, cwd] = [yield* CurrentMachine, call.cwd ?? "/"]
    const named = onlyLooks(call.actions ?? []) ? [] : refusedWrites(output).map((name) => Path.resolve(cwd, name))
    if (named.length === 0) return []
    // sed names only the file that it could not rename, so it may have meant any covered one beside that.
    const beside = yield* lookAround(({ disk }) =>
      named
        .filter((path) => /\/sed\w{6}$/.test(path))
        .flatMap((path) => disk.names(Path.dirname(path)).map((name) => Path.join(Path.dirname(path), name)))
        .filter((path) => isGuardedName(path, machine) && !disk.isDirectory(path))
    )
    const [paths, places] = [
      yield* gate.confinement.resolve([...named, ...beside]),
      yield* gate.confinement.placesFor(session, cwd, [])
    ]
    const secret = paths.find(
      (path) => isCredential(path) && isWritablePlace(path, places) && !isGuardedName(path, machine)
    )
    if (secret !== undefined)
      return [
        `${clipped(secret, 300)} holds a secret, so a confined command cannot change it. Put ${SECRETS_WANTED} before the command, which counts as reading it.`
      ]
    const guarded = paths.filter(
      (path) => !isWithin(path, settings.home) && (isGuardedName(path, machine) || !isWritablePlace(path, places))
    )
    const existing = yield* lookAround(({ disk }) =>
      guarded.map((path) => ancestry(path).filter(disk.exists)[0] ?? "/")
    )
    const isTooWide = (path: string): boolean =>
      isWithin(places.userHome, path) ||
      /\/\.(claude|codex|gemini|config|local)$/.test(path) ||
      (isWritablePlace(path, places) && !isGuardedName(path, machine))
    const openable = [...new Set(existing.filter((path) => !isTooWide(path)))]
    if (openable.length === 0)
      return guarded
        .slice(0, 1)
        .map(
          (path) =>
            `${clipped(path, 300)} is read-only to a confined command. Make the file or its folder with a plain command first, such as mkdir -p.`
        )
    const earlier = (yield* blocked.read(deskOf(conversation), fingerprintOf(call))) ?? []
    yield* blocked.write(deskOf(conversation), fingerprintOf(call), [...new Set([...earlier, ...openable])])
    return [
      `${clipped(openable.join(" and "), 400)} is read-only to a confined command. Run the same command again, and the person is asked about it.`
    ]
  })

/** What the model should be told of a confined command that has ended. */
export const afterCommand = (
  conversation: Conversation,
  event: AfterEvent,
  record: JournalRecord
): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { gate, session } = conversation
    const order = yield* gate.confinement.orderAt(session, record.seq)
    if (order === undefined) return []
    const { call, command } = order
    const ran = withoutLauncher(textField(event.input, call.shell ?? "command"))
    if (
      call.sandbox?.by === "highwater" &&
      call.sandbox.rewrites &&
      ran !== undefined &&
      ran.trim() !== command.trim()
    ) {
      yield* overruled.write(deskOf(conversation), "seen", true)
      yield* gate.confinement.note(session, record.seq, { reason: `it was not confined, because ${OVERRULED}` })
      return [`this command was not confined, because ${OVERRULED}. From now on, one that highwater cannot read asks.`]
    }
    return yield* sayBlocked(conversation, call, textsIn(event.result).join("\n"))
  })
