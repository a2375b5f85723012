import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import type { SessionState } from "./SessionState.js"

const Taint = Schema.Literal("private", "secret").annotations({
  message: ({ actual }) => ({
    message: actual === "public" ? "a session's taint is never below private" : 'taint must be "private" or "secret"',
    override: true
  })
})
const Untrusted = Schema.Boolean.annotations({ message: () => "untrusted must be true or false" })
const File = Schema.parseJson(Schema.Struct({ taint: Taint, untrusted: Untrusted }))

const [encodeText, decodeText] = [
  Schema.encodeSync(File),
  Schema.decodeUnknownEither(File, { onExcessProperty: "error" })
]

const utf8 = new TextDecoder("utf-8", { fatal: true })

export const encode = ({ taint, untrusted }: SessionState): Uint8Array =>
  new TextEncoder().encode(`${encodeText({ taint, untrusted })}\n`)

const describe = ({ _tag, path: [key], message }: ArrayFormatter.Issue, text: string): string => {
  if (key === undefined) return `${JSON.stringify(text.slice(0, 60))} is not one JSON object`
  if (_tag === "Unexpected") return `${JSON.stringify(String(key).slice(0, 100))} is not a field of a state`
  return _tag === "Missing" ? `${String(key)} ${message}` : message
}

/** The state, or what is wrong with the file. */
export const decode = (bytes: Uint8Array): Either.Either<SessionState, string> => {
  const text = Either.getOrUndefined(Either.try(() => utf8.decode(bytes)))
  if (text === undefined) return Either.left("the file is not UTF-8")
  if (text.trim() === "") return Either.left("the file is empty")
  const state = Either.mapLeft(decodeText(text), (error) =>
    ArrayFormatter.formatErrorSync(error)
      .map((issue) => describe(issue, text))
      .join("; ")
  )
  // JSON.parse keeps the last of a repeated field. No valid name or value holds a colon, so a third is a repeat.
  return Either.isRight(state) && text.split(":").length !== 3 ? Either.left("a field is repeated") : state
}
