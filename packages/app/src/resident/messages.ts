/**
 * What a hook or a launcher asks of the resident, in a form that a shell can write. A request is words, as words.ts reads them.
 * The leading ones are the caller's directory, its process, its Node, and a hook's event.
 */

import type { HookResponse } from "../exec/terms.js"

/** The resident takes every setting from this, and none from its own process. */
export interface Caller {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly environment: Readonly<Record<string, string>>
  readonly pid: number
  readonly node: string
}

/** No JSON has a zero byte, and none has the one that takes its place. */
export const writeRequest = ({ argv, cwd, environment, pid, node }: Caller, event: string): string => {
  const variables = Object.entries(environment).map(([name, value]) => `${name}=${value}`)
  return [cwd, pid, node, event.replaceAll("\0", "\x01"), argv.length, ...argv, ...variables, "", ""].join("\0")
}

/** Neither text has such a character, since one is JSON and the other is made printable. */
const END = "\x01"

export const writeResponse = ({ status, stdout, stderr }: HookResponse): string =>
  `${status}${[stdout, stderr].map((text) => text.replaceAll(END, " ") + END).join("")}`

/** Undefined while it is not whole. */
export const readResponse = (text: string): HookResponse | undefined => {
  const [stdout = "", stderr = "", rest] = text.slice(1).split(END)
  return rest === undefined ? undefined : { status: text.startsWith("0") ? 0 : 2, stdout, stderr }
}
