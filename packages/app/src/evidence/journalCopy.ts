/**
 * A journal without what a secret session chose. A record's bytes are hashed, so from the first one that loses a field
 * the copy is a chain of its own. Each record of that part names the hash of its `original`.
 */

import type { KeyObject } from "node:crypto"
import * as Struct from "effect/Struct"
import * as Line from "../journal/Line.js"
import { sign } from "../journal/Signature.js"
import { type IsKnownName, makeWithholder } from "./withheld.js"

/** The function takes the lines in order, up to the seal at `lastSeq`. The same lines always give the same bytes. */
export const makeCopier = (
  isKnownName: IsKnownName,
  key: KeyObject,
  lastSeq: number
): ((line: Line.Line) => Line.Line) => {
  const withhold = makeWithholder(isKnownName)
  let copied: Line.Line | undefined
  return (line) => {
    const record = withhold(line.record)
    if (copied === undefined && (record === line.record || JSON.stringify(record) === JSON.stringify(line.record)))
      return line
    const prev = copied?.hash ?? record.prev
    const copy = { ...Struct.omit(record, "signature"), prev, original: line.hash }
    if (record.seq === lastSeq) copied = Line.encode(sign({ ...copy, head: prev }, key))
    // An earlier seal signed the original. Signing the copy in its name would claim a time and a key that it never had.
    else if (record.type === "seal") copied = Line.encode({ ...copy, type: "former-seal" })
    else copied = Line.encode(record.type === "erasure" || record.type === "omission" ? sign(copy, key) : copy)
    return copied
  }
}
