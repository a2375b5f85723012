/** A client runs the command of only one hook's rewrite. So another hook that may rewrite could undo ours. */

import type { Surroundings } from "../model/Disk.js"
import { handlersOf, isOurCommand } from "../model/HookSettings.js"
import { listField, textField } from "../model/json.js"
import { readShell } from "../shell/readShell.js"
import { settingsIn } from "./folders.js"

/** Only a command that is plain, and has no way to print such an answer, is known not to. */
const mayRewrite = (command: string | undefined, { machine, disk }: Surroundings): boolean =>
  command === undefined ||
  /hookSpecific|updated_?input|modifiedArgs|["']tool_input/i.test(command) ||
  readShell(command, { cwd: machine.cwd, variables: { HOME: machine.userHome }, disk }).actions.some(
    ({ kind }) => kind === "opaque" || kind === "escape" || kind === "read"
  )

const matches = (matcher = "", tool: string | undefined): boolean =>
  tool === undefined ||
  !/^[\w|]+$/.test(matcher) ||
  matcher.split("|").some((name) => tool.toLowerCase().includes(name.toLowerCase()))

export interface Hooked {
  readonly events: ReadonlyArray<string>
  /** The shell's name. Absent if the client heeds no matcher. */
  readonly tool?: string
  /** Set if the last hook's rewrite wins, so that those before ours do no harm. */
  readonly lastWins?: boolean
}

export const rivalIn = (
  files: ReadonlyArray<string>,
  { events, tool, lastWins }: Hooked,
  around: Surroundings
): string | undefined => {
  const hooks = files.flatMap((file) =>
    events
      .flatMap((event) => listField(settingsIn(file, around.disk), "hooks", event))
      .filter((entry) => matches(textField(entry, "matcher"), tool))
      .flatMap(handlersOf)
      .map((handler) => ({ file, command: textField(handler, "bash") ?? textField(handler, "command") }))
  )
  const later = hooks.slice(lastWins ? hooks.findLastIndex(({ command }) => isOurCommand(command)) + 1 : 0)
  return later.filter(({ command }) => !isOurCommand(command) && mayRewrite(command, around))[0]?.file
}
