/** In the modern era, a request's version, method, name and marked arguments are repeated in its headers. */

import { field, forEachValue, isObject, textField } from "../../../model/json.js"

const MARK = "x-mcp-header"
const NAMED_BY: Readonly<Record<string, string>> = {
  "tools/call": "name",
  "prompts/get": "name",
  "resources/read": "uri",
  "events/poll": "name",
  "events/stream": "name",
  "events/subscribe": "name",
  "events/unsubscribe": "name"
}

const encoded = (text: string): string =>
  /^[!-~]([ -~\t]*[!-~])?$/.test(text) && !/^=\?base64\?.*\?=$/.test(text)
    ? text
    : `=?base64?${Buffer.from(text).toString("base64")}?=`

interface Marked {
  readonly path: ReadonlyArray<string>
  readonly name: unknown
  readonly type: unknown
}

const markedIn = (schema: unknown, path: ReadonlyArray<string>): Array<Marked> => {
  const properties = field(schema, "properties")
  return [
    ...(field(schema, MARK) === undefined ? [] : [{ path, name: field(schema, MARK), type: field(schema, "type") }]),
    ...Object.entries(isObject(properties) ? properties : {}).flatMap(([key, inner]) => markedIn(inner, [...path, key]))
  ]
}

/** A mark must be a distinct token, on a text, an integer or a flag that plain properties lead to. */
export const hasValidMarks = (tool: unknown): boolean => {
  const schema = field(tool, "inputSchema")
  const marked = markedIn(schema, [])
  let anywhere = 0
  forEachValue(schema, (value, key) => (anywhere += Number(key === MARK && !isObject(value))))
  return (
    anywhere === marked.length &&
    new Set(marked.map(({ name }) => String(name).toLowerCase())).size === marked.length &&
    marked.every(
      ({ path, name, type }) =>
        path.length > 0 &&
        typeof name === "string" &&
        /^[\w!#$%&'*+.^`|~-]+$/.test(name) &&
        /^(string|integer|boolean)$/.test(String(type))
    )
  )
}

export const versionIn = (params: unknown): string | undefined =>
  textField(params, "_meta", "io.modelcontextprotocol/protocolVersion")

export const modernHeaders = (method: string, params: unknown, tool: unknown): Record<string, string> => {
  const version = versionIn(params)
  if (version === undefined) return {}
  const name = textField(params, method.startsWith("tasks/") ? "taskId" : (NAMED_BY[method] ?? ""))
  const marked = markedIn(field(tool, "inputSchema"), []).flatMap(({ path, name }) => {
    const value = field(params, "arguments", ...path)
    return typeof value === "string" || typeof value === "number" || typeof value === "boolean"
      ? [[`mcp-param-${String(name)}`, encoded(String(value))]]
      : []
  })
  return {
    "mcp-protocol-version": version,
    "mcp-method": method,
    ...(name !== undefined && { "mcp-name": encoded(name) }),
    ...Object.fromEntries(marked)
  }
}
