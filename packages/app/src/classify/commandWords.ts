/** Some clients take a whole command line as a server's `command`. */

/** Its words, or undefined if it needs a shell. A path with a space in it, which `exists` tells, is one word. */
export const commandWords = (command: string, exists: (path: string) => boolean): Array<string> | undefined => {
  if (
    !/\s/.test(command.trim()) ||
    exists(command) ||
    (/^([a-z]:\\|\/|~\/)(?!.* -).*[\\/][^\s\\/]+$/i.test(command) && !exists(command.split(" ")[0] ?? ""))
  )
    return [command]
  if (/[;&|<>`]|\$\(|^\w+=/.test(command.replace(/"[^"]*"|'[^']*'/g, ""))) return undefined
  return (command.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")
  )
}
