/** Reads a shell command for what it reads, writes and sends. Whatever is not certain is opaque. Nothing is run. */

import * as Either from "effect/Either"
import {
  type Command,
  type CompoundList,
  parse,
  type ParsedScript,
  type Redirection,
  type Statement,
  type TestExpression,
  type Word
} from "unbash"
import type { Action } from "../model/Action.js"
import { type Directories, type Doings, Findings, type Folders, noDoings, type Part } from "./Findings.js"
import { forbiddenIn } from "./otherPrograms.js"
import { keepsLines } from "./programs.js"
import { isComputed, UNKNOWN } from "./Run.js"
import { invoke, isOfShell, type Plumbing, runBuiltin, save, type Shell, withVariable } from "./simpleCommand.js"
import {
  isHarmlessSetting,
  isShellsTable,
  namesCredential,
  REAL_CREDENTIALS,
  SECRETS_WANTED,
  steersPrograms
} from "./variables.js"
import { type Expander, expandWord, isPlainArithmetic, withoutQualifiers } from "./words.js"

export interface Start {
  readonly disk: Folders
  readonly cwd: string
  readonly trustedPrograms?: ReadonlyArray<string> | undefined
  /** The variables whose values are known, such as HOME. */
  readonly variables: Readonly<Record<string, string | undefined>>
}

export interface ShellReading {
  readonly actions: ReadonlyArray<Action>
  /** The programs that can be started apart, and what is left to the shell. */
  readonly parts: ReadonlyArray<Part>
  readonly shell: Doings
  /** Those among the shell's actions that list a folder to match a pattern. */
  readonly globs: ReadonlyArray<Action>
  readonly wantsUnconfined: boolean
  readonly givesPage: boolean
  /** The directories that it may leave its shell in, if it succeeds. */
  readonly endsIn: Directories
}

export const LIMITS = { characters: 256 * 1024, commands: 2000, depth: 32, actions: 5000 }

type Node = Statement | Statement["command"] | CompoundList
/** The shell after success, after failure, and what was printed. */
type Outcome = readonly [Shell, Shell, (ReadonlyArray<string> | undefined)?]

class PastLimit extends Error {}

const merge = (...shells: readonly [Shell, ...ReadonlyArray<Shell>]): Shell =>
  shells.reduce((a, b) => {
    if (a === b) return a
    const directories = a.directories && b.directories && [...new Set([...a.directories, ...b.directories])]
    return {
      directories: directories && directories.length <= 8 ? directories : undefined,
      variables: new Map([...a.variables].filter(([name, value]) => b.variables.get(name) === value))
    }
  })

const isSame = (a: Shell, b: Shell): boolean =>
  a.variables.size === b.variables.size && a.directories?.length === b.directories?.length

class Reader {
  readonly findings: Findings
  readonly globs: Array<Action> = []
  readonly #text: string
  readonly #start: Shell
  /** The shells at each `break` and `continue` of the loops that are open. */
  readonly #jumps: Array<Shell> = []
  /** The here-documents of the command that is being read. */
  #fed: Array<string> = []
  /** The functions that the line has defined, which only its shell can call. */
  readonly #functions = new Set<string>()
  #commands = 0
  #depth = 0
  /** Set inside a script that is not the command's own text, whose positions mean nothing there. */
  #isInner = false

