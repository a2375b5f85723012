import { shellWord } from "../../model/printable.js"

export const PROXY_PORT = 43128
/** Where the sandbox finds our sockets. On this side they are in the home, which no sandbox can see. */
export const BRIDGE = "/run/highwater"

/**
 * The script of the sandbox's first process, which takes a directory and a command as its arguments. The command's own
 * streams are 3 to 5, and 6 carries lines both ways: a port to dial comes in, and the command's start and status go out. A
 * process that outlives its parent becomes a child of process 1.
 */
export const firstScript = (socat: string, bridged: ReadonlyArray<number>): string => `
listen() {
  local line
  exec 7< <(trap '' TERM HUP; exec ${shellWord(socat)} -d -d -t 30 "TCP4-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr,backlog=256" "$2" 2>&1 3<&- 4>&- 5>&- 6>&-)
  while read -r line <&7 && [[ $line != *listening* ]]; do :; done
  exec 7<&-
}
listen ${PROXY_PORT} UNIX-CONNECT:${BRIDGE}/proxy.sock
${bridged.map((port) => `listen ${port} PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORT}`).join("\n")}
(trap '' TERM HUP; while read -r port address <&6; do ${shellWord(socat)} -t 30 "UNIX-CONNECT:${BRIDGE}/$port.sock" "$address" & done) 3<&- 4>&- 5>&- &
trap : TERM INT HUP QUIT
(echo started >&6; cd "$1" && shift && exec "$@" 6>&-) <&3 >&4 2>&5 3<&- 4>&- 5>&-
status=$?
exec 3<&- 4>&- 5>&-
others() { read -ra children < /proc/1/task/1/children; [ \${#children[@]} -gt 1 ]; }
if others; then echo "$status lingers" >&6; else echo "$status" >&6; fi
while others; do sleep 0.5; done`
