import * as Schema from "@effect/schema/Schema"
import { Action, Confiner } from "./Action.js"
import type { Call } from "./Call.js"
import { field, isObject, parseJson, readerOf, textField, Texts } from "./json.js"
import type { JournalRecord } from "./Record.js"

const ROUND_FIELDS = new Set(["_meta", "inputResponses", "requestState"])

/** The call that a JSON-RPC request makes. */
export const callOf = (server: string, { method, params }: { method: string; params: unknown }): Call =>
  method === "tools/call" || method === "prompts/get"
    ? { server, method, tool: textField(params, "name"), arguments: field(params, "arguments") }
    : {
        server,
        method,
        arguments: isObject(params)
          ? Object.fromEntries(Object.entries(params).filter(([key]) => !ROUND_FIELDS.has(key)))
          : params
      }

/** A call that came with no bytes of its own, as the gate writes it. */
const WrittenCall = Schema.Struct({
  arguments: Schema.optional(Schema.Unknown),
  cwd: Schema.optional(Schema.String),
  shell: Schema.optional(Schema.String),
  actions: Schema.optional(Schema.Array(Action)),
  sandbox: Schema.optional(Confiner),
  destinations: Schema.optional(Texts)
})
const readWritten = readerOf(WrittenCall)

/** The call that a record's payload holds: a line of MCP, or the JSON that the gate writes. */
export const recordedCall = (
  { server = "", method = "", tool, hints, parameters }: JournalRecord,
  payload: string
): Call => {
  const json = parseJson(payload)
  const named = { server, method, tool, hints, parameters }
  if (field(json, "jsonrpc") === undefined)
    return { ...named, ...(readWritten(json) ?? { arguments: field(json, "arguments") }) }
  // With no method, it is the model's answer to the server's own request.
  if (field(json, "method") === undefined) return { ...named, arguments: field(json, "result") }
  return { ...named, arguments: callOf(server, { method, params: field(json, "params") }).arguments }
}

export const inputResponsesOf = (params: unknown): ReadonlyArray<unknown> => {
  const responses = field(params, "inputResponses")
  return isObject(responses) ? Object.values(responses) : []
}

export const SAMPLING = "sampling/createMessage"

/** In the modern era, the model's answers to sampling ride on the repeated call. */
export const samplingIn = (server: string, params: unknown): Call | undefined => {
  const answers = inputResponsesOf(params).filter(
    (answer) => field(answer, "role") !== undefined || field(answer, "model") !== undefined
  )
  return answers.length === 0 ? undefined : { server, method: SAMPLING, arguments: answers }
}
