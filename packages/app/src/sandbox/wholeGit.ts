/**
 * git cannot replace a file that a sandbox protects, and would stop there with the rest of the tree changed. A tool that had
 * put the person's edits aside would then lose them. So a script's git is first asked what it would change.
 */

import { shellLine, shellWord } from "../model/printable.js"

/** Each is a file or a folder, by its real path. */
export interface Untouchable {
  /** git cannot change these. */
  readonly fixed: ReadonlyArray<string>
  /** The sandbox has a copy of these, which git may change for a while, as long as the real ones need not follow. */
  readonly copied: ReadonlyArray<string>
  /** What lies among those and is ordinary. */
  readonly free: ReadonlyArray<string>
}

const VERBS =
  "checkout|switch|restore|reset|stash|merge|rebase|pull|cherry-pick|revert|apply|am|rm|mv|read-tree|checkout-index|bisect|submodule|sparse-checkout|worktree"

/** What stands in git's place. It starts `check`, which is wholeGit.sh, only for a command that may change files. */
export const gitWrapper = (git: string, lists: string, check: ReadonlyArray<string>): string => `git=${shellWord(git)}
case \${0##*/} in git-*) exec "$git" "\${0##*/git-}" "$@" ;; esac
[ -n "$HIGHWATER_GIT_CHECKED" ] || for word; do
  case $word in ${VERBS}) exec ${shellLine(check)} "$git" ${shellWord(lists)} "$@" ;; esac
done
exec "$git" "$@"`

/** Each list as a file of patterns for grep, to which an empty one would match all. */
export const gitLists = (untouchable: Untouchable): Array<readonly [name: string, text: string]> =>
  (["fixed", "copied", "free"] as const).map((name) => [
    name,
    ["//", ...untouchable[name]].map((path) => `${path}/\n`).join("")
  ])
