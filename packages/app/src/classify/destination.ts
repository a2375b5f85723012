import { argumentTexts, declared } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import { forEachValue } from "../model/json.js"
import { readEmails } from "./email.js"
import { readUrl } from "./host.js"
import { repositoriesOf, staysInRepository } from "./repository.js"

const URL_ARGUMENTS = ["url", "urls", "uri", "href", "endpoint"]
const MAIL_ARGUMENTS = ["to", "cc", "bcc", "recipient", "recipients"]

/**
 * The one place that a call's arguments name: a host, a mail address or a repository. Undefined if they name none,
 * several, or one that cannot be read.
 */
export const destinationOf = (call: Call): string | undefined => {
  const repositories = repositoriesOf(call)
  if (repositories.length > 0 && !staysInRepository(call)) return undefined
  const named = new Set([
    ...argumentTexts(call, URL_ARGUMENTS).map((text) => readUrl(text)?.host),
    ...argumentTexts(call, MAIL_ARGUMENTS).flatMap(
      (text): ReadonlyArray<string | undefined> => readEmails(text) ?? [undefined]
    ),
    ...repositories
  ])
  if (
    named.size !== 1 ||
    argumentTexts(call, declared(call, [...URL_ARGUMENTS, ...MAIL_ARGUMENTS, "repo"])).length === 0
  )
    return undefined
  const [destination] = named
  // An argument under any other name that is itself a URL, such as a proxy or a callback, is a second place.
  let elsewhere = false
  forEachValue(call.arguments, (value) => {
    if (typeof value === "string" && /^https?:\S*$/i.test(value.trim()))
      elsewhere ||= readUrl(value)?.host !== destination
  })
  return elsewhere ? undefined : destination
}
