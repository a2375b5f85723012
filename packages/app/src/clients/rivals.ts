/** A client runs the command of only one hook's rewrite. So another hook that may rewrite could undo ours. */

import { parse } from "jsonc-parser"
import { readShell } from "../classify/shell/readShell.js"
import type { Surroundings } from "../model/Disk.js"
import { listField, textField } from "../model/json.js"

/** Only a command that is plain, and has no way to print such an answer, is known not to. */
const mayRewrite = (command: string | undefined, { machine, disk }: Surroundings): boolean =>
  command === undefined ||
  /hookSpecific|updatedInput|["']tool_input/.test(command) ||
  readShell(command, { cwd: machine.cwd, variables: { HOME: machine.userHome }, disk }).actions.some(
    ({ kind }) => kind === "opaque" || kind === "escape" || kind === "read"
  )

const matches = (matcher: string | undefined, tool: string): boolean =>
  !/^[\w|]+$/.test(matcher ?? "") || (matcher ?? "").split("|").some((name) => tool.includes(name))

const isOurs = (command: string | undefined): boolean => /highwater(\.cjs)?'? hook /.test(command ?? "")

export interface Hooked {
  readonly event: string
  readonly tool: string
  /** Set if the last hook's rewrite wins, so that those before ours do no harm. */
  readonly lastWins?: boolean
}

export const rivalIn = (
  files: ReadonlyArray<string>,
  { event, tool, lastWins }: Hooked,
  around: Surroundings
): string | undefined => {
  const hooks = files.flatMap((file) =>
    listField(parse(around.disk.text(file).replace(/^\uFEFF/, "")), "hooks", event)
      .filter((group) => matches(textField(group, "matcher"), tool))
      .flatMap((group) =>
        listField(group, "hooks").map((handler) => ({ file, command: textField(handler, "command") }))
      )
  )
  const later = hooks.slice(lastWins ? hooks.findLastIndex(({ command }) => isOurs(command)) + 1 : 0)
  return later.filter(({ command }) => !isOurs(command) && mayRewrite(command, around))[0]?.file
}
