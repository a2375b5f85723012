/** What a stand-in looks like. */

import { edited, gapsBetween, merged, shifted, type Span, textOf } from "./spans.js"

export const STAND_IN = "highwater-stand-in"

/** It lacks the vowels, and the letters and digits of "db", "ssl", "pw" and the usual ports, so a search seldom matches. */
export const ALPHABET = "124679cfghjkmnqrvxzCFGHJKMNQRVXZ"

/** What a stand-in holds beside its content, in bytes. */
export const NONCE = 12
export const TAG = 12
export const CHECKSUM = 3
/** Content is padded to this length, or to this doubled as often as it takes. */
export const SHORTEST = 48

const PREFIX = `${STAND_IN}-`
const PATTERN = new RegExp(`${STAND_IN}(?:-[${ALPHABET}]+)?`, "g")

const lengthFor = (padded: number): number => PREFIX.length + Math.ceil(((NONCE + padded + TAG + CHECKSUM) * 8) / 5)

/** A stand-in has one of a few lengths, which says where it ends if letters of its alphabet follow it. */
const lengthWithin = (run: number): number => {
  let padded = SHORTEST
  while (lengthFor(padded * 2) <= run) padded *= 2
  return Math.min(run, lengthFor(padded))
}

export const standInSpans = (text: string): Array<Span> => {
  const spans: Array<Span> = []
  PATTERN.lastIndex = 0
  for (let found = PATTERN.exec(text); found !== null; found = PATTERN.exec(text)) {
    PATTERN.lastIndex = found.index + lengthWithin(found[0].length)
    spans.push({ start: found.index, end: PATTERN.lastIndex })
  }
  return spans
}

export const withoutStandIns = (text: string, filler = ""): string =>
  edited(
    text,
    standInSpans(text).map((span) => ({ ...span, text: filler }))
  ).text

/** Has the form and the length of a stand-in, and holds nothing. */
export const BLANK = PREFIX.padEnd(lengthFor(SHORTEST), ALPHABET)

export const holdsStandIn = (content: Buffer): boolean => content.includes(STAND_IN)

/** The sealed words, without a bare mention of the prefix. */
export const standInsIn = (content: Buffer): Array<string> => {
  const text = content.toString("latin1")
  return standInSpans(text)
    .map((span) => textOf(text, span))
    .filter((word) => word !== STAND_IN)
}

/** Stand-ins are no secrets, though what is written beside one may be. */
export const besideStandIns = (text: string, spans: ReadonlyArray<Span>): Array<Span> =>
  merged(spans).flatMap((span) => {
    const secret = textOf(text, span)
    const standIns = standInSpans(secret)
    const rest = gapsBetween(standIns, secret.length)
    return shifted(standIns.length === 0 ? rest : rest.filter((gap) => /[^\W_]/.test(textOf(secret, gap))), span.start)
  })
