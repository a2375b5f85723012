/** What a person's hook may do and still run none of the project's code. */

import * as Path from "node:path"
import { isOpaque } from "../model/Action.js"
import type { Doings, Part } from "./Findings.js"

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/))

/** These tell the person something, and load nothing from the folder that they run in. */
const NOTIFIERS = words(`notify-send dunstify kdialog zenity terminal-notifier osascript wsl-notify-send.exe
  afplay aplay paplay pw-play play ffplay canberra-gtk-play beep say espeak espeak-ng spd-say tput logger`)

/** No argument makes one of these start another program. */
const PASSIVE = words(`curl jq cat head tail cut tr wc grep tee date basename dirname mkdir touch
  echo printf test [ command cd read exit true false :`)

const isFromOwnText = (name: string, line: string): boolean => name !== "osascript" || /^\S*osascript\s+-e\s/.test(line)

/** Whether it can start no program but its own. `line` is the text from where it starts. */
export const startsNothing = (doings: Doings | Part, line: string): boolean => {
  const names = [...doings.programs].map((program) => Path.basename(program))
  const causes = doings.actions.flatMap((action) => (action.kind === "opaque" ? [action.cause] : []))
  if (doings.actions.some(({ kind }) => kind === "escape")) return false
  if (!doings.actions.some(isOpaque)) return true
  if (names.length > 0 && names.every((name) => NOTIFIERS.has(name) && isFromOwnText(name, line)))
    return causes.every((cause) => cause === "unknown" || cause === "computed")
  // The reader takes an address in a variable for an option that it does not know.
  const isSent = names.join() === "curl" && "at" in doings && !doings.hasAssignments && causes.includes("computed")
  return (
    names.every((name) => PASSIVE.has(name)) &&
    causes.every((cause) => cause === "computed" || (isSent && cause === "steered"))
  )
}

/** The file that it runs as a script, if it does nothing else and names that by its whole path. */
export const scriptOf = ({ programs, actions }: Doings, line: string): string | undefined => {
  const [program = "", other] = programs
  if (other !== undefined || actions.some((action) => action.kind === "opaque" && action.cause !== "unknown"))
    return undefined
  if (Path.isAbsolute(program)) return program
  const [first] = actions
  return /^(ba)?sh\s+"?(~|\$HOME|\$\{HOME\})?\//.test(line) && first?.kind === "list" ? first.path : undefined
}
