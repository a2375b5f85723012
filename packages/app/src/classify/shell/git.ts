/** What git's commands read, write and send. */

import { isCredential } from "../files.js"
import { DEFAULT_REMOTE, HARMLESS_KEY } from "../gitConfig.js"
import { tidy } from "../path.js"
import { readRepository } from "../repository.js"
import { type Options, parseOptions, type Parsed } from "./options.js"
import { mentions } from "./otherPrograms.js"
import { type Describe, isComputed, type Run } from "./Run.js"

const words = (text: string): Set<string> => new Set(text.split(" "))

const QUIET = words(
  "status rev-parse branch tag merge-base ls-files ls-tree rev-list show-ref for-each-ref check-ignore check-attr check-ref-format describe shortlog name-rev count-objects symbolic-ref update-ref version cherry show-branch hash-object write-tree merge-tree var reset clean init rm"
)
const SHOWING = words("diff show log reflog stash grep blame cat-file diff-tree diff-index range-diff whatchanged")
const CHANGING = words("add mv commit checkout switch restore merge rebase cherry-pick revert worktree")
const REMOTE = words("fetch pull push ls-remote clone")

const ANY_HOOK = /^(reference-transaction|post-index-change)$/
const HOOKS: ReadonlyArray<readonly [RegExp, RegExp]> = [
  [/^commit$/, /commit|rewrite|auto-gc/],
  [/^(merge|rebase|cherry-pick|revert|pull)$/, /^(?!pre-push)/],
  [/^(checkout|switch|restore|worktree)$/, /checkout/],
  [/^push$/, /push/]
]

const optionsOf = (command: string): Options => {
  const runs =
    "--exec --upload-pack --receive-pack --ext-diff --open-files-in-pager --template --config --recurse-submodules --recursive --separate-git-dir"
  const common = { reads: "--pathspec-from-file --contents", writes: "--output" }
  const extra: Partial<Record<string, Options>> = {
    commit: {
      values: "-m --message --author --date -c -C --fixup --squash --trailer",
      reads: "-F --file -t --pathspec-from-file"
    },
    tag: { values: "-m --message --sort --format", reads: "-F --file" },
    merge: { values: "-m -X", reads: "-F --file", runs: `${runs} -s --strategy` },
    rebase: { values: "--onto -X", runs: `${runs} -x -s --strategy` },
    stash: { values: "-m --message" },
    grep: { values: "-e -A -B -C -m", reads: "-f", runs: `${runs} -O` },
    clone: { values: "-b --branch --depth -o --origin --filter", runs: `${runs} -u -c --reference --bundle-uri` },
    push: { values: "-o --push-option", runs: `${runs} --repo` },
    fetch: { values: "--depth --filter --deepen -j" },
    pull: { values: "--depth -X", runs: `${runs} -s --strategy` },
    worktree: { values: "-b -B" },
    checkout: { values: "-b -B" },
    restore: { values: "-s --source" }
  }
  return {
    ...common,
    values: "-S -G -L -n -U --format --pretty --author --grep --since --until --date --sort",
    runs,
    ...extra[command]
  }
}

