/** The settings that git takes from outside a repository. git itself is asked, so that includes and new settings count. */

import { execFile } from "node:child_process"
import { stat } from "node:fs/promises"
import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Setting } from "../classify/gitConfig.js"
import { expandHome } from "../classify/path.js"
import type { Machine } from "../model/Machine.js"
import type { Checkout } from "./checkouts.js"

export interface PersonalConfig {
  /** If git could not be asked, there is one with the key "?". */
  readonly settings: ReadonlyArray<Setting>
  /** The files that they come from or could come from. */
  readonly files: ReadonlyArray<string>
}

const PATIENCE_MILLIS = 5000
const MOST_REMEMBERED = 256

const versionOf = async (files: ReadonlyArray<string>): Promise<string> =>
  (
    await Promise.all(
      files.map((file) =>
        stat(file).then(
          ({ ino, ctimeMs }) => `${ino} ${ctimeMs}`,
          () => ""
        )
      )
    )
  ).join()

/** Listing the config runs no program that it names. Undefined if git gave no answer. */
const listConfig = (git: string, cwd: string, env: NodeJS.ProcessEnv): Promise<string | undefined> =>
  new Promise((resolve) => {
    const args = ["-c", "safe.directory=*", "config", "--list", "--null", "--show-scope", "--show-origin"]
    execFile(git, args, { cwd, env, timeout: PATIENCE_MILLIS, maxBuffer: 1 << 24 }, (error, stdout) =>
      resolve(error === null || error.code === "ENOENT" ? stdout : undefined)
    )
  })

/** All that the settings depend on. An include may depend on the branch, or on a remote. */
export const filesBehind = (files: ReadonlyArray<string>, { own, common }: Checkout): Array<string> => [
  ...files,
  "/etc/gitconfig",
  Path.join(own, "HEAD"),
  Path.join(common, "config")
]

const remembered = new Map<string, { readonly config: PersonalConfig; readonly version: string }>()

const ask = async (git: string, checkout: Checkout, { userHome, environment }: Machine): Promise<PersonalConfig> => {
  const { root } = checkout
  const chosen = Object.entries(environment).filter(([name]) => /^(GIT_CONFIG_|XDG_CONFIG_HOME$)/.test(name))
  const key = JSON.stringify([git, root, userHome, chosen])
  const known = remembered.get(key)
  if (known !== undefined && known.version === (await versionOf(filesBehind(known.config.files, checkout))))
    return known.config
  const listed = await listConfig(git, root, { ...Object.fromEntries(chosen), HOME: userHome })
  if (listed === undefined) return { settings: [["?", ""]], files: [] }
  const entries = [...listed.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope = ""]) => !/^(local|worktree)$/.test(scope))
    .map(([, , origin = "", name = "", value = "true"]) => ({ file: /^file:(.*)/s.exec(origin)?.[1], name, value }))
  const files = [
    ...new Set([
      environment.GIT_CONFIG_GLOBAL || Path.join(userHome, ".gitconfig"),
      Path.join(environment.XDG_CONFIG_HOME || Path.join(userHome, ".config"), "git/config"),
      ...entries.flatMap(({ file, name, value }) =>
        file === undefined
          ? []
          : [
              file,
              ...(/^include(if\..*)?\.path$/.test(name)
                ? [Path.resolve(Path.dirname(file), expandHome(value, userHome))]
                : [])
            ]
      )
    ])
  ].filter((file) => Path.isAbsolute(file) && file !== "/dev/null")
  const config = { settings: entries.map(({ name, value }): Setting => [name, value]), files }
  if (remembered.size >= MOST_REMEMBERED) remembered.clear()
  remembered.set(key, { config, version: await versionOf(filesBehind(files, checkout)) })
  return config
}

/** The machine's own, unless a test gives another. */
export class GitConfig extends Context.Reference<GitConfig>()("highwater/GitConfig", {
  defaultValue: () => ({
    read: (git: string, checkout: Checkout, machine: Machine): Effect.Effect<PersonalConfig> =>
      Effect.promise(() => ask(git, checkout, machine))
  })
}) {}
