/** One command with its words: a builtin that changes the shell, or a program. */

import * as Path from "node:path"
import { isLoopback } from "../classify/host.js"
import { tidy } from "../classify/path.js"
import { type Directories, Findings } from "./Findings.js"
import { describerOf, keepsLines } from "./programs.js"
import { ENVIRONMENT, FOUND, isComputed, programName, type Run, UNKNOWN } from "./Run.js"
import { isHarmlessSetting, REAL_CREDENTIALS, SECRETS_WANTED, steersPrograms } from "./variables.js"

export interface Shell {
  readonly directories: Directories
  /** UNKNOWN stands for a value that the line has computed. */
  readonly variables: ReadonlyMap<string, string>
}

/** Where a command's input comes from, and where its output goes. */
export interface Plumbing {
  readonly isShown: boolean
  readonly hasInput: boolean
  /** Set if the input is this command's alone, and not that of a loop or a group around it. */
  readonly isFed?: boolean | undefined
  readonly input: ReadonlyArray<string> | undefined
  /** The index of the first action whose data may be in the pipeline. */
  readonly since: number
}

export interface Invocation extends Plumbing {
  readonly findings: Findings
  readonly directories: Directories
  readonly readScript: (text: string, directories: Directories) => void
}

/** A file that takes a pipeline's data keeps the label of what the pipeline read or fetched. */
export const save = (findings: Findings, word: string, directories: Directories, since: number): void => {
  const [sources, before] = [
    findings.actions.slice(Math.max(since, findings.actions.length - 200)),
    findings.actions.length
  ]
  findings.use("write", word, directories)
  for (const written of findings.actions.slice(before)) {
    if (written.kind !== "write") continue
    for (const source of sources) {
      if ((source.kind === "read" && !source.isGuess) || (source.kind === "search" && source.below !== undefined))
        findings.act({ kind: "copy", from: source.path, path: written.path, isFiltered: true })
      const isFetch =
        source.kind === "fetch" && !("directory" in source.to) && !("host" in source.to && isLoopback(source.to.host))
      if (isFetch || source.kind === "connect") findings.act({ kind: "download", path: written.path })
    }
  }
}

const entered = (findings: Findings, word: string, directories: Directories): Directories =>
  isComputed(word) || (directories === undefined && !word.startsWith("/"))
    ? undefined
    : findings.paths(word, directories)

