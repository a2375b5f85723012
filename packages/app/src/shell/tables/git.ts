/** The commands of git that are known, and the options with which each stays plain. */

import type { Options } from "../options.js"
import { DIGITS } from "./programs.js"

const DIFF = {
  flags: `${DIGITS} -abwpsuzRWD --patch --no-patch --stat --numstat --shortstat --dirstat --summary --compact-summary --name-only
    --name-status --raw --patch-with-stat --patch-with-raw --unified --word-diff --color --no-color --color-words --color-moved
    --check --quiet --exit-code --binary --text --full-index --abbrev --no-abbrev --find-renames --find-copies --no-renames
    --ignore-all-space --ignore-space-change --ignore-space-at-eol --ignore-blank-lines --ignore-cr-at-eol --function-context
    --minimal --patience --histogram --relative --no-prefix --no-ext-diff --no-textconv --ignore-submodules --pickaxe-regex`,
  attached: "-UMCB",
  values: "-SG --diff-filter --diff-algorithm",
  writes: "--output"
}
const RECURSING = "--recurse-submodules --no-recurse-submodules"
const WALK = {
  flags: `-igE --all --branches --tags --remotes --not --oneline --graph --decorate --no-decorate --abbrev-commit --reverse --merges
    --no-merges --first-parent --follow --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark --boundary
    --topo-order --date-order --ancestry-path --full-history --simplify-by-decoration --parents --source --no-walk --all-match
    --invert-grep --regexp-ignore-case --extended-regexp --pretty --format --count --relative-date`,
  values: "-n --max-count --skip --author --committer --grep --since --after --until --before --date"
}
const LOG = {
  ...DIFF,
  flags: `${DIFF.flags} ${WALK.flags} -mc --cc --root --no-notes`,
  values: `${DIFF.values} ${WALK.values} -L`
}
const LISTING = "--sort --format --contains --no-contains --merged --no-merged --points-at"
const SEQUENCE = "--continue --abort --skip --quit"
const SIGNING = "--gpg-sign --no-gpg-sign --signoff"
const PICKING = {
  flags: `${SEQUENCE} ${SIGNING} -ns --no-commit --no-edit`,
  attached: "-S",
  values: "-mX --mainline --strategy-option"
}
const FETCHING = "-fpqtv --all --force --prune --quiet --tags --no-tags --verbose --unshallow --progress"
const MERGING = `${SIGNING} --ff --no-ff --ff-only --squash --commit --no-commit --no-edit --stat --no-stat --no-verify --autostash
  --allow-unrelated-histories`

