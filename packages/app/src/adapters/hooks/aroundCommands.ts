/** What the hooks do for a shell command besides deciding it: before it, and once its result is in. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { hookWrites, registryAction } from "../../classify/installs.js"
import type { HookClient } from "../../clients/Client.js"
import type { AfterEvent, HookEvent } from "../../clients/events.js"
import { checkoutAt } from "../../gate/checkouts.js"
import { lookAround } from "../../gate/consult.js"
import { allDoings, knownGitIn, onlyLooks } from "../../gate/readCommand.js"
import type { Action, Confiner } from "../../model/Action.js"
import { type Call, commandOf } from "../../model/Call.js"
import { textField, textsIn } from "../../model/json.js"
import type { JournalRecord } from "../../model/Record.js"
import { foreignIn, isNoted, sourcesOf } from "../../sandbox/gitChanges.js"
import { namesJob } from "../../sandbox/jobIds.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { notesOf } from "../../sandbox/sessionNotes.js"
import { blockedBefore, sayHindered } from "./confine/hindrances.js"
import { type Context, deskOf, type Staging } from "./confine/stage.js"
import { hasPrefix, withoutLauncher } from "./orders.js"
import type { HookServices } from "./Settings.js"

type Conversation = Omit<Context, "order"> & { readonly client: HookClient }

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

/** Adds what the command's text does not show: the writes that failed when it last ran, an install's needs, and git's writes. */
export const withUnwritten = (conversation: Conversation, call: Call): Staging<Call> =>
  Effect.gen(function* () {
    const [{ gate, session }, desk, command] = [conversation, deskOf(conversation), commandOf(call)]
    if (call.sandbox?.by !== "highwater" || command === undefined) return call
    if (onlyLooks(call.actions ?? []) && !/git|kill|ps/.test(command)) return call
    const again = yield* blockedBefore(desk, call)
    const writes: Array<Action> = again.map((path): Action => ({ kind: "write", path, isShared: true }))
    const reading = yield* gate.confinement.read(command, { cwd: call.cwd, session })
    const installs = allDoings(reading).flatMap((doings) => doings.installs)
    const setsHooks = /\b(npx|pnpm|bunx|yarn)( exec)? (husky|lefthook install)\b/.exec(command)?.[0]
    writes.push(
      ...(yield* lookAround((around) => [
        ...installs.flatMap((install) => registryAction(install, around)),
        ...installs.flatMap(({ directory, manager }) =>
          manager === "npm" ? hookWrites(directory, undefined, around) : []
        ),
        ...(setsHooks === undefined ? [] : hookWrites(call.cwd ?? "/", setsHooks, around))
      ]))
    )
    for (const use of knownGitIn(reading)) {
      const checkout = use.sources && (yield* checkoutAt(yield* FileSystem.FileSystem, use.directory))
      const sources = checkout && (yield* isNoted(desk, checkout)) ? sourcesOf(use, checkout) : undefined
      for (const path of checkout && sources ? yield* foreignIn(gate, desk, checkout, sources, "asking") : [])
        writes.push({ kind: "write", path })
    }
    // A number that a sandbox gave its job means another process on this machine.
    const isSpared = call.sandbox.isSpared && !(yield* namesJob(desk, command.split(/\W+/))) ? true : undefined
    return { ...call, sandbox: { ...call.sandbox, isSpared }, actions: [...(call.actions ?? []), ...writes] }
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
    return yield* sayHindered(conversation, call, textsIn(event.result).join("\n"))
  })
