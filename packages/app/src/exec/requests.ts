/** Judges each request to a registry, to GitHub or to a host that is lent a secret. */

import * as Effect from "effect/Effect"
import { endpointOf, readHost } from "../classify/host.js"
import { type KnownHost, knownHost, PRIVATE_REGISTRY, relayedTo } from "../classify/knownHosts.js"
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

  const decide = Effect.fnUntraced(function* (
    request: Request,
    needs: ReadonlyArray<Action>,
    names: ReadonlyArray<string>
  ) {
    const [name, isUpload] = [
      JSON.stringify([needs, names]),
      needs.some((need) => "what" in need && need.what === "upload")
    ]
    const shown = isUpload
      ? { method: request.method, path: request.path.replace(/\?.*/s, "").slice(0, 300) }
      : undefined
    const verdict =
      passed.get(name) ??
      (yield* admitFor(sender, { place, needs, request: shown, lent: names.length === 0 ? undefined : names }))
    if (verdict._tag === "Passage" && !isUpload) passed.set(name, verdict)
    return verdict
  })

  return Effect.fnUntraced(function* (request) {
    const lending = lend(request, loans, key)
    const { lent, values, headers, anonymous, hasUnlent } = lending
    const needs: ReadonlyArray<Action> = yield* needsOf(to, request, loans, lending)
    const isUpload = needs.some((need) => "what" in need && need.what === "upload")
    const withKeys = Effect.map(
      Effect.suspend(() =>
        decide(
          request,
          [...needs, ...borrowing(lent, key)],
          lent.map(({ secret }) => nameOf(secret))
        )
      ),
      (verdict): Refusal | Passage => {
        if (verdict._tag === "Refusal") return verdict
        if (hasUnlent) sender.output.tell(sayUnlent(place, request))
        // An upload that the person has allowed goes as it is, with its cookies.
        if (isUpload && lent.length === 0) return verdict
        return { ...verdict, headers: lent.length === 0 ? headers : searchable(headers, lent), hidden: values }
      }
    )
    // An install script gives GitHub whatever token it finds. What anyone may download needs no loan, and no question.
    const known = knownHost(place)
    const needsNoKey =
      known !== undefined && !isUpload && !request.hasBody && (known.anonymous?.test(request.path) ?? true)
    if (!needsNoKey || !(hasUnlent || borrowing(lent, key).length > 0)) return yield* withKeys
    const verdict = yield* decide(request, needs, [])
    return verdict._tag === "Refusal" ? verdict : { ...verdict, headers: anonymous, withKey: withKeys }
  })
}

const sayUnlent = (place: string, { isSecure, path }: Request): string =>
  `a request to ${place} went with a stand-in in the place of its key. ${
    !isSecure
      ? "No key is lent over plain HTTP."
      : path.includes("highwater-stand-in")
        ? "A key is lent in a header only, and not in a URL."
        : "The person can lend a key to that host under secrets.lend in the policy."
  }`
