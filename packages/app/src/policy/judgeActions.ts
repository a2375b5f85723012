/** What a built-in tool's actions mean under a policy: what they read, and where they can send. */

import { Label } from "highwater/state"
import { isGitHub, isLocal, isLoopback } from "../classify/host.js"
import { formsOf, isWithin, shareOf, tidy } from "../classify/path.js"
import { hostOfRepository } from "../classify/repository.js"
import { type Action, type Destination, describeDestination } from "../model/Action.js"
import type { Sends } from "../model/Record.js"
import { isExecutedFile, isTrustedHost, labelOfFile } from "./lists.js"
import type { Scope } from "./Policy.js"

/** One way in which a call's arguments leave. */
export interface Flow {
  readonly sends: Sends
  /** Such as "fetches from docs.example.com". */
  readonly does: string
  /** The host or repository that `highwater trust` would take. */
  readonly destination?: string | undefined
  /** What a yes to it covers, beyond this call. */
  readonly cover?: string | undefined
  /** The host that a confined program may reach once the flow is allowed. */
  readonly host?: string | undefined
  /** A URL that may pass if a public page held it. */
  readonly link?: string | undefined
}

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
const VERBS = { fetch: "fetches from", send: "sends to", connect: "connects to" }

const isRaised = (label: Label): boolean => label.class === "secret" || label.untrusted

export const hostFlow = (scope: Pick<Scope, "policy">, kind: keyof typeof VERBS, host: string, port?: string): Flow => {
  const does = `${VERBS[kind]} ${host}`
  const named = { does, destination: host, host }
  if (isTrustedHost(scope, host, port)) return { ...named, sends: "trusted", cover: `anything to ${host}` }
  if (kind === "fetch" && isGitHub(host)) return { ...named, sends: "trusted", cover: "reads from GitHub" }
  return {
    ...named,
    sends: "public",
    cover: kind === "send" ? undefined : `${kind === "fetch" ? "fetches from" : "connections to"} ${host}`
  }
}

const repositoryFlow = ({ policy }: Scope, kind: keyof typeof VERBS, repository: string, original: boolean): Flow => {
  const named = { does: `${VERBS[kind]} ${repository}`, destination: repository }
  if (policy.trustedRepositories(repository)) return { ...named, sends: "trusted", cover: `anything to ${repository}` }
  if (kind === "send") return { ...named, sends: "public" }
  const host = hostOfRepository(repository)
  if (isGitHub(host)) return { ...named, sends: "trusted", cover: "reads from GitHub" }
  const sends = original || isTrustedHost({ policy }, host) ? "trusted" : "public"
  return { ...named, sends, cover: `fetches from ${repository}` }
}

/** The flows to a destination, and the label of what comes back. */
const reach = (scope: Scope, kind: keyof typeof VERBS, to: Destination): [Array<Flow>, Label] => {
  const anyone: Flow = { sends: "public", does: `${VERBS[kind]} ${describeDestination(to)}` }
  if ("host" in to) {
    if (kind === "fetch" && isLoopback(to.host)) return [[], PRIVATE]
    if (isLoopback(to.host)) return [[hostFlow(scope, kind, to.host, to.port)], PRIVATE]
    const local = isLocal(to.host)
    return [
      [{ ...hostFlow(scope, kind, to.host, to.port), link: kind === "fetch" && !local ? to.url : undefined }],
      local ? UNTRUSTED : PAGE
    ]
  }
  if ("repository" in to)
    return [[repositoryFlow(scope, kind, to.repository, false)], kind === "send" ? PRIVATE : UNTRUSTED]
  if ("service" in to) {
    const trusted =
      kind === "fetch" &&
      to.service !== "anyone" &&
      (to.service !== "a package registry" || scope.policy.settings.registries)
    const cover = to.service === "GitHub" ? "reads from GitHub" : `fetches from ${to.service}`
    return [
      [
        {
          ...anyone,
          sends: trusted ? "trusted" : "public",
          cover: kind === "fetch" && to.service !== "anyone" ? cover : undefined
        }
      ],
      kind === "send" ? PRIVATE : UNTRUSTED
    ]
  }
  const byName = Object.entries(scope.facts.disk.remotes?.[to.directory] ?? {})
  const remotes = byName.flatMap(([name, found]) => (to.remote === undefined || to.remote === name ? found : []))
  if (remotes.length === 0) return [[anyone], kind === "send" ? PRIVATE : UNTRUSTED]
  const flows = remotes.flatMap(({ repository, original }) =>
    repository.startsWith("/") && original ? [] : [repositoryFlow(scope, kind, repository, original)]
  )
  return [flows, kind === "send" || remotes.every(({ original }) => original) ? PRIVATE : UNTRUSTED]
}

export const judgeActions = (actions: ReadonlyArray<Action>, scope: Scope): Judged => {
  const { facts } = scope
  const judged: Judged = { read: PRIVATE, fetched: Label.lowest, flows: [], causes: [], labels: new Map() }
  const forms = (path: string): ReadonlyArray<string> => formsOf(path, facts) ?? [tidy(path)]
  /** With what earlier steps of the same call put there. */
  const labelOf = (path: string): Label =>
    forms(path)
      .flatMap((form) => [
        labelOfFile(form, scope),
        ...[...judged.labels].flatMap(([place, label]) => (isWithin(form, place) ? [label] : []))
      ])
      .reduce(Label.join)
  const read = (label: Label, name: string): void => {
    judged.read = Label.join(judged.read, label)
    if (isRaised(label)) judged.causes.push({ label, name })
  }
  const write = (path: string): void => {
    if (forms(path).some((form) => isExecutedFile(form, scope)))
      judged.flows.push({ sends: "public", does: `writes ${path}, which runs later or instructs later conversations` })
  }
  const follow = (path: string, label: Label): void => {
    if (isRaised(label))
      for (const form of forms(path)) judged.labels.set(form, Label.join(label, judged.labels.get(form) ?? label))
  }
  const within = (folder: string): Array<string> => [
    ...(facts.disk.below?.[folder] ?? []),
    ...[...judged.labels.keys()].filter((path) => isWithin(path, tidy(folder)))
  ]

  for (const action of actions) {
    if ("path" in action && shareOf(action.path) !== undefined && facts.disk.symlinks?.[action.path] === null)
      judged.flows.push({ sends: "public", does: `connects to the share of ${action.path}` })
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
        if (!scope.policy.trustedRepositories(action.repository ?? "")) follow(action.path, UNTRUSTED)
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
