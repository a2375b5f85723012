import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import { DataClass } from "./Label.js"
import type { SessionState } from "./SessionState.js"

const decodeFields = Schema.decodeUnknownEither(
  Schema.parseJson(Schema.Struct({ taint: Schema.Literal(...DataClass.all), untrusted: Schema.Boolean })),
  { onExcessProperty: "error" }
)

const utf8 = new TextDecoder("utf-8", { fatal: true })

export const encode = ({ taint, untrusted }: SessionState): Uint8Array =>
  new TextEncoder().encode(`${JSON.stringify({ taint, untrusted })}\n`)

/** The state, or what is wrong with the file. */
export const decode = (bytes: Uint8Array): Either.Either<SessionState, string> => {
  const text = Either.getOrUndefined(Either.try(() => utf8.decode(bytes)))
  if (text === undefined) return Either.left("the file is not UTF-8")
  if (text.trim() === "") return Either.left("the file is empty")
  const fields = decodeFields(text)
  if (Either.isLeft(fields)) {
    const [issue] = ArrayFormatter.formatErrorSync(fields.left)
    return Either.left([...(issue?.path ?? []).map(String), issue?.message.slice(0, 200)].join(": "))
  }
  // JSON.parse keeps the last of a repeated field. No valid name or value holds a colon, so a third is a repeat.
  if (text.split(":").length !== 3) return Either.left("a field is repeated")
  const { taint, untrusted } = fields.right
  return taint === "public"
    ? Either.left("a session's taint is never below private")
    : Either.right({ taint, untrusted })
}
