/** Reads a git repository's own files. Most of git's commands would run whatever its config names. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { findProgram } from "../classify/findProgram.js"
import {
  apartFromWorkTree,
  lastValue,
  readGitConfig,
  remotesIn,
  runsPrograms,
  type Setting
} from "../classify/gitConfig.js"
import { expandHome } from "../classify/path.js"
import { consult } from "../host/consult.js"
import { CurrentMachine, machineKey } from "../host/CurrentMachine.js"
import { doNotRemember, remember } from "../host/watch/Workspace.js"
import type { Machine } from "../model/Machine.js"
import { filesBehind, GitConfig, isInclude, type PersonalConfig } from "./GitConfig.js"

export interface Checkout {
  /** The top of the work tree. */
  readonly root: string
  /** The folder that holds HEAD and the index. */
  readonly own: string
  /** The folder that holds the config and the hooks. Worktrees share it. */
  readonly common: string
  /** Its config, and the addresses in its `.gitmodules`. */
  readonly settings: ReadonlyArray<Setting>
}

const textOf = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.flatMap(fs.stat(path), ({ type }) =>
    type === "File" ? fs.readFileString(path) : Effect.succeed(undefined)
  ).pipe(Effect.orElseSucceed(() => undefined))

const findCheckout = (fs: FileSystem.FileSystem, directory: string): Effect.Effect<Checkout | undefined> =>
  Effect.gen(function* () {
    const start = yield* Effect.orElseSucceed(fs.realPath(directory), () => directory)
    for (let root = start, below; root !== below; [below, root] = [root, Path.dirname(root)]) {
      const link = /^gitdir: (.*)/.exec((yield* textOf(fs, Path.join(root, ".git"))) ?? "")?.[1]
      // A bare repository is its own folder.
      for (const own of [Path.resolve(root, link?.trim() ?? ".git"), root]) {
        if (!/^(ref:|[0-9a-fA-F]{40})/.test((yield* textOf(fs, Path.join(own, "HEAD"))) ?? "")) {
          // git may accept a HEAD that this does not, so such a repository is one of which nothing is known.
          const isLikeOne = (yield* textOf(fs, Path.join(own, "config")))?.includes("[remote")
          if (isLikeOne) return { root, own, common: own, settings: [["?", ""]] }
          continue
        }
        const common = Path.resolve(own, (yield* textOf(fs, Path.join(own, "commondir")))?.trim() ?? ".")
        const shared = readGitConfig((yield* textOf(fs, Path.join(common, "config"))) ?? "")
        // A script can make this file where there is none, so no program or include that it names is taken for the person's.
        const ofWorktree = readGitConfig((yield* textOf(fs, Path.join(own, "config.worktree"))) ?? "").map(
          (setting): Setting => (runsPrograms(apartFromWorkTree([setting])) ? ["?", setting[0]] : setting)
        )
        const addresses = readGitConfig((yield* textOf(fs, Path.join(root, ".gitmodules"))) ?? "").flatMap(
          (setting): Array<Setting> =>
            setting[0] === "?" ? [["submodule.?.url", "?"]] : /^submodule\..*\.url$/.test(setting[0]) ? [setting] : []
        )
        return { root, own, common, settings: [...shared, ...ofWorktree, ...addresses] }
      }
    }
    return undefined
  })

export const checkoutAt = (fs: FileSystem.FileSystem, directory: string): Effect.Effect<Checkout | undefined> =>
  remember(["checkout", directory], findCheckout(fs, directory))

const askGit = (fs: FileSystem.FileSystem, checkout: Checkout, machine: Machine): Effect.Effect<PersonalConfig> =>
  Effect.gen(function* () {
    const git = yield* consult(fs, (disk) => findProgram("git", { machine, disk }))
    if (git === undefined) return { settings: [], files: [] }
    const read = (yield* GitConfig).read(git, checkout, machine)
    const config = yield* read
    // git reads those files by itself. They are watched from this look on, so its answer must be the same after it.
    for (const file of filesBehind(config, checkout)) yield* Effect.ignore(fs.stat(file))
    if (config.settings.some(([key]) => key === "?") || config !== (yield* read)) yield* doNotRemember
    return config
  })

/** What git takes from the person's own files, and the system's, in this repository. */
export const personalConfig = (fs: FileSystem.FileSystem, checkout: Checkout): Effect.Effect<PersonalConfig> =>
  Effect.flatMap(CurrentMachine, (machine) =>
    remember(["personal config", checkout, machineKey(machine)], askGit(fs, checkout, machine))
  )

/** A repository's settings, with what its config includes in the place of each include, if those files are the person's. */
export const withIncludes = ({ settings }: Checkout, { local }: PersonalConfig): ReadonlyArray<Setting> =>
  local === undefined || local.files.length === 0
    ? settings
    : [...settings, ...local.settings].filter((setting) => !isInclude(setting))

export const hookFolderOf = (fs: FileSystem.FileSystem, checkout: Checkout): Effect.Effect<string> =>
  Effect.zipWith(personalConfig(fs, checkout), CurrentMachine, (personal, { userHome }) => {
    const moved = lastValue([...personal.settings, ...withIncludes(checkout, personal)], "core.hookspath")
    return moved === undefined
      ? Path.join(checkout.common, "hooks")
      : Path.resolve(checkout.root, expandHome(moved, userHome))
  })

/** The names of the hooks in the folder where git looks for them. */
export const hooksOf = (fs: FileSystem.FileSystem, checkout: Checkout): Effect.Effect<Array<string>> =>
  hookFolderOf(fs, checkout).pipe(
    Effect.flatMap((folder) => Effect.orElseSucceed(fs.readDirectory(folder), () => [])),
    Effect.map((names) => names.filter((name) => /^[a-z]+(-[a-z]+)+$/.test(name)))
  )

/** Whether a rebase or a pick that is under way would run a program when it goes on. Any command can write its plan. */
export const plansToRun = (fs: FileSystem.FileSystem, { own }: Checkout): Effect.Effect<boolean> =>
  Effect.exists(
    [
      ["rebase-merge/git-rebase-todo", /^\s*(x|exec)\s/m],
      ["rebase-merge/strategy", /^(?!(ort|recursive)\n?$)/],
      ["sequencer/todo", /^\s*(x|exec)\s/m],
      ["sequencer/opts", /strategy\s*=/i]
    ] as const,
    ([name, runs]) => Effect.map(textOf(fs, Path.join(own, name)), (text) => text !== undefined && runs.test(text))
  )

/** The repositories that a project's remotes name now. */
export const remotesOfProject = (fs: FileSystem.FileSystem, directory: string): Effect.Effect<Array<string>> =>
  Effect.map(checkoutAt(fs, directory), (checkout) =>
    checkout === undefined
      ? []
      : [...new Set([...remotesIn(checkout.settings, checkout.root).values()].flat())].filter((name) => name !== "?")
  )

export const indexOf = (fs: FileSystem.FileSystem, { own }: Pick<Checkout, "own">): Effect.Effect<Buffer> =>
  Effect.match(fs.readFile(Path.join(own, "index")), {
    onFailure: () => Buffer.alloc(0),
    onSuccess: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  })

/** Whether git may track a file. An index of version 4 shortens its names, so there it may track any. */
export const trackedIn = (fs: FileSystem.FileSystem, directory: string): Effect.Effect<(path: string) => boolean> =>
  Effect.gen(function* () {
    const checkout = yield* checkoutAt(fs, directory)
    const index = checkout && (yield* indexOf(fs, checkout))
    return (path) => index !== undefined && (index[7] === 4 || index.includes(`${Path.basename(path)}\0`))
  })
