/** The URLs that the person typed. The journal keeps their digests, since a URL may hold a password. */

import { isContact } from "../model/Action.js"
import { BUILTIN, type Call } from "../model/Call.js"
import { urlDigest } from "../model/Cover.js"
import { textsIn } from "../model/json.js"
import type { JournalRecord } from "../model/Record.js"
import { linksIn, withoutPunctuation } from "../policy/links.js"

/** A prompt's further URLs are asked about. */
const MOST_TYPED = 1000

const digestsOf = (urls: ReadonlyArray<string>): Array<string> => [...new Set(urls)].map(urlDigest)

export const typedIn = (prompt: string): Array<string> =>
  digestsOf(linksIn(prompt).flatMap((link) => [link, withoutPunctuation(link)])).slice(0, MOST_TYPED)

/** The URLs in a call that names no file and no host. It may schedule a prompt or brief an agent, and so come back as a prompt. */
export const writtenIn = ({ server, actions = [], shell, arguments: args }: Call): Array<string> =>
  server === BUILTIN && actions.every((action) => isContact(action) && "service" in action.to) && shell === undefined
    ? digestsOf(textsIn([args]).flatMap(linksIn).map(withoutPunctuation))
    : []

/** Whether a prompt held this URL before the model wrote it. `records` are those of the prompt thread, newest first. */
export const wasTyped = (records: ReadonlyArray<JournalRecord>, url: string): boolean => {
  const [whole, bare] = [urlDigest(url), urlDigest(withoutPunctuation(url))]
  return records.findLast(({ type, urls }) => urls?.includes(type === "prompt" ? whole : bare))?.type === "prompt"
}
