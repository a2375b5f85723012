/** The servers in a config file. */

import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import { field, isObject, type JsonObject } from "../model/json.js"
import { ConfigError, type ConfigText, errorAt } from "./ConfigText.js"
import type { KeyPath } from "./Syntax.js"

const Texts = Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String }))
const text = Schema.optional(Schema.String)

const Fields = Schema.Struct({
  type: text,
  command: text,
  args: Schema.optional(Schema.Array(Schema.String)),
  url: text,
  httpUrl: text,
  headers: Texts,
  http_headers: Texts,
  env_http_headers: Texts,
  bearer_token_env_var: text
})

export interface ServerEntry {
  readonly file: string
  readonly name: string
  readonly path: KeyPath
  readonly fields: typeof Fields.Type
  /** With the keys that init does not read. */
  readonly all: JsonObject
}

/** The keys below which a file lists servers. Claude Code keeps some for each project. */
const serverLists = (data: unknown): Array<KeyPath> => {
  const projects = field(data, "projects")
  return [
    ["mcpServers"],
    ["servers"],
    ["mcp_servers"],
    ...Object.keys(isObject(projects) ? projects : {}).map((name) => ["projects", name, "mcpServers"])
  ]
}

const entryAt = (config: ConfigText, path: KeyPath, name: string): Either.Either<ServerEntry, ConfigError> => {
  const all = field(config.data, ...path)
  if (!isObject(all)) return Either.left(errorAt(config, path, `the server ${name} is not an object`))
  return Either.mapBoth(Schema.decodeUnknownEither(Fields)(all), {
    onRight: (fields) => ({ file: config.file, name, path, fields, all }),
    // Only the key is named, since the value may be a credential.
    onLeft: (error) => {
      const key = String(ArrayFormatter.formatErrorSync(error)[0]?.path[0])
      const expected = key === "args" ? "a list of texts" : key.endsWith("headers") ? "an object of texts" : "a text"
      return errorAt(config, [...path, key], `"${key}" of the server ${name} must be ${expected}`)
    }
  })
}

export const entriesIn = (config: ConfigText): Either.Either<Array<ServerEntry>, ConfigError> =>
  Either.all(
    serverLists(config.data).flatMap((path) => {
      const servers = field(config.data, ...path) ?? {}
      if (!isObject(servers))
        return [Either.left(errorAt(config, path, `"${path.at(-1)}" must be an object of servers by name`))]
      return Object.keys(servers).map((name) => entryAt(config, [...path, name], name))
    })
  )

export const argvOf = ({ fields: { command, args = [] } }: ServerEntry): Array<string> =>
  command === undefined ? [] : [command, ...args]

export interface Wrapping {
  /** run's own arguments. */
  readonly flags: ReadonlyArray<string>
  /** The server's command, or nothing for a remote one. */
  readonly inner: ReadonlyArray<string>
}

/** Set if the entry runs `highwater run`, whether init or a person wrote that. */
export const wrappingOf = (entry: ServerEntry): Wrapping | undefined => {
  const argv = argvOf(entry)
  const run = argv.findIndex(
    (word, index) => word === "run" && /(^|[\\/])highwater(@[^\\/]+|\.cjs|\.cmd|\.git)?$/.test(argv[index - 1] ?? "")
  )
  const dashes = argv.indexOf("--", run)
  if (run < 0) return undefined
  return dashes < 0
    ? { flags: argv.slice(run + 1), inner: [] }
    : { flags: argv.slice(run + 1, dashes), inner: argv.slice(dashes + 1) }
}

export const flagValues = ({ flags }: Wrapping, flag: string): Array<string> =>
  flags.flatMap((word, index) =>
    flags[index - 1] === flag ? [word] : word.startsWith(`${flag}=`) ? [word.slice(flag.length + 1)] : []
  )

/** The value of one of a wrapper's flags. */
export const flagOf = (entry: ServerEntry, flag: string): string | undefined => {
  const wrapping = wrappingOf(entry)
  return wrapping && flagValues(wrapping, flag).at(-1)
}

/** Cursor splits arguments at spaces, so its --entry writes a space as %20. */
export const entryWord = (key: string, client: string | undefined): string =>
  client === "cursor" ? key.replaceAll(" ", "%20") : key

export const entryKey = (word: string, client: string | undefined): string =>
  client === "cursor" ? word.replaceAll("%20", " ") : word
