/** The script through which Claude Code starts each command, each hook and each server. */

import type { ShellPrefix } from "../../clients/Client.js"
import { runFolder } from "../../gate/notes.js"
import type { Surroundings } from "../../model/Disk.js"
import { shellWord } from "../../model/printable.js"
import { confineWords, type Where } from "./orders.js"

/**
 * Shell text that sets $n to Node. If it has moved, that is another version in the same place, or else the system's. The
 * PATH is not searched, since a sandbox may have written to it.
 */
export const findNode = (node: string): string => {
  const [, before, after] = /^(.*\/v?)\d+\.\d+\.\d+(\/.*)$/.exec(node) ?? []
  const versions = before === undefined || after === undefined ? "" : ` ${shellWord(before)}[2-9]*${shellWord(after)}`
  return `n=${shellWord(node)}; [ -x "$n" ] || for m in /usr/bin/node /usr/local/bin/node /opt/homebrew/bin/node${versions}; do [ -x "$m" ] && n=$m; done;`
}

/**
 * The client starts every command through this script, and still matches the person's own rules against the command
 * itself. It starts Node only while a confined command of this conversation is due.
 */
export const prefixScript = (
  { variable, conversationVariable }: ShellPrefix,
  where: Where,
  around: Surroundings
): string => `#!/bin/sh
# Written by highwater init, for ${variable}.
case $1 in *"eval "*)
  for order in ${shellWord(runFolder(where.home, "orders"))}/*"$${conversationVariable}".*; do
    [ -e "$order" ] || continue
    ${findNode(around.machine.node)}
    exec ${confineWords(where, around)
      .map((word) => (word === around.machine.node ? '"$n"' : shellWord(word)))
      .join(" ")} --script "$1"
  done
esac
case $1 in *snapshot-zsh-*) exec zsh -c "$1" ;; esac
exec bash -c "$1"
`
