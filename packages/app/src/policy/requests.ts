/** What a confined program's request, or the loan of a key to it, means under a policy. */

import type { Label } from "highwater/state"
import { endpointOf, REGISTRY } from "../classify/host.js"
import { knownHost } from "../classify/knownHosts.js"
import { homesOf } from "../classify/lentKeys.js"
import { type Action, isContact, type OnWire } from "../model/Action.js"
import type { Flow } from "../model/Flow.js"
import type { Policy, Scope } from "./Policy.js"
import { hostFlow, nameOfPlace, PAGE, UNTRUSTED } from "./reach.js"

/** The name under which a command's record says that this was decided with the command. */
export const permitOf = (action: Action): string | undefined => {
  if (isContact(action)) return nameOfPlace(action.to)
  if (action.kind === "lend") return `${action.name} ${action.digest} to ${action.host}`
  if (action.kind !== "request") return undefined
  if (action.what !== "read") return `${action.what}s to ${action.host}`
  return knownHost(action.host)?.of === "github" ? "GitHub" : REGISTRY
}

const flowOf = (scope: Scope, action: OnWire): Flow => {
  const { host: to } = action
  if (action.kind === "lend") {
    const { name, digest, use, source, isListed } = action
    const cover = { kind: "lend", name, to, digest } as const
    return { kind: "lend", name, to, use, source, sends: isListed ? "trusted" : "public", cover }
  }
  const { what, why } = action
  // No trust in the host lifts these, since a stranger can have an account there.
  if (what === "upload") return { kind: what, to, why, destination: to, sends: "public" }
  if (what === "tunnel") return { kind: what, to, destination: to, sends: "public", cover: { kind: "tunnels", to } }
  if (knownHost(to)?.of === "github") return hostFlow(scope, "fetch", to)
  // An install goes to several hosts, and one yes is for all of them.
  const isTrusted = scope.policy.trustedHosts(to, "443") ?? scope.policy.settings.registries
  const cover = { kind: "connections", to: REGISTRY } as const
  return { kind: "connect", to, destination: REGISTRY, sends: isTrusted ? "trusted" : "public", cover }
}

export const reachOnWire = (scope: Scope, action: OnWire): readonly [flows: Array<Flow>, answer: Label] => [
  [flowOf(scope, action)],
  action.kind === "lend" ? UNTRUSTED : PAGE
]

export const hostsLentTo = (policy: Policy, name: string): Array<string> => [
  ...(policy.lent.get(name) ?? []),
  ...homesOf(name).map(({ host }) => host)
]

/**
 * A line that gives a key's variable to that key's own hosts, and to no other, needs neither the real value nor a grant.
 * It runs with the stand-in, and each of its requests is judged as it is made.
 */
export const withoutLentKeys = (policy: Policy, actions: ReadonlyArray<Action>): ReadonlyArray<Action> => {
  const named = actions.filter(isContact).filter(({ isShared }) => !isShared)
  const isLent = (action: Action): boolean =>
    action.kind === "credential" &&
    named.every(
      ({ to }) => "host" in to && hostsLentTo(policy, action.variable ?? "").includes(endpointOf(to.host, to.port))
    )
  return named.length > 0 && actions.some(isLent)
    ? actions.filter((action) => !named.some((each) => each === action))
    : actions
}
