/** What a stand-in looks like. */

import { type Span, spansOf } from "./spans.js"

export const STAND_IN = "highwater-stand-in"

/** It lacks the vowels, and the letters and digits of "db", "ssl", "pw" and the usual ports, so a search seldom matches. */
export const ALPHABET = "124679cfghjkmnqrvxzCFGHJKMNQRVXZ"

const PATTERN = new RegExp(`${STAND_IN}(?:-[${ALPHABET}]+)?`, "g")

export const standInSpans = (text: string): Array<Span> => spansOf(text, PATTERN)

export const withoutStandIns = (text: string, filler = ""): string => text.replace(PATTERN, filler)

export const holdsStandIn = (content: Buffer): boolean => content.includes(STAND_IN)

/** The sealed words, without a bare mention of the prefix. */
export const standInsIn = (content: Buffer): Array<string> =>
  (content.toString("latin1").match(PATTERN) ?? []).filter((word) => word !== STAND_IN)
