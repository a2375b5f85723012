/** The two lists of programs that may run outside a sandbox in every state. A test holds each row against the real program. */

import type { Doings } from "./Findings.js"
import { parseOptions } from "./options.js"
import { type Describe, isComputed, programName } from "./Run.js"
import { optionsOf } from "./tables/programs.js"

/** These see or signal this machine's processes, which a sandbox hides. */
export const PROCESS_PROGRAMS = ["ps", "pgrep", "lsof", "kill", "pkill", "killall"]

/** These only read the files that they name. */
export const READING_PROGRAMS = ["cat", "head", "tail", "nl", "wc", "ls", "stat", "pwd", "echo", "true"]

const SIGNAL = /^-(SIG)?(HUP|INT|QUIT|KILL|TERM|USR[12]|STOP|CONT)$/
const COLUMNS =
  /^((p?pid|pgid|uid|user|comm|command|cmd|args|stat|state|tty|l?start|e?times?|rss|vsz|[%p]cpu|[%p]mem|ni|nlwp)=?(,|$))+$/

/** Where ps cannot read its options in one style it tries BSD's, in which an "e" shows each environment. */
const ps: Describe = (run) => {
  const args = run.args.map((word, index) => (index === 0 ? word.replace(/^(?=[auxwfjl]+o?$)/, "-") : word))
  const { operands, has, values } = parseOptions(run, optionsOf("ps"), args)
  const isUsual =
    operands.every((word) => /^\d+$/.test(word) && !has("-e")) &&
    values("-o").every((columns) => COLUMNS.test(columns)) &&
    values("-p --pid --ppid").every((ids) => /^[\d,\uE001]+$/.test(ids)) &&
    (!has("-e") || /^-e[fF]?w*(o [\w%=,]+)?( -o [\w%=,]+)?( --sort[= ][-+]?[\w%]+)?$/.test(args.join(" ")))
  // Its words may turn out to be usual when it starts.
  if (isUsual || args.some(isComputed)) run.needs("processes")
  if (isUsual) return
  run.opaque(args.some(isComputed) ? "computed" : "steered", "ps may show the environment of processes")
  if (run.args.some((word) => /^-?[a-zA-Z]*[eE][a-zA-Z]*$/.test(word) && !COLUMNS.test(word) && word !== "-ef"))
    run.act({ kind: "credential", what: "the environment of processes", isIncidental: true })
}

export const describeProcessProgram: Describe = (run) => {
  if (run.name === "ps") return ps(run)
  const args = run.args.filter((word) => !run.name.includes("kill") || !SIGNAL.test(word))
  const { operands } = parseOptions(run, optionsOf(run.name), args)
  if (run.name === "lsof" && operands.some((word) => /^\+(?![dD]$)/.test(word)))
    run.opaque("steered", "lsof has an option that is not known")
  // lsof would look a host's name up.
  else if (run.name === "lsof" && args.some((word) => word.includes("@")))
    run.opaque("steered", "lsof is given a host's name")
  run.needs("processes")
}

const hasOnly = ({ programs }: Doings, names: ReadonlyArray<string>): boolean =>
  [...programs].every((name) => names.includes(programName(name)))

export const needsOnlyProcesses = (doings: Doings): boolean =>
  doings.needs.has("processes") &&
  doings.actions.length === 0 &&
  hasOnly(doings, [...PROCESS_PROGRAMS, "xargs", "timeout"])

/** Whether a line does nothing but these. With `mayRead`, it may read files too, if each of its words is literal. */
export const isSpared = (command: string, all: ReadonlyArray<Doings>, mayRead: boolean): boolean => {
  if (/[$`*?[{<>]|(?<!&)&(?!&)/.test(command.replace(/'[^'"\\]*'|2>&1|2?> ?\/dev\/null\b/g, ""))) return false
  const onlyReads = (doings: Doings): boolean =>
    hasOnly(doings, mayRead ? READING_PROGRAMS : []) &&
    doings.actions.every((action) => mayRead && (action.kind === "read" || action.kind === "list"))
  return (mayRead || all.some(needsOnlyProcesses)) && all.every((each) => needsOnlyProcesses(each) || onlyReads(each))
}

const WRAPPERS = ["env", "timeout", "xargs", "nohup", "time", "nice"]

/** Whether more than the program itself would leave the sandbox with it. */
export const escapesWithMore = (doings: Doings): boolean => {
  const escaping = doings.actions.flatMap((action) => (action.kind === "escape" ? action.program : []))
  return (
    escaping.length > 0 &&
    (!hasOnly(doings, [...escaping, ...WRAPPERS]) ||
      doings.actions.some((action) => action.kind === "opaque" && action.cause !== "computed"))
  )
}
