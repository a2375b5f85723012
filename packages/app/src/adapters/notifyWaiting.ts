/** Tells the person of a request that waits where their client has no dialog to show it in. */

import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Desktop } from "../host/Desktop.js"
import { clipped } from "../model/printable.js"

/** An agent that tries again and again must not fill the screen. */
const QUIET_MILLIS = 30_000

const lastShown = new Map<string, number>()

/** It holds no word of the model's, which could pose as ours, and it has no button: only the terminal takes an answer. */
export const notifyWaiting = (
  session: string,
  directory: string | undefined
): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    for (const [each, at] of lastShown) if (Math.abs(now - at) >= QUIET_MILLIS) lastShown.delete(each)
    if (lastShown.has(session)) return
    lastShown.set(session, now)
    const where = directory === undefined ? "" : ` in ${clipped(Path.basename(directory), 40)}`
    yield* (yield* Desktop).notify({
      title: "An agent needs your approval",
      body: `Run "highwater approve" in a terminal${where} to see what it wants to send.`
    })
  })
