/** What a path, a host or a repository is under a policy: the ready lists, with the policy's own laid over them. */

import * as Path from "node:path"
import { Label } from "highwater/state"
import { isCredential, isForeign } from "../classify/files.js"
import { isGuardedName, runsOrInstructs } from "../classify/guarded.js"
import { endpointOf, isLoopback, isRegistry } from "../classify/host.js"
import { knownHost } from "../classify/knownHosts.js"
import { comparablePath } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import type { System } from "../model/Machine.js"
import type { Scope } from "./Policy.js"

type Where = Pick<Scope, "policy" | "facts">

const slashed = (path: string, { policy }: Where): string =>
  policy.platform === "win32" ? path.replaceAll("\\", "/") : path

export const isSecretFile = (path: string, where: Where): boolean => {
  const { policy, facts } = where
  return (
    facts.disk.labels?.[path]?.class === "secret" ||
    (policy.secretPaths(path, facts) ?? isCredential(slashed(path, where), facts.disk.holdsCredential?.[path]))
  )
}

/** Whether only its name as a `.env` file makes it a credential, so that a stand-in hides its secret values and no more. */
export const isPlainDotenv = (path: string, where: Where): boolean =>
  isDotenv(path) &&
  isCredential(slashed(path, where)) &&
  !isCredential(`${Path.dirname(slashed(path, where))}/x`) &&
  where.policy.secretPaths(path, where.facts) === undefined &&
  where.facts.disk.labels?.[path]?.class !== "secret"

export const isUntrustedFile = (path: string, where: Where): boolean => {
  const { policy, facts } = where
  return (
    facts.disk.labels?.[path]?.untrusted === true ||
    (policy.untrustedPaths(path, facts) ?? isForeign(slashed(path, where), slashed(policy.userHome, where)))
  )
}

const holds =
  (test: (path: string, system: System) => boolean) =>
  (path: string, { policy: { platform, userHome } }: Where): boolean =>
    test(platform === "linux" ? path : comparablePath(path, platform), {
      platform,
      userHome: comparablePath(userHome, platform)
    })

export const isProtectedFile: (path: string, where: Where) => boolean = holds(isGuardedName)

export const isExecutedFile: (path: string, where: Where) => boolean = holds(
  (path, system) => isGuardedName(path, system) || runsOrInstructs(path, system)
)

export const labelOfFile = (path: string, where: Where): Label => ({
  class: isSecretFile(path, where) ? "secret" : "private",
  untrusted: isUntrustedFile(path, where)
})

/** A registry is trusted for a fetch alone, and one that relays a fetch to a stranger not even for that. */
export const isTrustedHost = (
  { policy }: Pick<Scope, "policy">,
  host: string,
  port?: string,
  isFetch = true
): boolean =>
  (isLoopback(host) ? [host, "localhost", "127.0.0.1"] : [host])
    .map((name) => policy.trustedHosts(name, port))
    .find((answer) => answer !== undefined) ??
  (policy.settings.registries === true && isFetch && isRegistry(endpointOf(host, port)) && !knownHost(host)?.relays)
