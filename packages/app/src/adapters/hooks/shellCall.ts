/** From a shell command to its actions, and to the way in which it could be confined. */

import { statSync } from "node:fs"
import { homedir } from "node:os"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { remotesIn, runsPrograms } from "../../classify/gitConfig.js"
import { hostOfRepository } from "../../classify/repository.js"
import { readShell } from "../../classify/shell/readShell.js"
import { type Checkout, checkoutAt, hooksOf } from "../../gate/checkouts.js"
import type { Action, Sandbox } from "../../model/Action.js"
import { listFolder } from "./clientFiles.js"
import { guardSettings } from "./guardSettings.js"

const GITHUB_HOSTS = ["api.github.com", "github.com"]
/** These see or signal this machine's processes, and a sandbox hides those. */
const NEEDS_MACHINE = /(^|[\s;&|(])(kill|pkill|killall|pgrep|lsof|ps|docker)\s/

const isNetwork = (action: Action): action is Extract<Action, { to: unknown }> => "to" in action
const isOpaque = ({ kind }: Action): boolean => kind === "opaque"

const isDirectory = (path: string): boolean =>
  Either.getOrElse(
    Either.try(() => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false),
    () => false
  )

/** Why git may run the project's own code there. */
const whyGitRuns = (
  fs: FileSystem.FileSystem,
  checkout: Checkout | undefined,
  hooks: RegExp
): Effect.Effect<string | undefined> => {
  if (checkout === undefined) return Effect.succeed(undefined)
  if (runsPrograms(checkout.settings)) return Effect.succeed("the repository's config makes git run a program")
  return Effect.map(
    hooksOf(fs, checkout),
    (names) => names.filter((name) => hooks.test(name)).map((name) => `git runs the project's ${name} hook`)[0]
  )
}

const hostsOf = (
  { to }: Extract<Action, { to: unknown }>,
  checkouts: ReadonlyMap<string, Checkout | undefined>
): Array<string> => {
  if ("host" in to) return [to.host]
  if ("service" in to) return to.service === "GitHub" ? GITHUB_HOSTS : []
  const checkout = "directory" in to ? checkouts.get(to.directory) : undefined
  const remotes = checkout === undefined ? [] : [...remotesIn(checkout.settings, checkout.root)]
  const repositories =
    "repository" in to
      ? [to.repository]
      : remotes.flatMap(([name, found]) => ((to.remote ?? name) === name ? found : []))
  return repositories.map(hostOfRepository).flatMap((host) => (host === "github.com" ? GITHUB_HOSTS : [host]))
}

export interface ShellCall {
  readonly actions: ReadonlyArray<Action>
  readonly sandbox: Sandbox | undefined
  readonly givesPage: boolean
}

/** `available` is asked only if the command is opaque. */
export const shellCall = (
  command: string,
  cwd: string,
  available: () => Sandbox
): Effect.Effect<ShellCall, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const { TMPDIR, USER } = process.env
    const reading = readShell(command, {
      cwd,
      variables: { HOME: homedir(), TMPDIR, USER },
      list: listFolder,
      isDirectory
    })
    const actions = [...guardSettings(reading.actions)]
    const opaque = (why: string): void => void actions.push({ kind: "opaque", why })
    const checkouts = new Map<string, Checkout | undefined>()
    for (const { directory, hooks } of reading.git) {
      if (!checkouts.has(directory)) checkouts.set(directory, yield* checkoutAt(fs, directory))
      const why = yield* whyGitRuns(fs, checkouts.get(directory), hooks)
      if (why !== undefined) opaque(why)
    }
    if (process.platform === "win32") opaque("its paths are in another shell's form")
    if (reading.wantsUnconfined) opaque("it asks to run unconfined")
    const { steps, givesPage } = reading
    if (!actions.some(isOpaque)) return { actions, sandbox: undefined, givesPage }

    const sandbox: Sandbox = reading.wantsUnconfined
      ? { by: "nobody", why: "HIGHWATER_UNCONFINED is set" }
      : available()
    // A known program keeps its connections, and its view of this machine, if the others can be confined without it.
    const confined = steps?.filter((step) => step.actions.some(isOpaque) || step.git.length > 0)
    const isMixed = confined?.some((step) => step.programs > 1 && step.actions.some(isNetwork))
    const wantsParts = actions.some(isNetwork) || NEEDS_MACHINE.test(command)
    if (sandbox.by !== "highwater" || confined === undefined || isMixed || !wantsParts)
      return { actions, sandbox, givesPage: false }
    const parts = confined.map(({ at, actions, git }) => {
      // An option or a variable that made it opaque could turn the program on another account at the same host.
      const isSteered = actions.some((action) => action.kind === "opaque" && !/computed/.test(action.why))
      const flows = actions
        .filter(isNetwork)
        .filter(
          ({ kind, to }) =>
            !isSteered && (!actions.some(isOpaque) || (kind === "fetch" && "service" in to && git.length === 0))
        )
      return { at, hosts: [...new Set(flows.flatMap((flow) => hostsOf(flow, checkouts)))] }
    })
    return { actions, sandbox: { by: "highwater", parts }, givesPage: false }
  })
