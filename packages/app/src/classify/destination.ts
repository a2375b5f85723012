/** The places that a server's call sends to: hosts, mail addresses and repositories. */

import { argumentTexts, declared } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import { forEachValue } from "../model/json.js"
import { readEmails } from "./email.js"
import { endpointOf, hostOf, readUrl } from "./host.js"
import { repositoriesOf, staysInRepository } from "./repository.js"

export const URL_ARGUMENTS = ["url", "urls", "uri", "href", "endpoint"]
export const RECIPIENT_ARGUMENTS = ["to", "cc", "bcc", "recipient", "recipients", "participants", "attendees"]
export const DESTINATION_ARGUMENTS = [...URL_ARGUMENTS, ...RECIPIENT_ARGUMENTS]

/** A call with more is taken to reach anyone. */
const MOST_DESTINATIONS = 256

/** The host of a URL, or the addresses of a list. */
export const placesIn = (text: string): ReadonlyArray<string> | undefined => {
  const url = readUrl(text)
  return url === undefined ? readEmails(text) : [endpointOf(hostOf(url), url.port)]
}

/** What a program has said that the call reaches, each as a URL or an address. It may give a host with no scheme. */
export const givenDestinations = ({ destinations = [] }: Call): Array<string> =>
  destinations.map((text) =>
    /^[^\s@:/]+\.[^\s@:/]+(:\d+)?([/?#]|$)|^localhost(:\d+)?(\/|$)/.test(text) ? `https://${text}` : text
  )

/** The program's word stands in for a text that only it can read, such as a user's name. A broken address or URL is none. */
export const isLeftToProgram = ({ destinations = [] }: Call, value: unknown): boolean =>
  destinations.length > 0 && typeof value === "string" && /^[^@:]+(:\d+[^@:]*)?$/.test(value)

/** A value that is itself a URL or an address, such as a proxy or a `reply_to`, is one more place under whatever name. */
const otherPlaces = (call: Call): Array<string | undefined> => {
  const places: Array<string | undefined> = []
  forEachValue(call.arguments, (value, key = "") => {
    if (typeof value !== "string" || /^(from|sender)$/i.test(key)) return
    if (/^https?:\S*$/i.test(value.trim())) places.push(...(placesIn(value) ?? [undefined]))
    else if (value.includes("@")) places.push(...(readEmails(value) ?? []))
  })
  return places
}

/**
 * Undefined if the call names no place, or one that cannot be read. `more` are the further arguments that the policy
 * takes for destinations.
 */
export const destinationsOf = (call: Call, more: ReadonlyArray<string>): Array<string> | undefined => {
  const [names, given, repositories] = [
    [...DESTINATION_ARGUMENTS, ...more],
    givenDestinations(call),
    repositoriesOf(call)
  ]
  if (repositories.length > 0 && !staysInRepository(call)) return undefined
  if (given.length + argumentTexts(call, declared(call, [...names, "repo"])).length === 0) return undefined
  const places = new Set([
    ...given.flatMap((text): ReadonlyArray<string | undefined> => placesIn(text) ?? [undefined]),
    ...argumentTexts(call, names).flatMap(
      (text): ReadonlyArray<string | undefined> => placesIn(text) ?? (isLeftToProgram(call, text) ? [] : [undefined])
    ),
    ...repositories,
    ...otherPlaces(call)
  ])
  return places.has(undefined) || places.size === 0 || places.size > MOST_DESTINATIONS
    ? undefined
    : [...places].flatMap((place) => place ?? [])
}
