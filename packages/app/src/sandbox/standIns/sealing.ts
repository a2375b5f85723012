/** A credential file's text with stand-ins, which stay the same for as long as their values do. */

import { createHmac, hash } from "node:crypto"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { mask } from "../../classify/secrets/index.js"
import { mapOf } from "../../model/json.js"
import type { CredentialFile } from "../../workspace/credentialFiles.js"
import type { Secret } from "../../workspace/scan.js"
import { everySession, notesOf, type Noting } from "../sessionNotes.js"

/** For each name in a file: a keyed digest of its last value, and how often that has changed. */
const generations = notesOf("generations", mapOf(Schema.Tuple(Schema.String, Schema.Int)))

export const keyedDigest = (key: Uint8Array, value: string | Uint8Array): string =>
  createHmac("sha256", key).update(value).digest("hex").slice(0, 32)

/**
 * If equal values had equal stand-ins, an agent could write its guesses into a file and compare. So a stand-in depends on
 * the file, on the value's place there, and on how many other values that place has had.
 */
export const sealed = (
  home: string,
  key: Uint8Array,
  { path, real }: Pick<Secret, "path" | "real">,
  { content, rule }: Pick<CredentialFile, "content" | "rule">
): Noting<Buffer> =>
  Effect.gen(function* () {
    let text = content
    yield* generations.update(everySession(home), hash("sha256", real), (before = {}) => {
      const [now, counts] = [new Map(Object.entries(before)), new Map<string, number>()]
      let hasChanged = false
      text = mask(path, content, rule, key, ({ name, value }) => {
        counts.set(name, (counts.get(name) ?? 0) + 1)
        const [slot, digest] = [`${counts.get(name)} ${name}`, keyedDigest(key, value)]
        const [last, count] = now.get(slot) ?? ["", 0]
        hasChanged ||= last !== digest
        const generation = last === digest ? count : count + 1
        now.set(slot, [digest, generation])
        return JSON.stringify([real, slot, generation])
      })
      return hasChanged ? Object.fromEntries(now) : undefined
    })
    return text
  })
