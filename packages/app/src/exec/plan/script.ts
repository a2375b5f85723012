/**
 * What Claude Code starts through its shell prefix. A tool's command runs as its order says. A skill's command, one that
 * the person typed and one of the person's hooks have no order.
 */

import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { SessionId } from "highwater/state"
import { parse, type Word } from "unbash"
import { claudeCode } from "../../clients/claudeCode.js"
import { modeUnder } from "../../gate/admit.js"
import type { Gate } from "../../gate/Gate.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { BUILTIN } from "../../model/Call.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { binOf, type Machine } from "../../model/Machine.js"
import { printable, shellWord } from "../../model/printable.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { withUnwritten } from "../aroundCommands.js"
import { type Context, deskOf, type Staging } from "../Context.js"
import { leaveNotices } from "../explain/notices.js"
import { refusalFor } from "../explain/question.js"
import { digestOf, dueOrders } from "../orders.js"
import { openGate, type Settings } from "../Settings.js"
import { NOT_RUN } from "../terms.js"
import { carryOut, contextOf, inBase, notOrdered } from "./line.js"
import { runsProjectCode } from "./personsHooks.js"
import { type ClientShell, shellWords, withFunctions } from "./shells.js"
import type { Plan } from "./Staged.js"

const commandsIn = (script: string) =>
  parse(script).commands.flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))

/** For a tool, Claude Code's script sets its shell up, gives the command to `eval`, and notes the working directory. */
const evaluatedIn = (script: string): Word | undefined => {
  const [word] = commandsIn(script).flatMap((each) =>
    each.type === "Command" && each.name?.value === "eval" ? each.args : []
  )
  if (word?.type !== "Word") return undefined
  // A hook's `eval` may have a word that only running would tell.
  const unquoted = script.slice(word.pos, word.end).replace(/'[^']*'|"([^"$`\\]|\\.)*"|\\./gs, "")
  return /[$`]/.test(unquoted) ? undefined : word
}

const shellOf = (script: string): ClientShell => {
  const [first] = commandsIn(script)
  const [file] = first?.type === "Command" && first.name?.value === "source" ? first.args : []
  const snapshot = file?.type === "Word" && /\/snapshot-(ba|z)sh-[^/]*$/.test(file.value) ? file.value : undefined
  return { name: script.includes("snapshot-zsh-") ? "zsh" : "bash", snapshot }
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

type ArgvFor = (command: string) => ReadonlyArray<string>

/** No hook has decided it, so it is decided here, as a call for which only `highwater approve` can say yes. */
const planAsCall = (context: Context, command: string, argvFor: ArgvFor): Staging<Plan["run"]> =>
  Effect.gen(function* () {
    const [{ gate, settings, session }, { cwd }, sandbox] = [context, yield* CurrentMachine, yield* Sandbox]
    const given = { server: BUILTIN, tool: "Bash", shell: "command", arguments: { command }, cwd, session }
    const call = yield* withUnwritten({ ...context, client: claudeCode }, yield* gate.describe(given, sandbox.confiner))
    const ownPorts = sandbox.servedPorts(session)
    const { refusal, decision, record } = yield* gate.conversations.enter({ ...call, session }, { ownPorts })
    if (refusal !== undefined) {
      const wording = { policy: (yield* gate.policy).policy, homeFlags: settings.homeFlags }
      const reason = printable(refusalFor(refusal, decision, wording))
      return { argv: ["/bin/sh", "-c", `printf '%s\\n' "$0" >&2; exit ${NOT_RUN}`, reason] }
    }
    if (record.confined !== "highwater") return { argv: argvFor(command) }
    const ordered = yield* contextOf(gate, settings, session, record.seq)
    return yield* ordered.order === undefined
      ? notOrdered()
      : carryOut({ ...context, ...ordered }, ordered.order, argvFor)
  })

/** A hook is the person's own, so nothing of it is refused beforehand. What may be the project's code gets the base. */
const planHook = (context: Context, hook: string, argvFor: ArgvFor): Staging<Plan["run"]> =>
  Effect.gen(function* () {
    const [{ gate, session }, { cwd }] = [context, yield* CurrentMachine]
    if (!(yield* runsProjectCode(context, hook))) return { argv: argvFor(hook) }
    if ((yield* (yield* Sandbox).confiner).by === "nobody") return yield* planAsCall(context, hook, argvFor)
    const run = yield* inBase(context, argvFor(hook), yield* gate.confinement.read(hook, { cwd, session }))
    // The client reads a hook's output as its answer, so what we have to say waits for our own next hook.
    return yield* Effect.as(leaveNotices(deskOf(context), run.lines), { ...run, lines: [] })
  })

const isOff = (gate: Gate): Staging<boolean> =>
  Effect.map(
    gate.policy,
    ({ policy, broken }) =>
      broken === undefined && (policy.settings.confine === "never" || modeUnder(policy, undefined) !== "enforce")
  )

export const planForScript = (settings: Settings, script: string): Staging<Plan> =>
  Effect.gen(function* () {
    const machine = yield* CurrentMachine
    const conversation = machine.environment[claudeCode.shellPrefix.conversationVariable] || "unnamed"
    const [shell, word] = [shellOf(script), evaluatedIn(script)]
    const asGiven = { argv: [shell.name, "-c", script] }
    // Only a hook's script can begin so. A skill's command may not ask this, since the model writes its arguments.
    if (/^HIGHWATER_UNCONFINED=1[\s;]/.test(script) || isOurs(script, machine)) return { run: asGiven }
    const argvFor: ArgvFor = (command) => [
      ...shellWords(shell),
      "-c",
      word === undefined
        ? command
        : script.slice(0, word.pos) + shellWord(withFunctions(shell, command)) + script.slice(word.end)
    ]
    const gate = yield* openGate(settings, { session: yield* sessionOfConversation(claudeCode.name, conversation) })
    for (const { path, session, seq, asItIs } of word ? yield* dueOrders(settings.home, conversation) : []) {
      if (word && asItIs === digestOf(word.value)) return { note: path, run: asGiven }
      // A note whose record is gone orders nothing.
      const context = yield* Effect.orElseSucceed(contextOf(gate, settings, session, seq), () => undefined)
      if (context?.order !== undefined && context.order.command === word?.value)
        return { note: path, run: yield* carryOut({ ...context, shell }, context.order, argvFor) }
    }
    if (yield* isOff(gate)) return { run: asGiven }
    const context = { gate, settings, session: yield* sessionFor(gate, conversation), order: undefined, shell }
    return { run: yield* word ? planAsCall(context, word.value, argvFor) : planHook(context, script, argvFor) }
  })
