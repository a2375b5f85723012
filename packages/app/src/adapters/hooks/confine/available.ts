/** Whether this machine can confine a command. */

import { existsSync, statSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import * as Path from "node:path"
import * as Either from "effect/Either"
import type { Sandbox } from "../../../model/Action.js"
import { clipped } from "../../../model/printable.js"

/** A program in a project's own folders could be the agent's. */
export const findProgram = (name: string): string | undefined =>
  (process.env.PATH ?? "")
    .split(Path.delimiter)
    .filter((folder) => Path.isAbsolute(folder) && !/node_modules|\.venv/.test(folder))
    .map((folder) => Path.join(folder, name))
    .find((path) => existsSync(path))

/** Why nothing can be confined here, or undefined if a sandbox has just been seen to start. */
export const whyNotConfining = (): string | undefined => {
  if (process.platform !== "linux") return "highwater confines commands on Linux only"
  const bwrap = findProgram("bwrap")
  if (bwrap === undefined || findProgram("socat") === undefined) return "bubblewrap and socat are not both installed"
  // Loaded only here, since most hooks never get this far.
  const { spawnSync }: typeof import("node:child_process") = createRequire(import.meta.url)("node:child_process")
  const flags = "--unshare-user --unshare-net --unshare-pid --ro-bind / / --dev /dev --proc /proc /bin/sh -c :".split(
    " "
  )
  const { status, stderr } = spawnSync(bwrap, flags, { encoding: "utf8", timeout: 5000 })
  return status === 0 ? undefined : `bubblewrap cannot start a sandbox (${clipped(String(stderr).trim())})`
}

const TRUSTED_MILLIS = 60 * 60 * 1000

/** A success is remembered in the home for an hour. If it no longer holds, the command fails and does not run. */
export const ourSandbox = (home: string | undefined): Sandbox => {
  const mark = home && Path.join(home, "cache", "confines")
  const seen = mark === undefined ? undefined : statSync(mark, { throwIfNoEntry: false })?.mtimeMs
  if (Date.now() - (seen ?? 0) < TRUSTED_MILLIS && findProgram("bwrap") && findProgram("socat"))
    return { by: "highwater" }
  const why = whyNotConfining()
  if (why === undefined && mark !== undefined) Either.try(() => writeFileSync(mark, "", { mode: 0o600 }))
  return why === undefined ? { by: "highwater" } : { by: "nobody", why }
}
