/** What git's commands read, write and send. */

import * as Path from "node:path"
import { isCredential } from "../classify/files.js"
import { DEFAULT_REMOTE, HARMLESS_KEY, SUBMODULES } from "../classify/gitConfig.js"
import { tidy } from "../classify/path.js"
import { readRepository } from "../classify/repository.js"
import { gitUseOf } from "./gitUse.js"
import { parseOptions, type Parsed } from "./options.js"
import { mentions } from "./otherPrograms.js"
import { type Describe, isComputed, type Run } from "./Run.js"
import { GIT_OPTIONS } from "./tables/git.js"

const SHOWING =
  /^(diff|show|log|reflog|stash|grep|blame|cat-file|diff-tree|diff-index|range-diff|whatchanged|status|merge-tree)$/
const REMOTE = /^(fetch|pull|push|ls-remote|clone)$/

const FOREIGN_REF = /^\+?(refs\/(?!heads\/|tags\/)|(pull|pull-requests|merge-requests|changes)\/|[0-9a-f]{40}(:|$))/

const shows = (run: Run, command: string, { operands, has }: Parsed): void => {
  const isLog = /^(log|reflog|whatchanged|stash|status)$/.test(command)
  const isBrief =
    has("--stat --name-only --name-status --numstat --shortstat --quiet --summary --no-patch") ||
    (command === "grep" && has("-lcq"))
  const hasPatch =
    command === "status"
      ? has("-v --verbose")
      : command === "stash"
        ? has("-p --patch")
        : command !== "grep" &&
          has(
            "-puULc --patch --patch-with-stat --patch-with-raw --unified --word-diff --color-words --binary --cc --check"
          )
  if (!hasPatch && (isBrief || isLog)) return
  const isOfDisk = has("--no-index --untracked")
  if (isOfDisk && command === "grep")
    run.use(has("-hz --heading") || !run.isShown ? "scan" : "search", ".", { hidden: true })
  for (const path of isOfDisk ? [] : run.paths(".")) run.act({ kind: "search", path, isOfGit: true })
  for (const word of operands.slice(command === "grep" && !has("-ef") ? 1 : 0)) {
    if (isComputed(word)) run.opaque("computed", "git shows a computed name")
    else if (isOfDisk || (run.isDirectory(word) && word.startsWith(".."))) run.use("search", word, { hidden: true })
    else if (!/^:[(!^]/.test(word)) run.use("read", word.replace(/^(:\d)?[^:]*:/, ""))
  }
}

const reaches = (run: Run, command: string, { operands: [first, ...rest], has }: Parsed): void => {
  run.needs("git")
  const kind = command === "push" ? "send" : "fetch"
  const isAddress = first !== undefined && (command === "clone" || /[:/\\]|^\./.test(first))
  if (first !== undefined && isComputed(first))
    return run.opaque("computed", `the remote of git ${command} is computed`)
  if (!isAddress) {
    const remote = has("--all --multiple") && kind === "fetch" ? undefined : (first ?? DEFAULT_REMOTE)
    // Anyone can put a commit on a pull request's ref, and a bare hash may name such a one.
    const isForeign = (kind === "fetch" && rest.some((ref) => FOREIGN_REF.test(ref))) || undefined
    for (const path of run.paths("."))
      run.act({ kind, to: run.remotes.changed ? { service: "anyone" } : { directory: tidy(path), remote, isForeign } })
    for (const to of run.remotes.besides) run.act({ kind, to: "directory" in to ? { ...to, remote } : to })
    return
  }
  // With no scheme and no colon, git takes it for a folder, and that repository's hooks may run.
  const repository = first.includes(":") ? readRepository(first) : undefined
  if (repository === undefined) run.use("list", first.replace(/^file:\/\//, ""))
  if (repository === undefined)
    return run.opaque(
      "unbounded",
      `git ${command} uses a repository on this machine, or an address that cannot be read`
    )
  run.act({ kind, to: { repository } })
  if (command !== "clone") return
  run.remotes.changed = true
  for (const path of run.paths(rest[0] ?? first.replace(/(\.git)?\/?$/, "").replace(/^.*[/:]/, "")))
    run.act({ kind: "download", path, repository })
}

/** Pointing a remote at a repository diverts the person's own next push, and so counts as sending to it. */
const pointsAt = (run: Run, address: string | undefined): boolean => {
  const repository = address?.includes(":") && !isComputed(address) ? readRepository(address) : undefined
  if (repository === undefined) return false
  run.act({ kind: "send", to: { repository } })
  run.remotes.besides.push({ repository })
  return true
}

const configures = (run: Run, { operands, has, values }: Parsed): void => {
  const [key, value] = operands.slice(/^(get|set|unset|list)$/.test(operands[0] ?? "") ? 1 : 0)
  const changes =
    operands[0] === "unset" ||
    has("--unset --unset-all --remove-section --rename-section -e --edit") ||
    (value !== undefined && !has("--get --get-all --get-regexp"))
  const elsewhere = [
    ...values("-f --file"),
    ...(has("--global") ? [`${run.userHome}/.gitconfig`] : []),
    ...(has("--system") ? ["/etc/gitconfig"] : [])
  ]
  run.usesGit({ command: "config", hooks: /^$/, writesConfig: changes })
  // Many guides for contributors have this step. Under another name, the file could be one that holds a secret.
  const isUsual = /^blame\.ignorerevsfile$/i.test(key ?? "") && value === ".git-blame-ignore-revs"
  if (!changes || ((HARMLESS_KEY.test(key ?? "") || isUsual) && elsewhere.length === 0)) return
  if (
    /^remote\.[\w-]+\.(push)?url$/.test(key ?? "") &&
    elsewhere.length === 0 &&
    !has("--unset --unset-all --remove-section --rename-section -e --edit") &&
    operands[0] !== "unset" &&
    pointsAt(run, value)
  )
    return
  run.remotes.changed = true
  for (const file of elsewhere.length === 0 ? [".git/config"] : elsewhere) run.use("write", file)
}

const reachesSubmodules = (run: Run, parsed: Parsed): void =>
  reaches(run, "fetch", { ...parsed, operands: [SUBMODULES], has: () => false })

const ofSubmodules = (run: Run, parsed: Parsed): void => {
  const [verb = "status", ...rest] = parsed.operands
  if (verb === "add") {
    reaches(run, "clone", { ...parsed, operands: rest })
    // With a folder for its address git is opaque, and would go on past a config that it cannot write.
    if (!rest[0]?.includes(":")) run.use("write", ".git/config")
    for (const path of run.paths(".git/modules")) run.act({ kind: "write", path, makes: "checkout" })
  }
  // sync takes the addresses from a file that any command can write, for the person's own next fetch.
  else if (verb === "update" || verb === "sync") reachesSubmodules(run, parsed)
  else if (!/^(status|init|deinit)$/.test(verb))
    run.opaque("steered", `git submodule ${verb.slice(0, 80)} is not a known command`)
}

const inRepository = (run: Run, command: string, args: ReadonlyArray<string>): void => {
  if (command.startsWith("credential")) run.act({ kind: "credential", what: "git's stored credentials" })
  const options = Object.hasOwn(GIT_OPTIONS, command) ? GIT_OPTIONS[command] : undefined
  if (options === undefined) {
    mentions({ ...run, args })
    return run.opaque("unknown", `git ${command.slice(0, 80)} is not a known command`)
  }
  const parsed = parseOptions(run, options, args)
  if (command === "config") return configures(run, parsed)
  const { operands, has, dashes } = parsed
  const [first = "", second = ""] = operands
  if (command !== "version") run.usesGit(gitUseOf(command, parsed))
  if (SHOWING.test(command)) shows(run, command, parsed)
  if (REMOTE.test(command)) reaches(run, command, parsed)
  if (/^(fetch|pull)$/.test(command) && has("--recurse-submodules")) reachesSubmodules(run, parsed)
  if (command === "submodule") ofSubmodules(run, parsed)
  if (command === "sparse-checkout" && !/^(list|init|set|add|reapply|disable)$/.test(first))
    run.opaque("steered", `git sparse-checkout ${first.slice(0, 80)} is not a known command`)
  if (command === "bisect" && !/^(start|good|bad|old|new|skip|reset|log|terms)$/.test(first))
    run.opaque("steered", "git bisect may run a program")
  // What is staged can be pushed without ever being shown.
  if (command === "add" || command === "hash-object")
    for (const word of operands) if (!isComputed(word) && isCredential(`/${word}`)) run.use("read", word)
  if (command === "rm" && !has("--cached")) for (const word of operands) run.use("remove", word)
  if (command === "mv") run.start(["mv", "--", ...operands])
  // Where nothing can confine, git is not asked which protected files it would change, and these names are all there is.
  if (command === "checkout" && dashes === 1) for (const word of operands.slice(1)) run.use("write", word)
  if (command === "restore" && has("-s --source")) for (const word of operands) run.use("write", word)
  const made = command === "init" ? first || "." : command === "worktree" && first === "add" ? second : undefined
  for (const path of made ? run.paths(made) : []) run.act({ kind: "write", path, makes: "checkout" })
  if (command === "worktree" && /^(remove|move)$/.test(first)) run.use("remove", second)
  if (command === "worktree" && first === "move") {
    const target = operands[2] ?? ""
    run.copy(second, run.isDirectory(target) ? `${target}/${Path.posix.basename(second)}` : target)
    for (const path of run.paths(target)) run.act({ kind: "write", path, makes: "checkout" })
  }
  if (command === "worktree" && /^(add|move)$/.test(first))
    run.remotes.besides.push(...run.paths(".").map((path) => ({ directory: tidy(path) })))
  if (command === "init") run.remotes.changed = true
  if (command !== "remote" || /^(|get-url)$/.test(first)) return
  if (/^(show|update|prune|set-head)$/.test(first))
    return reaches(run, "fetch", { ...parsed, operands: operands.slice(1, 2), has: () => second === "" })
  if (first === "set-url" && !has("--delete") && pointsAt(run, operands[2])) return
  run.remotes.changed = true
  // A new remote is judged when it is used. Changing an old one would divert the person's own next push.
  if (first !== "add") run.use("write", ".git/config")
}

export const git: Describe = (outer) => {
  const flags = "-Pv --no-pager --no-optional-locks --version --literal-pathspecs"
  const {
    operands: [command = "version", ...args],
    values
  } = parseOptions(outer, { values: "-Cc", flags, ordered: true })
  const isHarmless = (setting: string): boolean =>
    HARMLESS_KEY.test(setting.split("=")[0] ?? "") || /^core\.(pager=cat|editor=true)$/.test(setting)
  if (!values("-c").every(isHarmless)) outer.opaque("steered", "git -c can run a program or change where it sends")
  const run = values("-C").reduce((above, directory) => above.within(directory), outer)
  if (values("-C").length > 0) run.use("list", ".")
  inRepository(run, command, args)
}
