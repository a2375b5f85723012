/** In the modern era, an argument that its tool marks with `x-mcp-header` is repeated in an `Mcp-Param-*` header. */

import { field, isObject, textField } from "../../../model/json.js"

const encoded = (text: string): string =>
  /^[!-~]([ -~\t]*[!-~])?$/.test(text) && !/^=\?base64\?.*\?=$/.test(text)
    ? text
    : `=?base64?${Buffer.from(text).toString("base64")}?=`

const headersOf = (schema: unknown, value: unknown): Array<readonly [string, string]> => {
  const name = textField(schema, "x-mcp-header")
  if (name !== undefined && (typeof value === "string" || typeof value === "number" || typeof value === "boolean")) {
    return [[`Mcp-Param-${name}`, encoded(String(value))]]
  }
  return isObject(value)
    ? Object.entries(value).flatMap(([key, inner]) => headersOf(field(schema, "properties", key), inner))
    : []
}

export const paramHeaders = (tool: unknown, args: unknown): Record<string, string> =>
  Object.fromEntries(headersOf(field(tool, "inputSchema"), args))
