/** A stand-in is a secret sealed with AES-256-GCM: nonce, padded ciphertext, tag and checksum, in base 32. */

import { createCipheriv, createDecipheriv, createHmac } from "node:crypto"
import { ALPHABET, CHECKSUM, NONCE, SHORTEST, STAND_IN, TAG } from "./standIn.js"

const PADDING_STARTS = 0x80

const mac = (key: Uint8Array, purpose: string, content: Uint8Array | string = ""): Buffer =>
  createHmac("sha256", key).update(`${STAND_IN} ${purpose}\0`).update(content).digest()

const toBase32 = (bytes: Buffer): string => {
  const letters = Buffer.alloc(Math.ceil((bytes.length * 8) / 5))
  for (let index = 0; index < letters.length; index++) {
    const bit = index * 5
    const pair = ((bytes[bit >> 3] ?? 0) << 8) | (bytes[(bit >> 3) + 1] ?? 0)
    letters[index] = ALPHABET.charCodeAt((pair >> (11 - (bit & 7))) & 31)
  }
  return letters.toString("latin1")
}

const fromBase32 = (letters: string): Buffer => {
  const bytes = Buffer.alloc(Math.floor((letters.length * 5) / 8))
  let [pending, bits, at] = [0, 0, 0]
  for (const letter of letters) {
    pending = ((pending << 5) | ALPHABET.indexOf(letter)) & 0xfff
    bits += 5
    if (bits >= 8) bytes[at++] = pending >> (bits -= 8)
  }
  return bytes
}

const padded = (content: Buffer): Buffer => {
  let length = SHORTEST
  while (length <= content.length) length *= 2
  return Buffer.concat([content, Buffer.of(PADDING_STARTS)], length)
}

/** The same arguments give the same stand-in. It opens only under the same `binding`. */
export const seal = (key: Uint8Array, content: Buffer, binding: string, salt: string): string => {
  const nonce = mac(key, `nonce ${JSON.stringify([salt, binding])}`, content).subarray(0, NONCE)
  const cipher = createCipheriv("aes-256-gcm", mac(key, "cipher"), nonce, { authTagLength: TAG })
  cipher.setAAD(Buffer.from(binding))
  const body = Buffer.concat([nonce, cipher.update(padded(content)), cipher.final(), cipher.getAuthTag()])
  return `${STAND_IN}-${toBase32(Buffer.concat([body, mac(key, "checksum", body).subarray(0, CHECKSUM)]))}`
}

/** Why a stand-in does not open: it was made for another name or host, or else it is damaged or of another key. */
export type Unopened = "other-name" | "unknown"

/** The checksum only tells the two failures apart. The cipher's tag is what authenticates. */
export const unseal = (key: Uint8Array, standIn: string, binding: string): Buffer | Unopened => {
  const bytes = fromBase32(standIn.slice(STAND_IN.length + 1))
  const body = bytes.subarray(0, -CHECKSUM)
  const checksum = mac(key, "checksum", body).subarray(0, CHECKSUM)
  if (body.length < NONCE + SHORTEST + TAG || !checksum.equals(bytes.subarray(-CHECKSUM))) return "unknown"
  const cipher = createDecipheriv("aes-256-gcm", mac(key, "cipher"), body.subarray(0, NONCE), { authTagLength: TAG })
  cipher.setAAD(Buffer.from(binding)).setAuthTag(body.subarray(-TAG))
  try {
    const content = Buffer.concat([cipher.update(body.subarray(NONCE, -TAG)), cipher.final()])
    return content.subarray(0, content.lastIndexOf(PADDING_STARTS))
  } catch {
    return "other-name"
  }
}
