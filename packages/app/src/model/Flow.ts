/** One way in which a call's arguments leave. Every call is decided by its flows, whatever kind of tool it uses. */

import type { Cover } from "./Cover.js"
import type { Sends } from "./Record.js"

export type Contact = "fetch" | "send" | "connect"

type Route =
  /** All that is known is what a rule, or the default, says of the tool. */
  | { readonly kind: "arguments" }
  | { readonly kind: Contact; readonly to: string }
  /** A request to a registry, to GitHub or to a key's host that does more than read as the person. */
  | { readonly kind: "upload"; readonly to: string; readonly why?: string | undefined }
  /** A connection to such a host, whose requests cannot be read. */
  | { readonly kind: "tunnel"; readonly to: string }
  | {
      readonly kind: "lend"
      readonly name: string
      readonly to: string
      readonly use: "anything" | "reading" | "packages"
      readonly source?: string | undefined
    }
  /** It writes a protected file. */
  | { readonly kind: "guarded-file"; readonly path: string; readonly isOutside: boolean }
  /** It uses a path on another machine's share. */
  | { readonly kind: "share"; readonly path: string }
  /** An opaque command that runs unconfined. Both texts are for people. */
  | { readonly kind: "unconfined"; readonly why: string; readonly whyUnconfined: string }
  /** It pushes a CI workflow, which then runs with the repository's secrets and an open network. */
  | { readonly kind: "workflow"; readonly name: string }
  /** A program that cannot work in a sandbox. */
  | { readonly kind: "escape"; readonly program: string }

export type Flow = Route & {
  readonly sends: Sends
  /** The one host, address or repository that a person could trust. */
  readonly destination?: string | undefined
  /** What a yes to it covers, beyond this call. */
  readonly cover?: Cover | undefined
  /** What all of a confined line may do once the flow is allowed, such as reach a host or a socket. */
  readonly host?: string | undefined
  /** The URL that it fetches, if that is all the text that it carries. */
  readonly url?: string | undefined
  /** Set if that URL names a public host, so that it may be followed as a link. */
  readonly isLink?: boolean | undefined
  /** Set if it sends to a repository that the project had as a remote when the conversation began. */
  readonly isToOwnRepository?: boolean | undefined
}

const WHERE: Readonly<Record<Sends, string>> = {
  none: "keeps its arguments on this machine",
  trusted: "sends its arguments to a party that is trusted with private data only",
  public: "can send its arguments to anyone"
}

const VERBS: Readonly<Record<Contact, string>> = { fetch: "fetches from", send: "sends to", connect: "connects to" }

/** Such as "fetches from docs.example.com". */
export const describeFlow = (flow: Flow): string => {
  switch (flow.kind) {
    case "arguments":
      return WHERE[flow.sends]
    case "guarded-file":
      return `writes ${flow.path}, which ${flow.isOutside ? "is outside the writable places" : "a client, git or a shell acts on by itself"}`
    case "upload":
      return `sends ${flow.why ?? "data"} to ${flow.to}`
    case "tunnel":
      return `connects to ${flow.to} with requests that highwater cannot read`
    case "lend":
      return `${flow.use === "anything" ? "sends to" : "reads from"} ${flow.to} with the key ${flow.name}${flow.source === undefined ? "" : ` of ${flow.source}`}`
    case "share":
      return `connects to the share of ${flow.path}`
    case "unconfined":
      return `can send to anyone (${flow.why}; ${flow.whyUnconfined})`
    case "workflow":
      return `pushes a change to ${flow.name}`
    case "escape":
      return `runs ${flow.program} outside the sandbox, where it can send to anyone`
    default:
      return `${VERBS[flow.kind]} ${flow.to}`
  }
}

/** A server's call names a repository of GitHub's as `owner/name`. */
export const trustIn = (destination: string): Cover => ({
  kind: "anything",
  to: destination.replace(/^[\w-]+\/[^/]+$/, "github.com/$&")
})

/** What the person can trust for one conversation, so that this flow passes in every state. */
export const trustFor = (flow: Flow): Cover | undefined => {
  if (flow.kind === "guarded-file") return flow.cover
  if (flow.kind === "escape") return /^[\w.+-]+$/.test(flow.program) ? { kind: "runs", to: flow.program } : undefined
  return flow.destination === undefined ? undefined : trustIn(flow.destination)
}
