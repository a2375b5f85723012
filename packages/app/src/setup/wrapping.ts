/** The edits that put highwater before a server, and those that take it away. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import { commandWords } from "../classify/commandWords.js"
import { isVersioned } from "../classify/lastingPath.js"
import { HOOK_CLIENTS } from "../clients/index.js"
import { field, isObject } from "../model/json.js"
import { CARRIED_VARIABLE, carriedIn, carry, restore } from "./carried.js"
import { dropFirst, type Edit, insertAfter, prepend, remove, rename, setItem, setValue } from "./ConfigText.js"
import { argvOf, entryWord, flagOf, flagValues, type ServerEntry, type Wrapping, wrappingOf } from "./entries.js"

export interface Launcher {
  /** Node and the bin, by absolute path: a desktop client's PATH may hold neither. */
  readonly command: readonly [string, string]
  /** What run needs besides --name and --client. */
  readonly flags: ReadonlyArray<string>
}

/** Whether a program that a config names is there. */
export type Exists = (path: string) => boolean

/** The edits, or why the server is left as it is. */
export type Change = Either.Either<ReadonlyArray<Edit>, string>

const HEADER_VARIABLE = "HIGHWATER_HEADER_"

export const urlOf = ({ fields }: ServerEntry): string | undefined => fields.httpUrl ?? fields.url

const wrapRemote = (entry: ServerEntry, client: SessionId, node: string, run: ReadonlyArray<string>): Change => {
  const { path, fields, all } = entry
  const url = urlOf(entry)
  const urlKey = fields.httpUrl === undefined ? "url" : "httpUrl"
  const headersKey = fields.http_headers === undefined ? "headers" : "http_headers"
  const headers = Object.keys(fields[headersKey] ?? {})
  const bearer = fields.bearer_token_env_var
  const inherited = Object.entries(fields.env_http_headers ?? {})
  if (url === undefined) return Either.left("it has neither a command nor a URL")
  if (fields.type === "ws" || !/^(https?:\/\/[^/@]*(\/|$)|\$)/i.test(url))
    return Either.left("its address is no plain http or https URL")
  const carrying = carry(entry)
  if (Either.isLeft(carrying)) return Either.left(carrying.left)
  const carried = carrying.right
  const other = ["env", "args", "env_vars", "http_headers_helper", "bearer_token"].find((key) => key in all)
  if (other !== undefined) return Either.left(`it has "${other}" beside its URL; wrap it by hand with \`run --url\``)

  // Each value stays where it stands, with its ${…} variables, and becomes a variable of the wrapper's.
  const variables = headers.map((header, index) => [header, `${HEADER_VARIABLE}${index + 1}`] as const)
  const args = [
    ...run,
    "--url",
    url,
    // Gemini CLI tries both transports for a `url` with no type, and the flag tells an undo to write that key again.
    ...(fields.type === "sse"
      ? ["--transport", "sse"]
      : client === "gemini" && urlKey === "url" && fields.type === undefined
        ? ["--transport", "auto"]
        : []),
    ...variables.flatMap(([header, variable]) => ["--header-env", `${header}=${variable}`]),
    // Codex leaves a header out when its variable is not set.
    ...inherited.flatMap(([header, variable]) => ["--optional-header-env", `${header}=${variable}`]),
    ...(bearer === undefined ? [] : ["--bearer-env", bearer]),
    ...carried.flags
  ]
  const passedOn = [...inherited.map(([, variable]) => variable), ...(bearer === undefined ? [] : [bearer])]
  const addVariable = (text: string): Edit => {
    const [, last] = variables.at(-1) ?? []
    if (last !== undefined) return insertAfter([...path, "env", last], CARRIED_VARIABLE, text)
    return fields[headersKey] === undefined
      ? insertAfter([...path, urlKey], "env", { [CARRIED_VARIABLE]: text })
      : setValue([...path, "env"], { [CARRIED_VARIABLE]: text })
  }
  return Either.right([
    ...(fields.type === undefined ? [] : [setValue([...path, "type"], "stdio")]),
    ...variables.map(([header, variable]) => rename([...path, headersKey, header], variable)),
    ...(fields[headersKey] === undefined ? [] : [rename([...path, headersKey], "env")]),
    ...(carried.text === undefined ? [] : [addVariable(carried.text)]),
    ...["env_http_headers", "bearer_token_env_var", ...carried.keys]
      .filter((key) => key in all)
      .map((key) => remove([...path, key])),
    ...(passedOn.length === 0 ? [] : [insertAfter([...path, urlKey], "env_vars", passedOn)]),
    insertAfter([...path, urlKey], "args", args),
    setValue([...path, urlKey], node),
    rename([...path, urlKey], "command")
  ])
}

