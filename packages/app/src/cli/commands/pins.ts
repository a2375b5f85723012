import { structuredPatch } from "diff"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import * as Pins from "../../gate/Pins.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { canonicalJson, textField } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import { command, JSON_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { parseClient } from "../values.js"

const allPins = (client: SessionId | undefined) =>
  Effect.gen(function* () {
    const { documents } = yield* LedgerStore
    const owners = (yield* Pins.owners(documents)).filter((owner) => client === undefined || owner.client === client)
    return yield* Effect.forEach(owners, (owner) =>
      Effect.map(Effect.either(Pins.read(documents, owner)), (pins) => ({ owner, pins }))
    )
  })

const changesIn = (pins: Pins.Pins) => {
  const pinned = Pins.byName(pins.tools)
  const [added, changed] = Arr.partition([...Pins.byName(pins.waitingTools).keys()], (name) => pinned.has(name))
  return { changed, added, instructions: pins.waitingInstructions !== undefined }
}

const list = (client: SessionId | undefined, json: boolean | undefined) =>
  Effect.gen(function* () {
    const found = yield* allPins(client)
    const rows = found.flatMap(({ owner, pins }) =>
      Either.isRight(pins) && pins.right !== undefined
        ? [{ ...owner, tools: pins.right.tools?.length ?? 0, waiting: changesIn(pins.right) }]
        : []
    )
    const cells = rows.map(({ server, client, tools, waiting }) => {
      const changes = [
        ...(waiting.instructions ? ["instructions changed"] : []),
        ...waiting.changed.map((name) => `${clipped(name)} changed`),
        ...waiting.added.map((name) => `${clipped(name)} added`)
      ]
      return [server, client, String(tools), changes.join(", ") || "nothing"]
    })
    yield* Terminal.show(
      json,
      rows,
      rows.length === 0 ? ["Nothing is pinned yet."] : table([["SERVER", "CLIENT", "TOOLS", "WAITING"], ...cells])
    )
    const damage = Arr.getLefts(found.map(({ pins }) => pins))
    yield* Effect.forEach(damage, ({ message }) => Terminal.note(message))
    return damage.length === 0 ? 0 : 1
  })

const show = (server: string, json: boolean | undefined) =>
  Effect.gen(function* () {
    const tools = yield* Pins.toolsOf((yield* LedgerStore).documents, server)
    if (tools.size === 0)
      return yield* new CannotDo({
        message: `no tools of a server named ${server} are pinned; they are once a client has listed them through highwater`
      })
    const cells = [...tools].map(([name, tool]) => [
      clipped(name),
      clipped(Pins.declaredIn(tool).parameters?.join(", ") ?? "", 60),
      clipped(textField(tool, "description")?.trim().split("\n")[0] ?? "", 80)
    ])
    yield* Terminal.show(json, [...tools.values()], table([["TOOL", "ARGUMENTS", "DESCRIPTION"], ...cells]))
  })

const difference = (title: string, before: string, after: string): Array<string> => [
  title,
  ...structuredPatch("", "", before && `${before}\n`, `${after}\n`).hunks.flatMap(({ lines }) =>
    lines.map((line) => `  ${line}`)
  )
]

const differences = ({ client, server }: Pins.Owner, pins: Pins.Pins): Array<string> => {
  const pinned = Pins.byName(pins.tools)
  const whose = `${server}, for client ${client}`
  return [
    ...(pins.waitingInstructions === undefined
      ? []
      : difference(`${whose}: instructions changed`, pins.instructions ?? "", pins.waitingInstructions)),
    ...[...Pins.byName(pins.waitingTools)].flatMap(([name, tool]) =>
      pinned.has(name)
        ? difference(`${whose}: tool ${name} changed`, canonicalJson(pinned.get(name), 2), canonicalJson(tool, 2))
        : difference(`${whose}: tool ${name} added`, "", canonicalJson(tool, 2))
    )
  ]
}

const accept = (server: string, client: SessionId | undefined, yes: boolean | undefined) =>
  Effect.gen(function* () {
    const { documents } = yield* LedgerStore
    const found = (yield* allPins(client)).filter(({ owner }) => owner.server === server)
    if (found.length === 0)
      return yield* new CannotDo({
        message: `no server named ${server} is pinned; \`highwater pins list\` shows those that are`
      })
    const all = yield* Effect.forEach(found, ({ owner, pins }) => Effect.map(pins, (pins = {}) => ({ owner, pins })))
    const waiting = all.filter(({ pins }) => Pins.isWaiting(pins))
    if (waiting.length === 0) return yield* Terminal.print(`No change to ${server} waits.`)
    yield* Terminal.printAll(waiting.flatMap(({ owner, pins }) => differences(owner, pins)))
    yield* Terminal.confirm("Accept these changes?", yes)
    yield* Effect.forEach(waiting, ({ owner, pins }) =>
      Effect.gen(function* () {
        // The person has seen these changes, and no later ones.
        if (canonicalJson(yield* Pins.read(documents, owner)) !== canonicalJson(pins)) {
          return yield* new CannotDo({
            message: `${server} changed again meanwhile, so nothing was accepted; run this again`
          })
        }
        yield* Pins.write(documents, owner, Pins.accept(pins))
      }).pipe(documents.locked)
    )
    yield* Terminal.print("Accepted. The client sees the new definitions when it next lists the tools.")
  })

export const pins: Register = ({ program, act }) => {
  const group = command(program, "pins", "review changes to servers' tools and instructions", "pins list")
  const clientFlag = ["--client <name>", "only this client's pins", parseClient] as const
  command(group, "list", "list the pinned servers, and what waits", "pins list")
    .option(...clientFlag)
    .option(...JSON_FLAG)
    .action(({ client, json }) => act(withLedger(list(client, json))))
  command(group, "show", "list a server's pinned tools", "pins show github")
    .argument("<name>", "the server's --name")
    .option(...JSON_FLAG)
    .action((name, { json }) => act(withLedger(show(name, json))))
  command(group, "accept", "show a server's changes, and accept them", "pins accept github")
    .argument("<name>", "the server's --name")
    .option(...clientFlag)
    .option(...YES_FLAG)
    .action((name, { client, yes }) => act(withLedger(accept(name, client, yes))))
}
