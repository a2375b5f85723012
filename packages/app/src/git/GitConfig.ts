/** The settings that git takes from outside a repository. git itself is asked, so that includes and new settings count. */

import { execFile } from "node:child_process"
import { stat } from "node:fs/promises"
import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Setting } from "../classify/gitConfig.js"
import { expandHome, isWithin } from "../classify/path.js"
import type { Machine } from "../model/Machine.js"
import type { Checkout } from "./checkouts.js"

export interface PersonalConfig {
  /** If git could not be asked, there is one with the key "?". */
  readonly settings: ReadonlyArray<Setting>
  /** The files that they come from or could come from. */
  readonly files: ReadonlyArray<string>
  /**
   * The repository's own config with its includes, and the files that it includes. Absent unless each of those is the person's,
   * outside the repository. It says nothing of who wrote the repository's config.
   */
  readonly local?: Pick<PersonalConfig, "settings" | "files"> | undefined
}

interface Entry {
  readonly scope: string
  readonly file: string | undefined
  readonly setting: Setting
}

export const isInclude = ([key]: Setting): boolean => /^include(if\..*)?\.path$/.test(key)

/** git names the repository's own config from the top of the work tree. */
const includedBy = ({ file, setting }: Entry, root: string, userHome: string): Array<string> =>
  file !== undefined && isInclude(setting)
    ? [Path.resolve(root, Path.dirname(file), expandHome(setting[1], userHome))]
    : []

const localAmong = (
  entries: ReadonlyArray<Entry>,
  { root, common }: Checkout,
  userHome: string
): PersonalConfig["local"] => {
  const own = entries.filter(({ scope }) => scope === "local")
  const files = own.flatMap((entry) => includedBy(entry, root, userHome))
  const isPersons = (file: string): boolean =>
    isWithin(file, userHome) && !isWithin(file, root) && !isWithin(file, common)
  return files.every(isPersons) ? { settings: own.map(({ setting }) => setting), files } : undefined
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
export const filesBehind = ({ files, local }: PersonalConfig, { own, common }: Checkout): Array<string> => [
  ...files,
  ...(local?.files ?? []),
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
  if (known !== undefined && known.version === (await versionOf(filesBehind(known.config, checkout))))
    return known.config
  const listed = await listConfig(git, root, { ...Object.fromEntries(chosen), HOME: userHome })
  if (listed === undefined) return { settings: [["?", ""]], files: [] }
  const all = [...listed.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope = "", origin = "", name = "", value = "true"]): Entry => ({
      scope,
      file: /^file:(.*)/s.exec(origin)?.[1],
      setting: [name, value]
    })
  )
  const entries = all.filter(({ scope }) => !/^(local|worktree)$/.test(scope))
  const files = [
    ...new Set([
      environment.GIT_CONFIG_GLOBAL || Path.join(userHome, ".gitconfig"),
      Path.join(environment.XDG_CONFIG_HOME || Path.join(userHome, ".config"), "git/config"),
      ...entries.flatMap((entry) => [entry.file ?? "", ...includedBy(entry, root, userHome)])
    ])
  ].filter((file) => Path.isAbsolute(file) && file !== "/dev/null")
  const config = { settings: entries.map(({ setting }) => setting), files, local: localAmong(all, checkout, userHome) }
  if (remembered.size >= MOST_REMEMBERED) remembered.clear()
  remembered.set(key, { config, version: await versionOf(filesBehind(config, checkout)) })
  return config
}

/** The machine's own, unless a test gives another. */
export class GitConfig extends Context.Reference<GitConfig>()("highwater/GitConfig", {
  defaultValue: () => ({
    read: (git: string, checkout: Checkout, machine: Machine): Effect.Effect<PersonalConfig> =>
      Effect.promise(() => ask(git, checkout, machine))
  })
}) {}
