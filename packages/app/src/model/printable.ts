import * as Path from "node:path"
import { inPackage, type Machine } from "./Machine.js"

/** Controls, line separators, and the invisible characters that reorder or hide text. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu

const escape = (character: string): string =>
  character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("")

/** Text from a tool or a model, made safe to show on one line. Compact JSON stays valid and keeps its meaning. */
export const printable = (text: string): string => text.replace(UNSEEN, escape)

export const printableLines = (text: string): string => text.split("\n").map(printable).join("\n")

export const clipped = (text: string, length = 120): string =>
  printable(text.length > length ? `${text.slice(0, length)}…` : text)

/** One word of a command that a person may paste into a shell. */
export const shellWord = (text: string): string => {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text
  return Path.sep === "\\" ? `"${text}"` : `'${text.replaceAll("'", `'\\''`)}'`
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

export const shellLine = (argv: ReadonlyArray<string>): string => argv.map(shellWord).join(" ")

/** An error names a page by its place in the package. A person who installed it needs the whole path. */
export const withFullDocPaths = (text: string, machine: Pick<Machine, "packageRoot">): string =>
  text.replace(/(?<=see )docs\/[\w-]+\.md/g, (page) => inPackage(machine, page))
