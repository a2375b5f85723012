/** The lines of shell that confine.sh is sent, and runs. */

import { NOT_CONFINED, NOT_RUN } from "../exec/terms.js"
import { printable, shellLine, shellWord } from "../model/printable.js"
import type { Launch } from "../sandbox/Sandbox.js"

export const framed = (line: string): string => `${Buffer.byteLength(line)}\n${line}\0`

const printing = (text: string): string => `printf '%s\\n' ${shellWord(printable(text))} >&2`

export const telling = (text: string): string => printing(`highwater: ${text}`)

export const notConfined = (why: string): string =>
  `${printing(`${NOT_CONFINED}: ${why}. \`highwater doctor\` shows what to mend.`)}; exit ${NOT_RUN}`

export const runningFree = (argv: ReadonlyArray<string>): string => `exec ${shellLine(argv)} 8<&- 9>&-`

export const launching = ({ argv, script, handle }: Launch): string =>
  `highwater_argv=(${shellLine(argv)}) highwater_script=${shellWord(script)} highwater_handle=${shellWord(handle)}`
