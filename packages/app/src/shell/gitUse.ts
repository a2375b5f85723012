/** What a command of git's does to its own repository, from which a sandbox's grants follow. */

import type { Parsed } from "./options.js"
import { type GitUse, isComputed } from "./Run.js"

const ANY_HOOK = /^(reference-transaction|post-index-change)$/
const HOOKS: ReadonlyArray<readonly [RegExp, RegExp]> = [
  [/^commit$/, /commit|rewrite|auto-gc/],
  [/^(merge|rebase|cherry-pick|revert|pull)$/, /^(?!pre-push)/],
  [/^(checkout|switch|restore|worktree|clone|submodule|bisect)$/, /checkout/],
  [/^push$/, /push/]
]

const LOOKING =
  /^(status|diff|log|show|grep|blame|rev-parse|rev-list|ls-files|ls-tree|merge-base|describe|shortlog|cat-file)$/

/** Stands for every commit that the repository has a name for. */
export const ANY_REVISION = "--all"

/** Stands for the commits that the index gives for the submodules. No revision can have this name. */
export const GITLINKS = "the submodules"

/** Stands for every commit that a submodule has a name for. */
export const SUBMODULE_TIPS = "the submodules' branches"

const writesConfig = (command: string, { operands: [first], has }: Parsed): boolean => {
  if (command === "push") return has("-u --set-upstream")
  if (command === "branch")
    return first !== undefined ? !has("-l --list") : has("-u --set-upstream-to --unset-upstream")
  if (command === "submodule") return /^(init|deinit|sync|update|add)$/.test(first ?? "")
  if (command === "sparse-checkout") return first !== "list"
  if (command === "remote") return !/^(|get-url|show)$/.test(first ?? "")
  // git writes a submodule's config each time that it updates one, as a setting can make a pull do.
  return /^(checkout|switch|init|pull)$/.test(command) || (command === "worktree" && first !== "list")
}

const sourcesOf = (command: string, { operands, dashes, has, values }: Parsed): Array<string> | undefined => {
  const [first = "", ...rest] = operands
  const named = [...operands.slice(0, dashes), ...values("-s --source --onto")].map((word) =>
    word.replace(/^-$/, "@{-1}")
  )
  if (has("--continue --abort --skip")) return [ANY_REVISION]
  if (command === "stash") return /^(list|show|drop|clear|create|store)$/.test(first) ? undefined : ["stash", ...rest]
  if (command === "reset") return has("--hard --merge --keep") ? named : undefined
  if (command === "worktree") return first === "add" ? rest.slice(1) : undefined
  if (command === "bisect") return /^(log|terms)$/.test(first) ? undefined : [ANY_REVISION, ...rest]
  if (command === "pull") return []
  if (command === "sparse-checkout") return first === "list" ? undefined : []
  if (command === "submodule")
    return first === "update" ? [GITLINKS, ...(has("--remote") ? [SUBMODULE_TIPS] : [])] : undefined
  if (command === "restore" && has("-S --staged") && !has("-W --worktree")) return undefined
  if (/^(merge|rebase)$/.test(command) && named.length === 0) return ["@{upstream}"]
  return /^(checkout|switch|restore|merge|rebase|cherry-pick|revert)$/.test(command) ? named : undefined
}

const storesOf = (command: string, { operands, has }: Parsed): GitUse["stores"] => {
  if (command === "add" && !has("-nN --dry-run --intent-to-add"))
    return { upTo: has("-f --force") ? "ignored" : has("-u --update") ? "changed" : "untracked", paths: operands }
  if (command === "commit" && (has("-a --all") || operands.length > 0)) return { upTo: "changed", paths: operands }
  if (command === "stash" && /^(|push|save|create)$/.test(operands[0] ?? ""))
    return { upTo: has("-a --all") ? "ignored" : has("-u --include-untracked") ? "untracked" : "changed", paths: [] }
  return has("--autostash") ? { upTo: "changed", paths: [] } : undefined
}

const pushesOf = ({ operands: [remote, ...refspecs], has }: Parsed): GitUse["pushes"] => {
  if (has("-d --delete")) return undefined
  const sendsAny =
    has("--all --branches --mirror") || refspecs.some((word) => isComputed(word) || /\*|^\+?:$/.test(word))
  const named = refspecs.map((word) => word.replace(/^\+|:[^:]*$/g, ""))
  return { remote, revisions: sendsAny ? [ANY_REVISION] : [...named, ...(has("--tags") ? ["--tags"] : [])] }
}

export const gitUseOf = (command: string, parsed: Parsed): Omit<GitUse, "directory"> => {
  const own = HOOKS.find(([commands]) => commands.test(command))?.[1]
  const commits =
    /^(commit|merge|rebase|cherry-pick|revert|pull|tag)$/.test(command) ||
    (command === "submodule" && parsed.has("--merge --rebase"))
  const maySign = commits && !parsed.has("--no-gpg-sign")
  return {
    command: command === "clean" && parsed.has("-X") ? "clean -X" : command,
    hooks: own === undefined ? ANY_HOOK : new RegExp(`${own.source}|${ANY_HOOK.source}`),
    onlyLooks: LOOKING.test(command),
    writesConfig: writesConfig(command, parsed),
    removes: /^(clean |submodule deinit$|sparse-checkout (?!list$))/.test(`${command} ${parsed.operands[0]}`),
    signs: maySign
      ? parsed.has(command === "tag" ? "-su --sign" : "-S --gpg-sign")
        ? "surely"
        : "by config"
      : undefined,
    sources: sourcesOf(command, parsed)?.concat(parsed.has("--recurse-submodules") ? GITLINKS : []),
    pushes: command === "push" ? pushesOf(parsed) : undefined,
    stores: storesOf(command, parsed)
  }
}
