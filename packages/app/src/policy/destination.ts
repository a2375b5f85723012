import { readEmails, readUrl } from "../classify/email.js"
import type { Call } from "../model/Call.js"
import { forEachValue } from "../model/json.js"
import { argumentValues, declared } from "./argumentValues.js"

const URL_ARGUMENTS = ["url", "urls", "uri", "href", "endpoint"]
const MAIL_ARGUMENTS = ["to", "cc", "bcc", "recipient", "recipients"]
/** A server may paste these into a URL, where ".." in any spelling leads out of the repository. */
const WITHIN_REPOSITORY = ["repo", "path", "branch", "ref"]
const CLIMBS = /\.\.(\/|$)|%2e|[\\\t\n\r]/i

const originOf = (text: string): string | undefined => {
  const url = readUrl(text)
  return url && /^https?:$/.test(url.protocol) ? url.host : undefined
}

/**
 * The one place that a call's arguments name: a host, a mail address or a repository. Undefined if they name none,
 * several, or one that cannot be read.
 */
export const destinationOf = (call: Call): string | undefined => {
  const texts = (names: ReadonlyArray<string>): Array<string> =>
    argumentValues(call, names).map((value) => (typeof value === "string" ? value : ""))
  const [owners, repos] = [texts(["owner"]), texts(["repo"])]
  if (repos.length > 0 && texts(WITHIN_REPOSITORY).some((text) => CLIMBS.test(text))) return undefined
  const named = new Set([
    ...texts(URL_ARGUMENTS).map(originOf),
    ...texts(MAIL_ARGUMENTS).flatMap((text): ReadonlyArray<string | undefined> => readEmails(text) ?? [undefined]),
    ...owners.flatMap((owner) => repos.map((repo) => /^[\w-]+\/[\w.-]+$/.exec(`${owner}/${repo}`)?.[0].toLowerCase()))
  ])
  if (named.size !== 1 || texts(declared(call, [...URL_ARGUMENTS, ...MAIL_ARGUMENTS, "repo"])).length === 0)
    return undefined
  const [destination] = named
  // An argument under any other name that is itself a URL, such as a proxy or a callback, is a second place.
  let elsewhere = false
  forEachValue(call.arguments, (value) => {
    if (typeof value === "string" && /^\s*https?:\S*\s*$/i.test(value)) elsewhere ||= originOf(value) !== destination
  })
  return elsewhere ? undefined : destination
}
