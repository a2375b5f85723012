/** The script through which Claude Code starts each command, each hook and each server. */

import type { ShellPrefix } from "../clients/Client.js"
import { runFolder } from "../host/notes.js"
import type { Surroundings } from "../model/Disk.js"
import { shellWord } from "../model/printable.js"
import { CONFINED, confineWords, type Where } from "./orders.js"
import { HOOK_END, HOOK_START, NOT_CONFINED, NOT_RUN } from "./terms.js"

const SHUT_OUT = `${NOT_CONFINED}: Claude Code's own sandbox is on, by a setting that highwater cannot find. Turn it off, or set sandbox.enabled to true in your own settings.json so that highwater knows.`

/**
 * Shell text that sets $n to Node. If it has moved, that is another version in the same place, or else the system's. The
 * PATH is not searched, since a sandbox may have written to it.
 */
export const findNode = (node: string): string => {
  const [, before, after] = /^(.*\/v?)\d+\.\d+\.\d+(\/.*)$/.exec(node) ?? []
  const versions = before === undefined || after === undefined ? "" : ` ${shellWord(before)}[2-9]*${shellWord(after)}`
  return `n=${shellWord(node)}; [ -x "$n" ] || for m in /usr/bin/node /usr/local/bin/node /opt/homebrew/bin/node${versions}; do [ -x "$m" ] && n=$m; done;`
}

/** The mark of a script that lets nothing run free for want of an order. */
const EDITION = "# Edition 2: whatever has no order is confined."

/** Whether an earlier init wrote this script. Such a one runs the person's hooks and a skill's commands free. */
export const isOutdatedPrefix = (text: string): boolean =>
  text.includes("# Written by highwater init") && !text.includes(EDITION)

/**
 * The client still matches the person's own rules against the command itself. Our own hooks and the client's servers are
 * told apart here, since they must start without the resident. A tool's script ends with the client's own words.
 */
export const prefixScript = (prefix: ShellPrefix, where: Where, around: Surroundings): string => {
  const { node } = around.machine
  const [orders, conversation] = [shellWord(runFolder(where.home, "orders")), `"$${prefix.conversationVariable}"`]
  const confine = confineWords(where, around).map((word) => (word === node ? '"$n"' : shellWord(word)))
  return `#!/bin/sh
# Written by highwater init, for ${prefix.variable}.
${EDITION}
case $1 in
${shellWord(HOOK_START)}*${shellWord(HOOK_END)}) exec /bin/sh -c "$1" ;;
*"eval "*"pwd -P >| "*)
  # Inside the client's own sandbox, ours cannot start and the resident is out of reach.
  if [ -n "$${prefix.sandboxVariable}" ] && [ ! -w ${shellWord(where.home)} ]; then
    for order in ${orders}/${conversation}.*.${CONFINED}; do
      [ -e "$order" ] || continue
      echo ${shellWord(SHUT_OUT)} >&2
      exit ${NOT_RUN}
    done
    case $1 in *snapshot-zsh-*) exec zsh -c "$1" ;; esac
    exec bash -c "$1"
  fi ;;
*)
  # A server, and nothing else that the client starts, is told which conversation launched it.
  case $${prefix.serverVariable} in *"\${${prefix.conversationVariable}:-none}"*) exec bash -c "$1" ;; esac ;;
esac
${findNode(node)}
exec ${confine.join(" ")} --script "$1"
`
}
