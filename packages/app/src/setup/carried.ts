/** The settings of a remote entry that a command's entry has no key for. They move, as JSON, into one variable. */

import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Struct from "effect/Struct"
import { parseJson, textField } from "../model/json.js"
import { type Edit, insertAfter, parseConfig } from "./ConfigText.js"
import type { ServerEntry } from "./entries.js"
import type { KeyPath } from "./Syntax.js"

export const CARRIED_VARIABLE = "HIGHWATER_ENTRY"

const text = Schema.optional(Schema.String)
const scopes = Schema.optional(Schema.Union(Schema.String, Schema.Array(Schema.String)))

const Carried = Schema.Struct({
  headersHelper: text,
  /** Claude Code's, VS Code's and Gemini CLI's. */
  oauth: Schema.optional(
    Schema.Struct({
      enabled: Schema.optional(Schema.Literal(true)),
      clientId: text,
      clientSecret: text,
      callbackPort: Schema.optional(Schema.Int),
      redirectUri: text,
      scopes
    })
  ),
  /** Cursor's. */
  auth: Schema.optional(Schema.Struct({ CLIENT_ID: text, CLIENT_SECRET: text, scopes }))
})
export type Carried = typeof Carried.Type

const decode = (value: unknown): Carried | undefined =>
  Option.getOrUndefined(
    Schema.decodeUnknownOption(Carried)(value, { onExcessProperty: "error", propertyOrder: "original" })
  )

export const readCarried = (json: string | undefined): Carried | undefined => decode(parseJson(json ?? ""))

export const carriedIn = ({ all }: ServerEntry): Carried | undefined =>
  readCarried(textField(all, "env", CARRIED_VARIABLE))

const SIGN_IN_KEYS = ["oauth", "auth", "oauth_resource", "scopes", "authProviderType", "targetAudience"]

/** An entry's own sign-in settings, whether it is wrapped or not. */
export const signInOf = (entry: ServerEntry): Carried | undefined =>
  carriedIn(entry) ?? decode(Struct.pick(entry.all, "oauth", "auth"))

/**
 * Where Claude Code runs a helper, and with what. A user's helper must not run in a project, whose files a relative
 * path would then name. A project's helper is a stranger's command, and gets no credentials.
 */
const helperFlags = ({ file, path: [first, project = ""] }: ServerEntry): Array<string> | undefined => {
  if (Path.basename(file) === ".mcp.json") return ["--headers-dir", Path.dirname(file), "--withhold-credentials"]
  if (Path.basename(file) !== ".claude.json") return undefined
  return ["--headers-dir", first === "projects" ? project : "${CLAUDE_CONFIG_DIR:-~/.claude}"]
}

interface Carrying {
  readonly keys: ReadonlyArray<string>
  /** The variable's value, if there is anything to carry. */
  readonly text: string | undefined
  readonly flags: ReadonlyArray<string>
}

/** What to move, or why the entry must be left. */
export const carry = (entry: ServerEntry): Either.Either<Carrying, string> => {
  const { all, file } = entry
  // Codex derives its callback address in a way of its own, so its clients' registrations would not fit.
  const foreign = SIGN_IN_KEYS.find((key) => key in all && (/\.toml$/i.test(file) || !decode({ [key]: all[key] })))
  if (foreign !== undefined) return Either.left(`its "${foreign}" sets up a sign-in that only its client can do`)
  const forHelper = "headersHelper" in all ? helperFlags(entry) : []
  const keys = Object.keys(all).filter((key) => Object.hasOwn(Carried.fields, key))
  const carried = decode(Struct.pick(all, ...keys))
  if (forHelper === undefined || carried === undefined)
    return Either.left('its "headersHelper" is not one that Claude Code runs; wrap it by hand with `run --url`')
  return Either.right({
    keys,
    // A client expands variables in this value, which would paste them into the helper's shell line.
    text: keys.length === 0 ? undefined : JSON.stringify(carried).replaceAll("$", "\\u0024"),
    flags: forHelper.length === 0 ? [] : ["--entry-env", CARRIED_VARIABLE, ...forHelper]
  })
}

const setJson =
  (path: KeyPath, value: unknown): Edit =>
  ({ file, text, syntax, properties }) => {
    const [start, end] = properties.findLast((each) => each.path.join("\0") === path.join("\0"))?.value ?? [0, 0]
    return parseConfig(file, text.slice(0, start) + JSON.stringify(value) + text.slice(end), syntax)
  }

/** Writes the settings back, after this key of their entry. */
export const restore = (after: KeyPath, carried: Carried): Array<Edit> =>
  Object.entries(carried)
    .toReversed()
    .flatMap(([key, value]) => [insertAfter(after, key, ""), setJson([...after.slice(0, -1), key], value)])
