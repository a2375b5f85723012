import * as JSONSchema from "@effect/schema/JSONSchema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import * as PinKeeper from "../../adapters/mcp/PinKeeper.js"
import { replay } from "../../evidence/replay.js"
import { policyPath } from "../../gate/layers.js"
import { allPaths, pathForms, reaches } from "../../gate/pathForms.js"
import * as Pins from "../../gate/Pins.js"
import * as PolicySource from "../../gate/PolicySource.js"
import { callName } from "../../gate/Refused.js"
import * as Symlinks from "../../gate/Symlinks.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { isObject, parseJson } from "../../model/json.js"
import { counted } from "../../model/printable.js"
import { PolicyFile } from "../../policy/codec.js"
import { deadRules } from "../../policy/deadRules.js"
import { evaluate } from "../../policy/evaluate.js"
import { ROWS, type Value, VALUES } from "../../policy/Policy.js"
import { type Action, CLIENT_FLAG, command, JSON_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import { table } from "../table.js"
import * as Terminal from "../Terminal.js"
import { parsePath, parseReady } from "../values.js"
import { mustExist, whichSession } from "../whichSession.js"

const load = (policyFile: string | undefined, options: PolicySource.FileOptions) =>
  Effect.gen(function* () {
    const path = policyPath({ home: (yield* Locations).home, policyFile })
    const source = yield* PolicySource.makeFile(path, options)
    return { path, policy: (yield* source.current).policy }
  })

const check = (file: string | undefined, json: boolean | undefined): Action =>
  Effect.gen(function* () {
    const loaded = yield* Effect.either(load(file, {}))
    if (Either.isLeft(loaded)) {
      const { source, line, detail } = loaded.left
      if (json) yield* Terminal.printJson({ ok: false, file: source, findings: [{ line, message: detail }] })
      return yield* loaded.left
    }
    const { path, policy } = loaded.right
    const findings = deadRules(policy)
    const lines = findings.map(({ rule, line, message }) => `${path}, line ${line}: rule ${rule} ${message}`)
    const ok = findings.length === 0
    yield* Terminal.show(
      json,
      { ok, file: path, findings },
      ok ? [`${path}: ok; ${counted(policy.servers.size, "server")}`] : lines
    )
    return ok ? 0 : 1
  })

/** What the server has declared of the tool, if some client has seen it. */
const pinnedFacts = (server: string, tool: string) =>
  Effect.gen(function* () {
    const { documents } = yield* LedgerStore
    const owner = (yield* Pins.owners(documents)).find((each) => each.server === server)
    return PinKeeper.factsOf(Pins.byName(owner && (yield* Pins.read(documents, owner))?.tools).get(tool))
  })

interface ExplainFlags {
  readonly name: string
  readonly policy?: string
  readonly use?: ReadonlyArray<string>
  readonly method?: string
  readonly json?: boolean
}

const explain = (tool: string, argumentsJson: string, { name, policy: file, use, method, json }: ExplainFlags) =>
  Effect.gen(function* () {
    const args = parseJson(argumentsJson)
    if (!isObject(args))
      return yield* new WrongCall({ message: `the arguments must be a JSON object, such as '{"path":"notes.txt"}'` })
    const { path, policy } = yield* load(file, { use, optional: file === undefined })
    const symlinks = yield* Symlinks.Symlinks
    const forms = yield* pathForms(symlinks, args, [process.cwd()])
    const isProtected = reaches(forms, allPaths(yield* pathForms(symlinks, [(yield* Locations).home, path], [])))
    const ruling = evaluate(
      policy,
      { server: name, method, tool, arguments: args, ...(yield* pinnedFacts(name, tool)) },
      (text) => forms.get(text)
    )

    const values = { ...ruling.label, sends: ruling.sends, verdict: ruling.verdict, follow: ruling.follow }
    const given = VALUES.filter((value) => values[value] !== undefined)
    const origin = (value: Value): string => {
      const rule = ruling.by[value]
      return rule === undefined
        ? "default"
        : rule.name.startsWith("ready:")
          ? rule.name
          : `${rule.name}, line ${rule.line}`
    }
    const verdicts = ROWS.map(
      (row) => [row, isProtected ? "deny" : (ruling.verdict ?? policy.verdicts[row][ruling.sends])] as const
    )
    const rules = Object.fromEntries(given.map((value) => [value, ruling.by[value]?.name ?? "default"]))
    yield* Terminal.show(
      json,
      { ...values, require: ruling.require, protected: isProtected, rules, verdicts: Object.fromEntries(verdicts) },
      [
        ...table([["VALUE", "IS", "BY"], ...given.map((value) => [value, String(values[value]), origin(value)])]),
        ...(ruling.require.length > 0 ? [`It requires the signals ${ruling.require.join(", ")}.`] : []),
        ...(isProtected ? ["An argument is a path into highwater's home or to its policy."] : []),
        "",
        ...table([["SESSION", "VERDICT"], ...verdicts.map(([row, verdict]) => [row.replace("-", ", "), verdict])])
      ]
    )
  })

const replayDraft = (
  given: SessionId | undefined,
  flags: { policy: string; use?: ReadonlyArray<string>; client?: SessionId; json?: boolean }
) =>
  Effect.gen(function* () {
    const { policy } = yield* load(flags.policy, { use: flags.use })
    const session = yield* mustExist(yield* whichSession(given, flags.client))
    const { calls, skipped, changes } = yield* replay(session, policy)
    const rows = changes.map((change) => [String(change.seq), callName(change), change.from, change.to, change.rule])
    yield* Terminal.show(flags.json, { session, calls, skipped, changes }, [
      ...(rows.length === 0 ? [] : table([["RECORD", "CALL", "WAS", "WOULD BE", "BY"], ...rows])),
      `The draft would change ${changes.length} of ${counted(calls, "verdict")} in session ${session}.`,
      ...(skipped > 0 ? [`${counted(skipped, "call")} could not be replayed: the payload is erased or missing.`] : [])
    ])
  })

export const policy: Register = ({ program, act }) => {
  const group = command(program, "policy", "check, explain and try out a policy", "policy check")
  const policyFlag = ["--policy <file>", "the policy (default: policy.yaml in the home)", parsePath] as const
  const useFlag = ["--use <ready>", "add a ready policy, as run does", parseReady] as const
  command(group, "check", "find errors, and rules that can never match", "policy check draft.yaml")
    .argument("[file]", "the same as --policy", parsePath)
    .option(...policyFlag)
    .option(...JSON_FLAG)
    .action((file, flags) => act(check(file ?? flags.policy, flags.json)))
  command(
    group,
    "explain",
    "show which rule gives each value, and the verdict in each state",
    `policy explain --name files read_text_file '{"path":".env"}'`
  )
    .argument("<tool>", "the tool's name")
    .argument("[arguments]", "its arguments, as JSON", "{}")
    .requiredOption("--name <name>", "the server's name")
    .option("--method <method>", "another method than tools/call")
    .option(...policyFlag)
    .option(...useFlag)
    .option(...JSON_FLAG)
    .action((tool, args, flags) => act(withLedger(Effect.provide(explain(tool, args, flags), Symlinks.layerNode))))
  command(group, "replay", "show which recorded verdicts a draft would change", "policy replay --policy draft.yaml")
    .argument(...SESSION_ARGUMENT)
    .requiredOption("--policy <file>", "the draft", parsePath)
    .option(...useFlag)
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withLedger(Effect.provide(replayDraft(id, flags), Symlinks.layerNode))))
  command(group, "schema", "print the policy's JSON Schema, for editors", "policy schema > policy.schema.json").action(
    () => act(Terminal.write(`${JSON.stringify(JSONSchema.make(PolicyFile), null, 2)}\n`))
  )
}
