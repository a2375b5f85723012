# Usage: sh hook.sh NODE BIN hook CLIENT ARGUMENTS…
# Does what hook.ts does, in a fraction of Node's start. Wherever it gets no answer, it leaves the event to that.
. "${0%/*}/link.sh"

# Node starts with no variables, since one such as NODE_OPTIONS would change what it runs. It reads the client's from a pipe.
highwater_by_node() { { highwater_variables | (exec /usr/bin/env -i "$@" 3<&0 <&4); } 4<&0; }

highwater_ask() {
  highwater_node=$1
  shift 2
  highwater_request "$highwater_event" "$highwater_node" "$@" |
    (cd "$highwater_home/run" && exec /usr/bin/env -i /usr/bin/socat -T 20 -t 20 - "UNIX-CONNECT:$highwater_socket")
} 2>/dev/null

highwater_home= highwater_word=
for highwater_next; do
  [ "$highwater_word" = --home ] && highwater_home=$highwater_next
  highwater_word=$highwater_next
done
highwater_find "$highwater_home" || { highwater_by_node "$@"; exit; }

# A shell is slow with a long text. The dot keeps the event's last newlines.
highwater_event=$(/usr/bin/head -c 262144; echo .)
highwater_event=${highwater_event%.}
if [ ${#highwater_event} -lt 65536 ]; then
  highwater_reply=$(printf '\1'; highwater_ask "$@")
  # A shell has no way to write this character but to print it.
  highwater_end=${highwater_reply%"${highwater_reply#?}"} highwater_reply=${highwater_reply#?}
  case $highwater_reply in [02]*"$highwater_end"*"$highwater_end")
    highwater_text=${highwater_reply#?} highwater_text=${highwater_text%?}
    printf %s "${highwater_text%"$highwater_end"*}"
    printf %s "${highwater_text##*"$highwater_end"}" >&2
    case $highwater_reply in 0*) exit 0 ;; *) exit 2 ;; esac
  esac
fi
{ printf %s "$highwater_event"; /bin/cat; } | highwater_by_node "$@"
