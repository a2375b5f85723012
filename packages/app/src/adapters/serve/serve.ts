/** JSON-RPC 2.0 on a connection, one message a line, answered in order. */

import { isUtf8 } from "node:buffer"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type Connection, Lines } from "highwater/control"
import type { Gate } from "../../gate/Gate.js"
import { plainRefusal, plainWording } from "../../gate/plainRefusal.js"
import { Refused } from "../../gate/Refused.js"
import type { Failure } from "../../model/causes.js"
import { parseJson, readerOf } from "../../model/json.js"
import { measure, outerId } from "../../model/measureJson.js"
import { clipped } from "../../model/printable.js"
import { makeMethods, type Method, WrongParams } from "./methods.js"

const LONGEST_LINE = 64 * 1024 * 1024

const CODES = { refused: 1, failed: 2, notJson: -32700, notRequest: -32600, noMethod: -32601, params: -32602 }

const readRequest = readerOf(
  Schema.Struct({
    jsonrpc: Schema.Literal("2.0"),
    id: Schema.Union(Schema.String, Schema.Number),
    method: Schema.String,
    params: Schema.optional(Schema.Unknown)
  })
)

const errorFor = (error: Failure) => {
  if (!(error instanceof Refused))
    return { code: error instanceof WrongParams ? CODES.params : CODES.failed, message: error.message }
  const data = plainRefusal(error)
  return { code: CODES.refused, message: plainWording(data), data }
}

/** Nothing is done for a message with no id, since its sender could not learn that it failed. */
const answer = (methods: Readonly<Record<string, Method>>, bytes: Buffer): Effect.Effect<object> => {
  const measured = measure(bytes)
  if (Either.isLeft(measured))
    return Effect.succeed({
      id: outerId(bytes),
      error: { code: CODES.notRequest, message: `the line is refused, since ${measured.left}` }
    })
  const line = bytes.toString().replace(/^\uFEFF/, "")
  const json = isUtf8(bytes) ? parseJson(line) : undefined
  const { id = null, method = "", params } = readRequest(json) ?? {}
  const wrong = (code: number, message: string) => Effect.succeed({ id, error: { code, message } })
  if (json === undefined) return wrong(CODES.notJson, "the line is not JSON in UTF-8")
  if (id === null) return wrong(CODES.notRequest, 'a request is one object with "jsonrpc": "2.0", an id and a method')
  const run = Object.hasOwn(methods, method) ? methods[method] : undefined
  return run === undefined
    ? wrong(CODES.noMethod, `there is no method ${clipped(method)}`)
    : Effect.match(run(params, line), {
        onSuccess: (result) => ({ id, result: result ?? null }),
        onFailure: (error) => ({ id, error: errorFor(error) })
      })
}

/** Serves until the input ends. */
export const serve = (connection: Connection.Connection): Effect.Effect<void, Failure, Gate> =>
  Effect.gen(function* () {
    const [methods, read] = [yield* makeMethods, Lines.reader(connection.read, LONGEST_LINE)]
    for (let lines = yield* read; lines.length > 0; lines = yield* read)
      for (const line of lines.filter((each) => each.length > 2 || each.toString().trim() !== ""))
        yield* connection.write(`${JSON.stringify({ jsonrpc: "2.0", ...(yield* answer(methods, line)) })}\n`)
  }).pipe(Effect.scoped)
