import tab from "@bomb.sh/tab/commander"
import type { Register } from "../Cli.js"

/** The shell's directives to offer only what we print, and to offer files. */
const [ONLY_OURS, FILES] = [4, 0]

/** It reads the program's commands and flags, so it comes after all of them. */
export const completion: Register = ({ program }) => {
  // It is the same class, which extra-typings only types more finely.
  const root = tab(program as unknown as Parameters<typeof tab>[0], { completionCommandName: "completion" })
  // The library would never let the shell offer a file.
  Object.defineProperty(root, "directive", {
    get: () => (root.completions.length > 0 ? ONLY_OURS : FILES),
    set: () => {}
  })
  program.commands
    .find((command) => command.name() === "completion")
    ?.description("print the script that completes these commands in your shell")
    .addHelpText("after", "\nExample:\n  highwater completion zsh")
    .hook("postAction", (command) => {
      // bash offers files only if it was told to beforehand.
      if (command.args[0] === "bash") console.log("compopt -o default highwater")
    })
}
