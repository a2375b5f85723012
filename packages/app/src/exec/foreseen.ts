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

/** A command, and where its tool keeps what the person's shell acts on or runs. Of the places that a row gives, the last is the one in use. */
const TOOL_WRITES: ReadonlyArray<readonly [command: RegExp, places: string]> = [
  [/^direnv (allow|permit|grant|deny|block|revoke)( |$)/, ".local/share/direnv/allow"],
  [/^mise (un)?trust(?!.* --show)( |$)/, ".local/state/mise/trusted-configs $MISE_STATE_DIR/trusted-configs"],
  [/^mise reshim( |$)/, ".local/share/mise/shims $MISE_DATA_DIR/shims"],
  [/^asdf reshim( |$)/, ".asdf/shims $ASDF_DATA_DIR/shims"],
  [/^pyenv rehash$/, ".pyenv/shims $PYENV_ROOT/shims"],
  [/^rbenv rehash$/, ".rbenv/shims $RBENV_ROOT/shims"],
  [/^nodenv rehash$/, ".nodenv/shims $NODENV_ROOT/shims"],
  [/^goenv rehash$/, ".goenv/shims $GOENV_ROOT/shims"],
  [/^go install(?! -n )( |$)/, "go/bin $GOPATH/bin $GOBIN"],
  [/^cargo( \+\S+)? (un)?install(?!.* --(root|list))( |$)/, ".cargo/bin $CARGO_INSTALL_ROOT/bin"],
  [
    /^rustup (install|update|default \S+|toolchain install|(component|target) (add|remove))( |$)/,
    ".rustup $RUSTUP_HOME"
  ],
  [/^uv tool (install|upgrade|uninstall) /, ".local/share/uv/tools $UV_TOOL_DIR"],
  [/^uv tool (install|upgrade|uninstall) /, ".local/bin $XDG_BIN_HOME $UV_TOOL_BIN_DIR"],
  [/^uv python (install|upgrade|uninstall)( |$)/, ".local/share/uv/python $UV_PYTHON_INSTALL_DIR"],
  [/^uv python (install|upgrade|uninstall)( |$)/, ".local/bin $XDG_BIN_HOME $UV_PYTHON_BIN_DIR"],
  [/^pipx (install|upgrade|uninstall|inject) /, ".local/share/pipx $PIPX_HOME"],
  [/^pipx (install|upgrade|uninstall|inject) /, ".local/bin $PIPX_BIN_DIR"],
  [/^pnpm(?=.* (-g|--global)( |$)).* (add|i|install|remove|rm|update|up)( |$)/, "$PNPM_HOME"]
]

const NPM_GLOBAL = /^npm(?=.* (-g|--global)( |$))(?!.* --prefix).* (i|in|install|add|uninstall|rm|update|up)( |$)/

/** npm installs beside its Node unless it is given a prefix, and Corepack always links there. No user can write the system's. */
const ofNode = (line: string, { machine, disk }: Surroundings): Array<string> => {
  const { environment, userHome } = machine
  const isNpm = NPM_GLOBAL.test(line)
  if (!isNpm && !/^corepack (en|dis)able(?!.* --install-directory)( |$)/.test(line)) return []
  const beside = (environment.PATH ?? "")
    .split(Path.delimiter)
    .flatMap((folder) => routeTo(Path.join(folder, "node"), disk))
    .map(({ real }) => Path.join(real, "../.."))[0]
  const named =
    environment.npm_config_prefix ??
    environment.NPM_CONFIG_PREFIX ??
    /^prefix *= *"?([^"\n]+)/m
      .exec(disk.text(Path.join(userHome, ".npmrc")))?.[1]
      ?.replace(/^(~|\$\{HOME\})/, () => userHome)
  const prefix = (isNpm && named) || beside
  return prefix === undefined || !Path.isAbsolute(prefix) || prefix === "/usr"
    ? []
    : ["bin", ...(isNpm ? ["lib/node_modules"] : [])].map((name) => Path.join(prefix, name))
}

/** A command that sets one of a row's variables chooses a place of its own. */
const setsPlace = (command: string, places: string): boolean =>
  [...places.matchAll(/\$(\w+)/g)].some(([, variable = ""]) => command.includes(`${variable}=`))

/** The slash says that it is a folder, which has to be made if it is not there. */
const toolWrites = (command: string, line: string, around: Surroundings): Array<Action> =>
  TOOL_WRITES.filter(([words, places]) => words.test(line) && !setsPlace(command, places))
    .flatMap(([, places]) => pathsOf(places, around.machine).slice(-1))
    .concat(ofNode(line, around))
    .map((path) => ({ kind: "write", path: `${routeTo(path, around.disk)[0]?.real ?? path}/`, isShared: true }))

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
    ...calls.flatMap(({ directory, line }) => [
      ...toolWrites(command, line, around),
      ...hookWrites(directory, line, around)
    ]),
    ...started.flatMap((tool) => downloadActions(tool, around))
  ]
  // A cache that is in use may have the version. That doubt is worth a few words in a question, and no question of its own.
  const added = folders
    .flatMap((folder) => downloadersOfInstall(folder, command, around))
    .filter((tool) => hasFailed || sure.length > 0 || around.disk.names(cacheOf(tool, around.machine)).length === 0)
  return Arr.dedupeWith([...sure, ...added.flatMap((tool) => downloadActions(tool, around))], isSame)
}
