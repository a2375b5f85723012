import * as Either from "effect/Either"
import { field, parseJson } from "./json.js"

const MAX_DEPTH = 1000
const MAX_VALUES = 2_000_000

const [QUOTE, BACKSLASH, COLON, COMMA] = [0x22, 0x5c, 0x3a, 0x2c]

const endOfString = (bytes: Buffer, opening: number): number => {
  for (let at = bytes.indexOf(QUOTE, opening + 1); at >= 0; at = bytes.indexOf(QUOTE, at + 1)) {
    let before = at - 1
    while (bytes[before] === BACKSLASH) before--
    if ((at - before) % 2 === 1) return at
  }
  return bytes.length
}

/**
 * Counts the members of all objects in a JSON text, or names the limit that it passes. It runs before JSON.parse,
 * which would take gigabytes for a line of brackets, and which hides a repeated key.
 */
export const measure = (bytes: Buffer): Either.Either<number, string> => {
  let [depth, values, members] = [0, 0, 0]
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]
    if (byte === QUOTE) at = endOfString(bytes, at)
    else if (byte === COLON) members++
    else if (byte === 0x5d || byte === 0x7d) depth--
    else if (byte === COMMA || byte === 0x5b || byte === 0x7b) {
      if (byte !== COMMA && ++depth > MAX_DEPTH)
        return Either.left(`it nests deeper than the limit of ${MAX_DEPTH} levels`)
      if (++values > MAX_VALUES) return Either.left(`it holds more than the limit of ${MAX_VALUES} values`)
    }
  }
  return Either.right(members)
}

/** The id of a request that is too large to parse, so that its caller gets the error. Only the outer object is read. */
export const outerId = (bytes: Buffer): string | number | null => {
  const outer: Array<string> = []
  for (let at = 0, depth = 0; at < bytes.length && outer.length < 4096; at++) {
    const [byte = 0, start] = [bytes[at], at]
    if (byte === QUOTE) at = endOfString(bytes, at)
    else if (byte === 0x5d || byte === 0x7d) depth--
    if (depth <= 1) outer.push(bytes.toString("utf8", start, at + 1))
    if (byte === 0x5b || byte === 0x7b) depth++
  }
  const json = parseJson(outer.join(""))
  const id = field(json, "method") === undefined ? null : field(json, "id")
  return typeof id === "string" || typeof id === "number" ? id : null
}
