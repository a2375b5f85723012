/** What a built-in tool's actions mean under a policy: what they read, and where they can send. */

import { Label } from "highwater/state"
import { isGitHub, isLocal, isLoopback } from "../classify/host.js"
import { ancestry, formsOf, isWithin, shareOf, tidy } from "../classify/path.js"
import { hostOfRepository } from "../classify/repository.js"
import { type Action, type Destination, describeDestination } from "../model/Action.js"
import type { Cover } from "../model/Cover.js"
import type { Contact, Flow } from "../model/Flow.js"
import { isExecutedFile, isTrustedHost, labelOfFile } from "./lists.js"
import type { Scope } from "./Policy.js"

export interface Judged {
  /** What the call reads on this machine. It is judged at the state that this gives. */
  read: Label
  /** What it brings in from elsewhere. */
  fetched: Label
  readonly flows: Array<Flow>
  /** The files or pages that give it a label above the lowest. */
  readonly causes: Array<{ readonly label: Label; readonly name: string; readonly host?: string | undefined }>
  /** The labels that follow its downloads and copies. */
  readonly labels: Map<string, Label>
  opaque?: string
  forbidden?: string
}

const PAGE: Label = { class: "public", untrusted: true }
const PRIVATE: Label = { class: "private", untrusted: false }
const SECRET: Label = { class: "secret", untrusted: false }
const UNTRUSTED: Label = { class: "private", untrusted: true }
const GITHUB_READS: Cover = { kind: "github-reads" }

const isRaised = (label: Label): boolean => label.class === "secret" || label.untrusted

export const hostFlow = (scope: Pick<Scope, "policy">, kind: Contact, host: string, port?: string): Flow => {
  const named = { kind, to: host, destination: host, host }
  if (isTrustedHost(scope, host, port)) return { ...named, sends: "trusted", cover: { kind: "anything", to: host } }
  if (kind === "fetch" && isGitHub(host)) return { ...named, sends: "trusted", cover: GITHUB_READS }
  const cover: Cover = { kind: kind === "fetch" ? "fetches" : "connections", to: host }
  return { ...named, sends: "public", cover: kind === "send" ? undefined : cover }
}

const repositoryFlow = ({ policy }: Scope, kind: Contact, to: string, original: boolean): Flow => {
  const named = { kind, to, destination: to }
  if (policy.trustedRepositories(to)) return { ...named, sends: "trusted", cover: { kind: "anything", to } }
  if (kind === "send") return { ...named, sends: "public" }
  const host = hostOfRepository(to)
  if (isGitHub(host)) return { ...named, sends: "trusted", cover: GITHUB_READS }
  const sends = original || isTrustedHost({ policy }, host) ? "trusted" : "public"
  return { ...named, sends, cover: { kind: "fetches", to } }
}

/** The flows to a destination, and the label of what comes back. */
const reach = (scope: Scope, kind: Contact, to: Destination): [Array<Flow>, Label] => {
  const anyone: Flow = { kind, to: describeDestination(to), sends: "public" }
  const answer = kind === "send" ? PRIVATE : UNTRUSTED
  if ("host" in to) {
    const flow = hostFlow(scope, kind, to.host, to.port)
    // A server that the agent wrote could redirect anywhere.
    if (isLoopback(to.host) && !to.redirects) return [kind === "fetch" ? [] : [flow], PRIVATE]
    return isLocal(to.host) ? [[flow], UNTRUSTED] : [[{ ...flow, link: kind === "fetch" ? to.url : undefined }], PAGE]
  }
  if ("repository" in to) return [[repositoryFlow(scope, kind, to.repository, false)], answer]
  if ("service" in to) {
    if (kind !== "fetch" || to.service === "anyone") return [[anyone], answer]
    const isTrusted = to.service !== "a package registry" || scope.policy.settings.registries
    const cover: Cover = to.service === "GitHub" ? GITHUB_READS : { kind: "fetches", to: to.service }
    return [[{ ...anyone, sends: isTrusted ? "trusted" : "public", cover }], answer]
  }
  const byName = Object.entries(scope.facts.disk.remotes?.[to.directory] ?? {})
  const remotes = byName.flatMap(([name, found]) => (to.remote === undefined || to.remote === name ? found : []))
  if (remotes.length === 0) return [[anyone], answer]
  const flows = remotes.flatMap(({ repository, original }) =>
    repository.startsWith("/") && original ? [] : [repositoryFlow(scope, kind, repository, original)]
  )
  return [flows, remotes.every(({ original }) => original) ? PRIVATE : answer]
}

