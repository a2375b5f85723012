/** Every program that the reader knows. */

import { describeProcessProgram, PROCESS_PROGRAMS } from "./exceptions.js"
import { gh } from "./gh.js"
import { git } from "./git.js"
import { LOCAL_PROGRAMS } from "./localPrograms.js"
import { NETWORK_PROGRAMS } from "./networkPrograms.js"
import { escapes, OTHER_PROGRAMS, unknownProgram } from "./otherPrograms.js"
import type { Describe } from "./Run.js"
import { TEXT_PROGRAMS } from "./textPrograms.js"

const ALL: ReadonlyArray<readonly [string, Describe]> = [
  ...LOCAL_PROGRAMS,
  ...TEXT_PROGRAMS,
  ...NETWORK_PROGRAMS,
  ...OTHER_PROGRAMS,
  [PROCESS_PROGRAMS.join(" "), describeProcessProgram],
  ["git", git],
  ["gh", gh]
]
const BY_NAME = new Map(ALL.flatMap(([names, describe]) => names.split(" ").map((name) => [name, describe] as const)))

export const isKnownProgram = (name: string): boolean => BY_NAME.has(name)

export const describerOf = (name: string, trusted: ReadonlyArray<string>): Describe =>
  trusted.includes(name) && name !== "sudo" ? escapes : (BY_NAME.get(name) ?? unknownProgram)

/** Whether it passes lines on whole, so that each still stands under its file's name. */
export const keepsLines = ([name = "", ...args]: ReadonlyArray<string>): boolean => {
  if (/^(head|tail)$/.test(name)) return !args.some((word) => /^-(\w*c|-bytes)/.test(word))
  if (/^(grep|rg)$/.test(name)) return !args.some((word) => /^-(\w*[or]|-only|-replace)/.test(word))
  if (name === "sed") return args.length === 2 && args[0] === "-n" && /^[\d,]+p$/.test(args[1] ?? "")
  return /^(cat|sort|uniq|wc)$/.test(name) && !args.some((word) => /^-\w*[on]|^--o/.test(word))
}
