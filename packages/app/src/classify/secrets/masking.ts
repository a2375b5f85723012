/** Masks and restores a credential file: value by value if it has a faithful stand-in, and otherwise whole. */

import type { Dialect } from "./Dialect.js"
import { dialectOf, fileName } from "./dialects.js"
import { holdsOnlyCertificates } from "./forms.js"
import type { Secret, SecretRule } from "./Secret.js"
import { maskSettings, type Restored, restoreSettings, secretsInSettings } from "./settingsFile.js"
import { textOf } from "./spans.js"
import { standInSpans } from "./standIn.js"
import { maskWhole, unsealWhole, wholeStandIn } from "./wholeFile.js"

/** A NUL or UTF-16's byte-order mark shows an encoding in which no name or token would be recognised. */
const dialectFor = (path: string, text: string, rule: SecretRule): Dialect | undefined =>
  rule.isWhole || text.includes("\0") || /^(\xFF\xFE|\xFE\xFF)/.test(text) ? undefined : dialectOf(path)

const wholeSecret = (path: string, content: Buffer, rule: SecretRule): Secret | undefined => {
  const value = content.toString()
  const isCertificate = !rule.isWhole && /\.pem$/i.test(path) && holdsOnlyCertificates(value)
  return value.trim() === "" || isCertificate || wholeStandIn(value) !== undefined
    ? undefined
    : { name: fileName(path), value, isWhole: true }
}

/** Empty if there is nothing to replace. Stand-ins are no secrets. */
export const secretsIn = (path: string, content: Buffer, rule: SecretRule): ReadonlyArray<Secret> => {
  const text = content.toString("latin1")
  const dialect = dialectFor(path, text, rule)
  if (dialect !== undefined) return wholeStandIn(text) === undefined ? secretsInSettings(text, dialect, rule) : []
  const secret = wholeSecret(path, content, rule)
  return secret === undefined ? [] : [secret]
}

/** `saltOf` is mixed into each nonce, so that comparing stand-ins cannot confirm a guess. Stand-ins that are there stay. */
export const mask = (
  path: string,
  content: Buffer,
  rule: SecretRule,
  key: Uint8Array,
  saltOf: (secret: Secret, index: number) => string
): Buffer => {
  const text = content.toString("latin1")
  if (wholeStandIn(text) !== undefined) return content
  const dialect = dialectFor(path, text, rule)
  if (dialect !== undefined) return Buffer.from(maskSettings(text, dialect, rule, key, saltOf), "latin1")
  const secret = wholeSecret(path, content, rule)
  return secret === undefined ? content : maskWhole(content, key, saltOf(secret, 0))
}

/** Puts the real values in the place of the stand-ins that were made for where they now stand. */
export const restore = (path: string, content: Buffer, rule: SecretRule, key: Uint8Array): Restored<Buffer> => {
  const text = content.toString("latin1")
  const name = fileName(path)
  const unchanged = { content, restored: [] }
  const standIn = wholeStandIn(text)
  if (standIn !== undefined) {
    const original = unsealWhole(standIn, key)
    if (typeof original === "string") return { ...unchanged, left: [{ name, why: original }] }
    return secretsIn(path, original, rule)[0]?.isWhole
      ? { content: original, restored: [name], left: [] }
      : { ...unchanged, left: [{ name, why: "other-name" }] }
  }
  const dialect = dialectFor(path, text, { names: rule.names })
  if (dialect === undefined) {
    const left = standInSpans(text).map((span) => unsealWhole(textOf(text, span), key))
    return { ...unchanged, left: left.map((why) => ({ name, why: why === "unknown" ? why : "other-name" })) }
  }
  const result = restoreSettings(text, dialect, rule, key)
  return { ...result, content: Buffer.from(result.content, "latin1") }
}
