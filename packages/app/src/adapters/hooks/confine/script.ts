/** What Claude Code starts through its shell prefix. */

import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { parse } from "unbash"
import { claudeCode } from "../../../clients/claudeCode.js"
import { CurrentMachine } from "../../../gate/CurrentMachine.js"
import type { Gate } from "../../../gate/Gate.js"
import { BUILTIN } from "../../../model/Call.js"
import { sessionOfConversation } from "../../../model/conversation.js"
import { shellWord } from "../../../model/printable.js"
import type { Plan } from "../messages.js"
import { dueOrders } from "../orders.js"
import type { Settings } from "../Settings.js"
import { carryOut, contextOf, inBase } from "./line.js"
import type { Staging } from "./stage.js"

/** Claude Code's script sets its shell up, gives the command to `eval`, and notes the working directory. */
export const planForScript = (gate: Gate, settings: Settings, script: string): Staging<Plan> =>
  Effect.gen(function* () {
    const { cwd, environment } = yield* CurrentMachine
    const conversation = environment[claudeCode.shellPrefix.conversationVariable] ?? ""
    const shell = script.includes("snapshot-zsh-") ? "zsh" : "bash"
    const word = parse(script)
      .commands.flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))
      .flatMap((each) => (each.type === "Command" && each.name?.value === "eval" ? each.args : []))[0]
    const due = yield* dueOrders(settings.home, conversation)
    for (const { path, session, seq } of due) {
      // A note whose record is gone orders nothing in particular, and still counts as due.
      const context = yield* Effect.orElseSucceed(contextOf(gate, settings, session, seq), () => undefined)
      if (context?.order === undefined || word?.type !== "Word" || word.value !== context.order.command) continue
      const argvFor = (command: string) => [
        shell,
        "-c",
        script.slice(0, word.pos) + shellWord(command) + script.slice(word.end)
      ]
      return { note: path, run: yield* carryOut(context, context.order, argvFor) }
    }
    // It may be a due command that the client or another hook has reworded, so it is confined all the same.
    const [argv, command] = [[shell, "-c", script], word?.type === "Word" ? word.value : script]
    const call = { server: BUILTIN, shell: "command", arguments: { command }, cwd }
    const { sandbox } = yield* gate.describe(call, Effect.succeed({ by: "highwater" }))
    const isFree = sandbox?.by !== "highwater" || sandbox.isSpared
    if (due.length === 0 || isFree) return { run: { argv } }
    const named = due.flatMap(({ session }) => (session !== undefined && SessionId.is(session) ? [session] : []))
    const session = named[0] ?? (yield* sessionOfConversation(claudeCode.name, conversation))
    const reading = yield* gate.confinement.read(command, { cwd, session })
    return { run: yield* inBase({ gate, settings, session, order: undefined }, argv, reading) }
  })
