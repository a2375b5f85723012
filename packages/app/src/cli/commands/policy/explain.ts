import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SessionState } from "highwater/state"
import { remotesOfProject } from "../../../git/checkouts.js"
import { CurrentMachine } from "../../../host/CurrentMachine.js"
import { describeAction } from "../../../model/Action.js"
import { BUILTIN } from "../../../model/Call.js"
import { isObject, parseJson } from "../../../model/json.js"
import type { Decision } from "../../../policy/decide.js"
import { layersOf, type Row, ROWS, type Rule } from "../../../policy/Policy.js"
import type { Task } from "../../Cli.js"
import { WrongCall } from "../../Error.js"
import { withLedger } from "../../stores.js"
import { table } from "../../table.js"
import * as Terminal from "../../Terminal.js"
import { layerSandbox, trialCall, trialGate } from "../../trialGate.js"
import { openPolicy, type PolicyFlags } from "./load.js"

interface Flags extends PolicyFlags {
  readonly name?: string
  readonly method?: string
  readonly command?: string
}

const callFrom = (tool: string | undefined, json: string, { name, method, command }: Flags) =>
  Effect.gen(function* () {
    if (command !== undefined) return { server: BUILTIN, arguments: { command } }
    if (tool === undefined || name === undefined)
      return yield* new WrongCall({ message: "give --name and a tool, or --command" })
    const args = parseJson(json)
    if (!isObject(args))
      return yield* new WrongCall({ message: `the arguments must be a JSON object, such as '{"path":"notes.txt"}'` })
    return { server: name, method, tool, arguments: args }
  })

const explain = (tool: string | undefined, json: string, flags: Flags) =>
  Effect.gen(function* () {
    const asked = yield* callFrom(tool, json, flags)
    const gate = yield* trialGate(yield* openPolicy(flags))
    const [call, { policy }] = [yield* trialCall(gate, asked), yield* gate.policy]
    const { cwd: directory } = yield* CurrentMachine
    const remotes = yield* remotesOfProject(yield* FileSystem.FileSystem, directory)
    const { at, facts } = yield* gate.rehearse(call, { directory, remotes })
    const inRow = (row: Row): Decision =>
      at({ taint: row.startsWith("secret") ? "secret" : "private", untrusted: row.endsWith("untrusted") })
    const withHooks = at(SessionState.initial, { ...facts, hasHooks: true }).verdict
    const isConfined = (row: Row): boolean => inRow(row).confined !== undefined && inRow(row).verdict !== "deny"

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
    const stateRuleIn = (row: Row): Array<Rule> => {
      const { verdict, sends } = inRow(row).matched.by
      return [verdict, sends].flatMap((each) => (each?.when.length ? [each] : [])).slice(0, 1)
    }
    const grounds = (row: Row): string =>
      stateRuleIn(row)
        .map((each) => `, by ${origin(each)}${each.reason === undefined ? "" : `: ${each.reason}`}`)
        .join("")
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
      verdictsWithHooks: Object.fromEntries(
        ROWS.map((row) => [row, row === "private" ? withHooks : inRow(row).verdict])
      ),
      /** The rules that apply only in some states. */
      when: Object.fromEntries(ROWS.flatMap((row) => stateRuleIn(row).map(({ name }) => [row, name]))),
      reasons: Object.fromEntries(ROWS.map((row) => [row, inRow(row).reason])),
      actions: call.actions,
      confined: call.actions && ROWS.filter(isConfined)
    }
    yield* Terminal.show(flags.json, value, [
      ...(actions === undefined
        ? []
        : [...(actions.length === 0 ? ["It uses no file and no network."] : actions.map((text) => `It ${text}`)), ""]),
      ...table([["VALUE", "IS", "BY"], ...given.map((name) => [name, String(values[name]), origin(by[name])])]),
      ...(require.length > 0 ? [`It requires the signals ${value.require.join(", ")}.`] : []),
      ...(by.verdict?.reason === undefined ? [] : [`Its reason: ${by.verdict.reason}.`]),
      ...(value.protected ? [`It is denied in every state: ${reason}.`] : []),
      ...(policy.base === undefined ? [] : tables.map(({ source }) => `The verdict table is changed by ${source}.`)),
      "",
      ...table([
        ["SESSION", "VERDICT"],
        ...ROWS.map((row) => [
          row.replace("-", ", "),
          `${inRow(row).verdict}${isConfined(row) ? ", confined" : ""}${grounds(row)}${row === "private" && withHooks !== inRow(row).verdict ? ` (${withHooks} in a conversation that hooks guard)` : ""}`
        ])
      ])
    ])
  })

export const explainCall = (tool: string | undefined, json: string, flags: Flags): Task =>
  withLedger(Effect.provide(explain(tool, json, flags), layerSandbox))
