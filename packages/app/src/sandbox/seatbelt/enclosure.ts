/** From a policy to a profile. Seatbelt has nothing to join, so each command gets an enclosure of its own. */

import { realpath } from "node:fs/promises"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { findProgram } from "../../classify/findProgram.js"
import { serveProxy } from "../../egress/connections.js"
import type { Egress } from "../../egress/Egress.js"
import { trustFor } from "../../egress/trust.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { leaveNote, runFolder } from "../../host/notes.js"
import { Failed } from "../../model/causes.js"
import { inPackage, type Machine } from "../../model/Machine.js"
import { shellLine } from "../../model/printable.js"
import { BRIDGE_VARIABLE, entryScript, entryWords } from "../entry.js"
import { gitScripts, makeBridge, scriptsFor, variablesFor } from "../environment.js"
import { listen } from "../listen.js"
import { signal, startScoped } from "../processes.js"
import { type Enclosure, type SandboxUnavailable, unavailable } from "../Sandbox.js"
import type { SandboxPolicy } from "../SandboxPolicy.js"
import { ANY_PORT, closedTo } from "./loopback.js"
import { baseProfile, profileOf, type Rules } from "./profile.js"
import { TOOL_SCRIPTS, withToolVariables } from "./tools.js"

let base: string | undefined

/** More would take seconds to compile, for each command. */
const MOST_FILTERS = 2000

export const profileFor = (rules: Rules): Effect.Effect<string, Failed> =>
  Effect.suspend(() => {
    if ((base ??= baseProfile()) === undefined) return new Failed({ message: "sandbox-runtime gave no profile" })
    const profile = profileOf(base, rules)
    const filters = profile.match(/\((subpath|literal|(path-)?regex) /g)?.length ?? 0
    return filters <= MOST_FILTERS
      ? Effect.succeed(profile)
      : new Failed({
          message: `its folders hold so many credentials and protected files that Seatbelt would need ${filters} rules, and the limit is ${MOST_FILTERS}. Start the client in a narrower folder`
        })
  })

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

/** The command leaves its caller's process group and terminal. macOS has no setsid program. */
const APART = ["/usr/bin/perl", "-MPOSIX", "-e", "POSIX::setsid(); exec { $ARGV[0] } @ARGV"]

export interface Site {
  readonly program: string
  readonly home: string
  readonly session: string
  readonly egress: Egress
}

let count = 0

export const enclose = (
  { program, home: givenHome, session, egress }: Site,
  policy: SandboxPolicy,
  token: string
): Effect.Effect<Enclosure, SandboxUnavailable, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const [fs, machine, scope, { view }] = [
      yield* FileSystem.FileSystem,
      yield* CurrentMachine,
      yield* Effect.scope,
      policy
    ]
    const [[home = givenHome], id] = [yield* real([givenHome]), `${process.pid}-${++count}`]
    const [bridge, caches] = [runFolder(home, "bridges", id), Path.join(home, "cache", "confined")]
    yield* fs.makeDirectory(caches, { recursive: true, mode: 0o700 })
    const removeAtEnd = (path: string) => Scope.addFinalizer(scope, Effect.ignore(fs.remove(path, { recursive: true })))
    yield* removeAtEnd(bridge)
    const closed = yield* closedTo(home, session, view, (place, ownPorts) => egress.mayReach(place, ownPorts, token))
    const port = yield* listen(ANY_PORT, (socket) => {
      const caller = egress.callerOf(() => token)
      if (caller === undefined) socket.destroy()
      else serveProxy(socket, caller, token)
    })
    const proxy = { port, password: token, tunnel: `${shellLine(insideLauncher(machine, "tunnel"))} %h %p` }
    const trust = policy.isOffline ? undefined : yield* trustFor(home, view.writable)
    const fittings = { bridge, proxy, trust, partLauncher: insideLauncher(machine, "part") }
    const hasKeychain = policy.usesSsh === true
    const profile = yield* profileFor({
      readable: view.readable,
      emptied: view.emptied,
      passed: [...view.folders, ...view.links.map(({ path }) => path)],
      writable: yield* real(view.writable),
      readOnly: yield* real([...view.readOnly, ...view.placeholders]),
      hidden: yield* real([...view.hidden, ...(hasKeychain ? [] : [Path.join(machine.userHome, "Library/Keychains")])]),
      unreadable: yield* real([...view.standIns, ...view.redacted].map(({ path }) => path)),
      bridge,
      caches,
      hasKeychain,
      openSockets: yield* real([...view.agents, ...view.offered]),
      closedSockets: closed.sockets,
      network: { proxyPort: proxy.port, closedPorts: closed.ports }
    })
    const git = policy.untouchable && (yield* lookAround((around) => findProgram("git", around)))
    const ofGit = policy.untouchable && git ? gitScripts(policy.untouchable, [git], fittings, machine) : []
    const scripts = yield* lookAround((around) => scriptsFor(policy, fittings, around))
    yield* makeBridge(fs, bridge, [
      ...scripts,
      ...ofGit,
      ...TOOL_SCRIPTS,
      ...(trust?.files ?? []),
      ["profile.sb", profile]
    ])

    /** The number of a group that has ended may be another's. */
    let group: number | undefined
    const send = (name: NodeJS.Signals | 0): boolean => group !== undefined && signal(-group, name)
    const stop = Effect.sync(() => void send("SIGKILL"))
    return {
      id,
      bridge,
      isByName: true,
      isIntact: Effect.succeed(true),
      isOccupied: Effect.tap(policy.isSolitary ? Effect.as(stop, false) : Effect.sync(() => send(0)), (isSo) => {
        if (!isSo) group = undefined
      }),
      stop,
      launch: (command) =>
        Effect.sync(() => {
          const own = variablesFor(policy, command.variables, fittings)
          const variables = {
            ...withToolVariables({ ...command, variables: own }, { bridge, caches }),
            ...(git && { PATH: `${bridge}/git/0:${own.PATH}` }),
            [BRIDGE_VARIABLE]: bridge
          }
          const script = entryScript({ ...command, variables })
          const confined = [
            program,
            "-f",
            Path.join(bridge, "profile.sb"),
            ...entryWords("/bin/bash", script, "darwin")
          ]
          return { argv: [...APART, ...confined], script, handle: "/dev/null" }
        }),
      started: Effect.fnUntraced(function* (pid) {
        const note = runFolder(home, "groups", `${(group = pid)}.${process.pid}.${session}`)
        // Its proxy's port is free for anyone once the resident has died, so it must die too. This one's input ends then.
        yield* Effect.all([
          startScoped(["/bin/bash", "--norc", "-c", `read -r; kill -KILL -- -${pid}`]),
          leaveNote(fs, note, "")
        ]).pipe(
          Effect.zipRight(removeAtEnd(note)),
          Effect.catchAll(() => stop),
          Scope.extend(scope)
        )
        return (name) => Effect.sync(() => send(name) || (group !== undefined && signal(pid, name)))
      })
    } satisfies Enclosure
  }).pipe(Effect.mapError(unavailable))
