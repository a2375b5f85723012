import { STATUS_CODES } from "node:http"
import { field, parseJson, textField } from "../../../model/json.js"
import { MessageTooLong } from "./boundedFetch.js"

export const statusOf = (error: unknown): number | undefined => {
  const status = error instanceof Error && "data" in error ? field(error.data, "status") : undefined
  return typeof status === "number" ? status : undefined
}

/** What the server did. A body or a header is never quoted, since a server may echo a credential. */
export const describeFailure = (error: unknown): string => {
  const status = statusOf(error)
  if (status !== undefined) {
    const hint = status === 401 || status === 403 ? "; check the credentials in its headers" : ""
    return `answered HTTP ${status} ${STATUS_CODES[status] ?? ""}${hint}`
  }
  if (error instanceof MessageTooLong) return error.message
  if (error instanceof TypeError && error.cause instanceof Error) {
    return `could not be reached, or dropped the connection (${error.cause.message || String(field(error.cause, "code"))})`
  }
  return "gave an answer that is not MCP over Streamable HTTP"
}

/** The JSON-RPC error for this request, if an HTTP error came with one. */
export const errorResponseIn = (error: unknown, id: unknown): unknown => {
  const body = error instanceof Error && "data" in error ? parseJson(textField(error.data, "text") ?? "") : undefined
  const isOwn = field(body, "id") === id && field(body, "jsonrpc") === "2.0" && field(body, "error") !== undefined
  return isOwn && (statusOf(error) === 400 || statusOf(error) === 404) ? body : undefined
}
