/** The envelope of protocol 1: one JSON object a line. */

import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import { LineTooLong, Malformed } from "./Error.js"

export const PROTO_MIN = 1
export const PROTO_MAX = 1
export const MAX_FRAME_BYTES = 262_144
export const ADDRESS_VARIABLE = "AGENTWEAVE_CONTROL_PIPE"
export const TOKEN_VARIABLE = "AGENTWEAVE_CONTROL_TOKEN"

export interface Envelope {
  readonly v: number
  readonly type: string
  /** Set on a request. */
  readonly id?: string | undefined
  /** Set on a response, to its request's id. */
  readonly re?: string | undefined
  readonly ts?: string | undefined
  readonly payload?: unknown
}

const optionalText = Schema.optional(Schema.NullOr(Schema.String))
const isEnvelope = Schema.is(
  Schema.Struct({
    v: Schema.Number,
    type: Schema.NonEmptyString,
    id: optionalText,
    re: optionalText,
    ts: optionalText,
    payload: Schema.optional(Schema.Unknown)
  })
)

const utf8 = new TextDecoder("utf-8", { fatal: true })

export const decode = (line: Uint8Array): Either.Either<Envelope, Malformed> => {
  const json = Either.try((): unknown => JSON.parse(utf8.decode(line)))
  if (Either.isLeft(json)) return Either.left(new Malformed({ detail: "the line is not UTF-8 JSON" }))
  if (!isEnvelope(json.right)) return Either.left(new Malformed({ detail: "the line is not an envelope" }))
  const { v, type, id, re, ts, payload } = json.right
  return Either.right({
    v,
    type,
    id: id || undefined,
    re: re || undefined,
    ts: ts ?? undefined,
    payload: payload ?? undefined
  })
}

/** The line, with its LF. */
export const encode = ({ v, type, id, re, ts, payload }: Envelope): Either.Either<string, LineTooLong | Malformed> => {
  const line = Either.try(() => `${JSON.stringify({ v, type, id, re, ts, payload })}\n`)
  if (Either.isLeft(line)) return Either.left(new Malformed({ detail: "the payload cannot be written as JSON" }))
  // No character takes more than three bytes for each of its units.
  return line.right.length * 3 > MAX_FRAME_BYTES && Buffer.byteLength(line.right) > MAX_FRAME_BYTES
    ? Either.left(new LineTooLong({ limit: MAX_FRAME_BYTES }))
    : Either.right(line.right)
}
