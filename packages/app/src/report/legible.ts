/** Text for the page, which can show what a terminal's line cannot. Whatever hides or reorders text is still escaped. */

import { printable } from "../model/printable.js"

/** A tab, a line break, or one joiner after a letter or an emoji that is not ASCII, where it is part of the spelling. */
const HARMLESS = /([\t\n]|(?<=[\p{L}\p{M}\p{Extended_Pictographic}\p{Emoji_Modifier}])(?<!\p{ASCII})[\u200c\u200d])/u

export const legible = (text: string): string =>
  text
    .replaceAll("\r\n", "\n")
    .split(HARMLESS)
    .map((part, index) => (index % 2 === 0 ? printable(part) : part))
    .join("")

/** The same on one line, cut to a length. */
export const legibleLine = (text: string, length = 120): string =>
  legible(text.length > length ? `${text.slice(0, length)}…` : text).replaceAll("\n", " ↵ ")