/** A hook knows a server by its key, so a wrapper of another name must be told that. */
const entryFlag = ({ name: key }: ServerEntry, known: string | undefined, client: SessionId): Array<string> => {
  const word = entryWord(key, client)
  return known === key || known === word || !HOOK_CLIENTS.some(({ name }) => name === client) ? [] : ["--entry", word]
}

export const wrap = (
  entry: ServerEntry,
  name: string,
  client: SessionId,
  { command: [node, bin], flags: given }: Launcher,
  exists: Exists
): Change => {
  const { path, fields } = entry
  if (client === "cursor" && [node, bin, ...given].some((word) => word.includes(" "))) {
    return Either.left("Cursor splits arguments at spaces, and the path of Node, of highwater or of its home holds one")
  }
  if (entry.all.sandboxEnabled === true)
    return Either.left("it runs in VS Code's sandbox, where highwater could not write its journal")
  if (fields.command !== undefined && commandWords(fields.command, exists) === undefined)
    return Either.left("its command is a line for a shell; give it as a command and args")
  const flags = [...given, ...entryFlag(entry, name, client)]
  const run = [bin, "run", "--name", name, "--client", client, ...flags]
  if (fields.command === undefined) return wrapRemote(entry, client, node, run)
  // --client comes first where the empty list was the person's own, so that unwrapping knows to leave it.
  const words = [
    ...(fields.args?.length === 0 ? [bin, "run", "--client", client, "--name", name, ...flags] : run),
    "--",
    fields.command
  ]
  return Either.right([
    fields.args === undefined ? insertAfter([...path, "command"], "args", words) : prepend([...path, "args"], words),
    setValue([...path, "command"], node)
  ])
}

const unwrapRemote = (entry: ServerEntry, wrapping: Wrapping, client: SessionId, url: string): Change => {
  const { path, fields, all } = entry
  const carried = carriedIn(entry)
  const [transport] = flagValues(wrapping, "--transport")
  const pairs = ["--header-env", "--optional-header-env"]
    .flatMap((flag) => flagValues(wrapping, flag))
    .map((pair) => pair.split("="))
  const [inherited, own] = Arr.partition(pairs, ([, variable = ""]) => field(all, "env", variable) !== undefined)
  const [bearer] = flagValues(wrapping, "--bearer-env")
  const isCodex = client === "codex"
  const envHoldsMore =
    Object.keys(isObject(all.env) ? all.env : {}).length !== own.length + (carried === undefined ? 0 : 1)
  if (
    ["--header", "--headers-helper"].some((flag) => flagValues(wrapping, flag).length > 0) ||
    envHoldsMore ||
    (!isCodex && (inherited.length > 0 || bearer !== undefined))
  ) {
    return Either.left("its headers or variables are not as init writes them; unwrap it by hand")
  }
  const command = [...path, "command"]
  const keepsEnv = "env" in all && (carried === undefined || own.length > 0)
  return Either.right([
    ...(fields.type === undefined ? [] : [setValue([...path, "type"], transport === "sse" ? "sse" : "http")]),
    ...own.map(([header = "", variable = ""]) => rename([...path, "env", variable], header)),
    ...(carried === undefined ? [] : [remove([...path, "env", ...(keepsEnv ? [CARRIED_VARIABLE] : [])])]),
    ...(keepsEnv ? [rename([...path, "env"], isCodex ? "http_headers" : "headers")] : []),
    ...restore(command, carried ?? {}),
    ...["args", "env_vars"].filter((key) => key in all).map((key) => remove([...path, key])),
    ...(inherited.length === 0
      ? []
      : [
          insertAfter(
            command,
            "env_http_headers",
            Object.fromEntries(inherited.map(([header = "", variable = ""]) => [header, variable]))
          )
        ]),
    ...(bearer === undefined ? [] : [insertAfter(command, "bearer_token_env_var", bearer)]),
    setValue(command, url),
    rename(command, client === "gemini" && fields.type === undefined && transport === undefined ? "httpUrl" : "url")
  ])
}

