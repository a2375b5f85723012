/** From a shell command to its actions, and to the way in which it could be confined. */

import * as Effect from "effect/Effect"
import { remotesIn, runsPrograms } from "../classify/gitConfig.js"
import { hostOfRepository } from "../classify/repository.js"
import { readShell } from "../classify/shell/readShell.js"
import { type Action, type Confiner, isOpaque, type Opacity } from "../model/Action.js"
import { type Call, commandOf } from "../model/Call.js"
import { type Checkout, checkoutAt, hooksOf } from "./checkouts.js"
import { consult } from "./consult.js"
import type { Sources } from "./lookUp.js"

const GITHUB_HOSTS = ["api.github.com", "github.com"]
/** These see or signal this machine's processes, and a sandbox hides those. */
const NEEDS_MACHINE = /(^|[\s;&|(])(kill|pkill|killall|pgrep|lsof|ps|docker)\s/

const isNetwork = (action: Action): action is Extract<Action, { to: unknown }> => "to" in action

/** Why git may run the project's own code there. */
const whyGitRuns = (
  { fs, machine }: Sources,
  checkout: Checkout | undefined,
  hooks: RegExp
): Effect.Effect<string | undefined> => {
  if (fs === undefined || checkout === undefined) return Effect.succeed(undefined)
  if (runsPrograms(checkout.settings)) return Effect.succeed("the repository's config makes git run a program")
  return Effect.map(
    hooksOf(fs, checkout, machine.userHome),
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

/** `confiner` is asked only if the command is opaque. */
export const readCommand = <R>(
  sources: Sources,
  call: Call,
  confiner: Effect.Effect<Confiner, never, R>
): Effect.Effect<Call, never, R> =>
  Effect.gen(function* () {
    const { fs, machine } = sources
    const [command, cwd] = [commandOf(call), call.cwd ?? machine.cwd]
    if (command === undefined) return call
    const { TMPDIR, USER } = machine.environment
    const variables = { HOME: machine.userHome, TMPDIR, USER }
    const reading = yield* consult(fs, (disk) => readShell(command, { cwd, variables, disk }))
    const actions = [...reading.actions]
    const opaque = (cause: Opacity, why: string): void => void actions.push({ kind: "opaque", cause, why })
    const checkouts = new Map<string, Checkout | undefined>()
    for (const { directory, hooks } of reading.git) {
      if (!checkouts.has(directory)) checkouts.set(directory, fs && (yield* checkoutAt(fs, directory)))
      const why = yield* whyGitRuns(sources, checkouts.get(directory), hooks)
      if (why !== undefined) opaque("unbounded", why)
    }
    if (machine.platform === "win32") opaque("syntax", "its paths are in another shell's form")
    if (reading.wantsUnconfined) opaque("requested", "it asks to run unconfined")
    const { steps, givesPage } = reading
    if (!actions.some(isOpaque)) return { ...call, actions, givesPage }

    const sandbox: Confiner = reading.wantsUnconfined
      ? { by: "nobody", why: "HIGHWATER_UNCONFINED is set" }
      : yield* confiner
    // A known program keeps its connections, and its view of this machine, if the others can be confined without it.
    const confined = steps?.filter((step) => step.actions.some(isOpaque) || step.git.length > 0)
    const isMixed = confined?.some((step) => step.programs > 1 && step.actions.some(isNetwork))
    const wantsParts = actions.some(isNetwork) || NEEDS_MACHINE.test(command)
    if (sandbox.by !== "highwater" || confined === undefined || isMixed || !wantsParts)
      return { ...call, actions, sandbox }
    const parts = confined.map(({ at, actions, git }) => {
      // An option or a variable that made it opaque could turn the program on another account at the same host.
      const isSteered = actions.some((action) => action.kind === "opaque" && action.cause !== "computed")
      const flows = actions
        .filter(isNetwork)
        .filter(
          ({ kind, to }) =>
            !isSteered && (!actions.some(isOpaque) || (kind === "fetch" && "service" in to && git.length === 0))
        )
      return { at, hosts: [...new Set(flows.flatMap((flow) => hostsOf(flow, checkouts)))] }
    })
    return { ...call, actions, sandbox: { by: "highwater", parts } }
  })
