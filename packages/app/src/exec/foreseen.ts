/** The protected files that a line's tools will write, and where they download from. The person is asked before it runs, and not after it has failed. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import { allDoings } from "../gate/readCommand.js"
import type { Action } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { canonicalJson } from "../model/json.js"
import { hookWrites, hookWritesOfInstall, installedFolders, scriptOf } from "../shell/installs.js"
import type { ShellReading } from "../shell/readShell.js"
import { routeTo } from "../workspace/allowList.js"
import { pathsOf } from "../workspace/toolchains.js"
import { cacheOf, downloadActions, downloadersOf, downloadersOfInstall } from "./downloads.js"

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

const isSame = (a: Action, b: Action): boolean => canonicalJson(a) === canonicalJson(b)

/** The programs of a line, each as one text. One that only tells of itself is left out. */
const callsIn = (reading: ShellReading): Array<{ readonly directory: string; readonly line: string }> =>
  allDoings(reading)
    .flatMap(({ calls }) => calls)
    .map(({ directory, words: [name = "", ...args] }) => ({
      directory,
      line: [Path.basename(name), ...args].join(" ")
    }))
    .filter(({ line }) => !/ (--help|-h|--version)( |$)/.test(line))

/** `hasFailed` says that the sandbox was in this line's way before, so that it asks in any case. */
export const foreseenNeeds = (
  command: string,
  reading: ShellReading,
  hasFailed: boolean,
  around: Surroundings
): Array<Action> => {
  const [calls, folders] = [callsIn(reading), allDoings(reading).flatMap((each) => installedFolders(each, around))]
  const started = calls.flatMap(({ directory, line }) =>
    [line, ...(scriptOf(directory, line, around)?.split(/[;&|]/) ?? [])].flatMap((each) =>
      downloadersOf(directory, each.trim(), around)
    )
  )
  const sure = [
    ...folders.flatMap((folder) => hookWritesOfInstall(folder, around)),
    ...calls.flatMap(({ directory, line }) => [...toolWrites(line, around), ...hookWrites(directory, line, around)]),
    ...started.flatMap((tool) => downloadActions(tool, around))
  ]
  // A cache that is in use may have the version. That doubt is worth a few words in a question, and no question of its own.
  const added = folders
    .flatMap((folder) => downloadersOfInstall(folder, command, around))
    .filter((tool) => hasFailed || sure.length > 0 || around.disk.names(cacheOf(tool, around.machine)).length === 0)
  return Arr.dedupeWith([...sure, ...added.flatMap((tool) => downloadActions(tool, around))], isSame)
}