  constructor(text: string, start: Start) {
    this.findings = new Findings(start.disk, start.variables.HOME ?? "~", start.trustedPrograms ?? [])
    this.#text = text
    this.#start = {
      directories: [start.cwd],
      variables: new Map(Object.entries(start.variables).flatMap(([name, value]) => (value ? [[name, value]] : [])))
    }
  }

  read(): Outcome {
    const asBash = parse(this.#text)
    const asZsh = asBash.errors?.length ? parse(withoutQualifiers(this.#text)) : asBash
    const script = asZsh.errors?.length ? asBash : asZsh
    return this.#script(script, this.#start, { isShown: true, hasInput: false, input: undefined, since: 0 })
  }

  #script(script: ParsedScript | undefined, shell: Shell, plumbing: Plumbing, isInner = false): Outcome {
    if (++this.#depth > LIMITS.depth) throw new PastLimit()
    if (script === undefined || script.errors?.length) this.findings.opaque("unread", "it cannot be parsed")
    const before = this.#isInner
    this.#isInner ||= isInner || script?.source !== undefined
    const outcome = this.#list(script?.commands ?? [], shell, plumbing)
    this.#isInner = before
    this.#depth--
    return outcome
  }

  #list(statements: ReadonlyArray<Statement>, shell: Shell, plumbing: Plumbing): Outcome {
    let outcome: Outcome = [shell, shell]
    for (const statement of statements)
      outcome = this.#node(
        statement,
        merge(outcome[0], outcome[1]),
        statements.length > 1 ? { ...plumbing, input: undefined } : plumbing
      )
    return statements.length === 1 ? outcome : [outcome[0], outcome[1]]
  }

  #expander(shell: Shell): Expander {
    const { findings } = this
    return {
      variable: (name) =>
        name === "PWD"
          ? shell.directories?.length === 1
            ? shell.directories[0]
            : undefined
          : shell.variables.get(name) === UNKNOWN
            ? undefined
            : shell.variables.get(name),
      substitute: (script, hasInput) =>
        this.#script(script, shell, {
          isShown: false,
          hasInput,
          isFed: hasInput,
          input: undefined,
          since: findings.actions.length
        })[2],
      list: (folder) =>
        folder.startsWith("/") || shell.directories
          ? findings.paths(folder, shell.directories).flatMap((path) => findings.list(path))
          : undefined,
      globs: (folder) => {
        const paths = folder.startsWith("/") || shell.directories ? findings.paths(folder, shell.directories) : []
        for (const path of paths.filter((each) => findings.isDirectory(each))) {
          const action = { kind: "list", path: path.slice(0, -1) } as const
          findings.act(action)
          if (findings.current === findings.shell) this.globs.push(action)
        }
      },
      // What the line itself put there was judged where it came from.
      showsVariable: (name) =>
        namesCredential(name) &&
        !shell.variables.has(name) &&
        findings.act({ kind: "credential", what: `the variable ${name}`, variable: name }),
      opaque: (cause, why) => findings.opaque(cause, why)
    }
  }

  /** Reads the inputs, runs the body, and then writes what it gave. */
  #redirected(
    redirects: ReadonlyArray<Redirection>,
    shell: Shell,
    outer: Plumbing,
    body: (plumbing: Plumbing) => Outcome
  ): Outcome {
    const { findings } = this
    const outputs: Array<string> = []
    let plumbing = outer
    for (const redirect of redirects) {
      const word = redirect.type === "HereDoc" ? { text: "", parts: redirect.body.parts } : redirect.target
      const targets =
        word === undefined
          ? []
          : expandWord(word, this.#expander(shell), redirect.type === "Redirect" ? "fields" : "whole")
      const { operator, descriptor } = redirect
      if (descriptor?.type === "FileDescriptorVariable") findings.opaque("syntax", "a redirection sets a variable")
      if (operator.startsWith("<")) plumbing = { ...plumbing, hasInput: true, isFed: true, input: undefined }
      // A script may come by a here-document, and its text is all that there is to look at.
      if (redirect.type === "HereDoc") this.#fed.push(redirect.body.text)
      if (redirect.type !== "Redirect") continue
      for (const target of targets
        .filter((each) => !operator.endsWith("&") || !/^(\d+-?|-)$/.test(each))
        .map((each) => (each === "-" ? "./-" : each))) {
        if (operator.startsWith("<")) findings.use("read", target, shell.directories)
        if (operator.includes(">")) outputs.push(target)
      }
    }
    const isSaved = outputs.some((target) => target !== "/dev/null")
    const outcome = body(isSaved ? { ...plumbing, isShown: false } : plumbing)
    for (const target of outputs) save(findings, target, shell.directories, outer.since)
    return redirects.length === 0
      ? outcome
      : [
          outcome[0],
          merge(outcome[1], shell),
          redirects.every(({ descriptor }) => descriptor?.type === "FileDescriptor" && descriptor.value === 2)
            ? outcome[2]
            : undefined
        ]
  }

  #partOf(command: Command, words: ReadonlyArray<string>, { isFed = false }: Plumbing): Part | undefined {
    const [name] = words
    const assignment = command.prefix.find(({ type }) => type === "Assignment")
    const first = assignment?.type === "Assignment" ? assignment : command.name
    if (name === undefined || first === undefined || this.#isInner || isOfShell(name)) return undefined
    if (this.#functions.has(name)) return undefined
    // Only the shell has its jobs, and the descriptors past the usual three.
    const needsShell =
      (name === "kill" && /\$\{?[!$]|[\s"']%|\bjobs\b/.test(this.#text)) ||
      command.args.some(({ text }) => /[<>]\(|\/dev\/fd\//.test(text))
    if (needsShell || !this.#text.startsWith(first.text, first.pos)) return undefined
    const { parts } = this.findings
    const part = parts.get(first.pos) ?? {
      ...noDoings(),
      at: first.pos,
      hasAssignments: first === assignment,
      isFed
    }
    parts.set(first.pos, part)
    return part
  }

  #command(command: Command, shell: Shell, outer: Plumbing): Outcome {
    const { findings } = this
    if (++this.#commands > LIMITS.commands || findings.actions.length > LIMITS.actions) throw new PastLimit()
    const expander = this.#expander(shell)
    const valueOf = (
      { name, value, index, append }: Extract<Command["prefix"][number], { type: "Assignment" }>,
      from: Expander
    ): string => {
      const elements = value.type === "Word" ? [] : value.elements
      // A list of paths holds no index, which could run a command.
      const isOfPaths = elements.every(({ text }) => /^(~|\.\.|"?\$HOME"?)?\//.test(text)) && elements.length > 0
      if (index !== undefined || (value.type === "ArrayValue" && (!isOfPaths || isShellsTable(name))))
        findings.opaque("syntax", "it sets an array")
      for (const word of elements) expandWord(word, from)
      const texts = value.type === "Word" ? expandWord(value, from, "whole") : []
      return value.type === "Word" && !append && index === undefined && !value.text.includes(":~")
        ? texts.join("")
        : UNKNOWN
    }
    const isTest = /^(\[|test)$/.test(command.name?.text ?? "")
    // Testing whether a variable is set does not show it.
    const words = [...(command.name ? [command.name] : []), ...command.args].flatMap((word) =>
      word.type === "Word"
        ? expandWord(word, isTest ? { ...expander, showsVariable: () => {} } : expander)
        : [`${word.name}=${valueOf(word, expander)}`]
    )
    let assigned = shell
    const settings = command.prefix.flatMap((each) => {
      if (each.type !== "Assignment") return []
      const value = valueOf(each, this.#expander(assigned))
      const isWhole = !each.append && each.index === undefined && each.value.type === "Word"
      assigned =
        isWhole && isComputed(value)
          ? { ...assigned, variables: new Map(assigned.variables).set(each.name, UNKNOWN) }
          : withVariable(assigned, each.name, value)
      return [[each.name, value] as const]
    })
    this.#fed = []
    return this.#redirected(command.redirects, shell, outer, (plumbing) => {
      const [name] = words
      const fed = this.#fed
      const outerDoings = findings.current
      const builtin = runBuiltin(words, shell, findings)
      if (builtin === undefined) findings.current = this.#partOf(command, words, plumbing) ?? outerDoings
      for (const [variable, value] of settings) {
        if (variable === "HIGHWATER_UNCONFINED" && value === "1") {
          findings.wantsUnconfined = true
          continue
        }
        const matters =
          name === undefined
            ? steersPrograms(variable)
            : !isHarmlessSetting(variable, value) && !(variable === "IFS" && name === "read")
        if (matters) findings.opaque("steered", `the variable ${variable} may change what a program does`)
      }
      if (settings.some((each) => each.join("=") === SECRETS_WANTED)) findings.act(REAL_CREDENTIALS)
      if (name === "break" || name === "continue") this.#jumps.push(shell)
      const before = findings.actions.length
      const readScript = (text: string, directories: Directories): void =>
        void this.#script(parse(text), { ...this.#start, directories }, plumbing, true)
      const isProgram = name !== undefined && builtin === undefined && name !== "break" && name !== "continue"
      const printed = isProgram
        ? invoke(words, { ...plumbing, findings, directories: shell.directories, readScript })
        : undefined
      if (name === "eval")
        readScript(
          words
            .slice(1)
            .join(" ")
            .replace(/[\uE001-\uE003]/g, "$$x"),
          shell.directories
        )
      if (/^(ba|da|z)?sh$/.test(name ?? "") && words.length === 1)
        for (const text of fed) readScript(text, shell.directories)
      if (fed.length > 0 && findings.actions.slice(before).some(({ kind }) => kind === "opaque"))
        invoke(["the script", ...fed], { ...plumbing, findings, directories: shell.directories, readScript })
      findings.current = outerDoings
      return builtin ?? (name === undefined ? [assigned, assigned] : [shell, shell, printed])
    })
  }

  #test(expression: TestExpression, shell: Shell): void {
    const expander = { ...this.#expander(shell), showsVariable: () => {} }
    const look = (word: Word): unknown => expandWord(word, expander, "whole")
    if (expression.type === "TestUnary") {
      look(expression.operand)
      if (/^-[vR]$/.test(expression.operator)) this.findings.opaque("syntax", "a test evaluates a name")
    } else if (expression.type === "TestBinary") {
      const sides = [expression.left, expression.right]
      sides.forEach(look)
      if (
        /^-(eq|ne|lt|le|gt|ge)$/.test(expression.operator) &&
        !sides.every(({ text }) => isPlainArithmetic(text, expander))
      )
        this.findings.opaque("syntax", "its arithmetic may run a command")
    } else if (expression.type === "TestLogical") for (const each of expression.operands) this.#test(each, shell)
    else this.#test(expression.type === "TestNot" ? expression.operand : expression.expression, shell)
  }

  /** Goes round until a further round can change nothing. */
  #loop(shell: Shell, round: (shell: Shell) => Shell): Outcome {
    for (let current = shell; ;) {
      const mark = this.#jumps.push(current) - 1
      const next = merge(round(current), ...this.#jumps.splice(mark))
      if (isSame(next, current)) return [next, next]
      current = next
    }
  }

  #node(node: Node, shell: Shell, plumbing: Plumbing): Outcome {
    const { findings } = this
    const after = (inner: Node, from: Shell, isFed = plumbing.isFed): Shell => {
      const [passed, failed] = this.#node(inner, from, { ...plumbing, isFed, input: undefined })
      return merge(passed, failed)
    }
    switch (node.type) {
      case "Statement": {
        const outcome = this.#node(
          node.command,
          shell,
          plumbing.hasInput || !plumbing.isShown ? plumbing : { ...plumbing, since: findings.actions.length }
        )
        return node.background ? [shell, shell] : outcome
      }
      case "CompoundList":
        return this.#list(node.commands, shell, plumbing)
      case "Command":
        return this.#command(node, shell, plumbing)
      case "Redirected":
        return this.#redirected(node.redirects, shell, plumbing, (inner) => this.#node(node.command, shell, inner))
      case "AndOr":
        return node.commands.reduce<Outcome>(
          ([passed, failed], command, index) => {
            const isOr = node.operators[index - 1] === "||"
            const own = {
              ...plumbing,
              input: undefined,
              since: plumbing.hasInput || !plumbing.isShown ? plumbing.since : findings.actions.length
            }
            const next = this.#node(command, isOr ? failed : passed, own)
            return index === 0
              ? [next[0], next[1]]
              : isOr
                ? [merge(passed, next[0]), next[1]]
                : [next[0], merge(failed, next[1])]
          },
          [shell, shell]
        )
      case "Pipeline": {
        const passesLines = (each: Node): boolean =>
          each.type === "Command" &&
          each.redirects.every(({ descriptor }) => descriptor !== undefined) &&
          keepsLines([each.name, ...each.args].map((word) => (word?.type === "Word" ? word.value : "")))
        let outcome: Outcome = [shell, shell, plumbing.input]
        for (const [index, command] of node.commands.entries()) {
          const isShown = plumbing.isShown && node.commands.slice(index + 1).every(passesLines)
          outcome = this.#node(command, shell, {
            ...plumbing,
            isShown,
            hasInput: index > 0 || plumbing.hasInput,
            isFed: index > 0 || plumbing.isFed,
            input: outcome[2]
          })
        }
        // zsh runs the last of them in the shell itself.
        const merged = merge(shell, outcome[0], outcome[1])
        return [merged, merged, outcome[2]]
      }
      case "Subshell":
        return [shell, shell, this.#node(node.body, shell, plumbing)[2]]
      case "BraceGroup":
        return this.#node(node.body, shell, plumbing)
      case "If": {
        let rest = shell
        const ends = [node, ...node.elif].map(({ clause, then }) => {
          const [passed, failed] = this.#node(clause, rest, plumbing)
          rest = failed
          return after(then, passed)
        })
        const end = merge(node.else === undefined ? rest : after(node.else, rest), ...ends)
        return [end, end]
      }
      case "For":
      case "Select": {
        const name = node.name.value
        if (steersPrograms(name)) findings.opaque("steered", `the variable ${name} may change what a program does`)
        const words = node.wordlist?.flatMap((word) => expandWord(word, this.#expander(shell))) ?? [UNKNOWN]
        const values = words.length > 100 || node.type === "Select" ? [UNKNOWN] : words
        // The name is left out between rounds, so that it alone never calls for another.
        return this.#loop(withVariable(shell, name, undefined), (from) =>
          merge(
            from,
            ...values.map((value) => withVariable(after(node.body, withVariable(from, name, value)), name, undefined))
          )
        )
      }
      case "While":
        return this.#loop(shell, (from) => {
          const tested = after(node.clause, from)
          return merge(tested, after(node.body, tested, false))
        })
      case "Case": {
        for (const word of [node.word, ...node.items.flatMap(({ pattern }) => pattern)])
          expandWord(word, this.#expander(shell), "whole")
        const end = node.items.reduce((from, { body }) => merge(from, after(body, from)), shell)
        return [end, end]
      }
      case "TestCommand":
        this.#test(node.expression, shell)
        return [shell, shell]
      default: {
        if (node.type === "Function") this.#functions.add(node.name.value)
        const isPlain = node.type === "ArithmeticCommand" && /^[\d\s+\-*/%()<>]*$/.test(node.body)
        if (!isPlain)
          findings.opaque(
            "syntax",
            `it uses ${node.type === "Function" ? "a function" : node.type === "Coproc" ? "a coprocess" : "arithmetic, which may run a command"}`
          )
        const end = node.type === "ArithmeticCommand" ? shell : merge(shell, after(node.body, shell))
        return [end, end]
      }
    }
  }
}

export const readShell = (text: string, start: Start): ShellReading => {
  const reader = new Reader(text, start)
  const { findings } = reader
  if (/[\0\uE001-\uE012]/.test(text)) findings.opaque("syntax", "it holds a character that no command needs")
  // A parser that runs out of stack is one more way not to know.
  const [end] = (text.length <= LIMITS.characters && Either.getOrUndefined(Either.try(() => reader.read()))) || []
  const isRead = end !== undefined
  findings.current = findings.shell
  if (!isRead) findings.opaque("unread", "it is past the reader's limits")
  const isWhole = isRead && !findings.actions.some((action) => action.kind === "opaque" && action.cause === "unread")
  const forbidden = isWhole ? undefined : forbiddenIn(text)
  if (forbidden !== undefined) findings.act({ kind: "forbidden", why: forbidden })
  const actions = [...new Map(findings.actions.map((action) => [JSON.stringify(action), action])).values()]
  const { parts, shell, wantsUnconfined, pages, programs } = findings
  const givesPage = pages === 1 && programs === 1 && actions.length === 1
  return {
    actions,
    parts: isWhole ? [...parts.values()] : [],
    shell,
    globs: reader.globs,
    wantsUnconfined,
    givesPage,
    endsIn: end?.directories
  }
}
