/** The kinds of built-in tool. A client's table says which kind each of its own is, and which argument means what. */

import * as Schema from "@effect/schema/Schema"
import { hostOf, readUrl } from "../classify/host.js"
import { pathFrom, tidy } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import { BUILTIN, type Call } from "../model/Call.js"
import type { Surroundings } from "../model/Disk.js"
import { isObject, type JsonObject, readerOf } from "../model/json.js"
import { maybeText, type ToolEvent } from "./events.js"

interface Place extends Surroundings {
  /** A path as the tool reads it. */
  readonly at: (path: string) => string
  readonly transcript: string | undefined
}

export type Tool = (input: JsonObject, place: Place) => Pick<Call, "actions" | "givesPage" | "shell" | "cwd">

/** Each row has the names of some tools with spaces between, or a pattern for them. */
export type ToolTable = ReadonlyArray<readonly [string | RegExp, Tool]>

export const toolIn = (table: ToolTable, name: string): Tool | undefined =>
  table.find(([names]) => (typeof names === "string" ? names.split(" ").includes(name) : names.test(name)))?.[1]

/** A tool that the table lacks gets no actions, and so takes the policy's defaults. */
export const builtinCall = (
  table: ToolTable,
  {
    tool,
    input,
    cwd,
    transcript
  }: Pick<ToolEvent, "tool" | "cwd"> & { readonly input: unknown; readonly transcript?: string | undefined },
  around: Surroundings
): Call => {
  const at = (path: string): string => pathFrom(cwd, path, around.machine)
  return {
    server: BUILTIN,
    tool,
    arguments: input,
    cwd,
    ...toolIn(table, tool)?.(isObject(input) ? input : {}, { ...around, at, transcript })
  }
}

const unread = (what: string): Action => ({
  kind: "forbidden",
  why: `its ${what} cannot be read; if the client was upgraded, upgrade highwater too`
})

/** A tool whose arguments have this form. A call in any other form is denied. */
export const taking = <Fields extends Schema.Struct.Fields>(
  input: Schema.Struct<Fields> & Schema.Schema.AnyNoContext,
  does: (input: Schema.Struct.Type<Fields>, place: Place) => ReadonlyArray<Action>
): Tool => {
  const read = readerOf<Schema.Struct.Type<Fields>, unknown>(input)
  return (given, place) => {
    const decoded = read(given)
    return { actions: decoded === undefined ? [unread(Object.keys(input.fields).join(" or "))] : does(decoded, place) }
  }
}

export const doing =
  (...actions: ReadonlyArray<Action>): Tool =>
  () => ({ actions })

export const SEARCH: Action = { kind: "fetch", to: { service: "a web search" } }
export const SEND: Action = { kind: "send", to: { service: "anyone" } }
/** Reads from the person's account there, which others may have written to. */
export const FROM_VENDOR: Action = { kind: "fetch", to: { service: "the client's vendor" } }
export const EXCHANGE: Action = { kind: "connect", to: { service: "anyone" } }

export const receiving = (what: string): Tool => doing({ kind: "receive", what })

export const LOCAL: Tool = doing()

export const shell = (command: string, directory?: string): Tool => {
  const read = readerOf(Schema.Struct({ [command]: Schema.String, ...(directory && { [directory]: maybeText }) }))
  return (given, { at }) => {
    const input = read(given)
    const folder = directory && input?.[directory]
    return input === undefined ? {} : { shell: command, ...(folder && { cwd: tidy(at(folder)) }) }
  }
}

export const onFile = (argument: string, ...kinds: ReadonlyArray<"read" | "write">): Tool =>
  taking(Schema.Struct({ [argument]: Schema.String }), (input, { at }) =>
    kinds.map((kind) => ({ kind, path: at(input[argument] ?? "") }))
  )

/** Changes files by a patch in the form that GPT models write. */
export const patch = (argument: string): Tool =>
  taking(Schema.Struct({ [argument]: maybeText }), (input, { at }) => {
    let last = ""
    const actions = [
      ...(input[argument] ?? "").matchAll(/^\s*\*\*\* (Add File|Update File|Delete File|Move to): *(.*?)\s*$/gm)
    ].flatMap(([, verb, name = ""]): Array<Action> => {
      const [from, path] = [last, (last = at(name))]
      return verb === "Move to"
        ? [
            { kind: "copy", from, path },
            { kind: "remove", path: from }
          ]
        : verb === "Update File"
          ? [
              { kind: "read", path },
              { kind: "write", path }
            ]
          : [{ kind: verb === "Delete File" ? "remove" : "write", path }]
    })
    return actions.length === 0 ? [{ kind: "opaque", cause: "unread", why: "the patch names no file" }] : actions
  })

export const listing = (argument: string): Tool =>
  taking(Schema.Struct({ [argument]: maybeText }), (input, { at }) => [
    { kind: "list", path: at(input[argument] ?? ".") }
  ])

/** Waiting for a program, or interrupting it, gives it nothing. */
export const isEmptyInput = (keys: string): boolean => ["", "\n", "\u0003", "\u0004"].includes(keys)

/** Searches an index of the project by meaning. What git ignores is not in it. */
export const indexSearch: Tool = (_, { at }) => ({ actions: [{ kind: "search", path: at("."), isOfGit: true }] })

export const fetchOf = (text: string): Action => {
  const url = readUrl(text)
  return {
    kind: "fetch",
    to: url === undefined ? { service: "anyone" } : { host: hostOf(url), port: url.port, url: text, redirects: true }
  }
}

export const fetching: Tool = taking(Schema.Struct({ url: maybeText }), ({ url = "" }) => [fetchOf(url)])

/**
 * A second model reads the page and the agent's prompt, and could be told to put the one into a link for the other.
 * So its answer vouches for links only while the agent has read no stranger's text.
 */
export const summarised =
  (fetch: Tool): Tool =>
  (input, place) => ({ ...fetch(input, place), givesPage: "unless misled" })
