/** Our entries in a client's hook settings, beside the person's own. */

import * as Either from "effect/Either"
import { HOOK_SECONDS, type HookSetup } from "../clients/Client.js"
import { findNode } from "../exec/shellPrefix.js"
import { HOOK_END, HOOK_START } from "../exec/terms.js"
import type { Disk } from "../model/Disk.js"
import { handlersOf, isOurCommand } from "../model/HookSettings.js"
import { canonicalJson, field, listField, parseJson, textField } from "../model/json.js"
import { shellLine, shellWord } from "../model/printable.js"
import type { ConfigError, ConfigText } from "./ConfigText.js"
import { edited, without } from "./editSettings.js"
import type { Launcher } from "./wrapping.js"

/** The key of a client's shell prefix in its settings. */
type PrefixKey = readonly [string, string]

const GONE =
  "highwater or its Node has moved, so every tool is blocked. Install highwater again if it is gone, and run: highwater init"

const isOurHandler = (handler: unknown): boolean => isOurCommand(textField(handler, "command"))

const isOurs = (entry: unknown): boolean => handlersOf(entry).some(isOurHandler)

const BLOCK = '{ echo "highwater could not guard this, so it is blocked. Run: highwater doctor" >&2; exit 2; }'

/** Where GNU's has a name of its own, as from Ubuntu 25.10 on, `timeout` looks only every 100 ms whether its command has ended. */
const GNU_TIMEOUT = "/usr/bin/gnutimeout"
const TIMEOUTS = [GNU_TIMEOUT, "/usr/bin/timeout", "/bin/timeout"]

/** Whether a hook's command was written before the system's `timeout` became the slow one. */
export const hasSlowTimeout = (command: string, disk: Disk): boolean =>
  command.includes("/bin/timeout -s ") && disk.exists(GNU_TIMEOUT)

/** Whether a hook's command has the form that `hookCommand` gives. */
export const isShellProof = (command: string): boolean => command.startsWith(HOOK_START) && command.endsWith(HOOK_END)

/**
 * A client runs the call when its hook ends in any way but status 2 with a message, so the script turns every failure
 * into that. /bin/sh runs it, since some clients use the login shell, and zsh and fish would read it differently.
 */
export const hookCommand = (
  name: string,
  { command: [node, bin], flags }: Launcher,
  home: string,
  disk: Disk
): ((event: string) => string) => {
  const [timeout] = TIMEOUTS.filter(disk.exists)
  const limit = timeout === undefined ? "" : `${timeout} -s KILL ${HOOK_SECONDS - 5} `
  const hook = `${limit}/bin/sh "\${1%/*}/hook.sh" "$n" "$@" || ${BLOCK}`
  const words = [bin, "hook", name, ...(flags.includes("--home") ? [] : ["--home", home]), ...flags]
  // Every tool is blocked until that is mended, so a prompt can pass, unless it may bring a file in unseen.
  const ifGone = `[ -x "$n" ] && [ -f "$1" ] || grep -q @ || { echo ${JSON.stringify(JSON.stringify({ systemMessage: GONE }))}; exit 0; };`
  return (event) => {
    const script = [
      findNode(node),
      ...(/^(SessionStart|UserPromptSubmit|BeforeAgent)$/.test(event) ? [ifGone] : []),
      hook
    ]
    return `${HOOK_START}${shellWord(script.join(" "))} sh ${shellLine(words)}${HOOK_END}`
  }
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
    let current =
      setup.isFlat && field(config.data, "version") === undefined ? yield* edited(config, ["version"], 1) : config
    for (const event of setup.events) {
      const handler = { command: commandFor(event), ...setup.handler(event) }
      const [group, index] = [setup.isFlat ? handler : { hooks: [handler] }, ourIndex(current, event)]
      const groups = listField(current.data, "hooks", event)
      if (groups.some((each) => canonicalJson(each) === canonicalJson(group))) continue
      const handlers = handlersOf(groups[index])
      // The person may have put a handler of their own into our group, and a matcher on it.
      const isShared = handlers.length > 1
      if (isShared && field(groups[index], "matcher") === undefined) {
        const at = handlers.findIndex(isOurHandler)
        if (canonicalJson(handlers[at]) !== canonicalJson(handler))
          current = yield* edited(current, ["hooks", event, index, "hooks", at], handler)
      } else if (field(current.data, "hooks", event) === undefined)
        current = yield* edited(current, ["hooks", event], [group])
      else current = yield* edited(current, ["hooks", event, isShared ? -1 : index], group)
    }
    if (prefix === undefined) return current
    const given = textField(current.data, ...prefix.key) ?? "/shell-prefix"
    return given !== prefix.path && given.endsWith("/shell-prefix")
      ? yield* edited(current, [...prefix.key], prefix.path)
      : current
  })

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
        const handlers = handlersOf(listField(current.data, "hooks", event)[index])
        current = yield* without(
          current,
          handlers.length === 1
            ? ["hooks", event, index]
            : ["hooks", event, index, "hooks", handlers.findIndex(isOurHandler)]
        )
      }
    return prefixKey && textField(current.data, ...prefixKey)?.endsWith("/shell-prefix")
      ? yield* without(current, [...prefixKey])
      : current
  })

const MARKER = "\0"

/** The command that a plugin was written with, if it is whole. */
const commandIn = (text: string, plugin: (command: string) => string): string | undefined => {
  const [before = "", after = ""] = plugin(MARKER).split(JSON.stringify(MARKER))
  const command = text.startsWith(before) && text.endsWith(after) && parseJson(text.slice(before.length, -after.length))
  return typeof command === "string" ? command : undefined
}

export const installedCommand = (
  { plugin }: HookSetup,
  { text, data }: { readonly text: string; readonly data: unknown },
  event: string
): string | undefined =>
  plugin === undefined
    ? listField(data, "hooks", event)
        .filter((entry) => /^(\*|\.\*|)$/.test(textField(entry, "matcher") ?? ""))
        .flatMap(handlersOf)
        .map((handler) => textField(handler, "command"))
        .find(isOurCommand)
    : commandIn(text, plugin)
