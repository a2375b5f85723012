/** A client that also runs another's hooks sends each event to two of ours. The second gets the first one's answer. */

import { hash } from "node:crypto"
import type { PlatformError } from "@effect/platform/Error"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type { HookEvent } from "../../clients/events.js"
import type { HookResponse } from "../../exec/terms.js"
import { type Desk, notesOf } from "../../sandbox/sessionNotes.js"

interface First {
  /** The client that its hook was installed for. */
  readonly entry: string
  readonly at: number
  readonly response: Deferred.Deferred<HookResponse>
}

/** If these are lost, a call is only decided twice. */
class Firsts extends Context.Reference<Firsts>()("highwater/Firsts", {
  defaultValue: () => new Map<string, First>()
}) {}

const WAITS_MILLIS = 10_000

/** `what` tells the event, and all that its answer depends on. The same entry sends it again only for another call. */
export const onceForTwins = <R>(
  entry: string,
  what: unknown,
  respond: Effect.Effect<HookResponse, never, R>
): Effect.Effect<HookResponse, never, R> =>
  Effect.gen(function* () {
    const [firsts, at, response] = [yield* Firsts, yield* Clock.currentTimeMillis, yield* Deferred.make<HookResponse>()]
    for (const [key, first] of firsts) if (at - first.at > WAITS_MILLIS) firsts.delete(key)
    const key = hash("sha256", JSON.stringify(what))
    const first = firsts.get(key)
    if (first !== undefined && first.entry !== entry) {
      firsts.delete(key)
      return yield* Deferred.await(first.response)
    }
    firsts.set(key, { entry, at, response })
    return yield* Effect.onExit(respond, (exit) => Deferred.done(response, exit))
  })

const ownEntry = notesOf("own-entry", Schema.Boolean)

/** Whether a later event will decide this call. That comes only to the client's own hooks, so those must have been seen to fire. */
export const isLeftForLater = (
  desk: Desk,
  event: HookEvent,
  isOwnEntry: boolean
): Effect.Effect<boolean, PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    if (isOwnEntry && event.kind === "prompt") yield* ownEntry.write(desk, "seen", true)
    return (
      event.kind === "before" &&
      event.comesAgain === true &&
      (isOwnEntry || (yield* ownEntry.read(desk, "seen")) === true)
    )
  })
