import type { Launch } from "../Launch.js"

/** In a sandbox, this variable names its bridge. */
export const BRIDGE_VARIABLE = "HIGHWATER_BRIDGE"

/**
 * The script of the sandbox's first process, for bash 3.2. It takes a directory and a command as its arguments. It reads
 * the command's variables on descriptor 3 and answers there that it has started. The command's errors go to 4.
 */
export const FIRST_SCRIPT = `pairs=()
while IFS= read -r -d '' pair && [ -n "$pair" ]; do pairs[\${#pairs[@]}]=$pair; done <&3
echo started >&3
exec 2>&4 3>&- 4>&-
cd "$1" && shift && exec /usr/bin/env -i -- "\${pairs[@]}" "$@"`

export const variablesFor = ({ variables }: Launch): string =>
  [...Object.entries(variables).map(([name, value]) => `${name}=${value}`), "", ""].join("\0")
