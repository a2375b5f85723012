/** A hook's whole run. Every client lets a call through when its hook fails, so each failure here becomes a refusal. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { HookClientName } from "../../classify/hookSettings.js"
import { asError, causeText, Failed } from "../../model/causes.js"
import { withFullDocPaths } from "../../model/inPackage.js"
import { parseJson } from "../../model/json.js"
import { printable } from "../../model/printable.js"
import { CLIENTS } from "./builtinCall.js"
import { handle } from "./handle.js"
import { readEvent } from "./HookClient.js"
import { type HookOptions, withHookServices } from "./services.js"

export interface HookResponse {
  readonly status: 0 | 2
  readonly stdout: string
  readonly stderr: string
}

/** Shorter than the timeout that `init` gives the client, which lets the call run when it ends. */
const DEADLINE_SECONDS = 20
export const LONGEST_EVENT = 64 * 1024 * 1024

const printing = (output: unknown): HookResponse => ({
  status: 0,
  stdout: output ? `${JSON.stringify(output)}\n` : "",
  stderr: ""
})

export const blocking = (problem: string): HookResponse => ({ status: 2, stdout: "", stderr: `${wordsFor(problem)}\n` })

const wordsFor = (problem: string): string =>
  printable(
    withFullDocPaths(
      `highwater blocked this, because it cannot guard it: ${problem}. Only the person can mend that; \`highwater doctor\` shows how.`
    )
  )

export const respond = (
  name: HookClientName,
  input: Buffer,
  options: HookOptions
): Effect.Effect<HookResponse, never, FileSystem.FileSystem> => {
  const client = CLIENTS[name]
  if (input.length > LONGEST_EVENT) return Effect.succeed(blocking("the event is longer than the limit of 64 MiB"))
  const read = readEvent(client, parseJson(new TextDecoder().decode(input)))
  if (Either.isLeft(read)) return Effect.succeed(blocking(read.left.message))
  const event = read.right
  const failed = (problem: string): HookResponse => {
    const reason = wordsFor(problem)
    const output =
      event.kind === "before" || event.kind === "escalation"
        ? client.answer(event, { verdict: "deny", reason, question: "" })
        : event.kind === "after"
          ? client.withhold?.(event, reason)
          : undefined
    return output === undefined ? blocking(problem) : printing(output)
  }
  return withHookServices(options, handle(client, event, options)).pipe(
    Effect.timeoutFail({
      duration: DEADLINE_SECONDS * 1000,
      onTimeout: () => new Failed({ message: `it took more than ${DEADLINE_SECONDS} s` })
    }),
    Effect.matchCause({ onSuccess: printing, onFailure: (cause) => failed(causeText(asError(Cause.squash(cause)))) })
  )
}
