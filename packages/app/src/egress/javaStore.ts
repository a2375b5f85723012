/** Java's stores of trusted certificates. Each certificate is its DER bytes. */

import { hash } from "node:crypto"

const LONG_SEQUENCE = Buffer.of(0x30, 0x82)
const [VERSION_TAG, INTEGER_TAG] = [0xa0, 0x02]

/** A certificate is a long sequence that starts with another, and that with its version or its serial number. */
const isCertificate = (bytes: Buffer): boolean =>
  bytes.subarray(4, 6).equals(LONG_SEQUENCE) &&
  (bytes[8] === VERSION_TAG || bytes[8] === INTEGER_TAG) &&
  4 + bytes.readUInt16BE(2) <= bytes.length

/** A JKS store holds them as they are, and so does a JDK's own PKCS #12 one. An encrypted store gives none. */
export const certificatesInStore = (store: Buffer): Array<Buffer> => {
  const found: Array<Buffer> = []
  for (let at = store.indexOf(LONG_SEQUENCE), length; at >= 0; at = store.indexOf(LONG_SEQUENCE, at + length)) {
    length = isCertificate(store.subarray(at)) ? 4 + store.readUInt16BE(at + 2) : 1
    if (length > 1) found.push(store.subarray(at, at + length))
  }
  return found
}

export const STORE_PASSWORD = "changeit"

const number = (value: number, bytes: number): Buffer => {
  const written = Buffer.alloc(bytes)
  written.writeUIntBE(value, 0, bytes)
  return written
}
const counted = (content: Buffer | string, bytes: number): Array<Buffer> => [
  number(content.length, bytes),
  Buffer.from(content)
]

const [MAGIC, VERSION, TRUSTED_ENTRY, NO_DATE] = [0xfe_ed_fe_ed, 2, 2, Buffer.alloc(8)]

/** In the JKS format, which every JVM reads. */
export const javaStore = (certificates: ReadonlyArray<Buffer>): Buffer => {
  const body = Buffer.concat([
    ...[MAGIC, VERSION, certificates.length].map((value) => number(value, 4)),
    ...certificates.flatMap((certificate, at) => [
      number(TRUSTED_ENTRY, 4),
      ...counted(String(at), 2),
      NO_DATE,
      ...counted("X.509", 2),
      ...counted(certificate, 4)
    ])
  ])
  // The format's checksum starts with the password and these words.
  const salt = Buffer.concat([Buffer.from(STORE_PASSWORD, "utf16le").swap16(), Buffer.from("Mighty Aphrodite")])
  return Buffer.concat([body, hash("sha1", Buffer.concat([salt, body]), "buffer")])
}