export const unwrap = (entry: ServerEntry, wrapping: Wrapping, client: SessionId): Change => {
  const [command, ...args] = wrapping.inner
  const [url] = flagValues(wrapping, "--url")
  if (command === undefined)
    return url === undefined ? Either.left("it names no server") : unwrapRemote(entry, wrapping, client, url)
  const list = [...entry.path, "args"]
  return Either.right([
    args.length === 0 && wrapping.flags[0] !== "--client"
      ? remove(list)
      : dropFirst(list, (entry.fields.args?.length ?? 0) - args.length),
    setValue([...entry.path, "command"], command)
  ])
}

/** A client that shares `.mcp.json` with others must share their session too. */
export const strayClient = (entry: ServerEntry, owner: SessionId): SessionId | undefined => {
  const client = flagOf(entry, "--client")
  return owner === "claude-code" && (client === "vscode" || client === "copilot") ? SessionId(client) : undefined
}

const missingEntryFlag = (entry: ServerEntry, owner: SessionId): Array<string> =>
  entryFlag(entry, flagOf(entry, "--entry") ?? flagOf(entry, "--name") ?? entry.name, owner)

/** Each word is written over another, so that the list keeps its comments and line breaks. */
const addEntryFlag = (entry: ServerEntry, owner: SessionId): ReadonlyArray<Edit> => {
  const [list, args, flag] = [[...entry.path, "args"], entry.fields.args ?? [], missingEntryFlag(entry, owner)]
  const [, key] = flag
  if (key === undefined) return []
  const end = args.length - (wrappingOf(entry)?.inner.length ?? 0)
  const flags = args.slice(0, args[end - 1] === "--" ? end - 1 : end)
  if (flags.includes("--entry")) return [setItem(list, flags.lastIndexOf("--entry") + 1, key)]
  return [prepend(list, flag), ...[...flags, ...flag].map((word, index) => setItem(list, index, word))]
}

/** What is wrong with a wrapper that init wrote. */
export const faultIn = (entry: ServerEntry, owner: SessionId, exists: Exists): string | undefined => {
  const isGone = (path = ""): boolean => Path.isAbsolute(path) && !exists(path)
  const [node, bin] = argvOf(entry)
  const gone = bin?.endsWith("highwater.cjs") ? [node, bin].find(isGone) : undefined
  if (gone !== undefined) return `${gone} no longer exists`
  if (strayClient(entry, owner) !== undefined)
    return "it has another session than the servers of .mcp.json, which the same client reads"
  return missingEntryFlag(entry, owner).length > 0
    ? "the hooks know it by its key, and its wrapper has another name and no --entry with that key"
    : undefined
}

/** What will go wrong with a wrapper that works today. */
export const comingFaultIn = (entry: ServerEntry): string | undefined => {
  const [node = "", bin] = argvOf(entry)
  return bin?.endsWith("highwater.cjs") && isVersioned(node) ? `the next upgrade of Node removes ${node}` : undefined
}

export const repair = (
  entry: ServerEntry,
  owner: SessionId,
  { command: [node, bin] }: Launcher
): ReadonlyArray<Edit> => {
  const {
    path,
    fields: { args = [] }
  } = entry
  return [
    ...addEntryFlag(entry, owner),
    ...(args[0]?.endsWith("highwater.cjs")
      ? [setValue([...path, "command"], node), setItem([...path, "args"], 0, bin)]
      : []),
    ...(strayClient(entry, owner) && args.includes("--client")
      ? [setItem([...path, "args"], args.indexOf("--client") + 1, owner)]
      : [])
  ]
}
