/** Where a call's fetch, send or connection leads under a policy, and the label of what comes back. */

import type { Label } from "highwater/state"
import { isMeant } from "../classify/gitConfig.js"
import { endpointOf, isGitHub, isLocal, isLoopback, REGISTRY } from "../classify/host.js"
import { isWithin } from "../classify/path.js"
import { hostOfRepository } from "../classify/repository.js"
import { type Destination, describeDestination } from "../model/Action.js"
import { type Cover, urlCover } from "../model/Cover.js"
import type { Contact, Flow } from "../model/Flow.js"
import { isTrustedHost } from "./lists.js"
import type { Scope } from "./Policy.js"

export const PAGE: Label = { class: "public", untrusted: true }
export const PRIVATE: Label = { class: "private", untrusted: false }
export const UNTRUSTED: Label = { class: "private", untrusted: true }
const GITHUB_READS: Cover = { kind: "github-reads" }

type Reached = readonly [flows: Array<Flow>, answer: Label]

export const hostFlow = (scope: Pick<Scope, "policy">, kind: Contact, host: string, port?: string): Flow => {
  const to = endpointOf(host, port)
  const named = { kind, to, destination: to }
  if (isTrustedHost(scope, host, port, kind === "fetch"))
    return { ...named, sends: "trusted", cover: { kind: "anything", to } }
  if (kind === "fetch" && isGitHub(host)) return { ...named, sends: "trusted", cover: GITHUB_READS }
  const cover: Cover = { kind: kind === "fetch" ? "fetches" : "connections", to }
  return { ...named, sends: "public", cover: kind === "send" ? undefined : cover }
}

/** A server on this machine is asked about once, whatever is said to it. */
const serverFlows = ({ facts }: Scope, kind: Contact, to: string, isListed: boolean): Array<Flow> => {
  const server = facts.disk.servers?.[to]
  if (server === "nobody" || server === "session") return []
  const sends = isListed || server === "project" ? "trusted" : "public"
  return [{ kind, to, destination: to, sends, cover: { kind: "anything", to } }]
}

const repositoryFlow = ({ policy }: Scope, kind: Contact, to: string, original: boolean): Flow => {
  const named = { kind, to, destination: to }
  if (policy.trustedRepositories(to)) return { ...named, sends: "trusted", cover: { kind: "anything", to } }
  if (kind === "send")
    return original
      ? { ...named, sends: "public", cover: { kind: "anything", to }, isToOwnRepository: true }
      : { ...named, sends: "public" }
  const host = hostOfRepository(to)
  if (isGitHub(host)) return { ...named, sends: "trusted", cover: GITHUB_READS }
  // The name of a branch to fetch can carry any text, so a yes for a stranger's repository covers no further fetch.
  return original || isTrustedHost({ policy }, host)
    ? { ...named, sends: "trusted", cover: { kind: "fetches", to } }
    : { ...named, sends: "public" }
}

export const reach = (scope: Scope, kind: Contact, to: Destination): Reached => {
  const anyone: Flow = { kind, to: describeDestination(to), sends: "public" }
  const answer = kind === "send" ? PRIVATE : UNTRUSTED
  if ("socket" in to) {
    const isListed = scope.policy.trustedSockets.some((place) => isWithin(to.socket, place))
    return [serverFlows(scope, kind, to.socket, isListed), PRIVATE]
  }
  if ("host" in to) {
    const [place, url] = [endpointOf(to.host, to.port), kind === "fetch" ? to.url : undefined]
    const flow = { ...hostFlow(scope, kind, to.host, to.port), url }
    if (isLoopback(to.host) && !to.redirects)
      return [serverFlows(scope, kind, place, flow.sends === "trusted").map((each) => ({ ...each, url })), PRIVATE]
    if (isLocal(to.host)) {
      const cover = to.carries && flow.sends === "public" ? undefined : flow.cover
      // A server that the agent wrote could redirect anywhere, even from a URL that the person typed.
      return [[{ ...flow, cover, url: isLoopback(to.host) ? undefined : url }], UNTRUSTED]
    }
    if (kind !== "fetch" || flow.sends !== "public") return [[flow], PAGE]
    // The page's author reads each request, so a yes covers none that the agent composes.
    return [[{ ...flow, cover: url === undefined ? undefined : urlCover(place, url), isLink: url !== undefined }], PAGE]
  }
  if ("repository" in to)
    return [
      [repositoryFlow(scope, kind, to.repository, scope.facts.disk.originals?.includes(to.repository) === true)],
      answer
    ]
  if ("service" in to) {
    if (to.service === REGISTRY && kind !== "send") {
      const sends = scope.policy.settings.registries ? "trusted" : "public"
      return [[{ ...anyone, destination: REGISTRY, sends, cover: { kind: "connections", to: REGISTRY } }], answer]
    }
    if (kind !== "fetch" || to.service === "anyone") return [[anyone], answer]
    const cover: Cover = to.service === "GitHub" ? GITHUB_READS : { kind: "fetches", to: to.service }
    return [[{ ...anyone, sends: "trusted", cover }], answer]
  }
  const byName = Object.entries(scope.facts.disk.remotes?.[to.directory] ?? {})
  const remotes = byName.flatMap(([name, found]) => (isMeant(to.remote, name) ? found : []))
  if (remotes.length === 0) return [[anyone], answer]
  const flows = remotes.flatMap(({ repository, original }) =>
    repository.startsWith("/") && original ? [] : [repositoryFlow(scope, kind, repository, original)]
  )
  return [flows, remotes.every(({ original }) => original) && !to.isForeign ? PRIVATE : answer]
}

export const nameOfPlace = (to: Destination): string =>
  "host" in to ? endpointOf(to.host, to.port) : describeDestination(to)
