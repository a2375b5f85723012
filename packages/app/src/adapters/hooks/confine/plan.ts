/** From the arguments of `highwater confine` to what it runs, and whether in a sandbox. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { parse } from "unbash"
import { namesIn, readNote, runFolder } from "../../../gate/handoff.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { payloadText } from "../../../ledger/payloadText.js"
import { lineAt } from "../../../ledger/View.js"
import type { Part } from "../../../model/Action.js"
import type { Call } from "../../../model/Call.js"
import { Failed, type Failure } from "../../../model/causes.js"
import { field, textField } from "../../../model/json.js"
import { shellWord } from "../../../model/printable.js"
import type { JournalRecord } from "../../../model/Record.js"
import { recordedCall } from "../../../model/recordedCall.js"
import type { HookOptions, HookServices } from "../services.js"
import { shellCall } from "../shellCall.js"
import { confineCommand } from "./orders.js"

export interface ConfineFlags {
  readonly session?: string | undefined
  readonly call?: string | undefined
  /** Which part of the command this is. Its words follow "--". */
  readonly part?: string | undefined
  /** What Claude Code gave its shell prefix. */
  readonly script?: string | undefined
  readonly argv: ReadonlyArray<string>
}

interface Order {
  readonly session: SessionId
  readonly record: JournalRecord
  readonly call: Call
  readonly command: string
}

export interface Plan {
  readonly argv: ReadonlyArray<string>
  /** Set if it runs in a sandbox. */
  readonly order?: Order & { readonly hosts: ReadonlyArray<string> }
}

const STALE_MILLIS = 24 * 60 * 60 * 1000

const orderAt = (session: unknown, seq: number): Effect.Effect<Order, Failure, Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const wrong = new Failed({ message: "no hook has ordered this command to be confined" })
    if (typeof session !== "string" || !SessionId.is(session) || !Number.isInteger(seq)) return yield* wrong
    const { record } = yield* lineAt(yield* LedgerStore, session, seq)
    const call = recordedCall(record, (yield* payloadText(yield* Ledger, record)) ?? "")
    const command = textField(call.arguments, "command") ?? textField(call.arguments, "cmd")
    return record.confined === "highwater" && (record.forwarded || record.dialog) && command !== undefined
      ? { session, record, call, command }
      : yield* wrong
  })

const partsOf = ({ call: { sandbox } }: Order): ReadonlyArray<Part> | undefined =>
  sandbox?.by === "highwater" ? sandbox.parts : undefined

/** `env` takes over the part's own variables, so that none of them reaches our Node. */
const withPartsConfined = (order: Order, parts: ReadonlyArray<Part>, options: HookOptions): string =>
  parts
    .map(({ at }, index) => ({
      at,
      launcher: `${confineCommand(options)} --session ${order.session} --call ${order.record.seq} --part ${index} -- env `
    }))
    .sort((a, b) => b.at - a.at)
    .reduce((text, { at, launcher }) => text.slice(0, at) + launcher + text.slice(at), order.command)

const planFor = (order: Order, options: HookOptions, shell: string, inScript: (command: string) => string): Plan => {
  const parts = partsOf(order)
  return parts === undefined
    ? { argv: [shell, "-c", inScript(order.command)], order: { ...order, hosts: order.record.hosts ?? [] } }
    : { argv: [shell, "-c", inScript(withPartsConfined(order, parts, options))] }
}

/** Claude Code's script sets its shell up, gives the command to `eval`, and notes the working directory. */
const planForScript = (script: string, options: HookOptions): Effect.Effect<Plan, Failure, HookServices> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const shell = script.includes("snapshot-zsh-") ? "zsh" : "bash"
    const word = parse(script)
      .commands.flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))
      .flatMap((each) => (each.type === "Command" && each.name?.value === "eval" ? each.args : []))[0]
    const folder = runFolder(options.home, "orders")
    const names = (yield* namesIn(fs, folder)).filter((name) =>
      name.includes(`${process.env.CLAUDE_CODE_SESSION_ID ?? ""}.`)
    )
    const due: Array<Order> = []
    for (const path of names.map((name) => Path.join(folder, name))) {
      const note = yield* readNote(fs, path)
      if (note === undefined) continue
      const order = yield* orderAt(field(note, "session"), Number(field(note, "seq")))
      const isThis = word?.type === "Word" && word.value === order.command
      if (isThis || Date.now() - Date.parse(order.record.ts) > STALE_MILLIS) {
        if ((yield* Effect.isSuccess(fs.remove(path))) && isThis)
          return planFor(
            order,
            options,
            shell,
            (command) => script.slice(0, word.pos) + shellWord(command) + script.slice(word.end)
          )
      }
      due.push(order)
    }
    // It may be a due command that the client has reworded. So if it is opaque, it is confined all the same.
    const { sandbox } = yield* shellCall(word?.type === "Word" ? word.value : script, process.cwd(), () => ({
      by: "highwater"
    }))
    const [order] = sandbox?.by === "highwater" ? due.slice(-1) : []
    return { argv: [shell, "-c", script], order: order && { ...order, hosts: [] } }
  })

export const planConfinement = (
  { session, call, part, script, argv }: ConfineFlags,
  options: HookOptions
): Effect.Effect<Plan, Failure, HookServices> =>
  script !== undefined
    ? planForScript(script, options)
    : Effect.map(orderAt(session, Number(call)), (order) =>
        part === undefined
          ? planFor(order, options, "bash", (command) => command)
          : {
              argv,
              order: {
                ...order,
                hosts: [...(order.record.hosts ?? []), ...(partsOf(order)?.[Number(part)]?.hosts ?? [])]
              }
            }
      )
