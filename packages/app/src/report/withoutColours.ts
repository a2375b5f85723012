/** Takes out the codes that colour a terminal's text or move its cursor. They hold no text, so nothing is hidden by that. */

import { parseJson } from "../model/json.js"

const CODE = String.raw`(?:\[[\d;:?]*[A-HJKSTfhlmsu]|\(B)`
const IN_TEXT = new RegExp(String.raw`\x1b${CODE}`, "g")
/** An escaped backslash is matched too, so that a text which merely spells a code out keeps it. */
const IN_JSON = new RegExp(String.raw`(\\\\)|\\u001[bB]${CODE}`, "g")

/** The text may be JSON, and then stays so. */
export const withoutColours = (text: string): string =>
  /\\u001b/i.test(text) && parseJson(text) !== undefined ? text.replace(IN_JSON, "$1") : text.replace(IN_TEXT, "")
