/** A program's own values as JSON. What has no faithful form is never recorded as something else. */

import { inspect, types } from "node:util"
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import { type Call, methodOf } from "../model/Call.js"
import { asError } from "../model/causes.js"
import { field, parseJson } from "../model/json.js"
import { clipped } from "../model/printable.js"

/** A value that has no JSON form cannot be recorded, so it cannot be let through. */
export class Unrecordable extends Data.TaggedError("Unrecordable")<{ readonly cause: unknown }> {
  override get message(): string {
    return `the call's arguments cannot be written as JSON: ${String(this.cause)}`
  }
}

/** A repeated name gives a list, so that a rule sees each of its values. */
const byName = (pairs: Iterable<readonly [string, unknown]>): unknown => {
  const grouped = new Map<string, Array<unknown>>()
  for (const [name, value] of pairs) grouped.set(name, [...(grouped.get(name) ?? []), value])
  return Object.fromEntries([...grouped].map(([name, values]) => [name, values.length === 1 ? values[0] : values]))
}

const faithful = (_: string, value: unknown): unknown => {
  if (typeof value === "function" || typeof value === "symbol")
    throw new TypeError(`a ${typeof value} has no such form`)
  if (typeof value === "number" && !Number.isFinite(value)) return String(value)
  if (typeof value !== "object" || value === null || Array.isArray(value) || types.isBoxedPrimitive(value)) return value
  if (Object.getPrototypeOf(value) === Object.prototype && !(Symbol.asyncIterator in value)) return value
  if (value instanceof URLSearchParams || value instanceof FormData || value instanceof Headers) return byName(value)
  if (types.isMap(value))
    return [...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value]
  if (types.isSet(value)) return [...value]
  if (types.isRegExp(value)) return String(value)
  if (value instanceof Error)
    return { ...Object.fromEntries(Object.entries(value)), name: value.name, message: value.message }
  if (ArrayBuffer.isView(value))
    return { base64: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64") }
  if (types.isAnyArrayBuffer(value)) return { base64: Buffer.from(value).toString("base64") }
  // An instance of a class is its own fields, unless it keeps its content out of sight or has yet to make it.
  const hides =
    Object.getPrototypeOf(value) !== null &&
    (Object.keys(value).length === 0 ||
      [Symbol.toStringTag, Symbol.asyncIterator, Symbol.iterator, "pipe", "then"].some((key) => key in value))
  if (hides || Symbol.asyncIterator in value)
    throw new TypeError(`a ${value.constructor?.name ?? "value"} keeps its content out of sight`)
  return value
}

const encode = (value: unknown): Either.Either<string, Unrecordable> =>
  Either.try({ try: () => JSON.stringify(value, faithful), catch: (cause) => new Unrecordable({ cause }) })

/** Policy sees what the record holds, so a value such as a URL object is judged by its JSON form. */
export const recordableCall = (call: Call): Either.Either<readonly [Call, Uint8Array], Unrecordable> =>
  Either.map(
    encode({
      server: call.server,
      method: methodOf(call),
      tool: call.tool,
      arguments: call.arguments,
      cwd: call.cwd,
      shell: call.shell,
      actions: call.actions,
      sandbox: call.sandbox,
      destinations: call.destinations
    }),
    (text) => [{ ...call, arguments: field(parseJson(text), "arguments") }, Buffer.from(text)]
  )

/** A result has happened, so it cannot be refused. If it has no faithful form, `unkept` says why. */
export const recordableText = (value: unknown): { readonly text: string; readonly unkept?: string } =>
  Either.match(encode(value), {
    onRight: (text) => ({ text }),
    onLeft: ({ cause }) => ({
      text: inspect(value, { depth: null }),
      unkept: clipped(asError(cause).message.split("\n")[0] ?? "")
    })
  })
