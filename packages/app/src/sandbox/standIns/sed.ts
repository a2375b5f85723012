/** `sed -i` puts a new file in the old one's place, which a mask's mount forbids. So it edits a copy, which is then written through. */

const NAMES = "*.env*|*.dev.vars*|*.npmrc*"

const BODY = `() {
  case " $* " in *" -"*i*) case $* in ${NAMES}) ;; *) command sed "$@"; return ;; esac ;; *) command sed "$@"; return ;; esac
  local copies word copy status at folders=() words=()
  copies=$(mktemp -d) || return 4
  for word; do
    case $word in ${NAMES})
      if [ -f "$word" ]; then
        at=\${#folders[@]}
        folders+=("$(dirname -- "$word")")
        mkdir "$copies/$at" && cp -p -- "$word" "$copies/$at" && word=$copies/$at/\${word##*/}
      fi
    esac
    words+=("$word")
  done
  status=0
  command sed "\${words[@]}" || status=$?
  for at in "\${!folders[@]}"; do
    for copy in "$copies/$at"/* "$copies/$at"/.[!.]*; do
      word=\${folders[at]}/\${copy##*/}
      [ ! -f "$copy" ] || cmp -s "$copy" "$word" || cat "$copy" > "$word" || status=4
    done
  done
  rm -rf "$copies"
  return $status
}`

/** A function that bash takes from its variables. A wrapper on the PATH would end up in the files that `configure` writes. */
export const SED_FUNCTION: Readonly<Record<string, string>> = { "BASH_FUNC_sed%%": BODY }

export const SED_FOR_ZSH = `function sed { command bash --norc -c 'sed "$@"' sed "$@"; }`
