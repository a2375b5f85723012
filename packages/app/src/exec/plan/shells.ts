/** A command runs in the shell that its client would have used, and so does each program that is started apart from it. */

import type { Action } from "../../model/Action.js"
import { shellWord } from "../../model/printable.js"
import { SED_FOR_ZSH } from "../../sandbox/standIns/sed.js"
import type { ShellReading } from "../../shell/readShell.js"
import { isComputed } from "../../shell/Run.js"

export interface ClientShell {
  readonly name: "bash" | "zsh"
  /** The file from which Claude Code's shell takes its functions and aliases. */
  readonly snapshot?: string | undefined
}

export const BASH: ClientShell = { name: "bash" }

/** Neither reads a start-up file, which in the private home would be a script's. */
export const shellWords = ({ name }: ClientShell): Array<string> => [name, name === "zsh" ? "-f" : "--norc"]

/** zsh takes no function from its variables. */
export const withFunctions = ({ name }: ClientShell, command: string): string =>
  name === "zsh" && /\bsed\b/.test(command) ? `${SED_FOR_ZSH}; ${command}` : command

const takesArithmetic = ([name = "", ...args]: ReadonlyArray<string>): boolean => {
  if (name === "printf")
    return isComputed(args[0] ?? "") || args.some((word) => word.replace(/%(%|-?\d*s)/g, "").includes("%"))
  if (name === "test" || name === "[") return args.includes("-t")
  return /^(exit|return|shift|ulimit|umask)$/.test(name) && !args.every((word) => /^-?\w+$/.test(word))
}

/** A line is read as bash's. zsh can also run a value as code, by `$~x`, by an index, and wherever it wants a number. */
export const asReadBy = ({ name }: ClientShell, command: string, reading: ShellReading): ShellReading => {
  const runsValues =
    name === "zsh" &&
    (/\$[=^]*~|\$[=^+#]*[\w@*]+\[|\[\[.*-t\s|\b(break|continue) +[^\d\s;&|]/s.test(command.replaceAll("\\\n", "")) ||
      reading.shell.calls.some(({ words }) => takesArithmetic(words)))
  if (!runsValues) return reading
  const opaque: Action = { kind: "opaque", cause: "syntax", why: "zsh may run a value as code" }
  const shell = { ...reading.shell, actions: [...reading.shell.actions, opaque] }
  return { ...reading, shell, actions: [...reading.actions, opaque] }
}

/** The snapshot sets the PATH, which the line may have changed since. */
const setUp = ({ snapshot }: ClientShell): string =>
  snapshot === undefined
    ? ""
    : `highwater_path=$PATH; source ${shellWord(snapshot)} >/dev/null 2>&1 </dev/null; PATH=$highwater_path; `

/**
 * For a program with the base alone. Its words no longer show whether its name was quoted, so an alias counts only where the
 * PATH has no such program.
 */
export const asCommand = (shell: ClientShell, argv: ReadonlyArray<string>, isOnPath: boolean): Array<string> => {
  const [name = "", ...args] = argv
  const isAliased = shell.snapshot !== undefined && !isOnPath && /^\w[\w.-]*$/.test(name)
  // The quotes keep the name from being taken for an alias or a keyword.
  const call = isAliased ? `eval '${name} "$@"'` : `""${shellWord(name)} "$@"`
  return [...shellWords(shell), "-c", setUp(shell) + withFunctions(shell, call), shell.name, ...args]
}

/** Claude Code has search programs of its own under these names. */
const OF_CLIENT = /^(rg|grep|find)$/

/** For a program that has grants, or no sandbox. It takes no function from the line. */
export const asProgram = (shell: ClientShell, argv: ReadonlyArray<string>): Array<string> =>
  shell.snapshot !== undefined && OF_CLIENT.test(argv[0] ?? "")
    ? [...shellWords(shell), "-p", "-c", `${setUp(shell)}"$@"`, shell.name, ...argv]
    : [...shellWords(BASH), "-p", "-c", '"$@"', "bash", ...argv]
