# Usage: bash -p wholeGit.sh GIT FOLDER WORDS…
# Runs git, unless it would change a protected file. The folder has the lists that wholeGit.ts describes.
# It errs towards refusing. macOS's bash is 3.2.
real=$1 stuck=$(<"$2/fixed") held=$(cat "$2/fixed" "$2/copied") free=$(<"$2/free")
shift 2
all=("$@") before=()
while [[ $1 == -* ]]; do
  case $1 in -C | -c | --git-dir | --work-tree | --namespace) before+=("$1"); shift ;; esac
  before+=("$1"); shift
done
verb=$1; shift
git() { "$real" -c core.quotepath=false "${before[@]}" "$@" 2>/dev/null </dev/null; }
top=$(git rev-parse --show-toplevel) || exec "$real" "${all[@]}"
refuse() {
  printf 'highwater: git %s was not started, because it would change %q, which is protected from scripts. %s\n' "$verb" "$1" "$2" >&2
  exit 128
}

# These change git's own protected files, some only after they have removed the work tree's.
operands=()
for word; do [[ $word == -* ]] || operands+=("$word"); done
case $verb:${operands[0]} in
  submodule:deinit | submodule:sync) own=$(git rev-parse --path-format=absolute --git-path config) ;;
  worktree:remove | worktree:move) own=$(git -C "${operands[1]}" rev-parse --absolute-git-dir)/commondir ;;
  sparse-checkout:set | sparse-checkout:init | sparse-checkout:disable)
    own=$(git rev-parse --path-format=absolute --git-path config.worktree)
    [ -e "$own" ] || own=$(git rev-parse --path-format=absolute --git-path config) ;;
  *) own= ;;
esac
[ ! -e "$own" ] || [ -w "$own" ] || refuse "$own" 'Run the git command by itself.'
case $verb in submodule | sparse-checkout | worktree) exec "$real" "${all[@]}" ;; esac
case $held in *"$top/"*) ;; *) exec "$real" "${all[@]}" ;; esac

flags=' ' revisions=() paths=() words=() dashes=
for word; do
  if [ -n "$dashes" ]; then paths+=("$word"); continue; fi
  case $word in
    --) dashes=1; continue ;;
    -) word='@{-1}' ;;
    --source=* | --onto=*) word=${word#*=} ;;
    -*) flags+="$word "; continue ;;
  esac
  words+=("$word")
  if git rev-parse -q --verify "$word^{tree}" >/dev/null; then revisions+=("$word")
  elif remote=$(git for-each-ref --count=1 --format='%(refname)' "refs/remotes/*/$word") && [ -n "$remote" ]; then revisions+=("$remote")
  else paths+=("$word"); fi
done
has() { local flag; for flag; do [[ $flags != *" $flag "* ]] || return 0; done; return 1; }
names() { git "$1" --name-only --no-renames --no-relative "${@:2}"; }
edited() { names diff HEAD -- "$@"; names diff -- "$@"; }
each() { local revision; for revision in "${revisions[@]}"; do "$@" "$revision"; done; }
between() { names diff HEAD "$1" --; }
brought() { names diff "HEAD...$1" -- || between "$1"; }
replayed() { names log --format= "HEAD...$1" --; }

changes() {
  case $verb in
    checkout | switch | restore | checkout-index)
      if [ $verb = restore ] && has -S --staged && ! has -W --worktree; then :
      elif [ $verb != switch ] && ! has -b -B --orphan && { [ ${#paths[@]} -gt 0 ] || has -a --all; }; then
        names diff "${revisions[@]:0:1}" -- "${paths[@]}"
      else each between; ! has -f --force --discard-changes || edited; fi ;;
    reset) ! has --hard --merge --keep || { each between; edited; } ;;
    read-tree) ! has -u || { each between; edited; } ;;
    stash)
      case ${words[0]} in
        list | show | drop | clear | create | store) ;;
        pop | apply | branch) names diff "${revisions[0]:-stash}^" "${revisions[0]:-stash}" -- ;;
        *) [ -n "$dashes" ] || paths=(); edited "${paths[@]}"
           ! has -u --include-untracked -a --all || git ls-files -o --exclude-standard --full-name "$top" ;;
      esac ;;
    merge | rebase | pull | cherry-pick | revert)
      if has --abort --continue --skip; then between ORIG_HEAD; edited; return; fi
      ! has --autostash || edited
      if [ $verb = pull ]; then git fetch -q "${words[@]}"; revisions=(FETCH_HEAD); fi
      [ ${#revisions[@]} -gt 0 ] || revisions=('@{upstream}')
      case $verb in
        merge) each brought ;;
        pull) if has -r --rebase || git config --get-regexp '^(pull|branch\..*)\.rebase$' >/dev/null; then each replayed; else each brought; fi ;;
        rebase) each replayed ;;
        *) names log --format= --no-walk "${words[@]}" -- ;;
      esac ;;
    apply | am) has --cached --check --stat --numstat || git apply --numstat "${patch:-${words[@]}}" | cut -f 3 ;;
    rm | mv) has --cached -n --dry-run || git ls-files --full-name -- "${words[@]}" "${paths[@]}" ;;
    bisect) case ${words[0]} in log | terms | reset) ;; *) each replayed; names log --format= refs/bisect/bad --not --glob='refs/bisect/good-*' -- ;; esac ;;
  esac
}

# What only takes edits away or brings them back can do so in a copy.
case $verb in apply | checkout-index | restore) held=$stuck ;; checkout) [ -z "$dashes" ] || held=$stuck ;; esac
patch=
if [[ $verb == apply || $verb == am ]] && [ ${#words[@]} = 0 ] && ! has --abort --continue --skip --quit; then
  patch=$(mktemp) && cat >"$patch" && exec <"$patch"
fi
# git rewrites a file whose times it does not know.
[[ $verb != checkout && $verb != reset && $verb != stash ]] || git update-index -q --refresh >/dev/null
first=$(changes | while IFS= read -r name; do printf '%s/%s/\n' "$top" "$name"; done | grep -F -- "$held" | grep -vF -m 1 -- "$free")
rm -f "$patch"
[ -z "$first" ] || refuse "${first%/}" 'Stage or commit your own edits to that file, or run the git command by itself.'
# The commands that git itself starts must not be refused halfway. Those of a commit's hooks are looked at anew.
case $verb in merge | rebase | pull | cherry-pick | revert | stash | am | bisect) export HIGHWATER_GIT_CHECKED=1 ;; esac
exec "$real" "${all[@]}"
