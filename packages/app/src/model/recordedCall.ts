import type { Call } from "./Call.js"
import { field, isObject, parseJson, textField } from "./json.js"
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
