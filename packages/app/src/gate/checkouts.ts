/** Reads a git repository's own files. Running git to ask would run whatever its config names. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lastValue, readGitConfig, remotesIn, type Setting } from "../classify/gitConfig.js"
import { expandHome } from "../classify/path.js"

export interface Checkout {
  /** The top of the work tree. */
  readonly root: string
  /** The folder that holds the config and the hooks. Worktrees share it. */
  readonly common: string
  readonly settings: ReadonlyArray<Setting>
}

const textOf = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.flatMap(fs.stat(path), ({ type }) =>
    type === "File" ? fs.readFileString(path) : Effect.succeed(undefined)
  ).pipe(Effect.orElseSucceed(() => undefined))

export const checkoutAt = (fs: FileSystem.FileSystem, directory: string): Effect.Effect<Checkout | undefined> =>
  Effect.gen(function* () {
    const start = yield* Effect.orElseSucceed(fs.realPath(directory), () => directory)
    for (let root = start, below; root !== below; [below, root] = [root, Path.dirname(root)]) {
      const link = /^gitdir: (.*)/.exec((yield* textOf(fs, Path.join(root, ".git"))) ?? "")?.[1]
      // A bare repository is its own folder.
      for (const own of [Path.resolve(root, link?.trim() ?? ".git"), root]) {
        if (!/^(ref:|[0-9a-fA-F]{40})/.test((yield* textOf(fs, Path.join(own, "HEAD"))) ?? "")) {
          // git may accept a HEAD that this does not, so such a repository is one of which nothing is known.
          const isLikeOne = (yield* textOf(fs, Path.join(own, "config")))?.includes("[remote")
          if (isLikeOne) return { root, common: own, settings: [] }
          continue
        }
        const common = Path.resolve(own, (yield* textOf(fs, Path.join(own, "commondir")))?.trim() ?? ".")
        const texts = [
          yield* textOf(fs, Path.join(common, "config")),
          yield* textOf(fs, Path.join(own, "config.worktree"))
        ]
        return { root, common, settings: texts.flatMap((text) => readGitConfig(text ?? "")) }
      }
    }
    return undefined
  })

/** The names of the hooks that git would run there. */
export const hooksOf = (
  fs: FileSystem.FileSystem,
  { root, common, settings }: Checkout,
  userHome: string
): Effect.Effect<Array<string>> =>
  Effect.gen(function* () {
    const own = yield* Effect.forEach([".config/git/config", ".gitconfig"], (name) =>
      textOf(fs, Path.join(userHome, name))
    )
    const moved = lastValue([...readGitConfig(own.join("\n")), ...settings], "core.hookspath")
    const folder = moved === undefined ? Path.join(common, "hooks") : Path.resolve(root, expandHome(moved, userHome))
    const names = yield* Effect.orElseSucceed(fs.readDirectory(folder), () => [])
    return names.filter((name) => !name.includes("."))
  })

/** The repositories that a project's remotes name now. */
export const remotesOfProject = (fs: FileSystem.FileSystem, directory: string): Effect.Effect<Array<string>> =>
  Effect.map(checkoutAt(fs, directory), (checkout) =>
    checkout === undefined
      ? []
      : [...new Set([...remotesIn(checkout.settings, checkout.root).values()].flat())].filter((name) => name !== "?")
  )
