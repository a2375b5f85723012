/** Runs sequences of calls past a policy, each in a new session in memory. No tool runs. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { BlobStore } from "highwater/blobs"
import { builtinCallAt } from "../../../adapters/hooks/builtinCall.js"
import { make } from "../../../gate/Gate.js"
import { PolicySource } from "../../../gate/policyFiles.js"
import * as Symlinks from "../../../gate/Symlinks.js"
import * as FileStore from "../../../ledger/file/FileStore.js"
import * as Ledger from "../../../ledger/Ledger.js"
import { BUILTIN, type Call, callName } from "../../../model/Call.js"
import { causeText } from "../../../model/causes.js"
import type { Problem } from "../../../policy/Error.js"
import { readYaml } from "../../../policy/readYaml.js"
import type { Action } from "../../Cli.js"
import { CannotDo } from "../../Error.js"
import { Locations } from "../../Locations.js"
import * as Terminal from "../../Terminal.js"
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
  tests: Schema.NonEmptyArray(Schema.Struct({ name: Schema.NonEmptyString, calls: Schema.NonEmptyArray(Step) }))
})

const callOf = ({
  server = BUILTIN,
  method,
  tool,
  arguments: args = {},
  command
}: typeof Step.Type): Effect.Effect<Call, never, FileSystem.FileSystem> =>
  server === BUILTIN
    ? builtinCallAt(process.cwd(), tool ?? "Bash", command === undefined ? args : { command })
    : Effect.succeed({ server, method, tool, arguments: args })

export const testPolicy = (file: string, flags: PolicyFlags): Action =>
  Effect.gen(function* () {
    const wrong = ({ line, detail }: Problem): CannotDo =>
      new CannotDo({ message: `cannot use ${file}${line ? `, line ${line}` : ""}: ${detail}` })
    const bytes = yield* Effect.mapError((yield* FileSystem.FileSystem).readFile(file), (error) =>
      wrong({ detail: causeText(error) })
    )
    const { value, lineOf } = yield* Either.mapLeft(readYaml(TestFile, new TextDecoder().decode(bytes)), wrong)
    const source = yield* openPolicy(flags, false)
    const stores = Layer.provideMerge(
      Ledger.layer({ protect: [(yield* Locations).home] }),
      Layer.merge(FileStore.layerMemory, BlobStore.layerMemory)
    )

    const results = yield* Effect.forEach(value.tests, ({ name, calls }, index) =>
      Effect.gen(function* () {
        if (calls.every(({ expect }) => expect === undefined))
          return yield* wrong({ line: lineOf(["tests", index]), detail: "this test expects nothing" })
        const gate = yield* make({ mode: "enforce" })
        const failures = yield* Effect.forEach(calls, (step, at) =>
          Effect.gen(function* () {
            const line = lineOf(["tests", index, "calls", at])
            if ((step.tool ?? step.method ?? step.command) === undefined)
              return yield* wrong({ line, detail: "a call needs a tool, a method or a command" })
            const call = yield* callOf(step)
            const refusal = yield* gate
              .guard(call, Effect.succeed(step.result ?? ""))
              .pipe(Effect.as(undefined), Effect.catchTag("Refused", Effect.succeed))
            const [expected, verdict] = [step.expect ?? "allow", refusal?.verdict ?? "allow"]
            return expected === verdict
              ? []
              : [{ line, call: callName(call), expected, verdict, reason: refusal?.reason }]
          })
        )
        return { name, failures: failures.flat() }
      }).pipe(Effect.provide([stores, Symlinks.layerNode, Layer.succeed(PolicySource, source)]))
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
  })
