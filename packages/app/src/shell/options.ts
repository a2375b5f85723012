/** Reads a program's arguments as getopt does, by a table of its options. One that the table lacks makes it opaque. */

import { isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"

/** Each is a list with spaces between, such as "-nc --lines", where "-nc" stands for -n and -c. */
export interface Options {
  /** Take no word after them. A long one may still be given a value, as in `--color=auto`. */
  readonly flags?: string
  /** Take a value only in their own word, as in `-uno`. */
  readonly attached?: string
  /** Take a value that is only text. */
  readonly values?: string
  /** Take a file that is read, or written. */
  readonly reads?: string
  readonly writes?: string
  /** Its options end at the first operand, as a wrapper's do. */
  readonly ordered?: boolean
  /** Set if no option of the program names a file or a program, so that a computed word is no danger. */
  readonly isInert?: boolean
}

export interface Parsed {
  readonly operands: ReadonlyArray<string>
  /** How many of the operands stand before "--". */
  readonly dashes: number | undefined
  readonly has: (options: string) => boolean
  readonly values: (options: string) => Array<string>
}

const lists = new Map<string, ReadonlySet<string>>()

export const listed = (options = ""): ReadonlySet<string> => {
  const names =
    lists.get(options) ??
    new Set(
      (options.match(/\S+/g) ?? []).flatMap((word) =>
        word.startsWith("--") ? [word] : Array.from(word.slice(1), (letter) => `-${letter}`)
      )
    )
  lists.set(options, names)
  return names
}

export const parseOptions = (run: Run, options: Options, args = run.args): Parsed => {
  const among = (kind: "flags" | "attached" | "values" | "reads" | "writes", name: string): boolean =>
    listed(options[kind]).has(name)
  const takesValue = (name: string): boolean => among("values", name) || among("reads", name) || among("writes", name)
  const given: Array<readonly [string, string | undefined]> = []
  const operands: Array<string> = []
  let dashes: number | undefined
  const computed = (): unknown => options.isInert || run.opaque("computed", `an argument of ${run.name} is computed`)
  const take = (name: string, value?: string): void => {
    given.push([name, value])
    const isKnown = takesValue(name) || among("flags", name) || among("attached", name) || name === "--help"
    if (isComputed(name)) run.opaque("computed", `an option of ${run.name} is computed`)
    else if (!isKnown) run.opaque("steered", `${run.name} ${name.slice(0, 80)} is not a known option`)
    if (value === undefined) return
    if (value.includes(UNKNOWN_WORDS)) computed()
    if (among("writes", name)) run.save(value)
    else if (among("reads", name)) run.use("read", value)
    else if (!isKnown) run.mention(value)
  }
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? ""
    const isOver = dashes !== undefined || (options.ordered === true && operands.length > 0)
    if (!isOver && (word.startsWith(UNKNOWN) || word.includes(UNKNOWN_WORDS))) computed()
    if (isOver || !/^-./s.test(word)) operands.push(word)
    else if (word === "--") dashes = operands.length
    else if (word.startsWith("--")) {
      const [name = "", value] = word.split(/=(.*)/s)
      take(name, value ?? (takesValue(name) ? args[++at] : undefined))
    } else
      for (let index = 1; index < word.length; index++) {
        const [name, rest] = [`-${word[index]}`, word.slice(index + 1)]
        const value = takesValue(name) ? rest || args[++at] : among("attached", name) ? rest : undefined
        take(name, value)
        if (value !== undefined) break
      }
  }
  const named = (names: string) => given.filter(([name]) => listed(names).has(name))
  return {
    operands,
    dashes,
    has: (names) => named(names).length > 0,
    values: (names) => named(names).flatMap(([, value]) => value ?? [])
  }
}
