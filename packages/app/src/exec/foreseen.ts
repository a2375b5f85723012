/** What a line's tools are sure to write among the protected files. The person is asked before it runs, and not after it has failed. */

import * as Path from "node:path"
import { allDoings } from "../gate/readCommand.js"
import type { Action } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { hookWrites, hookWritesOfInstall } from "../shell/installs.js"
import type { ShellReading } from "../shell/readShell.js"
import { routeTo } from "../workspace/allowList.js"
import { pathsOf } from "../workspace/toolchains.js"

/** A command, and where its tool keeps what the person's shell acts on. Of the places that a row gives, the last is the one in use. */
const TOOL_WRITES: ReadonlyArray<readonly [command: RegExp, places: string]> = [
  [/^direnv (allow|permit|grant|deny|block|revoke)( |$)/, ".local/share/direnv/allow"],
  [/^mise (un)?trust(?!.* --show)( |$)/, ".local/state/mise/trusted-configs $MISE_STATE_DIR/trusted-configs"],
  [/^mise reshim( |$)/, ".local/share/mise/shims $MISE_DATA_DIR/shims"],
  [/^asdf reshim( |$)/, ".asdf/shims $ASDF_DATA_DIR/shims"],
  [/^pyenv rehash$/, ".pyenv/shims $PYENV_ROOT/shims"],
  [/^rbenv rehash$/, ".rbenv/shims $RBENV_ROOT/shims"],
  [/^nodenv rehash$/, ".nodenv/shims $NODENV_ROOT/shims"],
  [/^goenv rehash$/, ".goenv/shims $GOENV_ROOT/shims"]
]

/** The slash says that it is a folder, which has to be made if it is not there. */
const toolWrites = (line: string, { machine, disk }: Surroundings): Array<Action> =>
  TOOL_WRITES.filter(([command]) => command.test(line))
    .flatMap(([, places]) => pathsOf(places, machine).slice(-1))
    .map((path) => ({ kind: "write", path: `${routeTo(path, disk)[0]?.real ?? path}/`, isShared: true }))

export const foreseenWrites = (reading: ShellReading, around: Surroundings): Array<Action> =>
  allDoings(reading).flatMap(({ installs, calls }) => [
    ...installs.flatMap(({ directory, manager }) => (manager === "npm" ? hookWritesOfInstall(directory, around) : [])),
    ...calls.flatMap(({ directory, words: [name = "", ...args] }) => {
      const line = [Path.basename(name), ...args].join(" ")
      return / (--help|-h|--version)( |$)/.test(line)
        ? []
        : [...toolWrites(line, around), ...hookWrites(directory, line, around)]
    })
  ])
