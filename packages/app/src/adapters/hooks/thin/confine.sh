# Usage: bash -p confine.sh NODE confine ARGUMENTS…
# Stands for a confined command before the client, and leaves the work to a supervisor that may outlive it.
# Node starts with no variables, and reads the command's from descriptor 3.
exec 3< <(/usr/bin/env -0) 4<&0 5>&1 6>&2
# The supervisor leaves the client's process group. macOS has no setsid, and its bash is 3.2.
if [ -x /usr/bin/setsid ]; then highwater_apart=(/usr/bin/setsid)
elif [ -x /usr/bin/perl ]; then highwater_apart=(/usr/bin/perl -e 'setpgrp; exec @ARGV')
else highwater_apart=(); fi
exec 8< <(exec /usr/bin/env -i "${highwater_apart[@]}" "$1" "${0%/*}/supervisor.cjs" $$ "${@:2}" 7>&1 </dev/null >/dev/null 2>&1)
highwater_supervisor=$! highwater_status=126
exec 3<&- 4<&- 5>&- 6>&-

for highwater_signal in 1 2 3 15; do
  trap "highwater_status=$((128 + highwater_signal)); kill -$highwater_signal $highwater_supervisor 2>/dev/null" $highwater_signal
done
until IFS= read -r -d '' highwater_line <&8; [ $? -le 128 ]; do :; done
exec 8<&-

[ $highwater_status = 126 ] || [[ $highwater_line == exit* ]] || exit $highwater_status
eval "$highwater_line"
echo 'highwater: the sandbox ended before its command did' >&2
exit 126
