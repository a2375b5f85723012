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
    redirects: optional(flag),
    /** Set if a fetch takes along what only running would tell, such as a file's content. */
    carries: optional(flag)
  }),
  Struct({ socket: text }),
  /** Such as `github.com/my-org/app`. */
  Struct({ repository: text }),
  /** A remote of the repository at `directory`. With no name, any. `isForeign` is for a ref such as a pull request's. */
  Struct({ directory: text, remote: optional(text), isForeign: optional(flag) }),
  Struct({ service: Literal("a web search", "GitHub", "a package registry", "the client's vendor", "anyone") })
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

/** The files in a folder. `hidden` says whether those whose names start with a dot count. */
const Below = Struct({ hidden: flag, names: optional(Texts) })
export type Below = typeof Below.Type

/** Set if a sandbox can show it a `.env` file with stand-ins, since it neither stores nor sends what it reads. */
const takesStandIns = optional(flag)

export const Action = Schema.Union(
  /** `isGuess` is for a file that an opaque program is only given the name of. In a sandbox it finds the stand-in. */
  Struct({ kind: Literal("read"), path: text, below: optional(Below), isGuess: optional(flag), takesStandIns }),
  /** Shows lines of any files below `path`: each under its file's name unless `isUnnamed`, and from git if `isOfGit`. */
  Struct({
    kind: Literal("search"),
    path: text,
    below: optional(Below),
    isUnnamed: optional(flag),
    /** What it looks for, where its result may not tell what it found. */
    pattern: optional(text),
    isOfGit: optional(flag),
    takesStandIns
  }),
  /** Uses a name and no content, as a listing does. */
  Struct({ kind: Literal("list"), path: text }),
  Struct({ kind: Literal("remove"), path: text }),
  /** `isShared` lets all of a confined line write there, and not only the program that names it. */
  Struct({
    kind: Literal("write"),
    path: text,
    makes: optional(Literal("folder", "checkout")),
    isShared: optional(flag)
  }),
  /** With `isFiltered`, the file gets what a pipeline made of `from`, which was read on the way. */
  Struct({
    kind: Literal("copy"),
    from: text,
    path: text,
    isFiltered: optional(flag),
    /** Set if the filter is a compressor, and nothing more. */
    packing: optional(Literal("packs", "unpacks")),
    takesStandIns
  }),
  /** Puts a stranger's bytes there, unless they are a clone of a trusted repository. */
  Struct({ kind: Literal("download"), path: text, repository: optional(text) }),
  /** Shows a credential that is in no file. `isIncidental` is for one among other things, as `env` shows it. */
  Struct({ kind: Literal("credential"), what: text, isIncidental: optional(flag), variable: optional(text) }),
  /** Shows what has arrived from elsewhere, such as an open page or a notification, and sends nothing. */
  Struct({ kind: Literal("receive"), what: text }),
  /** A fetch reads from a destination, a send gives it something to keep, and a connection may do either. */
  Struct({
    kind: Literal("fetch", "send", "connect"),
    to: Destination,
    isShared: optional(flag),
    /** For a read from GitHub: the repositories, or the folders whose repositories, hold all that it can show. */
    within: optional(Texts)
  }),
  /** What a confined program does at a host whose requests highwater reads. A tunnel is a connection that it cannot read. */
  Struct({
    kind: Literal("request"),
    what: Literal("read", "upload", "tunnel"),
    host: text,
    why: optional(text),
    isShared: optional(flag)
  }),
  /** Has a secret put into its requests. `digest` is a keyed one of the value, and `isListed` says that the policy lends it. */
  Struct({
    kind: Literal("lend"),
    name: text,
    digest: text,
    host: text,
    use: Literal("anything", "reading", "packages"),
    source: optional(text),
    isListed: optional(flag),
    isShared: optional(flag)
  }),
  /** Pushes a CI workflow that the remote does not have. `version` names its content, where git could tell that. */
  Struct({ kind: Literal("workflow"), name: text, version: optional(text) }),
  /** Runs outside every sandbox, as the client of a daemon must. */
  Struct({ kind: Literal("escape"), program: text }),
  /** `why` is for people, and nothing is decided by it. */
  Struct({ kind: Literal("opaque"), cause: optional(Opacity), why: text }),
  /** Denied in every state. */
  Struct({ kind: Literal("forbidden"), why: text })
)
export type Action = typeof Action.Type

export type Change = Extract<Action, { readonly kind: "write" | "remove" | "copy" | "download" }>

export const isChange = (action: Action): action is Change =>
  action.kind === "write" || action.kind === "remove" || action.kind === "copy" || action.kind === "download"

export type Contact = Extract<Action, { readonly to: unknown }>

export const isContact = (action: Action): action is Contact => "to" in action

/** What only the requests of a running command can show. */
export type OnWire = Extract<Action, { readonly kind: "request" | "lend" }>

export const isOpaque = ({ kind }: Action): boolean => kind === "opaque"

export const pathsIn = (action: Action): Array<string> =>
  "path" in action ? ["from" in action ? action.from : [], action.path].flat() : []

/** Who can confine a command. */
export const Confiner = Schema.Union(
  Struct({
    by: Literal("highwater"),
    /** Set if the client's command has to be rewritten for that. */
    rewrites: optional(flag),
    /** Set if the command is one of the few that run as they are. */
    isSpared: optional(flag)
  }),
  /** The client's own sandbox, which has no network. */
  Struct({ by: Literal("client") }),
  Struct({ by: Literal("nobody"), why: text })
)
export type Confiner = typeof Confiner.Type

export const describeDestination = (to: Destination): string => {
  if ("host" in to) return /^(|80|443)$/.test(to.port ?? "") ? to.host : `${to.host}:${to.port}`
  if ("repository" in to) return to.repository
  if ("socket" in to) return to.socket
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
    case "receive":
      return `shows ${action.what}`
    case "fetch":
      return `fetches from ${describeDestination(action.to)}`
    case "send":
    case "connect":
      return `${action.kind}s to ${describeDestination(action.to)}`
    case "request":
      return `${action.what === "read" ? "reads from" : `${action.what}s to`} ${action.host}`
    case "lend":
      return `is lent ${action.name} for ${action.host}`
    case "workflow":
      return `pushes a change to ${action.name}`
    case "escape":
      return `runs ${action.program} outside any sandbox`
    case "opaque":
      return `is opaque: ${action.why}`
    case "forbidden":
      return `is forbidden: ${action.why}`
    default:
      return `${action.kind}s ${action.path}`
  }
}
