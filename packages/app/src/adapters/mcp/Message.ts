/** One line of MCP's stdio transport, read as JSON-RPC. The bytes stay with it, to be forwarded unchanged. */

import { isUtf8 } from "node:buffer"
import * as Either from "effect/Either"
import { foldKey, forEachValue, isObject, type JsonObject, parseJson } from "../../model/json.js"
import { measure, outerId } from "../../model/measureJson.js"

export type Id = string | number

export interface Request {
  readonly kind: "request"
  readonly line: Buffer
  readonly id: Id
  readonly method: string
  readonly params: unknown
}

export interface Notification extends Omit<Request, "kind" | "id"> {
  readonly kind: "notification"
}

export interface Response {
  readonly kind: "response"
  readonly line: Buffer
  readonly id: Id | null
  /** Undefined in an error response. */
  readonly result: unknown
}

export type Message = Request | Notification | Response

export interface Invalid {
  readonly code: -32700 | -32600
  readonly detail: string
  /** The id to answer under, if the line was meant as a request. */
  readonly id: Id | null
  readonly pastLimit?: boolean
}

export const isId = (value: unknown): value is Id => typeof value === "string" || typeof value === "number"

const invalid = (detail: string, json?: JsonObject): Either.Either<never, Invalid> =>
  Either.left({ code: -32600, detail, id: json !== undefined && "method" in json && isId(json.id) ? json.id : null })

const classify = (line: Buffer, json: JsonObject): Either.Either<Message, Invalid> => {
  const { id, method, params } = json
  if (json.jsonrpc !== "2.0") return invalid('"jsonrpc" is not "2.0"', json)
  if ("result" in json || "error" in json) {
    if ("method" in json) return invalid("it is both a request and a response", json)
    return Either.right({ kind: "response", line, id: isId(id) ? id : null, result: json.result })
  }
  if (typeof method !== "string") return invalid("it has no method, result or error", json)
  if (id === undefined) return Either.right({ kind: "notification", line, method, params })
  return isId(id)
    ? Either.right({ kind: "request", line, id, method, params })
    : invalid("its id is no string or number")
}

const ENVELOPE_KEYS = ["jsonrpc", "id", "method", "params", "result", "error"]
const PARAMS_KEYS = ["name", "arguments", "inputResponses", "requestState"]

const respelled = (object: unknown, keys: ReadonlyArray<string>): boolean =>
  isObject(object) &&
  Object.keys(object).some((key) => !keys.includes(key) && keys.some((known) => foldKey(known) === foldKey(key)))

/** What a server could read differently than the policy does. */
const ambiguity = (line: Buffer, json: JsonObject, members: number): string | undefined => {
  let keys = 0
  forEachValue(json, (_, key) => (keys += key === undefined ? 0 : 1))
  if (keys !== members) return "an object repeats a key"
  if (!isUtf8(line)) return "it is not UTF-8"
  // A reader with universal newlines would find a second message after it.
  if (line.subarray(0, -1).includes(0x0d)) return "it holds a carriage return"
  if (respelled(json, ENVELOPE_KEYS) || (json.method === "tools/call" && respelled(json.params, PARAMS_KEYS))) {
    return "a key of the protocol is written in another letter case"
  }
  return undefined
}

export const parse = (line: Buffer, from: "client" | "server"): Either.Either<Message, Invalid> => {
  const members = measure(line)
  if (Either.isLeft(members))
    return Either.left({
      code: -32600,
      detail: members.left,
      id: from === "client" ? outerId(line) : null,
      pastLimit: true
    })
  const json = parseJson(line.toString())
  if (json === undefined) return Either.left({ code: -32700, detail: "it is not JSON", id: null })
  if (!isObject(json)) return invalid(Array.isArray(json) ? "batches are not supported" : "it is not an object")
  const problem = from === "client" ? ambiguity(line, json, members.right) : undefined
  return problem === undefined ? classify(line, json) : invalid(problem, json)
}

export const isBlank = (line: Buffer): boolean => line.length < 64 && line.toString().trim() === ""

export const encode = (fields: JsonObject): Buffer => Buffer.from(JSON.stringify({ jsonrpc: "2.0", ...fields }))
