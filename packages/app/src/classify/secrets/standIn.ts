/** What a stand-in looks like. */

import { gapsBetween, merged, shifted, type Span, spansOf, textOf } from "./spans.js"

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

/** Stand-ins are no secrets, though what is written beside one may be. */
export const besideStandIns = (text: string, spans: ReadonlyArray<Span>): Array<Span> =>
  merged(spans).flatMap((span) => {
    const secret = textOf(text, span)
    const standIns = standInSpans(secret)
    const rest = gapsBetween(standIns, secret.length)
    return shifted(standIns.length === 0 ? rest : rest.filter((gap) => /[^\W_]/.test(textOf(secret, gap))), span.start)
  })
