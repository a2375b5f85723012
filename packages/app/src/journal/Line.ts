/** Format 1: `{"hash":"<H>","record":<R>}`, where H is the SHA-256 of R's bytes as they stand in the line. */

import * as Crypto from "node:crypto"
import * as Either from "effect/Either"
import { field, parseJson } from "../model/json.js"
import { isRecord, type JournalRecord } from "../model/Record.js"

export const GENESIS = "0".repeat(64)
const MAX_RECORD_BYTES = 1024 * 1024

const OPENING = '{"hash":"'
const MIDDLE = '","record":'
const RECORD_START = OPENING.length + 64 + MIDDLE.length
export const MAX_LINE_BYTES = RECORD_START + MAX_RECORD_BYTES + 2

/** A line that verifies, without its LF. */
export interface Line {
  readonly bytes: Buffer
  readonly hash: string
  readonly record: JournalRecord
}

export const recordBytes = (line: Buffer): Buffer => line.subarray(RECORD_START, -1)
const hashOf = (line: Buffer): string => Crypto.hash("sha256", recordBytes(line))

/** The seq that a line claims, read from its first bytes alone. */
export const claimedSeq = (line: Buffer): number | undefined => {
  const digits = /^\{"v":\d+,"seq":(\d+),/.exec(line.toString("latin1", RECORD_START, RECORD_START + 48))?.[1]
  return digits === undefined ? undefined : Number(digits)
}

export const encode = (record: JournalRecord): Line => {
  const bytes = Buffer.from(`${OPENING}${GENESIS}${MIDDLE}${JSON.stringify(record)}}`)
  const hash = hashOf(bytes)
  bytes.write(hash, OPENING.length, "latin1")
  return { bytes, hash, record }
}

/** The verified line, or what is wrong with it. */
export const decode = (bytes: Buffer): Either.Either<Line, string> => {
  if (bytes.length >= MAX_LINE_BYTES) return Either.left("is longer than a record may be")
  const hash = hashOf(bytes)
  const text = bytes.toString()
  if (text.slice(0, RECORD_START) !== `${OPENING}${hash}${MIDDLE}` || !text.endsWith("}")) {
    return Either.left("is altered: its bytes do not match its hash")
  }
  const record = parseJson(text.slice(RECORD_START, -1))
  if (isRecord(record)) return Either.right({ bytes, hash, record })
  const version = field(record, "v")
  return Either.left(
    typeof version === "number" && version > 1
      ? `is in format ${version}, which needs a newer highwater`
      : "is not a record"
  )
}

const [MOST_RECENT, LONGEST_RECENT] = [8, 16 * 1024]
let recent: ReadonlyArray<Line> = []

/** The same, for a line that one call reads many times, as it does a session's first and last. */
export const decodeAgain = (bytes: Buffer): Either.Either<Line, string> => {
  const known = recent.find((line) => line.bytes.equals(bytes))
  if (bytes.length > LONGEST_RECENT) return decode(bytes)
  // A copy, since the bytes may be a small part of a large buffer.
  return Either.map(known ? Either.right(known) : decode(Buffer.from(bytes)), (line) => {
    recent = [line, ...recent.filter((other) => other !== line)].slice(0, MOST_RECENT)
    return line
  })
}

/** Whether `line` is the record that may come after `previous` in a session's chain. */
export const follows = ({ record }: Line, previous: Line | undefined, session: string): boolean =>
  record.session === session &&
  record.seq === (previous === undefined ? 0 : previous.record.seq + 1) &&
  record.prev === (previous?.hash ?? GENESIS)
