/** Our status line in a client's settings. One of the person's own stays. */

import * as Either from "effect/Either"
import { findNode } from "../exec/shellPrefix.js"
import { HOOK_END, HOOK_START } from "../exec/terms.js"
import { field, textField } from "../model/json.js"
import { shellLine, shellWord } from "../model/printable.js"
import type { ConfigError, ConfigText } from "./ConfigText.js"
import { edited, without } from "./editSettings.js"
import type { Launcher } from "./wrapping.js"

/** It has the form of a hook's command, so the shell prefix starts it outside the sandbox, and it needs no Node of its own. */
const commandFor = ({ command: [node, bin], flags }: Launcher, home: string): string => {
  const script = `${findNode(node)} /bin/sh "\${1%/*}/hook.sh" "$n" "$@" 2>/dev/null || echo "highwater: NOT working; run highwater doctor"`
  const words = [bin, "statusline", ...(flags.includes("--home") ? [] : ["--home", home]), ...flags]
  return `${HOOK_START}${shellWord(script)} sh ${shellLine(words)}${HOOK_END}`
}

const isOurs = (data: unknown, key: string): boolean => {
  const command = textField(data, key, "command") ?? ""
  return command.startsWith(HOOK_START) && command.endsWith(HOOK_END) && /highwater\.cjs'? statusline /.test(command)
}

/** Whether the person has a status line of their own, which does not show ours yet as far as its command tells. */
export const lacksOurs = (data: unknown, key: string): boolean =>
  field(data, key) !== undefined && !textField(data, key, "command")?.includes(" statusline")

export const withStatusLine =
  (key: string, launcher: Launcher, home: string) =>
  (config: ConfigText): Either.Either<ConfigText, ConfigError> => {
    const command = commandFor(launcher, home)
    if (field(config.data, key) === undefined) return edited(config, [key], { type: "command", command })
    return isOurs(config.data, key) && textField(config.data, key, "command") !== command
      ? edited(config, [key, "command"], command)
      : Either.right(config)
  }

export const withoutStatusLine =
  (key: string) =>
  (config: ConfigText): Either.Either<ConfigText, ConfigError> =>
    isOurs(config.data, key) ? without(config, [key]) : Either.right(config)
