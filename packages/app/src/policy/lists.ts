/** What a path, a host or a repository is under a policy: the ready lists, with the policy's own laid over them. */

import { Label } from "highwater/state"
import { isCredential, isExecuted, isForeign } from "../classify/files.js"
import { isRegistry } from "../classify/host.js"
import { comparablePath } from "../classify/path.js"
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

export const isUntrustedFile = (path: string, where: Where): boolean => {
  const { policy, facts } = where
  return (
    facts.disk.labels?.[path]?.untrusted === true ||
    (policy.untrustedPaths(path, facts) ?? isForeign(slashed(path, where), slashed(policy.userHome, where)))
  )
}

export const isExecutedFile = (path: string, { policy: { platform, userHome } }: Where): boolean =>
  isExecuted(platform === "linux" ? path : comparablePath(path, platform), {
    platform,
    userHome: comparablePath(userHome, platform)
  })

export const labelOfFile = (path: string, where: Where): Label => ({
  class: isSecretFile(path, where) ? "secret" : "private",
  untrusted: isUntrustedFile(path, where)
})

export const isTrustedHost = ({ policy }: Pick<Scope, "policy">, host: string, port?: string): boolean =>
  policy.trustedHosts(host, port) ?? (policy.settings.registries === true && isRegistry(host))
