# Usage: bash -p part.sh SOCAT FLAGS WORDS…
# Stands, in a sandbox, for a program that the resident starts in another. partRequests.ts has what the two say.
# In FLAGS, 1 says that the program reads this input.
highwater_socat=$1 highwater_flags=$2
shift 2
[ /dev/stdout -ef /dev/stderr ] && highwater_flags+=M
fail() { echo "highwater: its resident process has ended, so this program did not run, or not to its end. Run it again." >&2; exit 126; }
coproc highwater_link { trap '' INT TERM HUP QUIT; exec "$highwater_socat" -t 0 - UNIX-CONNECT:/run/highwater/parts.sock 2>/dev/null; }
{ exec 8<&"${highwater_link[0]}" 9>&"${highwater_link[1]}" {highwater_link[0]}<&- {highwater_link[1]}>&-; } 2>/dev/null || fail
{ printf '%s\0' "$highwater_flags" "$PWD" $# "$@"; /usr/bin/env -0; printf '\0'; } 2>/dev/null >&9

PATH=/usr/bin:/bin:$PATH
read -r job <&8 || fail
exec 5>"/run/highwater/$job.0" 6<"/run/highwater/$job.1" 7<"/run/highwater/$job.2"
echo >&9
read -r ready <&8 || fail
(trap '' INT TERM HUP QUIT; exec cat) <&6 5>&- 6<&- 7<&- 8<&- 9>&- & output=$!
(trap '' INT TERM HUP QUIT; exec cat) <&7 >&2 5>&- 6<&- 7<&- 8<&- 9>&- & errors=$!
[[ $highwater_flags == 1* ]] && { cat <&0 >&5 2>/dev/null 6<&- 7<&- 8<&- 9>&- & input=$!; }
exec 0</dev/null 5>&- 6<&- 7<&-

for name in INT TERM HUP QUIT; do trap "echo SIG$name >&9" $name; done
until read -r status lingers <&8; [ $? -le 128 ]; do :; done
exec 8<&- 9>&-
[ -z "$input" ] || { kill $input; wait $input; } 2>/dev/null
# What the program left running keeps its output, and a moment is all that its own last lines can be waited for.
if [ -z "$lingers" ]; then wait $output $errors $highwater_link_PID
else for _ in {1..10}; do { kill -0 $output || kill -0 $errors; } 2>/dev/null && sleep 0.005 || break; done; fi
[ -n "$status" ] || fail
exit "$status"
