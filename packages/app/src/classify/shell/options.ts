/** Reads a program's arguments as getopt does, by a table of its options. */

import { isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"

/** Each is a list of options with spaces between, such as "-n --lines". */
export interface Options {
  /** Take a value that is only text. */
  readonly values?: string
  /** Take a file that is read, or written. */
  readonly reads?: string
  readonly writes?: string
  /** Run something, or change where the program sends. */
  readonly runs?: string
  /** If given, these are all of its other options, and one that is not listed makes the command opaque. */
  readonly flags?: string
  /** Its options end at the first operand, as a wrapper's do. */
  readonly ordered?: boolean
}

export interface Parsed {
  readonly operands: ReadonlyArray<string>
  /** How many of the operands stand before "--". */
  readonly dashes: number | undefined
  readonly has: (options: string) => boolean
  readonly values: (options: string) => Array<string>
}

const listed = (options: string | undefined): Array<string> => options?.split(/\s+/) ?? []

export const parseOptions = (run: Run, options: Options, args = run.args): Parsed => {
  const [reads, writes, runs, flags] = [
    listed(options.reads),
    listed(options.writes),
    listed(options.runs),
    listed(options.flags)
  ]
  const valued = [...listed(options.values), ...reads, ...writes]
  const given: Array<readonly [string, string | undefined]> = []
  const operands: Array<string> = []
  let dashes: number | undefined
  const isDelicate = reads.length + writes.length + runs.length + flags.length > 0
  const take = (name: string, value?: string): void => {
    given.push([name, value])
    if (runs.includes(name)) run.opaque("steered", `${run.name} ${name} can run a program or change where it sends`)
    else if (flags.length > 0 && !flags.includes(name) && !valued.includes(name))
      run.opaque("steered", `${run.name} ${name} is not a known option`)
    if (value === undefined) return
    if (writes.includes(name)) run.save(value)
    // The value of an option that is not listed may be a file, as in `diff --from-file=.env`.
    else if (reads.includes(name) || (!valued.includes(name) && !isComputed(value))) run.use("read", value)
  }
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? ""
    const isOver = dashes !== undefined || (options.ordered === true && operands.length > 0)
    if (isDelicate && !isOver && (word.startsWith(UNKNOWN) || word.includes(UNKNOWN_WORDS)))
      run.opaque("computed", `an argument of ${run.name} is computed`)
    if (isOver || !/^-./s.test(word)) operands.push(word)
    else if (word === "--") dashes = operands.length
    else if (word.startsWith("--")) {
      const [written = "", value] = word.split(/=(.*)/s)
      if (isComputed(written)) run.opaque("computed", `an option of ${run.name} is computed`)
      // A long option may be cut short, and the worst that it could then be counts.
      const isExact = [...valued, ...runs, ...flags].includes(written)
      const name = (!isExact && [...runs, ...writes, ...reads].find((known) => known.startsWith(written))) || written
      const takesNext =
        value === undefined &&
        valued.includes(name) &&
        (isExact || !/^--(no-)?(ignore|exclude|file|output)s?$/.test(written))
      take(name, takesNext ? args[++at] : value)
      if (takesNext && args[at]?.includes(UNKNOWN_WORDS) && isDelicate)
        run.opaque("computed", `an argument of ${run.name} is computed`)
    } else {
      for (let index = 1; index < word.length; index++) {
        const name = `-${word[index]}`
        if (!/[\w#@:?]/.test(name)) {
          if (isDelicate || isComputed(word) || /[./]/.test(word))
            run.opaque("steered", `${run.name} has an option that cannot be read`)
          break
        }
        const value = valued.includes(name) ? word.slice(index + 1) || args[++at] : undefined
        take(name, value)
        if (value?.includes(UNKNOWN_WORDS) && isDelicate)
          run.opaque("computed", `an argument of ${run.name} is computed`)
        if (valued.includes(name)) break
      }
    }
  }
  const among = (names: string) => given.filter(([name]) => listed(names).includes(name))
  return {
    operands,
    dashes,
    has: (names) => among(names).length > 0,
    values: (names) => among(names).flatMap(([, value]) => value ?? [])
  }
}
