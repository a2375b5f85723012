/** What a yes lets pass besides the call itself. */

import { hash } from "node:crypto"
import * as Schema from "@effect/schema/Schema"
import { type Call, methodOf } from "./Call.js"
import { canonicalJson } from "./json.js"

export const Cover = Schema.Union(
  /** `to` is a host, a repository or a service. */
  Schema.Struct({ kind: Schema.Literal("anything", "fetches", "connections", "tunnels"), to: Schema.String }),
  /** One URL of the host `to`, and the links to that host which its pages hold. */
  Schema.Struct({ kind: Schema.Literal("url"), to: Schema.String, digest: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("links"), to: Schema.String }),
  /** The project's own repository, in its later conversations. */
  Schema.Struct({ kind: Schema.Literal("remembered"), to: Schema.String }),
  /** One value of the secret `name` may be put into requests to the host `to`, in this project's later conversations too. */
  Schema.Struct({ kind: Schema.Literal("lend"), name: Schema.String, to: Schema.String, digest: Schema.String }),
  /** Pushes of one content of the CI workflow `to`. */
  Schema.Struct({ kind: Schema.Literal("workflow"), to: Schema.String, version: Schema.String }),
  /** "unconfined" is for opaque commands where nothing can confine them. */
  Schema.Struct({ kind: Schema.Literal("github-reads", "unconfined") }),
  /** `to` is a protected file or a skill's folder, or a program that runs outside the sandbox. */
  Schema.Struct({ kind: Schema.Literal("writes", "runs"), to: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("sampling"), server: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("server"), server: Schema.String, to: Schema.optional(Schema.String) }),
  /** From `approve --host`. It covers one tool, since the same argument may mean something else to another. */
  Schema.Struct({
    kind: Schema.Literal("tool"),
    server: Schema.optional(Schema.String),
    method: Schema.String,
    tool: Schema.optional(Schema.String),
    to: Schema.String
  })
)
export type Cover = typeof Cover.Type

export const isSameCover = (a: Cover, b: Cover): boolean => canonicalJson(a) === canonicalJson(b)

/** Whether a yes to it is remembered for the project. */
export const isLasting = ({ kind }: Cover): boolean => kind === "remembered" || kind === "lend"

/** A record's own fields cannot be erased, so they name a URL by this. */
export const urlDigest = (url: string): string => hash("sha256", url).slice(0, 32)

export const urlCover = (to: string, url: string): Cover => ({ kind: "url", to, digest: urlDigest(url) })

export const toolCover = (call: Pick<Partial<Call>, "server" | "method" | "tool">, to: string): Cover => ({
  kind: "tool",
  server: call.server,
  method: methodOf(call),
  tool: call.tool,
  to
})

export const describeCover = (cover: Cover): string => {
  switch (cover.kind) {
    case "anything":
    case "connections":
    case "writes":
      return `${cover.kind} to ${cover.to}`
    case "tunnels":
      return `connections to ${cover.to} that highwater cannot read`
    case "runs":
      return `runs of ${cover.to}`
    case "fetches":
      return `fetches from ${cover.to}`
    case "url":
      return `fetches of one URL of ${cover.to}`
    case "links":
      return `the links to ${cover.to} on its pages`
    case "remembered":
      return `anything to ${cover.to} in this project's later conversations`
    case "lend":
      return `requests to ${cover.to} with the key ${cover.name}`
    case "workflow":
      return `pushes of one version of ${cover.to}`
    case "unconfined":
      return "commands that run unconfined"
    case "github-reads":
      return "reads from GitHub"
    case "sampling":
      return `the model's answers to the server ${cover.server}`
    case "server":
      return `calls to the server ${cover.server}${cover.to === undefined ? "" : ` for ${cover.to}`}`
    case "tool":
      return `calls of this tool to ${cover.to}`
  }
}

/** For how long a yes holds. */
export const describeEnd = (cover: Cover | undefined, hasHooks = false): string => {
  if (cover !== undefined && isLasting(cover)) return "until a conversation in this project becomes secret"
  return hasHooks && cover?.kind !== "unconfined"
    ? "until the session becomes secret"
    : "until the session's state rises"
}

/** These are the sentences of records that have no `coverage`, so they must stay as they are. */
const STORED: ReadonlyArray<readonly [RegExp, (first: string, second?: string) => Cover]> = [
  [/^anything to (.*)$/s, (to) => ({ kind: "anything", to })],
  [/^connections to (.*)$/s, (to) => ({ kind: "connections", to })],
  [/^fetches from (.*)$/s, (to) => ({ kind: "fetches", to })],
  [/^reads from GitHub$/, () => ({ kind: "github-reads" })],
  [/^the model's answers to the server (.*)$/s, (server) => ({ kind: "sampling", server })],
  [/^calls to the server (.*?)(?: for (\S+))?$/s, (server, to) => ({ kind: "server", server, to })]
]

/** A sentence that is none of those covers nothing. */
export const readCover = (sentence: string): Array<Cover> =>
  STORED.flatMap(([pattern, make]) => {
    const [whole, first = "", second] = pattern.exec(sentence) ?? []
    return whole === undefined ? [] : [make(first, second)]
  })
