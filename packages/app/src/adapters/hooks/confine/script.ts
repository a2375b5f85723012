/**
 * What Claude Code starts through its shell prefix. A tool's command runs as its order says. A skill's command, one that
 * the person typed and one of the person's hooks have no order.
 */

import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { SessionId } from "highwater/state"
import { parse, type Word } from "unbash"
import { claudeCode } from "../../../clients/claudeCode.js"
import { modeUnder } from "../../../gate/admit.js"
import { CurrentMachine } from "../../../gate/CurrentMachine.js"
import type { Gate } from "../../../gate/Gate.js"
import { BUILTIN } from "../../../model/Call.js"
import { Failed } from "../../../model/causes.js"
import { sessionOfConversation } from "../../../model/conversation.js"
import { binOf, type Machine } from "../../../model/Machine.js"
import { shellWord } from "../../../model/printable.js"
import { Sandbox } from "../../../sandbox/Sandbox.js"
import type { Plan } from "../messages.js"
import { digestOf, dueOrders } from "../orders.js"
import { refusalFor } from "../question.js"
import { openGate, type Settings } from "../Settings.js"
import { carryOut, contextOf, inBase } from "./line.js"
import { leaveNotices } from "./notices.js"
import { runsProjectCode } from "./personsHooks.js"
import { type Context, deskOf, type Staging } from "./stage.js"

const commandsIn = (script: string) =>
  parse(script).commands.flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))

/** For a tool, Claude Code's script sets its shell up, gives the command to `eval`, and notes the working directory. */
const evaluatedIn = (script: string): Word | undefined => {
  const [word] = commandsIn(script).flatMap((each) =>
    each.type === "Command" && each.name?.value === "eval" ? each.args : []
  )
  return word?.type === "Word" ? word : undefined
}

/** A hook or a wrapper of ours that was set up by hand. Neither could reach the home from a sandbox. */
const isOurs = (script: string, machine: Machine): boolean => {
  const [[only, other], bin] = [commandsIn(script), binOf(machine)]
  if (only?.type !== "Command" || other !== undefined || /[$`<>]/.test(script)) return false
  const line = [only.name, ...only.args].map((word) => (word?.type === "Word" ? word.value : "")).join("\0")
  return ["highwater", bin, `${machine.node}\0${bin}`].some((start) =>
    ["hook", "run"].some((verb) => line.startsWith(`${start}\0${verb}\0`))
  )
}

/**
 * The person's hooks for a conversation's start run beside ours, and a record before its first would lose the state that
 * a fork starts at. So one that comes even earlier gets a session of its own.
 */
const sessionFor = (gate: Gate, conversation: string): Staging<SessionId> =>
  Effect.gen(function* () {
    const session = yield* sessionOfConversation(claudeCode.name, conversation)
    const opening = yield* Effect.repeat(gate.confinement.openingOf(session), {
      until: (found) => found !== undefined,
      schedule: Schedule.passthrough(Schedule.intersect(Schedule.spaced(20), Schedule.recurs(150)))
    })
    return opening === undefined ? yield* sessionOfConversation(claudeCode.name, `${conversation}-start`) : session
  })

/** Where nothing can confine, it is a call like any other, and only `highwater approve` can say yes to it. */
const admitAsItIs = ({ gate, settings, session }: Context, command: string, why: string): Staging<void> =>
  Effect.gen(function* () {
    const { cwd } = yield* CurrentMachine
    const given = { server: BUILTIN, tool: "Bash", shell: "command", arguments: { command }, cwd, session }
    const call = yield* gate.describe(given, Effect.succeed({ by: "nobody", why }))
    const { refusal, decision } = yield* gate.conversations.enter({ ...call, session })
    const wording = { policy: (yield* gate.policy).policy, homeFlags: settings.homeFlags }
    if (refusal !== undefined) yield* new Failed({ message: refusalFor(refusal, decision, wording).replace(/\.$/, "") })
  })

const planUnordered = (
  settings: Settings,
  conversation: string,
  argv: ReadonlyArray<string>,
  command: string,
  isHook: boolean
): Staging<Plan["run"]> =>
  Effect.gen(function* () {
    const machine = yield* CurrentMachine
    if (isHook && isOurs(command, machine)) return { argv }
    const gate = yield* openGate(settings, { session: yield* sessionOfConversation(claudeCode.name, conversation) })
    const { policy, broken } = yield* gate.policy
    if (broken === undefined && (policy.settings.confine === "never" || modeUnder(policy, undefined) !== "enforce"))
      return { argv }
    const context = { gate, settings, session: yield* sessionFor(gate, conversation), order: undefined }
    if (isHook && !(yield* runsProjectCode(context, command))) return { argv }
    const confiner = yield* (yield* Sandbox).confiner
    if (confiner.by === "nobody") return yield* Effect.as(admitAsItIs(context, command, confiner.why), { argv })
    const reading = yield* gate.confinement.read(command, { cwd: machine.cwd, session: context.session })
    const run = yield* inBase(context, argv, reading)
    // The client reads a hook's output as its answer, so what we have to say waits for our own next hook.
    return isHook ? yield* Effect.as(leaveNotices(deskOf(context), run.lines), { ...run, lines: [] }) : run
  })

export const planForScript = (gate: Gate, settings: Settings, script: string): Staging<Plan> =>
  Effect.gen(function* () {
    const conversation = (yield* CurrentMachine).environment[claudeCode.shellPrefix.conversationVariable] || "unnamed"
    const shell = script.includes("snapshot-zsh-") ? "zsh" : "bash"
    const [argv, word] = [[shell, "-c", script], evaluatedIn(script)]
    // Only a hook's script can begin so. A skill's command may not ask this, since the model writes its arguments.
    if (/^HIGHWATER_UNCONFINED=1[\s;]/.test(script)) return { run: { argv } }
    if (word === undefined) return { run: yield* planUnordered(settings, conversation, argv, script, true) }
    for (const { path, session, seq, asItIs } of yield* dueOrders(settings.home, conversation)) {
      if (asItIs === digestOf(word.value)) return { note: path, run: { argv } }
      // A note whose record is gone orders nothing.
      const context = yield* Effect.orElseSucceed(contextOf(gate, settings, session, seq), () => undefined)
      if (context?.order?.command !== word.value) continue
      const argvFor = (command: string) => [
        shell,
        "-c",
        script.slice(0, word.pos) + shellWord(command) + script.slice(word.end)
      ]
      return { note: path, run: yield* carryOut(context, context.order, argvFor) }
    }
    return { run: yield* planUnordered(settings, conversation, argv, word.value, false) }
  })