const shows = (run: Run, command: string, { operands, has }: Parsed): void => {
  const isLog = /^(log|reflog|whatchanged|stash)$/.test(command)
  const isBrief =
    has("--stat --name-only --name-status --numstat --shortstat --quiet --check --summary --no-patch") ||
    (command === "grep" && has("-l -c -q"))
  const hasPatch = has("-p -u -U -L --patch --unified --word-diff --cc")
  if (!hasPatch && (isBrief || isLog)) return
  const isBare = command === "grep" && (has("-h --heading -z") || !run.isShown) && has("--no-index --untracked")
  run.use(isBare ? "read" : "search", ".", isBare ? { hidden: true } : undefined)
  for (const word of operands.slice(command === "grep" && !has("-e -f") ? 1 : 0)) {
    if (!/^:[(!^]/.test(word) && !isComputed(word))
      run.use("read", word.replace(/^(:\d)?[^:]*:/, ""), has("--no-index") ? { hidden: true } : undefined)
    else if (isComputed(word)) run.opaque("computed", "git shows a computed name")
  }
}

const reaches = (run: Run, command: string, { operands: [first, second], has }: Parsed): void => {
  const kind = command === "push" ? "send" : "fetch"
  const isAddress = first !== undefined && (command === "clone" || /[:/\\]|^\./.test(first))
  if (first !== undefined && isComputed(first))
    return run.opaque("computed", `the remote of git ${command} is computed`)
  if (!isAddress) {
    const remote = has("--all --multiple") && kind === "fetch" ? undefined : (first ?? DEFAULT_REMOTE)
    for (const path of run.paths("."))
      run.act({ kind, to: run.remotes.changed ? { service: "anyone" } : { directory: tidy(path), remote } })
    for (const to of run.remotes.besides) run.act({ kind, to: "directory" in to ? { ...to, remote } : to })
    return
  }
  // With no scheme and no colon, git takes it for a folder, and that repository's hooks may run.
  const repository = first.includes(":") ? readRepository(first) : undefined
  if (repository === undefined)
    return run.opaque(
      "unbounded",
      `git ${command} uses a repository on this machine, or an address that cannot be read`
    )
  run.act({ kind, to: { repository } })
  if (command !== "clone") return
  run.remotes.changed = true
  for (const path of run.paths(second ?? first.replace(/(\.git)?\/?$/, "").replace(/^.*[/:]/, "")))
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

const configures = (run: Run, args: ReadonlyArray<string>): void => {
  const { operands, has, values } = parseOptions(run, { values: "--type --default", reads: "-f --file" }, args)
  const [key, value] = operands.slice(/^(get|set|unset|list)$/.test(operands[0] ?? "") ? 1 : 0)
  const changes =
    operands[0] === "unset" ||
    has("--unset --unset-all --remove-section --rename-section -e --edit") ||
    (value !== undefined && !has("--get --get-all --get-regexp"))
  if (!changes || (HARMLESS_KEY.test(key ?? "") && !has("-f --file"))) return
  if (
    /^remote\.[\w-]+\.(push)?url$/.test(key ?? "") &&
    !has("-f --file --unset --unset-all --remove-section --rename-section -e --edit") &&
    operands[0] !== "unset" &&
    pointsAt(run, value)
  )
    return
  run.remotes.changed = true
  for (const file of [".git/config", ...values("-f --file")]) run.use("write", file)
}

const inRepository = (run: Run, command: string, args: ReadonlyArray<string>): void => {
  if (command === "config") return configures(run, args)
  if (command.startsWith("credential")) run.act({ kind: "credential", what: "git's stored credentials" })
  if (command !== "remote" && ![QUIET, SHOWING, CHANGING, REMOTE].some((known) => known.has(command))) {
    mentions({ ...run, args })
    return run.opaque("unknown", `git ${command} is not a known command`)
  }
  const parsed = parseOptions(run, optionsOf(command), args)
  const { operands, has, dashes } = parsed
  const [first = "", second = ""] = operands
  const own = HOOKS.find(([commands]) => commands.test(command))?.[1]
  if (command !== "clone") run.usesGit(own === undefined ? ANY_HOOK : new RegExp(`${own.source}|${ANY_HOOK.source}`))
  if (SHOWING.has(command)) shows(run, command, parsed)
  if (REMOTE.has(command)) reaches(run, command, parsed)
  // What is staged can be pushed without ever being shown.
  if (command === "add")
    for (const word of operands) if (!isComputed(word) && isCredential(`/${word}`)) run.use("read", word)
  if (command === "rm" && !has("--cached")) for (const word of operands) run.use("remove", word)
  if (command === "mv") run.start(["mv", "--", ...operands])
  if (command === "checkout" && dashes === 1) for (const word of operands.slice(1)) run.use("write", word)
  if (command === "restore" && has("-s --source")) for (const word of operands) run.use("write", word)
  if (command === "worktree" && first === "add") {
    for (const path of run.paths(second)) run.act({ kind: "list", path })
  }
  if (command === "worktree" && /^(add|move)$/.test(first))
    run.remotes.besides.push(...run.paths(".").map((path) => ({ directory: tidy(path) })))
  if (command === "init") run.remotes.changed = true
  if (command !== "remote" || /^(|get-url)$/.test(first)) return
  if (/^(show|update|prune|set-head)$/.test(first))
    return reaches(run, "fetch", { ...parsed, operands: operands.slice(1, 2), has: () => second === "" })
  if (first === "set-url" && !has("--delete") && pointsAt(run, operands[2])) return
  run.remotes.changed = true
  if (has("-f --fetch")) run.opaque("unbounded", "git fetches from a remote that it has only just added")
  // A new remote is judged when it is used. Changing an old one would divert the person's own next push.
  if (first !== "add") run.use("write", ".git/config")
}

export const git: Describe = (outer) => {
  const flags = "--no-pager -P --no-optional-locks --version -v --literal-pathspecs"
  const {
    operands: [command = "version", ...args],
    values
  } = parseOptions(outer, { values: "-C -c", flags, ordered: true })
  const isHarmless = (setting: string): boolean =>
    HARMLESS_KEY.test(setting.split("=")[0] ?? "") || /^core\.(pager=cat|editor=true)$/.test(setting)
  if (!values("-c").every(isHarmless)) outer.opaque("steered", "git -c can run a program or change where it sends")
  inRepository(
    values("-C").reduce((run, directory) => run.within(directory), outer),
    command,
    args
  )
}
