/** A signed record ends with `"signature"`: Ed25519 over the record's bytes without that last field. */

import * as Crypto from "node:crypto"
import * as Either from "effect/Either"
import type { JournalRecord } from "../model/Record.js"
import { type Line, recordBytes } from "./Line.js"

/** The key as it stands between the two dashed lines of a PEM file. */
export const publicKeyText = (key: Crypto.KeyObject): string =>
  (key.type === "private" ? Crypto.createPublicKey(key) : key)
    .export({ type: "spki", format: "der" })
    .toString("base64")

export const toPem = (publicKey: string): string =>
  `-----BEGIN PUBLIC KEY-----\n${publicKey}\n-----END PUBLIC KEY-----\n`

export const sign = (record: JournalRecord, key: Crypto.KeyObject): JournalRecord => {
  const signed = { ...record, publicKey: publicKeyText(key) }
  return { ...signed, signature: Crypto.sign(null, Buffer.from(JSON.stringify(signed)), key).toString("base64") }
}

/** The key that signed a line, if its signature holds. */
export const signerOf = ({ bytes, record: { publicKey, signature } }: Line): string | undefined => {
  if (publicKey === undefined || signature === undefined) return undefined
  const whole = recordBytes(bytes)
  const ending = Buffer.from(`,"signature":"${signature}"}`)
  if (!whole.subarray(-ending.length).equals(ending)) return undefined
  const holds = Either.try(() => {
    const key = Crypto.createPublicKey({ key: Buffer.from(publicKey, "base64"), type: "spki", format: "der" })
    const message = Buffer.concat([whole.subarray(0, -ending.length), Buffer.from("}")])
    return key.asymmetricKeyType === "ed25519" && Crypto.verify(null, message, key, Buffer.from(signature, "base64"))
  })
  return Either.getOrElse(holds, () => false) ? publicKey : undefined
}
