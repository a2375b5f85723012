/** Runs sequences of calls past a policy, each in a new session in memory. No tool runs. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { BlobStore } from "highwater/blobs"
import { Label, SessionId } from "highwater/state"
import type { Gate } from "../../../gate/Gate.js"
import { CurrentMachine } from "../../../host/CurrentMachine.js"
import { readUpTo } from "../../../host/readUpTo.js"
import * as FileStore from "../../../ledger/file/FileStore.js"
import * as Ledger from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { BUILTIN, callName } from "../../../model/Call.js"
import { causeText } from "../../../model/causes.js"
import type { Problem } from "../../../policy/Error.js"
import { MAX_YAML_BYTES, readYaml } from "../../../policy/readYaml.js"
import { LABELS_DOCUMENT } from "../../../workspace/fileLabels.js"
import type { Task } from "../../Cli.js"
import { CannotDo } from "../../Error.js"
import { withLedger } from "../../stores.js"
import * as Terminal from "../../Terminal.js"
import { layerSandbox, trialCall, trialGate } from "../../trialGate.js"
import { openPolicy, type PolicyFlags } from "./load.js"

const text = Schema.optional(Schema.NonEmptyString)

const Step = Schema.Struct({
  server: text,
  method: text,
  tool: text,
  arguments: Schema.optional(Schema.Unknown),
  command: text,
  result: Schema.optional(Schema.String),
  expect: Schema.optional(Schema.Literal("allow", "ask", "deny"))
})

const TestFile = Schema.Struct({
  version: Schema.optional(Schema.Literal(1)),
  tests: Schema.NonEmptyArray(
    Schema.Struct({
      name: Schema.NonEmptyString,
      hooks: Schema.optional(Schema.Boolean),
      calls: Schema.NonEmptyArray(Step)
    })
  )
})

const session = SessionId("test")

/** The home's file labels and pins, which a hook's verdict depends on too. */
const homeDocuments = Effect.gen(function* () {
  const { documents } = yield* LedgerStore
  const names = [LABELS_DOCUMENT, ...(yield* documents.list("pins")).map((name) => `pins/${name}`)]
  return yield* Effect.forEach(names, (name) => Effect.map(documents.read(name), (text) => ({ name, text })))
})

/** A call and its result, as a conversation's two events would bring them, or else as a wrapper would. */
const play = (
  gate: Gate,
  { server = BUILTIN, method, tool, arguments: args = {}, command, result = "" }: typeof Step.Type,
  id: string,
  hasHooks: boolean
) =>
  Effect.gen(function* () {
    const call = yield* trialCall(gate, {
      server,
      method,
      tool,
      arguments: server === BUILTIN && command !== undefined ? { command } : args
    })
    const { refusal } = yield* gate.conversations.enter({ ...call, session, id }, { hasHooks })
    const outcome = {
      id,
      payload: Buffer.from(JSON.stringify({ result })),
      label: Label.lowest,
      call: Effect.succeed(call)
    }
    if (refusal === undefined) yield* gate.conversations.conclude(session, outcome)
    return { call, refusal }
  })

export const testPolicy = (file: string, flags: PolicyFlags): Task =>
  Effect.gen(function* () {
    const wrong = ({ line, detail }: Problem): CannotDo =>
      new CannotDo({ message: `cannot use ${file}${line ? `, line ${line}` : ""}: ${detail}` })
    const bytes = yield* Effect.mapError(readUpTo(yield* FileSystem.FileSystem, file, MAX_YAML_BYTES), (error) =>
      wrong({ detail: causeText(error) })
    )
    const { value, lineOf } = yield* Either.mapLeft(readYaml(TestFile, new TextDecoder().decode(bytes)), wrong)
    const source = yield* openPolicy(flags, false)
    const [known, { cwd: directory }] = [yield* withLedger(homeDocuments), yield* CurrentMachine]
    const stores = Layer.provideMerge(Ledger.layer(), Layer.merge(FileStore.layerMemory, BlobStore.layerMemory))

    const results = yield* Effect.forEach(value.tests, ({ name, hooks, calls }, index) =>
      Effect.gen(function* () {
        if (calls.every(({ expect }) => expect === undefined))
          return yield* wrong({ line: lineOf(["tests", index]), detail: "this test expects nothing" })
        const { documents } = yield* LedgerStore
        for (const { name, text } of known) if (text !== undefined) yield* documents.write(name, text)
        const gate = yield* trialGate(source)
        const isBuiltin = calls.some(({ server = BUILTIN }) => server === BUILTIN)
        if (isBuiltin && hooks === false)
          return yield* wrong({
            line: lineOf(["tests", index]),
            detail: "only hooks see a built-in tool, so this test needs them"
          })
        const hasHooks = hooks ?? isBuiltin
        if (hasHooks) yield* gate.conversations.begin(session, { client: "test", directory, origin: "new" })
        const failures = yield* Effect.forEach(calls, (step, at) =>
          Effect.gen(function* () {
            const line = lineOf(["tests", index, "calls", at])
            if ((step.tool ?? step.method ?? step.command) === undefined)
              return yield* wrong({ line, detail: "a call needs a tool, a method or a command" })
            const { call, refusal } = yield* play(gate, step, String(at), hasHooks)
            const [expected, verdict] = [step.expect ?? "allow", refusal?.verdict ?? "allow"]
            return expected === verdict
              ? []
              : [{ line, call: callName(call), expected, verdict, reason: refusal?.reason }]
          })
        )
        return { name, failures: failures.flat() }
      }).pipe(Effect.provide(stores))
    )
    const failed = results.filter(({ failures }) => failures.length > 0).length
    yield* Terminal.show(flags.json, { ok: failed === 0, tests: results }, [
      ...results.flatMap(({ name, failures }) => [
        `${failures.length === 0 ? "ok    " : "FAILED"} ${name}`,
        ...failures.map(
          ({ line, call, expected, verdict, reason }) =>
            `       line ${line}: ${call} gave ${verdict}, not ${expected}${reason ? `: ${reason}` : ""}`
        )
      ]),
      `${results.length - failed} passed, ${failed} failed`
    ])
    return failed === 0 ? 0 : 1
  }).pipe(Effect.provide(layerSandbox))
