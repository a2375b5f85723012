/** A hook's whole answer. Every client lets a call through when its hook fails, so each failure here blocks the call. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { EventClient } from "../../clients/Client.js"
import type { HookEvent } from "../../clients/events.js"
import { senderOf } from "../../clients/index.js"
import { hasPrefix, prefixPath } from "../../exec/orders.js"
import type { HookServices, Settings } from "../../exec/Settings.js"
import { isOutdatedPrefix } from "../../exec/shellPrefix.js"
import { blockedBecause, DEADLINE_SECONDS, type HookResponse } from "../../exec/terms.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { describeCause, Failed } from "../../model/causes.js"
import { parseJson } from "../../model/json.js"
import { printable, withFullDocPaths } from "../../model/printable.js"
import { DOCTOR_CONVERSATION, handle } from "./handle.js"
import { onceForTwins } from "./twins.js"

/** A little before the hook gives up, so that the answer can still be in the client's own form. */
const PATIENCE_MILLIS = (DEADLINE_SECONDS - 1.5) * 1000

const printing = (output: unknown): HookResponse => ({
  status: 0,
  stdout: output ? `${JSON.stringify(output)}\n` : "",
  stderr: ""
})

/** Any tool may set off a hook of the person's, and an outdated prefix would run that with no sandbox. */
const checkPrefix = (client: EventClient, { kind, conversation }: HookEvent, { home, homeFlags }: Settings) =>
  Effect.whenEffect(
    Effect.failSync(
      () => new Failed({ message: `its shell prefix is out of date until \`highwater init${homeFlags}\` is run` })
    ),
    lookAround(
      (around) =>
        kind === "before" &&
        conversation !== DOCTOR_CONVERSATION &&
        hasPrefix(client, conversation, home, around) &&
        isOutdatedPrefix(around.disk.text(prefixPath(home)))
    )
  )

export const respond = (
  named: EventClient,
  text: string,
  settings: Settings
): Effect.Effect<HookResponse, never, HookServices> =>
  Effect.gen(function* () {
    const machine = yield* CurrentMachine
    const json = parseJson(text.replace(/^\uFEFF/, ""))
    const client = senderOf(named, json)
    const read = yield* lookAround((around) => client.read(json, around))
    const event = Either.getOrUndefined(read)
    const failed = (cause: Cause.Cause<unknown>): HookResponse => {
      const reason = printable(withFullDocPaths(blockedBecause(describeCause(cause)), machine))
      const output =
        event?.kind === "before" || event?.kind === "escalation"
          ? client.answer(event, { verdict: "deny", reason, question: "" })
          : event?.kind === "after"
            ? client.withhold?.(event, reason)
            : undefined
      return output === undefined ? { status: 2, stdout: "", stderr: `${reason}\n` } : printing(output)
    }
    const checked = Effect.tap(read, (each) => checkPrefix(client, each, settings))
    const answering = Effect.flatMap(checked, (each) =>
      Effect.map(handle(client, each, settings, client === named), (output) => output ?? client.noOpinion?.(each))
    ).pipe(
      // A write that hangs cannot be interrupted, and the answer must not wait for it.
      Effect.disconnect,
      Effect.timeoutFail({
        duration: PATIENCE_MILLIS,
        onTimeout: () => new Failed({ message: `it would take more than ${DEADLINE_SECONDS} s` })
      }),
      Effect.matchCause({ onSuccess: (output) => printing(output), onFailure: failed })
    )
    const { home, blobs, policies } = settings
    return yield* client.borrows && event
      ? onceForTwins(named.name, [home, blobs, policies, event], answering)
      : answering
  })
