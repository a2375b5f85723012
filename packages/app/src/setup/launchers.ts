/** Programs that only prepare an environment, and then start the command that they are given. */

import * as Either from "effect/Either"
import { type Command, parse, type Statement } from "unbash"

export type Words = ReadonlyArray<string>

/** What follows these switches and flags. It stops at any other flag, since that could change what runs. */
export const afterFlags = (words: Words, switches: RegExp, valued = /^$/): Words => {
  const [word] = words
  if (word === undefined) return words
  if (switches.test(word)) return afterFlags(words.slice(1), switches, valued)
  return valued.test(word.replace(/=.*/s, ""))
    ? afterFlags(words.slice(word.includes("=") ? 1 : 2), switches, valued)
    : words
}

const commandsIn = (node: Statement | Statement["command"]): Array<Command | undefined> => {
  if (node.type === "Statement") return node.background ? [undefined] : commandsIn(node.command)
  if (node.type === "AndOr" && !node.operators.includes("||")) return node.commands.flatMap(commandsIn)
  return [node.type === "Command" ? node : undefined]
}

const onlyPrepares = (command: Command | undefined): boolean =>
  command !== undefined && /^(|export|unset|set|cd|source|\.)$/.test(command.name?.value ?? "")

/** A shell line's last command, if all before it only prepare. In a pipeline, another program would be the server. */
const lastCommandOf = (line: string): Words => {
  const script = Either.getOrUndefined(Either.try(() => parse(line)))
  const commands = script === undefined || script.errors?.length ? [] : script.commands.flatMap(commandsIn)
  const last = commands.pop()
  return last?.name === undefined || !commands.every(onlyPrepares)
    ? []
    : [last.name, ...last.suffix].flatMap((word) => (word.type === "Word" ? [word.value] : []))
}

const afterDashes = (args: Words): Words => (args.includes("--") ? args.slice(args.indexOf("--") + 1) : [])

const LAUNCHERS: ReadonlyArray<readonly [program: RegExp, inner: (args: Words) => Words]> = [
  [/^cmd$/, (args) => (args.some((word) => /^\/c$/i.test(word)) ? afterFlags(args, /^\/[cdsq]$/i) : [])],
  [/^(env|cross-env)$/, (args) => afterFlags(args, /^(\w+=|(-i?|--|--ignore-environment)$)/, /^(-u|--unset)$/)],
  [/^(exec|command|nohup)$/, (args) => args],
  [/^wsl$/, (args) => afterFlags(args, /^(-e|--exec|--)$/, /^(-[du]|--(distribution|user|cd))$/)],
  [/^(op|dotenvx?|doppler|mise|infisical|aws-vault|bws|chamber|teller|devbox|flox)$/, afterDashes],
  [/^env(mcp|-cmd)$/, (args) => afterFlags(args, /^--$/, /^(-[ef]|--(env-)?file)$/)],
  [/^envchain$/, (args) => args.slice(1)],
  [/^direnv$/, ([verb, , ...inner]) => (verb === "exec" ? inner : [])],
  [/^sops$/, ([verb, , line = ""]) => (verb === "exec-env" ? lastCommandOf(line) : [])],
  [
    /^(ba|z|da)?sh$/,
    (args) => {
      const [flag = "", line = ""] = afterFlags(args, /^(-[eilu]+|--login)$/)
      return /^-[eilu]*c$/.test(flag) ? lastCommandOf(line) : []
    }
  ]
]

/** The command that a launcher starts, which is empty if that cannot be told. Undefined for any other program. */
export const launchedBy = (program: string, args: Words): Words | undefined =>
  LAUNCHERS.find(([name]) => name.test(program))?.[1](args)
