/** Claude Code's status line: what the conversation has read, whether its commands are confined, and what waits. */

import * as Effect from "effect/Effect"
import { claudeCode } from "../../clients/claudeCode.js"
import { confinerFor } from "../../exec/aroundCommands.js"
import { type HookServices, openGate, type Settings } from "../../exec/Settings.js"
import type { HookResponse } from "../../exec/terms.js"
import { modeUnder } from "../../gate/admit.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { parseJson, textField } from "../../model/json.js"
import { hasRead } from "../../model/plainState.js"
import { counted, printable } from "../../model/printable.js"

/** It only reads, and shows no text of the model's. */
const partsOf = (json: unknown, settings: Settings) =>
  Effect.gen(function* () {
    const [id, { cwd }] = [textField(json, "session_id"), yield* CurrentMachine]
    if (!id) return ["this needs the JSON that Claude Code gives a status line on its input"]
    const session = yield* sessionOfConversation(claudeCode.name, id)
    const gate = yield* openGate(settings, { session })
    const { policy, broken } = yield* gate.policy
    if (broken !== undefined) return yield* broken
    const { state, hasBegun, waiting } = yield* gate.conversations.glance(session)
    if (!hasBegun) return ["has not seen this conversation yet"]
    const read = `has read ${hasRead(state)}`
    if (modeUnder(policy, undefined) === "observe") return [read, "only observing, so NOTHING is stopped"]
    const seen = { hook_event_name: "Status", session_id: id, cwd: textField(json, "cwd") ?? cwd }
    const event = yield* Effect.flatten(lookAround((around) => claudeCode.read(seen, around)))
    const { by } = yield* confinerFor({ client: claudeCode, gate, settings, session }, event, "")
    return [
      read,
      by === "highwater" && policy.settings.confine !== "never" ? "sandbox on" : "sandbox OFF",
      ...(waiting === 0 ? [] : [`${counted(waiting, "request")} waiting: highwater approve${settings.homeFlags}`])
    ]
  })

export const statusLine = (text: string, settings: Settings): Effect.Effect<HookResponse, never, HookServices> =>
  partsOf(parseJson(text), settings).pipe(
    Effect.orElseSucceed(() => [`tools are BLOCKED; run highwater doctor${settings.homeFlags}`]),
    Effect.map((parts) => ({ status: 0, stdout: `highwater: ${printable(parts.join(" · "))}\n`, stderr: "" }))
  )
