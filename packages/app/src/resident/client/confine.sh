# Usage: bash -p confine.sh NODE confine --home HOME ARGUMENTS…
# Starts a command in the way that the resident says, and stands for it before the client. launcher.ts has what the two say.
. "${0%/*}/link.sh"

# The link has a process group of its own, so that it can still pass on a signal that was sent to ours.
highwater_open() {
  set -m
  if [ "$3" = 1 ] && highwater_find "$2"; then
    eval 'coproc { cd "$2/run" && exec -c /usr/bin/socat -t 0 - "UNIX-CONNECT:$highwater_socket"; } 2>/dev/null
      exec 8<&"${COPROC[0]}" 9>&"${COPROC[1]}" {COPROC[0]}<&- {COPROC[1]}>&-'
  else
    # macOS's bash has no coprocess. The pipe lies in the home, where no sandbox can get at it.
    local pipe=$2/run/link.$$
    (PATH=/usr/bin:/bin:/run/current-system/sw/bin; umask 77; mkdir -p "$2/run" && rm -f "$pipe" && mkfifo "$pipe") || return
    exec 8< <(exec -c "$1" "${0%/*}/link.cjs" "$2" "$pipe" 2>/dev/null <"$pipe") 9>"$pipe"
  fi
  set +m
} 2>/dev/null

# bash reads a pipe one byte at a time, unless it is given a number of bytes.
highwater_read() {
  local LC_ALL=C size rest
  highwater_line=
  read -r "$@" size <&8 || return
  [ "$BASH_VERSINFO" -lt 5 ] || IFS= read -r -N "$size" highwater_line <&8
  IFS= read -r -d '' rest <&8 && highwater_line=$highwater_line$rest
}

highwater_fail() {
  echo "highwater: this command could not be confined: $1. \`highwater doctor\` shows what to mend." >&2
  exit 126
}

# A resident that dies before it answers is replaced, and asked again.
for highwater_try in 1 2 3 4 5; do
  highwater_open "$1" "$4" $highwater_try || highwater_fail "its home cannot be written"
  (highwater_request "" "$@") >&9 2>/dev/null
  highwater_read -t 20 && break
  [ $? -le 128 ] || highwater_fail "it took more than 20 s"
  [ $highwater_try != 5 ] || highwater_fail "its resident process keeps ending"
done
eval "$highwater_line"

exec 3< <(printf '%s\0' "$highwater_script")
(
  trap - INT QUIT
  exec 4<"$highwater_handle" || exit 126
  # Neither the link nor anything that the client has left open may get in.
  for fd in /dev/fd/*; do [ "${fd##*/}" -le 4 ] || eval "exec ${fd##*/}<&-"; done
  exec -c "${highwater_argv[@]}"
) <&0 &
highwater_command=$!
exec 3<&-
trap '' PIPE
echo "started $highwater_command" >&9 2>/dev/null
(trap '' TERM HUP; while highwater_read; do eval "$highwater_line"; done; exit 255) 9>&- &
highwater_reader=$!

for highwater_signal in 1:HUP 2:INT 3:QUIT 15:TERM; do
  trap "highwater_woken=1; echo 'signal SIG${highwater_signal#*:}' 2>/dev/null >&9 || exit $((128 + ${highwater_signal%:*}))" ${highwater_signal#*:}
done
highwater_wait() { until highwater_woken=; wait "$1"; highwater_status=$?; [ -z "$highwater_woken" ]; do :; done; } 2>/dev/null
highwater_wait $highwater_command
highwater_own=$highwater_status
echo "ended $highwater_own" >&9 2>/dev/null
# If the resident has gone, the next hook makes the last check.
highwater_wait $highwater_reader
[ $highwater_status = 255 ] && exit $highwater_own || exit $highwater_status
