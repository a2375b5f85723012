/** The label that follows a file's bytes, and what it remembers of a `.env` file that they were. */

import { Label } from "highwater/state"
import type { FileLabel } from "../model/Facts.js"

/** A file that has had two kinds of secret put into it may hold either. */
export const joinFileLabels = (a: FileLabel, b: FileLabel): FileLabel => {
  const [was, ...others] = [a, b].filter((label) => label.class === "secret").map((label) => label.was)
  const { class: dataClass, untrusted } = Label.join(a, b)
  return { class: dataClass, untrusted, ...(was !== undefined && others.every((each) => each === was) && { was }) }
}

/** The two are masked by different rules. */
export const dotenvKind = (path: string): string => (path.endsWith(".envrc") ? ".envrc" : ".env")

const PACKED = ", packed"

/** What a copy's bytes were, given its source's. Any other filter may disguise a value, so that no mask would find it. */
export const wasAfter = (
  was: string | undefined,
  { isFiltered, packing }: { readonly isFiltered?: boolean | undefined; readonly packing?: string | undefined }
): string | undefined => {
  if (was === undefined || !isFiltered) return was
  if (packing === "packs") return was + PACKED
  return packing === "unpacks" && was.endsWith(PACKED) ? was.slice(0, -PACKED.length) : undefined
}
