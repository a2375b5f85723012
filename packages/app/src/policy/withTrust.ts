/** Entries of `trust` that come from outside the policy's files. */

import * as Schema from "@effect/schema/Schema"
import { hostPattern } from "../classify/host.js"
import { textListing } from "./globs.js"
import { mayTrustForSession, type Policy } from "./Policy.js"

export const TrustEntry = Schema.Struct({
  key: Schema.Literal("hosts", "sockets", "programs", "repositories"),
  value: Schema.String
})
export type TrustEntry = typeof TrustEntry.Type

/** They cannot bring back what a file takes out with "!", and a team's lock voids them. */
export const withTrust = (policy: Policy, entries: ReadonlyArray<TrustEntry>): Policy => {
  if (entries.length === 0 || !mayTrustForSession(policy)) return policy
  const under = (name: TrustEntry["key"]): Array<string> =>
    entries.flatMap(({ key, value }) => (key === name ? value : []))
  const [hosts, repositories] = [textListing(under("hosts").map(hostPattern)), textListing(under("repositories"))]
  return {
    ...policy,
    trustedHosts: (host, port) => policy.trustedHosts(host, port) ?? hosts(host) ?? hosts(`${host}:${port}`),
    trustedRepositories: (repository) => policy.trustedRepositories(repository) ?? repositories(repository),
    trustedSockets: [...policy.trustedSockets, ...under("sockets")],
    trustedPrograms: [...policy.trustedPrograms, ...under("programs")]
  }
}
