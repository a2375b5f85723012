/** What a built-in tool does, in the few terms that every client and every shell program share. Paths are absolute. */

import * as Schema from "@effect/schema/Schema"
import { Texts } from "./json.js"

const { String: text, Boolean: flag, Literal, optional, Struct } = Schema

const Destination = Schema.Union(
  Struct({
    host: text,
    port: optional(text),
    url: optional(text),
    /** Set if the tool goes wherever the answer redirects it. */
    redirects: optional(flag)
  }),
  /** Such as `github.com/my-org/app`. */
  Struct({ repository: text }),
  /** A remote of the repository at `directory`. With no name, any of its remotes. */
  Struct({ directory: text, remote: optional(text) }),
  Struct({ service: Literal("a web search", "GitHub", "a package registry", "anyone") })
)
export type Destination = typeof Destination.Type

/** Why a command cannot be read with certainty. */
const Opacity = Literal(
  /** A program or a subcommand that the tables lack. */
  "unknown",
  /** An option, a variable or a script that may make a known program do something else. */
  "steered",
  /** A word that only running would tell. */
  "computed",
  /** A known program that runs the project's code, or names its files only as it runs. */
  "unbounded",
  /** Shell syntax that the reader does not follow. */
  "syntax",
  /** A parse error, or a text past the reader's limits. */
  "unread",
  /** It asks to run unconfined. */
  "requested"
)
export type Opacity = typeof Opacity.Type

export const Action = Schema.Union(
  /** With `below`, the files in that folder too. `hidden` says whether those whose names start with a dot count. */
  Struct({ kind: Literal("read"), path: text, below: optional(Struct({ hidden: flag, names: optional(Texts) })) }),
  /** Shows lines of the files below `path`, each under its file's name, so the result tells which were read. */
  Struct({ kind: Literal("search"), path: text }),
  /** Uses a name and no content, as a listing does. */
  Struct({ kind: Literal("list"), path: text }),
  Struct({ kind: Literal("write", "remove"), path: text }),
  /** With `isFiltered`, the file gets what a pipeline made of `from`, which was read on the way. */
  Struct({ kind: Literal("copy"), from: text, path: text, isFiltered: optional(flag) }),
  /** Puts a stranger's bytes there, unless they are a clone of a trusted repository. */
  Struct({ kind: Literal("download"), path: text, repository: optional(text) }),
  /** Shows a credential that is in no file, as `env` does. */
  Struct({ kind: Literal("credential"), what: text }),
  /** A fetch reads from a destination, a send gives it something to keep, and a connection may do either. */
  Struct({ kind: Literal("fetch", "send", "connect"), to: Destination }),
  /** `why` is for people, and nothing is decided by it. */
  Struct({ kind: Literal("opaque"), cause: optional(Opacity), why: text }),
  /** Denied in every state. */
  Struct({ kind: Literal("forbidden"), why: text })
)
export type Action = typeof Action.Type

export type Change = Extract<Action, { readonly kind: "write" | "remove" | "copy" | "download" }>

export const isChange = (action: Action): action is Change =>
  action.kind === "write" || action.kind === "remove" || action.kind === "copy" || action.kind === "download"

export const isOpaque = ({ kind }: Action): boolean => kind === "opaque"

export const pathsIn = (action: Action): Array<string> =>
  "path" in action ? ["from" in action ? action.from : [], action.path].flat() : []

/** One program of a shell command that can be confined alone, while the rest runs as it is. */
const Part = Struct({
  /** Where it starts in the command's text. */
  at: Schema.Number,
  /** The hosts that it was read to use. */
  hosts: Texts
})
export type Part = typeof Part.Type

/** Who can keep an opaque command from sending. */
export const Confiner = Schema.Union(
  Struct({ by: Literal("highwater"), parts: optional(Schema.Array(Part)) }),
  /** The client's own sandbox, which has no network. */
  Struct({ by: Literal("client") }),
  Struct({ by: Literal("nobody"), why: text })
)
export type Confiner = typeof Confiner.Type

export const describeDestination = (to: Destination): string => {
  if ("host" in to) return to.host
  if ("repository" in to) return to.repository
  return "service" in to
    ? to.service
    : to.remote === "by default"
      ? "the default remote"
      : `the remote ${to.remote ?? "of this repository"}`
}

export const describeAction = (action: Action): string => {
  switch (action.kind) {
    case "read":
      return `reads ${action.below === undefined ? "" : "what is in "}${action.path}`
    case "search":
      return `searches ${action.path}`
    case "copy":
      return `copies ${action.from} to ${action.path}`
    case "download":
      return `downloads to ${action.path}`
    case "credential":
      return `shows ${action.what}`
    case "fetch":
      return `fetches from ${describeDestination(action.to)}`
    case "send":
    case "connect":
      return `${action.kind}s to ${describeDestination(action.to)}`
    case "opaque":
      return `is opaque: ${action.why}`
    case "forbidden":
      return `is forbidden: ${action.why}`
    default:
      return `${action.kind}s ${action.path}`
  }
}
