import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { builtinCallAt } from "../../../adapters/hooks/builtinCall.js"
import { remotesOfProject } from "../../../gate/checkouts.js"
import { directoriesFor, lookUp } from "../../../gate/lookUp.js"
import * as Pins from "../../../gate/Pins.js"
import { placesOf } from "../../../gate/protectedPaths.js"
import * as Symlinks from "../../../gate/Symlinks.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { describeAction } from "../../../model/Action.js"
import { BUILTIN, type Call } from "../../../model/Call.js"
import { isObject, parseJson } from "../../../model/json.js"
import { decide, type Decision } from "../../../policy/decide.js"
import { layersOf, type Row, ROWS, type Rule } from "../../../policy/Policy.js"
import type { Action } from "../../Cli.js"
import { WrongCall } from "../../Error.js"
import { Locations } from "../../Locations.js"
import { unlessGiven, withLedger } from "../../stores.js"
import { table } from "../../table.js"
import * as Terminal from "../../Terminal.js"
import { loadPolicy, type PolicyFlags } from "./load.js"

interface Flags extends PolicyFlags {
  readonly name?: string
  readonly method?: string
  readonly command?: string
}

const callFrom = (tool: string | undefined, json: string, { name, method, command }: Flags) =>
  Effect.gen(function* () {
    if (command !== undefined) return yield* builtinCallAt(process.cwd(), "Bash", { command })
    if (tool === undefined || name === undefined)
      return yield* new WrongCall({ message: "give --name and a tool, or --command" })
    const args = parseJson(json)
    if (!isObject(args))
      return yield* new WrongCall({ message: `the arguments must be a JSON object, such as '{"path":"notes.txt"}'` })
    if (name === BUILTIN) return yield* builtinCallAt(process.cwd(), tool, args)
    const declared = yield* Pins.declaredBy((yield* LedgerStore).documents, name, tool)
    return { server: name, method, tool, arguments: args, ...declared } satisfies Call
  })

const explain = (tool: string | undefined, json: string, flags: Flags) =>
  Effect.gen(function* () {
    const call: Call = yield* callFrom(tool, json, flags)
    const policy = yield* loadPolicy(flags)
    const [symlinks, fs] = [yield* Symlinks.Symlinks, yield* FileSystem.FileSystem]
    const places = yield* placesOf(symlinks, [(yield* Locations).home, ...layersOf(policy).map(({ source }) => source)])
    const originalRemotes = remotesOfProject(fs, process.cwd())
    const facts = yield* lookUp(
      { symlinks, fs, documents: (yield* LedgerStore).documents },
      { policy, call, directories: directoriesFor(call, []), places, originalRemotes }
    )
    const inRow = (row: Row): Decision =>
      decide(
        policy,
        call,
        { taint: row.startsWith("secret") ? "secret" : "private", untrusted: row.endsWith("untrusted") },
        facts
      )

    const {
      label,
      sends,
      matched: { by, require },
      rule,
      reason
    } = inRow("private")
    const values = { ...label, sends, verdict: by.verdict?.verdict, follow: by.follow?.follow }
    const given = (["class", "untrusted", "sends", "verdict", "follow"] as const).filter(
      (value) => values[value] !== undefined
    )
    const unset = call.actions === undefined ? "default" : "what it does"
    const origin = (found: Rule | undefined): string =>
      found === undefined
        ? unset
        : `${found.name}${found.ready ? "" : `, line ${found.line}`}${policy.base === undefined ? "" : `, in ${found.source}`}`
    const actions = call.actions?.map(describeAction)
    const tables = layersOf(policy)
      .filter(({ settings }) => Object.values(settings.cells).some(Boolean))
      .slice(0, 1)
    const value = {
      ...values,
      require: [...new Set(require)],
      protected: rule === "protected",
      rules: Object.fromEntries(given.map((name) => [name, by[name]?.name ?? "default"])),
      files: Object.fromEntries(given.flatMap((name) => (by[name] ? [[name, by[name].source]] : []))),
      verdicts: Object.fromEntries(ROWS.map((row) => [row, inRow(row).verdict])),
      actions: call.actions,
      confined: call.actions && ROWS.filter((row) => inRow(row).confined !== undefined)
    }
    yield* Terminal.show(flags.json, value, [
      ...(actions === undefined
        ? []
        : [...(actions.length === 0 ? ["It uses no file and no network."] : actions.map((text) => `It ${text}`)), ""]),
      ...table([["VALUE", "IS", "BY"], ...given.map((name) => [name, String(values[name]), origin(by[name])])]),
      ...(require.length > 0 ? [`It requires the signals ${value.require.join(", ")}.`] : []),
      ...(value.protected ? [`It is denied in every state: ${reason}.`] : []),
      ...(policy.base === undefined ? [] : tables.map(({ source }) => `The verdict table is changed by ${source}.`)),
      "",
      ...table([
        ["SESSION", "VERDICT"],
        ...ROWS.map((row) => [
          row.replace("-", ", "),
          `${inRow(row).verdict}${inRow(row).confined ? ", confined" : ""}`
        ])
      ])
    ])
  })

export const explainCall = (tool: string | undefined, json: string, flags: Flags): Action =>
  withLedger(Effect.provide(explain(tool, json, flags), unlessGiven(Symlinks.Symlinks, Symlinks.layerNode)))
