/** From a job to its profile, its bridge and its launch. */

import { randomBytes } from "node:crypto"
import { realpath } from "node:fs/promises"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { findProgram } from "../../classify/findProgram.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { runFolder } from "../../gate/notes.js"
import { Failed, type Failure } from "../../model/causes.js"
import { inPackage, type Machine } from "../../model/Machine.js"
import { shellLine } from "../../model/printable.js"
import { furnish, gitScripts, makeBridge } from "../furnish.js"
import type { SeatbeltLaunch } from "../Launch.js"
import type { Job } from "../Sandbox.js"
import { BRIDGE_VARIABLE, FIRST_SCRIPT } from "./firstProcess.js"
import { closedTo, freePort } from "./loopback.js"
import { baseProfile, profileOf, type Rules } from "./profile.js"

let base: string | undefined

export const profileFor = (rules: Rules): Effect.Effect<string, Failed> =>
  Effect.suspend(() =>
    (base ??= baseProfile()) === undefined
      ? new Failed({ message: "sandbox-runtime gave no profile" })
      : Effect.succeed(profileOf(base, rules))
  )

export const insideLauncher = (machine: Machine, role: "part" | "tunnel"): Array<string> => [
  "/bin/bash",
  "-p",
  inPackage(machine, "dist/bin/inside.sh"),
  machine.node,
  role
]

/** The part of a path that does not exist stays as it is written. */
const realOf = (path: string): Promise<string> =>
  realpath(path).catch(async () => Path.join(await realOf(Path.dirname(path)), Path.basename(path)))

const real = (paths: ReadonlyArray<string>): Effect.Effect<Array<string>> =>
  Effect.promise(() => Promise.all(paths.filter((path) => Path.isAbsolute(path)).map(realOf)))

/** Programs are started from these caches, and nothing can be mounted over the person's. */
const cacheVariables = (caches: string, { argv }: Job): Record<string, string> => ({
  npm_config_cache: Path.join(caches, "npm"),
  pnpm_config_cache_dir: Path.join(caches, "pnpm"),
  // npm warns of a setting that it does not know.
  ...(/\bpnp[mx]\b/.test(argv.join(" ")) && { npm_config_cache_dir: Path.join(caches, "pnpm") }),
  UV_CACHE_DIR: Path.join(caches, "uv"),
  PIPX_HOME: Path.join(caches, "pipx"),
  PRE_COMMIT_HOME: Path.join(caches, "pre-commit")
})

/** Seatbelt does not take the address that a JVM uses for loopback by default for "localhost". */
const withIpv4 = (variables: Job["variables"]): Job["variables"] => ({
  ...variables,
  MAVEN_OPTS: `${variables.MAVEN_OPTS} -Djava.net.preferIPv4Stack=true`,
  GRADLE_OPTS: `${variables.GRADLE_OPTS} -Djava.net.preferIPv4Stack=true`
})

export const prepare = (
  program: string,
  givenHome: string,
  job: Job
): Effect.Effect<SeatbeltLaunch, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, machine, { view, hasNetwork }] = [yield* FileSystem.FileSystem, yield* CurrentMachine, job]
    const [home = givenHome] = yield* real([givenHome])
    const [bridge, caches] = [runFolder(home, "bridges", job.id), Path.join(home, "cache", "confined")]
    for (const folder of [caches, runFolder(home, "groups")])
      yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
    const closed = hasNetwork ? yield* closedTo(home, job) : { ports: [], sockets: view.sockets }
    const proxy = { port: yield* freePort, token: randomBytes(24).toString("hex") }
    const tunnel = `${shellLine(insideLauncher(machine, "tunnel"))} %h %p`
    const fittings = { bridge, proxy, tunnel, partLauncher: insideLauncher(machine, "part") }
    const { variables, scripts } = yield* lookAround((around) => furnish(job, fittings, around))
    const hasKeychain = job.usesSsh === true
    const profile = yield* profileFor({
      readable: view.readable,
      emptied: view.emptied,
      passed: [...view.folders, ...view.links.map(({ path }) => path)],
      writable: yield* real(view.writable),
      readOnly: yield* real([...view.readOnly, ...view.placeholders]),
      hidden: yield* real([...view.hidden, ...(hasKeychain ? [] : [Path.join(machine.userHome, "Library/Keychains")])]),
      unreadable: yield* real([...view.standIns, ...view.redacted].map(({ path }) => path)),
      bridge,
      caches: hasNetwork ? caches : undefined,
      hasKeychain,
      openSockets: yield* real([...view.agents, ...view.offered]),
      closedSockets: closed.sockets,
      network: hasNetwork ? { proxyPort: proxy.port, closedPorts: closed.ports } : undefined
    })
    const git = job.untouchable && (yield* lookAround((around) => findProgram("git", around)))
    const ofGit = job.untouchable && git ? gitScripts(job.untouchable, [git], fittings, machine) : []
    if (git) variables.PATH = `${bridge}/git/0:${variables.PATH}`
    yield* makeBridge(fs, bridge, [...scripts, ...ofGit, ["profile.sb", profile]])
    return {
      kind: "seatbelt",
      program,
      options: ["-f", Path.join(bridge, "profile.sb")],
      argv: ["/bin/bash", "-p", "-c", FIRST_SCRIPT, "bash", job.cwd, ...job.argv],
      variables: { ...withIpv4(variables), ...(hasNetwork && cacheVariables(caches, job)), [BRIDGE_VARIABLE]: bridge },
      bridge: Path.join("bridges", job.id),
      proxy: hasNetwork ? proxy : undefined
    }
  })
