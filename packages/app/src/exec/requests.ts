/** Judges each request to a registry, to GitHub or to a host that is lent a secret. */

import * as Effect from "effect/Effect"
import { endpointOf, readHost } from "../classify/host.js"
import { type KnownHost, knownHost, PRIVATE_REGISTRY, relayedTo } from "../classify/knownHosts.js"
import { STAND_IN } from "../classify/secrets/index.js"
import type { Endpoint, Header, Passage, Refusal, Request } from "../egress/Egress.js"
import { READABLE_ENCODINGS } from "../egress/hiding.js"
import { lend, type Lending, type Loan } from "../egress/lending.js"
import { namesOtherPlace, whyNotReading } from "../egress/reading.js"
import type { Action } from "../model/Action.js"
import { clipped } from "../model/printable.js"
import { keyedDigest } from "../sandbox/standIns/sealing.js"
import { admitFor, connectionTo } from "./connections.js"
import type { Sender } from "./Job.js"

/** What a request needs for itself, apart from the keys that it borrows. */
const needsOf = (to: Endpoint, request: Request, loans: ReadonlyArray<Loan>, { lent, hasForeign }: Lending) =>
  Effect.gen(function* () {
    const host = endpointOf(to.host, String(to.port))
    const known = knownHost(host)
    const isRegistry = loans.some(({ use }) => use === "packages") && !lent.some(({ use }) => use === "anything")
    const rules: Partial<KnownHost> | undefined =
      known ?? (isRegistry ? PRIVATE_REGISTRY : lent.some(({ use }) => use === "reading") ? {} : undefined)
    const relayed = known?.relays ? relayedTo(request.path) : undefined
    const why =
      (hasForeign && "a credential that is not the person's") ||
      (namesOtherPlace(request) && "a header that names another place") ||
      (relayed !== undefined && readHost(relayed) !== relayed && "the name of a module with no clear host") ||
      (rules && (yield* whyNotReading(rules, request)))
    if (why !== undefined) return [{ kind: "request", what: "upload", host, why }] satisfies Array<Action>
    if (known === undefined) return lent.some(({ use }) => use !== "packages") ? [] : connectionTo(to).needs
    const read: Action = { kind: "request", what: "read", host }
    return [read, ...(relayed === undefined ? [] : connectionTo({ host: relayed, port: 443 }).needs)]
  })

/** A registry's own token needs no verdict beside that on the request. */
const borrowing = (lent: ReadonlyArray<Loan>, key: Uint8Array): Array<Action> =>
  lent
    .filter(({ use, isListed }) => use !== "packages" || !isListed)
    .map(({ secret, host, use, source, isListed }) => {
      const digest = keyedDigest(key, secret.value).slice(0, 16)
      return { kind: "lend", name: nameOf(secret), digest, host, use, source, isListed }
    })

const isUpload = (need: Action): boolean => need.kind === "request" && need.what === "upload"

const nameOf = ({ name }: Loan["secret"]): string => clipped(name.replace(/^.*\/:/, "") || "a URL's password", 80)

/** A key can be replaced only in a plain answer. A registry's lists are large, so those may be compressed, and are searched. */
const searchable = (headers: ReadonlyArray<Header>, lent: ReadonlyArray<Loan>): Array<Header> => {
  const isWanted = ([name]: Header): boolean => /^accept-encoding$/i.test(name)
  const wanted = lent.every(({ use }) => use === "packages") ? (headers.find(isWanted)?.[1].split(/\s*,\s*/) ?? []) : []
  const encodings = READABLE_ENCODINGS.filter((each) => wanted.includes(each))
  return [...headers.filter((header) => !isWanted(header)), ["Accept-Encoding", encodings.join(", ") || "identity"]]
}

/** For one connection. `loans` are those for its host. A verdict serves its later requests too, unless it was on an upload. */
export const makeJudge = (
  sender: Sender,
  to: Endpoint,
  loans: ReadonlyArray<Loan>,
  key: Uint8Array
): ((request: Request) => Effect.Effect<Refusal | Passage>) => {
  const [place, passed] = [endpointOf(to.host, String(to.port)), new Map<string, Passage>()]

  const decide = Effect.fnUntraced(function* (request: Request, own: ReadonlyArray<Action>, lent: ReadonlyArray<Loan>) {
    const [needs, names] = [[...own, ...borrowing(lent, key)], lent.map(({ secret }) => nameOf(secret))]
    const wanted = { place, needs, lent: names.length === 0 ? undefined : names }
    if (needs.some(isUpload)) {
      const path = request.path.replace(/\?.*/s, "").slice(0, 300)
      return yield* admitFor(sender, { ...wanted, request: { method: request.method, path } })
    }
    const verdict = passed.get(JSON.stringify(wanted)) ?? (yield* admitFor(sender, wanted))
    if (verdict._tag === "Passage") passed.set(JSON.stringify(wanted), verdict)
    return verdict
  })

  return Effect.fnUntraced(function* (request) {
    const lending = lend(request, loans, key)
    const { lent, values, headers, anonymous, hasUnlent } = lending
    const needs: ReadonlyArray<Action> = yield* needsOf(to, request, loans, lending)
    const withKeys = Effect.gen(function* () {
      const verdict = yield* decide(request, needs, lent)
      if (verdict._tag === "Refusal") return verdict
      if (hasUnlent) sender.output.tell(sayUnlent(place, request))
      if (lent.length > 0) return { ...verdict, headers: searchable(headers, lent), hidden: values }
      // An upload that the person has allowed goes as it is, with its cookies.
      return needs.some(isUpload) ? verdict : { ...verdict, headers }
    })
    // An install script gives GitHub whatever token it finds. What anyone may download needs no loan, and no question.
    const known = knownHost(place)
    const needsNoKey =
      known !== undefined && !needs.some(isUpload) && !request.hasBody && (known.anonymous?.test(request.path) ?? true)
    if (!needsNoKey || !(hasUnlent || borrowing(lent, key).length > 0)) return yield* withKeys
    const verdict = yield* decide(request, needs, [])
    return verdict._tag === "Refusal" ? verdict : { ...verdict, headers: anonymous, withKey: withKeys }
  })
}

const sayUnlent = (place: string, { isSecure, path }: Request): string =>
  `a request to ${place} went with a stand-in in the place of its key. ${
    !isSecure
      ? "No key is lent over plain HTTP."
      : path.includes(STAND_IN)
        ? "A key is lent in a header only, and not in a URL."
        : "The person can lend a key to that host under secrets.lend in the policy."
  }`