export const judgeActions = (actions: ReadonlyArray<Action>, scope: Scope): Judged => {
  const { facts, policy } = scope
  const judged: Judged = { read: PRIVATE, fetched: Label.lowest, flows: [], causes: [], labels: new Map() }
  const forms = (path: string): ReadonlyArray<string> => formsOf(path, facts, policy) ?? [tidy(path)]
  /** With what earlier steps of the same call put there. */
  const labelOf = (path: string): Label =>
    forms(path)
      .flatMap((form) => [
        labelOfFile(form, scope),
        ...(judged.labels.size === 0 ? [] : ancestry(form).flatMap((above) => judged.labels.get(above) ?? []))
      ])
      .reduce(Label.join)
  const read = (label: Label, name: string): void => {
    judged.read = Label.join(judged.read, label)
    if (isRaised(label)) judged.causes.push({ label, name })
  }
  const write = (path: string): void => {
    if (forms(path).some((form) => isExecutedFile(form, scope)))
      judged.flows.push({ kind: "guarded-file", path, sends: "public" })
  }
  /** The folders that hold a file which this call labels. */
  const holding = new Set<string>()
  const follow = (path: string, label: Label): void => {
    for (const form of isRaised(label) ? forms(path) : []) {
      judged.labels.set(form, Label.join(label, judged.labels.get(form) ?? label))
      for (const above of ancestry(form)) holding.add(above)
    }
  }
  const within = (folder: string): Array<string> => [
    ...(facts.disk.below?.[folder] ?? []),
    ...(holding.has(tidy(folder)) ? [...judged.labels.keys()].filter((path) => isWithin(path, tidy(folder))) : [])
  ]

  for (const action of actions) {
    if (
      "path" in action &&
      shareOf(action.path, policy.platform) !== undefined &&
      facts.disk.symlinks?.[action.path] === null
    )
      judged.flows.push({ kind: "share", path: action.path, sends: "public" })
    switch (action.kind) {
      case "read":
        for (const path of [action.path, ...(action.below ? within(action.path) : [])]) read(labelOf(path), tidy(path))
        break
      case "search":
        read(labelOf(action.path), tidy(action.path))
        break
      case "credential":
        read(SECRET, action.what)
        break
      case "copy": {
        const label = labelOf(action.from)
        // Under an ordinary name, a credential would be out of the ready lists' sight, so that copy counts as a read.
        if (label.class === "secret" && labelOf(action.path).class !== "secret") read(SECRET, tidy(action.from))
        follow(action.path, label)
        for (const path of within(action.from))
          follow(action.path + (action.isFiltered ? "" : path.slice(tidy(action.from).length)), labelOf(path))
        write(action.path)
        break
      }
      case "download":
        if (!policy.trustedRepositories(action.repository ?? "")) follow(action.path, UNTRUSTED)
        write(action.path)
        break
      case "write":
        write(action.path)
        break
      case "fetch":
      case "send":
      case "connect": {
        const [flows, label] = reach(scope, action.kind, action.to)
        const host = describeDestination(action.to)
        judged.flows.push(...flows)
        judged.fetched = Label.join(judged.fetched, label)
        if (isRaised(label)) judged.causes.push({ label, name: ("url" in action.to && action.to.url) || host, host })
        break
      }
      case "opaque":
        judged.opaque ??= action.why
        break
      case "forbidden":
        judged.forbidden ??= action.why
        break
      default:
    }
  }
  return judged
}
