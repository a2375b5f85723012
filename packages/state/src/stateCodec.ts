/** Written out, since a program that starts for every call would take longer to load a schema library than to decide. */

import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type { SessionState } from "./SessionState.js"

const utf8 = new TextDecoder("utf-8", { fatal: true })

export const encode = ({ taint, untrusted }: SessionState): Uint8Array =>
  new TextEncoder().encode(`${JSON.stringify({ taint, untrusted })}\n`)

/** The state, or what is wrong with the file. */
export const decode = (bytes: Uint8Array): Either.Either<SessionState, string> => {
  const text = Either.getOrUndefined(Either.try(() => utf8.decode(bytes)))
  if (text === undefined) return Either.left("the file is not UTF-8")
  if (text.trim() === "") return Either.left("the file is empty")
  const fields: unknown = Either.getOrUndefined(Either.try(() => JSON.parse(text)))
  if (!Predicate.isRecord(fields)) return Either.left(`${JSON.stringify(text.slice(0, 60))} is not one JSON object`)
  const { taint, untrusted, ...others } = fields
  const [unknown] = Object.keys(others)
  if (unknown !== undefined) return Either.left(`${JSON.stringify(unknown.slice(0, 100))} is not a field of a state`)
  if (typeof untrusted !== "boolean") return Either.left("untrusted must be true or false")
  if (taint === "public") return Either.left("a session's taint is never below private")
  if (taint !== "private" && taint !== "secret") return Either.left('taint must be "private" or "secret"')
  // JSON.parse keeps the last of a repeated field. No valid name or value holds a colon, so a third is a repeat.
  return text.split(":").length === 3 ? Either.right({ taint, untrusted }) : Either.left("a field is repeated")
}