/** Follows a program, and gives the words that it prints if they are known. */
export const invoke = (
  [first = "", ...args]: ReadonlyArray<string>,
  invocation: Invocation
): ReadonlyArray<string> | undefined => {
  const { findings, isShown, hasInput, input, since } = invocation
  const name = programName(first)
  let printed: ReadonlyArray<string> | undefined =
    /^(sort|uniq|head|tail)$/.test(name) && input?.[0]?.startsWith(FOUND) && keepsLines([name, ...args])
      ? input
      : undefined
  const runIn = (directories: Directories): Run => ({
    name: isComputed(name) ? "a computed name" : name,
    args,
    userHome: findings.userHome,
    isShown,
    hasInput,
    input,
    remotes: findings.remotes,
    paths: (word) => findings.paths(word, directories),
    use: (role, word, below) => findings.use(role, word, directories, below),
    mention: (word) => findings.mention(word, directories),
    copy: (from, to) => {
      if (from.startsWith(FOUND) || /^\/(dev|proc)\//.test(to) || isComputed(to))
        findings.use("read", from, directories)
      for (const source of findings.paths(from, directories))
        for (const path of findings.paths(to, directories)) findings.act({ kind: "copy", from: source, path })
      if (findings.paths(from, directories).length === 0) findings.use("write", to, directories)
    },
    save: (word) => save(findings, word, directories, since),
    isDirectory: (word) => entered(findings, word, directories)?.some((path) => findings.isDirectory(path)) ?? false,
    act: (action) => findings.act(action),
    opaque: (cause, why) => findings.opaque(cause, why),
    prints: (words) => void (printed = words),
    start: (words, directory) => {
      findings.programs--
      printed = invoke(words, {
        ...invocation,
        directories: directory === undefined ? directories : entered(findings, directory, directories)
      })
      if (/^(xargs|find)$/.test(name)) printed = undefined
    },
    startScript: (text) => invocation.readScript(text, directories),
    within: (directory) => runIn(entered(findings, directory, directories)),
    usesGit: (use) => {
      for (const path of findings.paths(".", directories)) findings.current.git.push({ ...use, directory: tidy(path) })
    },
    installs: (manager, registry) => {
      for (const directory of directories ?? ["/"]) findings.current.installs.push({ directory, manager, registry })
    },
    needs: (need) => void findings.current.needs.add(need),
    givesPage: () => {
      findings.pages++
    }
  })
  findings.programs++
  findings.current.programs.add(first)
  for (const directory of invocation.directories ?? ["/"])
    findings.current.calls.push({ directory, words: [first, ...args] })
  describerOf(name, findings.trustedPrograms)(runIn(invocation.directories))
  return printed
}

export const withVariable = (shell: Shell, name: string, value: string | undefined): Shell => {
  const variables = new Map(shell.variables)
  if (value === undefined || isComputed(value)) variables.delete(name)
  else variables.set(name, value)
  return { ...shell, variables }
}

/** What the shell is after a builtin that changes it, on success and on failure. Undefined for any other command. */
export const runBuiltin = (
  [name = "", ...args]: ReadonlyArray<string>,
  shell: Shell,
  findings: Findings
): readonly [Shell, Shell] | undefined => {
  const both = (after: Shell): readonly [Shell, Shell] => [after, after]
  const operands = args.filter((word) => !word.startsWith("-"))
  switch (name) {
    case "cd":
    case "pushd":
    case "popd": {
      const [target = shell.variables.get("HOME") ?? UNKNOWN, extra] = args.filter((word) => word !== "--")
      const isPlain = name !== "popd" && extra === undefined && !/^[-+]/.test(target)
      const directories = isPlain
        ? entered(findings, target, shell.directories)?.map((path) => Path.resolve(path))
        : undefined
      for (const path of directories ?? []) findings.act({ kind: "list", path })
      const after = { ...shell, directories }
      return [after, directories?.every((path) => findings.staysDirectory(path)) ? after : shell]
    }
    case "export":
    case "declare":
    case "typeset":
    case "local":
    case "readonly":
      if (operands.length === 0 || args.includes("-p")) findings.act(ENVIRONMENT)
      if (args.includes(SECRETS_WANTED)) findings.act(REAL_CREDENTIALS)
      if (name !== "export" || args.some((word) => /^-(?!p$)/.test(word)))
        findings.opaque("steered", `${name} may change what a variable does`)
      return both(
        operands.reduce((before, word) => {
          const [variable = "", value] = word.split(/=(.*)/s)
          if (!isHarmlessSetting(variable, value ?? UNKNOWN))
            findings.opaque("steered", `the variable ${variable} may change what a program does`)
          return value === undefined
            ? before
            : withVariable(before, variable.replace(/\W.*/s, ""), /^\w+$/.test(variable) ? value : undefined)
        }, shell)
      )
    case "read":
    case "unset":
      if (
        operands.some((word) =>
          /^[a-z_]/i.test(word) ? !/^\w+$/.test(word) || steersPrograms(word) : isComputed(word)
        )
      )
        findings.opaque("steered", `${name} may change what a program does`)
      return both([...operands, "REPLY"].reduce((before, word) => withVariable(before, word, undefined), shell))
    case "set":
      if (args.length === 0) findings.act(ENVIRONMENT)
      if (!args.every((word) => /^([-+][euxov]+|pipefail|errexit|nounset|xtrace)$/.test(word)))
        findings.opaque("steered", "set may change how the shell reads the rest")
      return both(shell)
    default:
      return undefined
  }
}

const OF_SHELL = new Set(
  `. source eval exec command builtin trap alias unalias shopt let mapfile readarray getopts enable hash bind complete fc printf
  test [ wait jobs disown exit return type : ulimit umask shift echo pwd true false break continue
  setopt unsetopt emulate autoload zmodload unfunction rehash
  nvm sdk conda pyenv rbenv workon deactivate`.split(/\s+/)
)

/** The builtins, and the usual functions that change the shell. Neither can be started apart from it. */
export const isOfShell = (name: string): boolean => OF_SHELL.has(name) || isComputed(name)
