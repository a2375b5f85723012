/** Single keys from the person's terminal. */

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Terminal } from "./Terminal.js"

/** Nobody has read a question this soon, so what comes earlier was typed ahead, or is the terminal's answer to a program. */
const TOO_SOON_MILLIS = 300

const rawInput: Effect.Effect<unknown, never, Scope.Scope> = Effect.flatMap(Terminal, ({ stdin }) =>
  Effect.acquireRelease(
    Effect.sync(() => stdin.setRawMode?.(true)),
    () => Effect.sync(() => (stdin.setRawMode?.(false), stdin.pause()))
  )
)

/** What the terminal sends at one time. Empty at its end. */
const nextInput: Effect.Effect<string> = Effect.flatMap(Terminal, ({ stdin }) =>
  Effect.async((resume) => {
    const stop = (): void => void stdin.off("data", take).off("end", take).pause()
    const take = (bytes?: Buffer): void => (stop(), resume(Effect.succeed(String(bytes ?? ""))))
    if (stdin.readableEnded) take()
    else stdin.on("data", take).on("end", take).resume()
    return Effect.sync(stop)
  })
)

/** Ctrl-C and Ctrl-D, which in raw mode are keys like any other. */
const QUITS = new Set(["", "\x03", "\x04"])

/**
 * The first of these keys that is pressed by itself, or undefined if the person quits. Pasted text and escape sequences come
 * several characters at a time, and so answer nothing.
 */
export const readKey = (keys: ReadonlyArray<string>): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    yield* rawInput
    const early = Effect.repeat(nextInput, { until: (text) => QUITS.has(text) })
    if ((yield* Effect.timeoutOption(early, TOO_SOON_MILLIS))._tag === "Some") return undefined
    const key = yield* Effect.repeat(nextInput, { until: (text) => QUITS.has(text) || keys.includes(text) })
    return QUITS.has(key) ? undefined : key
  }).pipe(Effect.scoped)
