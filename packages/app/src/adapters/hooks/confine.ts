/** The resident's side of `highwater confine`: what to run, in which sandbox, and the verdict on each connection. */

import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { parse } from "unbash"
import { claudeCode } from "../../clients/claudeCode.js"
import { hookSettingsOn } from "../../clients/index.js"
import type { Order } from "../../gate/confinement.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import type { Gate } from "../../gate/Gate.js"
import { BUILTIN } from "../../model/Call.js"
import { Failed, type Failure } from "../../model/causes.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { shellWord } from "../../model/printable.js"
import { isTrustedHost } from "../../policy/lists.js"
import { layersOf } from "../../policy/Policy.js"
import { workplaces } from "../../sandbox/places.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import type { Answers, Ordered, Plan } from "./messages.js"
import { confineCommand, dueOrders } from "./orders.js"
import { type ConfineFlags, type HookServices, openGate, type Settings } from "./Settings.js"

const notOrdered = (): Failed => new Failed({ message: "no hook has ordered this command to be confined" })

const orderAt = (gate: Gate, session: string | undefined, seq: number | undefined) =>
  Effect.gen(function* () {
    if (session === undefined || !SessionId.is(session) || seq === undefined) return yield* notOrdered()
    const order = yield* gate.confinement.orderAt(session, seq)
    return order === undefined ? yield* notOrdered() : { session, order }
  })

interface Confined {
  readonly session: SessionId
  readonly order: Order | undefined
  readonly part?: number | undefined
}

const inSandbox = (gate: Gate, { blobs }: Settings, { session, order, part }: Confined, argv: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const [machine, { policy, broken }] = [yield* CurrentMachine, yield* gate.policy]
    if (broken !== undefined) return yield* broken
    const { cwd, pid: supervisor, environment } = machine
    const hosts = [...(order?.record.hosts ?? []), ...(order?.parts?.[part ?? -1]?.hosts ?? [])]
    const places = {
      ...(yield* workplaces((yield* gate.confinement.projectOf(session)) ?? cwd, cwd, order?.call.actions ?? [])),
      clients: hookSettingsOn(machine),
      blobs,
      policies: layersOf(policy).map(({ source }) => source),
      sockets: part !== undefined && hosts.length > 0 ? [environment.SSH_AUTH_SOCK ?? ""] : []
    }
    const trustsPort = policy.trustsLoopback
      ? (port: number) => ["localhost", "127.0.0.1"].some((host) => isTrustedHost({ policy }, host, String(port)))
      : undefined
    const launch = yield* (yield* Sandbox).prepare({ supervisor, session, argv, cwd, places, trustsPort })
    return { launch, ordered: { session, seq: order?.record.seq, part } }
  })

/** With parts, the line runs as it is, and `env` takes over each part's own variables so that none reaches our programs. */
const carryOut = (
  gate: Gate,
  settings: Settings,
  { session, order }: { readonly session: SessionId; readonly order: Order },
  argvFor: (command: string) => ReadonlyArray<string>
): Effect.Effect<Plan["run"], Failure, HookServices> =>
  Effect.gen(function* () {
    if (order.parts === undefined) return yield* inSandbox(gate, settings, { session, order }, argvFor(order.command))
    const launcher = `${yield* lookAround((around) => confineCommand(settings, around))} --session ${session} --call ${order.record.seq}`
    const command = order.parts
      .map(({ at }, index) => ({ at, index }))
      .sort((a, b) => b.at - a.at)
      .reduce(
        (text, { at, index }) => `${text.slice(0, at)}${launcher} --part ${index} -- env ${text.slice(at)}`,
        order.command
      )
    return { argv: argvFor(command) }
  })

/** Claude Code's script sets its shell up, gives the command to `eval`, and notes the working directory. */
const planForScript = (gate: Gate, settings: Settings, script: string): Effect.Effect<Plan, Failure, HookServices> =>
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
      const found = yield* Effect.orElseSucceed(orderAt(gate, session, seq), () => undefined)
      if (found === undefined || word?.type !== "Word" || word.value !== found.order.command) continue
      const argvFor = (command: string) => [
        shell,
        "-c",
        script.slice(0, word.pos) + shellWord(command) + script.slice(word.end)
      ]
      return { note: path, run: yield* carryOut(gate, settings, found, argvFor) }
    }
    // It may be a due command that the client has reworded. So if it is opaque, it is confined all the same.
    const [argv, command] = [[shell, "-c", script], word?.type === "Word" ? word.value : script]
    const call = { server: BUILTIN, shell: "command", arguments: { command }, cwd }
    const { sandbox } = yield* gate.describe(call, Effect.succeed({ by: "highwater" }))
    if (due.length === 0 || sandbox?.by !== "highwater") return { run: { argv } }
    const named = due.flatMap(({ session }) => (session !== undefined && SessionId.is(session) ? [session] : []))
    const session = named[0] ?? (yield* sessionOfConversation(claudeCode.name, conversation))
    return { run: yield* inSandbox(gate, settings, { session, order: undefined }, argv) }
  })

export const planCommand = (
  settings: Settings,
  { session, call, part, script, argv }: ConfineFlags
): Effect.Effect<Plan, Failure, HookServices> =>
  Effect.gen(function* () {
    const gate = yield* openGate(settings)
    if (script !== undefined) return yield* planForScript(gate, settings, script)
    const found = yield* orderAt(gate, session, call)
    return {
      run: yield* part === undefined
        ? carryOut(gate, settings, found, (command) => ["bash", "-c", command])
        : inSandbox(gate, settings, { ...found, part }, argv)
    }
  })

export const decideConnection = (
  settings: Settings,
  { session, seq, part }: Ordered,
  host: string,
  port: number
): Effect.Effect<Answers["connect"], Failure, HookServices> =>
  Effect.gen(function* () {
    if (!SessionId.is(session)) return yield* notOrdered()
    const gate = yield* openGate(settings)
    const order = seq === undefined ? undefined : (yield* orderAt(gate, session, seq)).order
    const ownPorts = yield* (yield* Sandbox).servedPorts(session)
    const refusal = yield* gate.confinement.connect({ session, order, part, host, port, ownPorts })
    if (refusal === undefined) return { passes: true }
    const next =
      refusal.verdict === "ask"
        ? "Run the same command again, and the person is asked about that host."
        : refusal.remedy
    return { passes: false, why: `${refusal.reason}. ${next}` }
  })
