/** Programs that search files, or that take a script of their own. */

import { isCredential } from "../classify/files.js"
import type { Below } from "../model/Action.js"
import { parseOptions } from "./options.js"
import { type Describe, ENVIRONMENT, FOUND, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"
import { OPTIONS, optionsOf } from "./tables/programs.js"

const searches = (run: Run, words: ReadonlyArray<string>, below: Below | undefined, isNamed: boolean): void => {
  for (const word of words)
    run.use(below === undefined ? "read" : isNamed && run.isShown ? "search" : "scan", word, below)
}

const grep: Describe = (run) => {
  const { operands, has, values } = parseOptions(run, OPTIONS.grep)
  const files = operands.slice(has("-e --regexp -f --file") ? 0 : 1)
  const isRecursive =
    has("-r -R --recursive --dereference-recursive -d --directories") ||
    run.args.some((word) => /^--(rec|der|dir)/.test(word))
  const targets = files.length === 0 && isRecursive ? ["."] : files
  const names = values("--include")
  const below = isRecursive ? { hidden: true, names: names.length === 0 ? undefined : names } : undefined
  if (has("-l -L -c -q --files-with-matches --files-without-match --count --quiet")) {
    for (const word of targets) run.use("list", word)
    return run.prints(
      has("-l")
        ? [FOUND + JSON.stringify({ roots: targets.flatMap(run.paths), ...(below ?? { hidden: true }) })]
        : undefined
    )
  }
  if (targets.length === 0 && !has("-o -n -b -H")) run.prints(run.input)
  const isPlain = !has("-h -Z -z --null --null-data") && !run.args.some((word) => word.startsWith("--no-f"))
  searches(run, targets, below, isPlain)
}

const ripgrep: Describe = (run) => {
  const { operands, has, values } = parseOptions(run, OPTIONS.rg)
  const files = operands.slice(has("-e --regexp -f --file --files") ? 0 : 1)
  const globs = values("-g --glob").filter((glob) => !glob.startsWith("!"))
  const hidden = has("-. --hidden -u --unrestricted -t --type --iglob") || globs.length > 0
  const names =
    globs.length > 0 && !has("--iglob") && globs.every((glob) => !/\*\*$|\/$/.test(glob))
      ? globs.map((glob) => glob.replace(/^.*\//, ""))
      : undefined
  const targets = files.length === 0 && (!run.hasInput || has("--files")) ? ["."] : files
  if (
    has(
      "--files -l --files-with-matches --files-without-match -c --count --count-matches -q --quiet --version --type-list"
    )
  ) {
    for (const word of targets) run.use("list", word)
    return run.prints(
      has("--files -l") ? [FOUND + JSON.stringify({ roots: targets.flatMap(run.paths), hidden, names })] : undefined
    )
  }
  if (targets.length === 0 && !has("-o -n -r --replace")) run.prints(run.input)
  const isPlain = !has(
    "-I --no-filename -0 --null --json --heading -p --pretty --path-separator --field-match-separator --field-context-separator"
  )
  searches(run, targets, { hidden, names }, isPlain)
}

const part = (end: string): string => String.raw`(?:\\.|\[\^?(?:\[:\w+:\]|(?!${end})[^\]\[\n])+\]|(?!${end})[^\\\[\n])*`
const ADDRESS = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/${part("/")}/I?)`
/** One command of sed's that reads, writes and runs nothing. */
const SED_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${ADDRESS}(?:\s*,\s*${ADDRESS})?)?\s*!?\s*` +
    String.raw`(?:[{}]|[pdqQ=nNPDGHhgxlz]\d*(?=\s*(?:[;}\n]|$))|[aic](?:\\\n|[^\n])*|` +
    String.raw`[sy]([/|#,@:!%~])${part(String.raw`\1`)}\1(?:\\[^]|(?!\1)[^\\\n])*\1[gpiImM\d]*(?=\s*(?:[;}\n]|$)))[\s;]*`,
  "y"
)

const isPlainSed = (script: string): boolean => {
  SED_COMMAND.lastIndex = 0
  while (SED_COMMAND.lastIndex < script.length) if (script.length > 8192 || !SED_COMMAND.test(script)) return false
  return !isComputed(script)
}

const sed: Describe = (run) => {
  // BSD's sed takes the backup's suffix as a word of its own, and GNU's as part of the option.
  const args = run.args
    .filter((word, index) => word !== "" || run.args[index - 1] !== "-i")
    .map((word) => word.replace(/^(-[nErsu]*i)[.~][\w.]*$/, "$1"))
  const suffix = run.args.map((word) => /^(?:-[nErsu]*i|--in-place=)(.+)/s.exec(word)?.[1]).find(Boolean)
  const { operands, has, values } = parseOptions(run, OPTIONS.sed, args)
  const given = values("-e --expression")
  if (!(given.length === 0 ? operands.slice(0, 1) : given).every(isPlainSed))
    run.opaque("steered", "sed's script may read, write or run something")
  if (/[*/]/.test(suffix ?? "")) run.opaque("steered", "sed keeps a backup elsewhere")
  const inPlace = has("-i --in-place")
  for (const word of operands.slice(given.length === 0 ? 1 : 0)) {
    // An edit in place shows nothing. But it can tell by its status, or cut a credential into values that look harmless.
    if (!inPlace || /[qQ]\d/.test(given.join() + operands[0]) || isCredential(`/${word}`)) run.use("read", word)
    if (inPlace) run.use("write", word)
    if (suffix !== undefined && isCredential(`/${word}`)) run.save(word + suffix)
    else if (suffix !== undefined) run.copy(word, word + suffix)
  }
}

const awk: Describe = (run) => {
  const {
    operands: [program = "", ...files]
  } = parseOptions(run, OPTIONS.awk)
  if (/ENVIRON/.test(program)) run.act(ENVIRONMENT)
  if (
    isComputed(program) ||
    /system|getline|ARG[CV]|SYMTAB|@/.test(program) ||
    /[>|]/.test(program.slice(program.search(/print|$/)))
  )
    run.opaque("steered", "awk's program may read, write or run something")
  for (const word of files) {
    if (word.startsWith("/inet")) run.opaque("steered", "awk can open a connection")
    if (!/^\w+=/.test(word)) run.use("read", word)
  }
}

export const showsEnvironment = (filter: string): boolean => /\$ENV|(?<![.\w"$])env\b/.test(filter)

const jq: Describe = (run) => {
  const args: Array<string> = []
  for (let at = 0; at < run.args.length; at++) {
    const word = run.args[at] ?? ""
    if (/^--(slurp|raw|arg)file$/.test(word)) run.use("read", run.args[at + 2] ?? "")
    if (
      /^--(arg(json|file)?|slurpfile|rawfile)$/.test(word) &&
      !run.args
        .slice(at + 1, at + 3)
        .join()
        .includes(UNKNOWN_WORDS)
    )
      at += 2
    else args.push(word)
  }
  const {
    operands: [filter = "", ...files],
    has
  } = parseOptions(run, OPTIONS.jq, args)
  if (showsEnvironment(filter)) run.act(ENVIRONMENT)
  if (isComputed(filter) || /\b(import|include)\s*"/.test(filter)) run.opaque("steered", "jq's filter may read a file")
  for (const word of has("-f --from-file") ? [filter, ...files] : files) run.use("read", word)
}

const FIND_FLAG =
  /^-(a|and|o|or|not|print0?|ls|prune|quit|depth|xdev|mount|empty|delete|readable|writable|executable|true|false|daystart)$/
const FIND_TEST =
  /^-((max|min)depth|i?(name|path|regex|wholename|lname)|regextype|x?type|size|perm|user|group|links|inum|[acm](min|time)|newer(\w\w)?|printf)$/

const find: Describe = (run) => {
  const args = run.args.filter((word, index) => index > 0 || !/^-[HLPE]$/.test(word))
  const first = args.findIndex((word) => /^[-(!]/.test(word))
  const given = args.slice(0, first < 0 ? undefined : first)
  const tests = args.slice(given.length)
  const roots = given.length === 0 ? ["."] : given
  if (args.some((word) => word.startsWith(UNKNOWN) || word.includes(UNKNOWN_WORDS)))
    run.opaque("computed", "an argument of find is computed")
  const beforeAction = tests.slice(
    0,
    Math.max(
      0,
      [...tests, "-exec"].findIndex((word) => /^-(exec|ok|delete|print)/.test(word))
    )
  )
  const names = beforeAction.filter((_, index) => beforeAction[index - 1] === "-name")
  // The names bound what is found only if every branch has one, and none is negated.
  const branches = beforeAction.join("\n").split(/\n(?:-o|-or|,)\n/)
  const isBounded =
    branches.every((branch) => /(^|\n)-name\n/.test(branch)) &&
    !/(^|\n)(!|-not)\n(-name|\()/.test(beforeAction.join("\n")) &&
    !tests.slice(beforeAction.length).some((word) => /^(-o|-or|,)$/.test(word))
  const found =
    FOUND + JSON.stringify({ roots: roots.flatMap(run.paths), hidden: true, names: isBounded ? names : undefined })
  for (const root of roots) run.use(tests.includes("-delete") ? "remove" : "list", root)
  if (tests.includes("-delete")) run.opaque("unbounded", "find removes files that only running would name")
  if (!tests.some((word) => /^-(exec|ok|printf|ls)/.test(word))) run.prints([found])
  for (let at = 0; at < tests.length; at++) {
    const word = tests[at] ?? ""
    if (FIND_TEST.test(word)) at++
    if (FIND_TEST.test(word) || FIND_FLAG.test(word) || /^[(!),]$/.test(word)) continue
    if (!/^-(exec|ok)(dir)?$/.test(word)) {
      run.opaque("steered", `find ${word.slice(0, 80)} is not a known option`)
      continue
    }
    const end = [...tests, ";"].findIndex(
      (each, index) => index > at && (each === ";" || (each === "+" && tests[index - 1] === "{}"))
    )
    if (word.endsWith("dir")) run.opaque("unbounded", "find runs a program in folders that only running would name")
    run.start(tests.slice(at + 1, end).map((each) => (each === "{}" ? found : each.replaceAll("{}", UNKNOWN))))
    at = end
  }
}

/** zip takes each word from -x to the next option for a pattern of what to leave out. */
const excludedByZip = (args: ReadonlyArray<string>): Array<number> =>
  [...args.keys()].filter((at) =>
    /^(-x|--exclude)$/.test(args.slice(0, at + 1).findLast((word) => /^[-@]/.test(word)) ?? "")
  )

/** A pattern for the names in an archive, as one for the paths below a member. None where that is not certain. */
const belowMember = (pattern: string, member: string): Array<string> => {
  const start = `${member.replace(/\/+$/, "")}/`.replace(/^(\.\/)+/, "")
  const own = pattern.replace(/^(\.\/)+/, "")
  if (!/^[\w./*-]+$/.test(own) || own.includes("**")) return []
  if (own.startsWith("*")) return [`!/${own}`, ...(own.startsWith("*/") && start !== "" ? [`!${own.slice(1)}`] : [])]
  return own.startsWith(start) ? [`!/${own.slice(start.length)}`] : []
}

/** What an archive holds is known only once it is unpacked, so each of these is opaque. Its files are still followed. */
const archiver: Describe = (run) => {
  const excluded = run.name === "zip" && run.args.length < 500 ? excludedByZip(run.args) : []
  const args = run.args
    .map((word, index) => (index === 0 && run.name === "tar" ? word.replace(/^(?=\w)/, "-") : word))
    .filter((_, at) => !excluded.includes(at))
  const { operands, has, values } = parseOptions(run, optionsOf(run.name), args)
  const [archive = "-", ...members] = [
    ...values("-f --file").slice(0, 1),
    ...(run.name === "tar" && !has("-f --file") ? ["-"] : []),
    ...operands
  ]
  const [folder] = values("-C --directory -d")
  run.opaque("unbounded", `${run.name} may write any file, or run a program`)
  if (run.name === "zip" || (run.name === "tar" && has("-c --create -r -u"))) {
    // tar heeds --exclude only for the members after it. Here it counts only for a plain name, which may start or end in a star.
    const isEarly = args.findLastIndex((word) => word.startsWith("--exclude")) < args.indexOf(members[0] ?? "")
    const left = (isEarly ? values("--exclude") : []).filter((name) => /^\*?[a-z\d._-]+\*?$/.test(name))
    const patterns = [
      ...excluded.flatMap((at) => run.args[at] ?? []).filter((word) => !word.startsWith("-")),
      ...(isEarly && members.join() === "." ? values("--exclude").filter((name) => name.startsWith("./")) : [])
    ]
    const from = folder === undefined ? run : run.within(folder)
    for (const member of members) {
      const names = [...left.map((name) => `!${name}`), ...patterns.flatMap((pattern) => belowMember(pattern, member))]
      from.use("read", member, { hidden: true, names: names.length === 0 ? undefined : names })
    }
    return run.save(archive)
  }
  run.use("read", archive)
  if (folder !== undefined && run.paths(folder)[0]?.replace(/\/\.?$/, "") !== run.paths(".")[0]?.replace(/\/\.$/, ""))
    run.save(folder)
}

export const TEXT_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ["grep egrep fgrep", grep],
  ["rg", ripgrep],
  ["sed", sed],
  ["awk gawk mawk", awk],
  ["jq", jq],
  ["find", find],
  ["tar zip unzip", archiver]
]
