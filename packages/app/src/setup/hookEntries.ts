/** Our entries in a client's hook settings, beside the person's own. */

import * as Path from "node:path"
import * as Either from "effect/Either"
import type { JSONPath } from "jsonc-parser"
import { findNode, withFoundNode } from "../adapters/hooks/orders.js"
import { ENVIRONMENT_FLAG } from "../adapters/hooks/terms.js"
import { HOOK_SECONDS, type HookSetup } from "../clients/Client.js"
import type { Disk } from "../model/Disk.js"
import { editJson } from "../model/editJson.js"
import { canonicalJson, field, listField, textField } from "../model/json.js"
import { shellLine, shellWord } from "../model/printable.js"
import { ConfigError, type ConfigText, errorAt, parseConfig } from "./ConfigText.js"
import type { Launcher } from "./wrapping.js"

/** The key of a client's shell prefix in its settings. */
type PrefixKey = readonly [string, string]

const GONE =
  "highwater or its Node has moved, so every tool is blocked. Install highwater again if it is gone, and run: highwater init"

export const isOurs = (group: unknown): boolean =>
  listField(group, "hooks").some((handler) => /highwater(\.cjs)?'? hook /.test(textField(handler, "command") ?? ""))

/**
 * Node starts with no variables, since one such as NODE_OPTIONS would change what it runs, and reads the client's from
 * a pipe. A client runs the call when its hook ends in any way but status 2 with a message, so the shell turns every
 * failure into that.
 */
export const hookCommand = (
  name: string,
  { command, flags }: Launcher,
  home: string,
  disk: Disk
): ((event: string) => string) => {
  const [timeout] = ["/usr/bin/timeout", "/bin/timeout"].filter(disk.exists)
  const words = [
    "/usr/bin/env",
    "-i",
    ...(timeout === undefined ? [] : [timeout, "-s", "KILL", String(HOOK_SECONDS - 5)]),
    ...command,
    "hook",
    name,
    ...(flags.includes("--home") ? [] : ["--home", home]),
    ...flags,
    `--${ENVIRONMENT_FLAG}`,
    "3"
  ]
  const [node, bin] = command
  const isByPath = Path.isAbsolute(node) && Path.isAbsolute(bin)
  const hook = `{ /usr/bin/env -0 | { exec ${isByPath ? withFoundNode(words, node) : shellLine(words)} 3<&0 <&4; }; } 4<&0 || { echo 'highwater could not guard this, so it is blocked. Run: highwater doctor' >&2; exit 2; }`
  if (!isByPath) return () => hook
  // Every tool is blocked until that is mended, so a prompt can pass, unless it may bring a file in unseen.
  const ifGone = `[ -x "$n" ] && [ -f ${shellWord(bin)} ] || grep -q @ || { echo ${shellWord(JSON.stringify({ systemMessage: GONE }))}; exit 0; };`
  return (event) =>
    [findNode(node), ...(/^(SessionStart|UserPromptSubmit|BeforeAgent)$/.test(event) ? [ifGone] : []), hook].join(" ")
}

const edited = (config: ConfigText, path: JSONPath, value: unknown): Either.Either<ConfigText, ConfigError> => {
  const [, mark = "", text = ""] = /^(\uFEFF?)(.*)$/s.exec(config.text) ?? []
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
  const formattingOptions = {
    insertSpaces: !indent.includes("\t"),
    tabSize: indent.includes("\t") ? 1 : indent.length,
    eol: text.includes("\r\n") ? "\r\n" : "\n"
  }
  return Either.try({
    try: () => mark + editJson(text, path, value, formattingOptions) + (text === "" ? "\n" : ""),
    catch: () =>
      errorAt(
        config,
        path.slice(0, 2).map(String),
        `${path.slice(0, 2).join(".")} is not in the form that the client documents`
      )
  }).pipe(Either.flatMap((after) => parseConfig(config.file, after, config.syntax)))
}

const ourIndex = (config: ConfigText, event: string): number => listField(config.data, "hooks", event).findIndex(isOurs)

/** A shell prefix of the person's own stays. */
export const withHooks = (
  config: ConfigText,
  setup: HookSetup,
  commandFor: (event: string) => string,
  prefix: { readonly key: PrefixKey; readonly path: string } | undefined
): Either.Either<ConfigText, ConfigError> =>
  Either.gen(function* () {
    let current = config
    for (const event of setup.events) {
      const [group, index] = [
        { hooks: [{ type: "command", command: commandFor(event), ...setup.handler(event) }] },
        ourIndex(current, event)
      ]
      const groups = field(current.data, "hooks", event)
      const isAlone = listField(listField(current.data, "hooks", event)[index], "hooks").length === 1
      if (listField(current.data, "hooks", event).some((each) => canonicalJson(each) === canonicalJson(group))) continue
      current = yield* groups === undefined
        ? edited(current, ["hooks", event], [group])
        : edited(current, ["hooks", event, isAlone ? index : -1], group)
    }
    if (prefix === undefined) return current
    const given = textField(current.data, ...prefix.key) ?? "/shell-prefix"
    return given !== prefix.path && given.endsWith("/shell-prefix")
      ? yield* edited(current, [...prefix.key], prefix.path)
      : current
  })

/** Takes a value out, or the highest container that would be left empty. */
const without = (config: ConfigText, path: JSONPath): Either.Either<ConfigText, ConfigError> => {
  const parent = path
    .slice(0, -1)
    .reduce<unknown>(
      (value, key) => (Array.isArray(value) ? value[Number(key)] : field(value, String(key))),
      config.data
    )
  return path.length > 1 && Object.keys(Object(parent)).length === 1
    ? without(config, path.slice(0, -1))
    : edited(config, path, undefined)
}

export const withoutHooks = (
  config: ConfigText,
  { events }: HookSetup,
  prefixKey: PrefixKey | undefined
): Either.Either<ConfigText, ConfigError> =>
  Either.gen(function* () {
    let current = config
    for (const event of events)
      for (let index; (index = ourIndex(current, event)) >= 0;) {
        // The person may have put a handler of their own into our group.
        const handlers = listField(listField(current.data, "hooks", event)[index], "hooks")
        current = yield* without(
          current,
          handlers.length === 1
            ? ["hooks", event, index]
            : ["hooks", event, index, "hooks", handlers.findIndex((each) => isOurs({ hooks: [each] }))]
        )
      }
    return prefixKey && textField(current.data, ...prefixKey)?.endsWith("/shell-prefix")
      ? yield* without(current, [...prefixKey])
      : current
  })

export const installedCommand = (data: unknown, event: string): string | undefined =>
  listField(data, "hooks", event)
    .filter((group) => isOurs(group) && /^(\*|\.\*|)$/.test(textField(group, "matcher") ?? ""))
    .flatMap((group) => listField(group, "hooks").flatMap((handler) => textField(handler, "command") ?? []))
    .find((command) => command.includes("highwater"))
