import { shellWord } from "../../model/printable.js"

export const PROXY_PORT = 43128
/** Where the sandbox finds our sockets. On this side they are in the home, which no sandbox can see. */
export const BRIDGE = "/run/highwater"

/**
 * Each port inside leads to the proxy, and all but the proxy's own then to the same port of this machine. A listener's
 * log is read only until it listens. No other listener may then hold that pipe open, or it fills and stalls its writer.
 */
const network = (socat: string, ways: ReadonlyArray<number>): string => `
close_logs() { for log in "\${logs[@]}"; do exec {log}<&-; done; logs=(); }
listen() {
  local to=PROXY:127.0.0.1:localhost:$1,proxyport=${PROXY_PORT}
  [ $1 != ${PROXY_PORT} ] || to=UNIX-CONNECT:${BRIDGE}/proxy.sock
  exec {log}< <(trap '' TERM HUP; close_logs; exec ${socat} -d -d -t 30 "TCP4-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr,backlog=256" $to 2>&1 3<&- 4>&- 5>&- 6>&-)
  listeners[$1]=$! logs+=($log)
}
settle() {
  local line
  for log in "\${logs[@]}"; do
    while read -r line <&$log && [[ $line != *listening* ]]; do :; done
  done
  close_logs
}
for port in ${ways.join(" ")}; do listen $port; done
settle
(trap '' TERM HUP; while read -r verb port address; do case $verb in
  dial) ${socat} -t 30 "UNIX-CONNECT:${BRIDGE}/$port.sock" "$address" & ;;
  listen) listen $port; settle ;;
  drop) kill -KILL \${listeners[$port]} ;;
esac; done) <&0 3<&- 4>&- 5>&- 6>&- 2>/dev/null &`

/**
 * The script of the sandbox's first process, which takes a directory and a command as its arguments. The command's own
 * streams are 3 to 5. What to do about a port comes in on 0. The command's start goes out on 6, and then its status with
 * the last process number in use. A process that outlives its parent becomes a child of process 1.
 */
export const firstScript = (socat: string, ways: ReadonlyArray<number>, firstPid = 0): string => `
${ways.length === 0 ? "" : network(shellWord(socat), ways)}
${firstPid > 1 ? `until ((\${!:-0} >= ${firstPid})); do : & wait $!; done` : ""}
trap : TERM INT HUP QUIT
(echo started >&6; cd "$1" && shift && exec "$@" 6>&-) <&3 >&4 2>&5 3<&- 4>&- 5>&-
status=$?
exec 3<&- 4>&- 5>&-
others() { read -ra children < /proc/1/task/1/children; [ \${#children[@]} -gt 1 ]; }
read -r _ _ _ _ last < /proc/loadavg
if others; then echo "$status $last lingers" >&6; else echo "$status $last" >&6; fi
PATH=/usr/bin:/bin:$PATH
while others; do sleep 0.5; done`
