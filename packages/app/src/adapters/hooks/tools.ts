/** The kinds of built-in tool. A client's table says which kind each of its own is, and which argument means what. */

import * as Path from "node:path"
import { hostOf, readUrl } from "../../classify/host.js"
import { expandHome } from "../../classify/path.js"
import type { Action } from "../../model/Action.js"
import type { Call } from "../../model/Call.js"
import { textField } from "../../model/json.js"

export type Tool =
  | { readonly shell: string; readonly directory?: string }
  | {
      readonly does: (input: unknown, at: (path: string) => string) => ReadonlyArray<Action>
      readonly givesPage?: Call["givesPage"]
    }

/** Each row has the names of some tools with spaces between, or a pattern for them. */
export type ToolTable = ReadonlyArray<readonly [string | RegExp, Tool]>

export const toolIn = (table: ToolTable, name: string): Tool | undefined =>
  table.find(([names]) => (typeof names === "string" ? names.split(" ").includes(name) : names.test(name)))?.[1]

export const pathFrom =
  (cwd: string) =>
  (path: string): string =>
    Path.isAbsolute(expandHome(path)) ? expandHome(path) : `${cwd}${Path.sep}${path}`

const unread = (argument: string): Action => ({
  kind: "forbidden",
  why: `its ${argument} cannot be read; if the client was upgraded, upgrade highwater too`
})

export const LOCAL: Tool = { does: () => [] }
export const WEB_SEARCH: Tool = { does: () => [{ kind: "fetch", to: { service: "a web search" } }] }
export const SENDS: Tool = { does: () => [{ kind: "send", to: { service: "anyone" } }] }

export const onFile = (argument: string, ...kinds: ReadonlyArray<"read" | "write">): Tool => ({
  does: (input, at) => {
    const path = textField(input, argument)
    return path === undefined ? [unread(argument)] : kinds.map((kind) => ({ kind, path: at(path) }))
  }
})

export const inFolder = (argument: string, showsLines: (input: unknown) => boolean = () => false): Tool => ({
  does: (input, at) => [{ kind: showsLines(input) ? "search" : "list", path: at(textField(input, argument) ?? ".") }]
})

export const fetchOf = (text: string): Action => {
  const url = readUrl(text)
  return {
    kind: "fetch",
    to: url === undefined ? { service: "anyone" } : { host: hostOf(url), port: url.port, url: text }
  }
}

/**
 * A second model reads the page and the agent's prompt, and could be told to put the one into a link for the other.
 * So its answer vouches for links only while the agent has read no stranger's text.
 */
export const summarisedFetch = (urlsIn: (input: unknown) => ReadonlyArray<string>): Tool => ({
  does: (input) => (urlsIn(input).length === 0 ? [""] : urlsIn(input)).map(fetchOf),
  givesPage: "unless misled"
})