export const GIT_OPTIONS: Readonly<Record<string, Options>> = {
  version: {},
  status: {
    flags: "-sbvz --short --branch --porcelain --long --verbose --ignored --untracked-files --show-stash --no-renames",
    attached: "-u"
  },
  "rev-parse": {
    flags: `-q --quiet --verify --short --abbrev-ref --symbolic --symbolic-full-name --show-toplevel --show-prefix --show-cdup
      --git-dir --git-common-dir --absolute-git-dir --is-inside-work-tree --is-bare-repository --is-shallow-repository
      --path-format --show-superproject-working-tree --all`,
    values: "--git-path",
    isInert: true
  },
  branch: {
    flags: `-adDfilmMqrtv --all --delete --force --list --move --quiet --remotes --track --no-track --verbose --show-current
      --unset-upstream --color --no-color`,
    values: `${LISTING} -u --set-upstream-to`
  },
  tag: {
    flags: "-adfls --annotate --delete --force --list --sign --no-sign",
    attached: "-n",
    values: `${LISTING} -mu --message`,
    reads: "-F --file"
  },
  "merge-base": { flags: "-a --all --is-ancestor --fork-point --octopus --independent", isInert: true },
  "ls-files": {
    flags: `-cdimostuvz --cached --deleted --ignored --modified --others --stage --unmerged --exclude-standard --directory
      --error-unmatch --full-name --eol`,
    values: "-x --exclude"
  },
  "ls-tree": { flags: "-dlrtz --name-only --long --full-tree --full-name --abbrev", isInert: true },
  "rev-list": { flags: `${DIGITS} ${WALK.flags} --objects --max-parents`, values: WALK.values },
  "show-ref": { flags: "-dqs --head --heads --tags --verify --quiet --hash --abbrev --dereference", isInert: true },
  "for-each-ref": { values: `${LISTING} --count`, isInert: true },
  "check-ignore": { flags: "-nqv --verbose --quiet --no-index --non-matching --stdin", isInert: true },
  "check-attr": { flags: "-a --all --cached", isInert: true },
  "check-ref-format": { flags: "--branch --normalize --allow-onelevel", isInert: true },
  describe: { flags: "--all --tags --always --long --dirty --abbrev --contains --exact-match", values: "--match" },
  shortlog: {
    flags: `${DIGITS} -ens --summary --numbered --email --all --no-merges --format`,
    values: "--since --until"
  },
  "name-rev": { flags: "--name-only --tags", isInert: true },
  "count-objects": { flags: "-vH", isInert: true },
  "symbolic-ref": { flags: "-q --quiet --short", isInert: true },
  "update-ref": { flags: "-d", values: "-m" },
  cherry: { flags: "-v", isInert: true },
  "show-branch": { flags: "-ar --all --remotes", isInert: true },
  "hash-object": { flags: "-w --stdin", values: "-t" },
  "write-tree": {},
  "merge-tree": { flags: "--write-tree --name-only --no-messages" },
  var: {},
  reset: { flags: "-qN --quiet --soft --mixed --hard --merge --keep" },
  clean: { flags: "-dfnqxX --force --dry-run --quiet", values: "-e --exclude" },
  init: { flags: "-q --quiet --bare", values: "-b --initial-branch" },
  rm: { flags: "-fnqr --force --dry-run --quiet --cached --ignore-unmatch" },

  diff: { ...DIFF, flags: `${DIFF.flags} --cached --staged --no-index --merge-base --ours --theirs --base --cc` },
  "diff-tree": { ...DIFF, flags: `${DIFF.flags} -rmct --root --no-commit-id --cc --pretty` },
  "diff-index": { ...DIFF, flags: `${DIFF.flags} --cached` },
  "range-diff": DIFF,
  show: LOG,
  log: LOG,
  reflog: LOG,
  whatchanged: LOG,
  stash: {
    flags: `-akpqu --all --keep-index --no-keep-index --include-untracked --index --staged --quiet --patch --stat --name-only
      --name-status --oneline --format --date`,
    values: "-m --message"
  },
  grep: {
    flags: `${DIGITS} -acEFGhHiIlLnoPpqrvwWz --cached --no-index --untracked --exclude-standard --ignore-case --line-number --count
      --name-only --files-with-matches --fixed-strings --extended-regexp --heading --break --full-name --color --and --or --not`,
    values: "-eABCm --max-count --max-depth",
    reads: "-f"
  },
  blame: { flags: "-eflnpstw --porcelain --line-porcelain --show-email", attached: "-MC", values: "-L --date --since" },
  "cat-file": { flags: "-epst --batch --batch-check" },

  add: {
    flags: "-AfnNuv --all --force --dry-run --intent-to-add --update --verbose --renormalize --ignore-errors",
    values: "--chmod"
  },
  mv: { flags: "-fknv --force" },
  commit: {
    flags: `${SIGNING} -ainoqs --all --amend --allow-empty --allow-empty-message --no-edit --no-verify --quiet --only --include
      --reset-author`,
    attached: "-S",
    values: "-mC --message --author --date --reuse-message --fixup --squash --trailer --cleanup",
    reads: "-F --file"
  },
  checkout: {
    flags: `${RECURSING} -fmqt --force --merge --quiet --track --no-track --detach --ours --theirs --ignore-other-worktrees`,
    values: "-bB --orphan"
  },
  switch: {
    flags: `${RECURSING} -dfmqt --detach --force --discard-changes --merge --quiet --track --no-track`,
    values: "-cC --create --force-create --orphan"
  },
  restore: { flags: "-SWq --staged --worktree --quiet --ours --theirs", values: "-s --source" },
  merge: {
    flags: `${MERGING} -nqv --continue --abort --quit --quiet --verbose --log`,
    attached: "-S",
    values: "-mX --message --strategy-option",
    reads: "-F --file"
  },
  rebase: {
    flags: `${SEQUENCE} ${SIGNING} -fiqrv --interactive --quiet --autosquash --autostash --root --keep-base --rebase-merges
      --update-refs --no-verify --force-rebase --committer-date-is-author-date`,
    attached: "-S",
    values: "-X --onto --strategy-option"
  },
  "cherry-pick": { ...PICKING, flags: `${PICKING.flags} -x --ff --allow-empty` },
  revert: PICKING,
  worktree: {
    flags: "-dfnqv --detach --force --dry-run --quiet --verbose --porcelain --track --no-track --no-checkout",
    values: "-bB"
  },

  config: {
    flags: `-lz --list --get --get-all --get-regexp --add --replace-all --unset --unset-all --remove-section --rename-section
      --local --global --system --worktree --bool --int --path --name-only --show-origin --show-scope`,
    values: "--type --default",
    reads: "-f --file"
  },
  remote: { flags: "-van --verbose --auto --all --push --add --delete --prune --dry-run" },
  fetch: {
    flags: `${FETCHING} ${RECURSING} -P --prune-tags --multiple`,
    values: "-j --depth --deepen --filter --jobs"
  },
  pull: {
    flags: `${FETCHING} ${MERGING} ${RECURSING} -r --rebase --no-rebase`,
    values: "-X --depth --strategy-option"
  },
  push: {
    flags: `-dfnquv --all --tags --follow-tags --delete --force --force-with-lease --force-if-includes --dry-run --quiet
      --set-upstream --verbose --no-verify --porcelain --atomic --progress`,
    values: "-o --push-option"
  },
  "ls-remote": { flags: "-hqt --heads --tags --refs --symref --quiet --exit-code --get-url", values: "--sort" },
  bisect: { flags: "--first-parent --no-checkout" },
  submodule: {
    flags: `-fqN --all --force --quiet --init --recursive --checkout --merge --rebase --remote --no-fetch --progress
      --single-branch --recommend-shallow --no-recommend-shallow`,
    values: "-bj --branch --depth --filter --jobs"
  },
  "sparse-checkout": { flags: "--cone --no-cone --sparse-index --no-sparse-index --skip-checks" },
  clone: {
    flags: `${RECURSING} -nqv --quiet --verbose --progress --bare --no-checkout --single-branch --no-tags --sparse --recursive
      --shallow-submodules --remote-submodules --also-filter-submodules`,
    values: "-bjo --jobs --branch --origin --depth --filter"
  }
}
