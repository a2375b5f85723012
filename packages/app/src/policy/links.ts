/** When a URL may be fetched without asking: it tells its page's author nothing but the choice. */

import { hostOf, isLocal, readUrl } from "../classify/host.js"
import { declared } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import { foldKey, isObject, parseJson, textsIn } from "../model/json.js"

const isPublicUrl = (text: string): boolean => {
  const url = readUrl(text)
  return url !== undefined && url.protocol.startsWith("http") && !isLocal(hostOf(url))
}

/** The call's URL, if that is all the text that it carries and names a public address. */
export const followedUrl = (call: Call, argument: string): string | undefined => {
  const entries = Object.entries(isObject(call.arguments) ? call.arguments : {})
  const [link, ...texts] = entries.filter(
    ([, value]) => value !== null && typeof value !== "number" && typeof value !== "boolean"
  )
  const namesArePlain = entries.every(([name]) => /^\w{1,32}$/.test(name) && declared(call, [name]).length > 0)
  if (link === undefined || texts.length > 0 || !namesArePlain || foldKey(link[0]) !== foldKey(argument))
    return undefined
  return typeof link[1] === "string" && isPublicUrl(link[1]) ? link[1] : undefined
}

/** A link ends before the bracket that closes around it. */
const beforeClosingBracket = (text: string): string => {
  let depth = 0
  for (const { 0: bracket, index } of text.matchAll(/[()[\]]/g)) {
    depth += bracket === "(" || bracket === "[" ? 1 : -1
    if (depth < 0) return text.slice(0, index)
  }
  return text
}

/** A sentence's punctuation may or may not belong to a link. */
export const withoutPunctuation = (link: string): string => link.replace(/[.,;:!?*]{1,3}$/, "")

export const linksIn = (text: string): Array<string> => {
  const links: Array<string> = []
  const pattern = /https?:\/\/[^\s<>"'`]{1,8192}/gi
  for (let match; (match = pattern.exec(text)) !== null;) {
    const link = beforeClosingBracket(match[0])
    pattern.lastIndex = match.index + link.length
    links.push(link)
  }
  return links
}

/** Whether a result holds this URL as a whole link. A prefix would let the agent speak by where it cuts. */
export const holdsLink = (result: string, url: string): boolean =>
  textsIn([parseJson(result) ?? result]).some(
    (text) => text.includes(url) && linksIn(text).some((link) => link === url || withoutPunctuation(link) === url)
  )
