import type { JournalRecord } from "../journal/Record.js"
import type { Call } from "../policy/Call.js"
import { field, parseJson } from "../text/json.js"
import { callOf } from "./methods.js"

/** The call that a record's payload holds: a line of MCP, or the JSON that `Gate.guard` writes. */
export const recordedCall = ({ server = "", method = "", tool, hints }: JournalRecord, payload: string): Call => {
  const json = parseJson(payload)
  const argumentsOf = (): unknown => {
    if (field(json, "jsonrpc") === undefined) return field(json, "arguments")
    // With no method, it is the model's answer to the server's own request.
    if (field(json, "method") === undefined) return field(json, "result")
    return callOf(server, { method, params: field(json, "params") }).arguments
  }
  return { server, method, tool, hints, arguments: argumentsOf() }
}
