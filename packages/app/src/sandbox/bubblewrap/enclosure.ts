/** From a policy to the namespaces that its commands join. */

import { existsSync } from "node:fs"
import type { Socket } from "node:net"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { isWithin } from "../../classify/path.js"
import { relayTo } from "../../egress/connections.js"
import type { Egress } from "../../egress/Egress.js"
import { hostsFile, RESOLVER_SETTINGS } from "../../egress/names.js"
import { type Trust, trustFor } from "../../egress/trust.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { inPackage, type Machine } from "../../model/Machine.js"
import { shellWord } from "../../model/printable.js"
import { entryScript, entryWords, PROXY_ONLY_VARIABLE } from "../entry.js"
import { type Fittings, gitScripts, makeBridge, scriptsFor, variablesFor } from "../environment.js"
import { outputOf } from "../inquiry.js"
import { listen } from "../listen.js"
import { signal } from "../processes.js"
import { type Enclosure, SandboxUnavailable, unavailable } from "../Sandbox.js"
import { isVisible, type SandboxPolicy, type View } from "../SandboxPolicy.js"
import { type Holder, holderAt, joining, processesIn, processesOf, signalInside } from "./holder.js"
import { layOut } from "./layout.js"
import { asInMountTable, misplaced, type Mounting } from "./mounts.js"
import { makeMountSpace, makeUserSpace } from "./namespaces.js"
import { PROXY_PORT } from "./network.js"
import { JOB_VARIABLE, type Owners } from "./owners.js"
import { childOf, linkInProc } from "./proc.js"
import { findGits, findPrograms, type Programs } from "./programs.js"

/** Where a command finds its enclosure's folder. On this side that is in the home, which no sandbox can see. */
const BRIDGE = "/run/highwater"
/** Further sockets are closed to a sandbox, with no question. */
const MOST_RELAYED = 64

export const partLauncherWith = ({ bash, socat }: Programs, machine: Machine): Array<string> => [
  bash,
  "-p",
  inPackage(machine, "dist/bin/part.sh"),
  socat
]

/** Where the person has a proxy, their tools expect one, so ours takes its place. */
const fittingsFor = (programs: Programs, machine: Machine, trust: Trust | undefined, hasRoute: boolean): Fittings => ({
  bridge: BRIDGE,
  proxy:
    hasRoute &&
    !Object.entries(machine.environment).some(([name, value]) => value && /^(https?|all)_proxy$/i.test(name))
      ? undefined
      : { port: PROXY_PORT, tunnel: `${shellWord(programs.socat)} - PROXY:127.0.0.1:%h:%p,proxyport=${PROXY_PORT}` },
  trust,
  partLauncher: partLauncherWith(programs, machine)
})

/** The system's files by which programs find hosts and trust them, each with the name of ours in the bridge. */
const networkFiles = Effect.fnUntraced(function* (bridge: string, { files, replaced }: Trust, view: View) {
  const hosts = yield* lookAround(({ disk, machine }) => hostsFile(disk.text("/etc/hosts"), machine.host))
  const own = [["hosts", hosts] as const, ["resolv.conf", RESOLVER_SETTINGS] as const]
  yield* makeBridge(yield* FileSystem.FileSystem, bridge, [...own, ...files])
  // A JDK in the project has to be removable, and must not carry our authority out when it is copied.
  return [...own.map(([name]) => ({ path: `/etc/${name}`, name })), ...replaced]
    .filter(({ path }) => !isVisible(path, { ...view, readable: [] }))
    .map(({ path, name }) => ({ path, from: Path.join(bridge, name) }))
})

/** A wrapper on the PATH would end up in the files that a build writes, and git's own folder comes first in its hooks. */
const wrapGit = Effect.fnUntraced(function* (
  bridge: string,
  { view, untouchable }: SandboxPolicy,
  fittings: Pick<Fittings, "bridge" | "partLauncher">
) {
  if (untouchable === undefined) return []
  const fs = yield* FileSystem.FileSystem
  const isOurs = (git: string, place: string): boolean =>
    isWithin(git, place) && !view.readOnly.some((each) => isWithin(git, each) && isWithin(each, place))
  const gits = (yield* findGits).filter(
    (git) => ![...view.writable, ...view.hidden].some((place) => isOurs(git, place))
  )
  const real = gits.map((_, at) => `git/${at}/up/real/git`)
  const scripts = gitScripts(
    untouchable,
    real.map((name) => `${BRIDGE}/${name}`),
    fittings,
    yield* CurrentMachine
  )
  yield* makeBridge(fs, bridge, [...scripts, ...real.map((name) => [name, ""] as const)])
  // A git that can be installed anywhere finds its libraries and its helpers from its own folder.
  const beside = ["..", "../.."].flatMap((up) =>
    ["lib", "lib64", "libexec", "share", "etc"].map((name) => `../${up}/${name}`)
  )
  for (const [at, git] of gits.entries())
    yield* Effect.forEach(beside, (name) => fs.symlink(Path.join(git, name), Path.join(bridge, real[at] ?? "", name)), {
      concurrency: "unbounded"
    })
  return gits.flatMap((git, at): Array<Mounting> => [
    { words: ["--ro-bind", git, `${BRIDGE}/${real[at]}`] },
    { words: ["--ro-bind", Path.join(bridge, `git/${at}/git`), git] }
  ])
})

/** nsenter stays outside as the command's parent. Until the command has a group of its own, it is in nsenter's. */
const signalCommand = (outer: number, name: NodeJS.Signals): void => {
  const child = childOf(outer)
  if (signal(-child, name)) return
  for (const target of [-outer, outer, -child]) signal(target, name)
}

/** In an enclosure's folder. It has the handle of its mount namespace, and that namespace's name. */
const SPACE_FILE = "space"

export interface Site {
  readonly home: string
  readonly programs: Programs
  readonly holder: Holder
  readonly egress: Egress
  readonly owners: Owners
  /** Waits for the sandbox's network, and gives why programs have to use the proxy, if they do. */
  readonly whyNoRoute: Effect.Effect<string | undefined, SandboxUnavailable>
}

export const enclose = (
  { home, programs, holder, egress, owners, whyNoRoute }: Site,
  id: string,
  policy: SandboxPolicy,
  firstToken: string
): Effect.Effect<Enclosure, SandboxUnavailable, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const [fs, machine, { view, served, isSolitary = false }] = [
      yield* FileSystem.FileSystem,
      yield* CurrentMachine,
      policy
    ]
    const [bridge, tokens] = [Path.join(holder.folder, id), [firstToken]]
    yield* Effect.addFinalizer(() => Effect.ignore(fs.remove(bridge, { recursive: true })))
    yield* makeBridge(fs, bridge, [])
    const trust = policy.isOffline ? undefined : yield* trustFor(home, view.writable)
    const ofNetwork = trust === undefined ? [] : yield* networkFiles(bridge, trust, view)
    const sockets = yield* Effect.forEach(served.sockets, (path, at) => {
      if (at >= MOST_RELAYED) return Effect.succeed({ path, from: "/dev/null" })
      const [from, relay] = [Path.join(bridge, `relay${at}.sock`), relayTo(path)]
      const take = (socket: Socket): void => {
        const caller = egress.callerOf(() => tokens.at(-1))
        if (caller === undefined) socket.destroy()
        else relay(socket, caller)
      }
      return Effect.as(listen({ path: from }, take), { path, from })
    })
    const absent = [...view.writable, ...view.readOnly, ...view.hidden].filter((path) => !existsSync(path))
    const mounts = [
      ...(yield* layOut(home, bridge, view, { sockets, socketFolders: served.folders, ofNetwork })),
      { words: ["--ro-bind", bridge, BRIDGE] },
      ...(yield* wrapGit(bridge, policy, { bridge: BRIDGE, partLauncher: partLauncherWith(programs, machine) }))
    ]
    const [handle, { mount, pid, proc, table, uncovered }] = yield* Effect.all(
      [makeUserSpace(programs, holder), makeMountSpace(programs, holder, mounts, isSolitary)],
      { concurrency: 2 }
    )
    const [space, made] = [linkInProc(mount.slice("/proc/".length)), table()]
    const isWhole =
      misplaced(
        mounts.filter(({ at = "" }) => existsSync(at)),
        made
      ) === undefined
    yield* fs.writeFileString(Path.join(bridge, SPACE_FILE), `${mount} ${space}`)
    yield* owners.add({ space, proc, tokens })
    const problem = yield* whyNoRoute
    const fittings = fittingsFor(programs, machine, trust, problem === undefined)
    yield* makeBridge(fs, bridge, yield* lookAround((around) => scriptsFor(policy, fittings, around)))
    const { nsenter, setsid, setpriv, bash } = programs
    const wayIn = [
      ...joining(programs, holder, "net"),
      `--mount=${mount}`,
      `--pid=${pid ?? `/proc/${holder.pid}/ns/pid`}`,
      // With no terminal of its own it could type into the client's.
      setsid,
      nsenter,
      "--user=/proc/self/fd/4",
      "--preserve-credentials",
      setpriv,
      "--no-new-privs",
      ...(process.getuid?.() === 0 ? ["--bounding-set=-all", "--inh-caps=-all"] : [])
    ]
    return {
      id,
      bridge,
      isByName: false,
      // A file that is replaced from outside loses its mount, which the table then shows.
      isIntact: Effect.sync(
        () => isWhole && table() === made && ![...absent, ...uncovered].some((path) => existsSync(path))
      ),
      isOccupied: Effect.sync(() => {
        const all = isSolitary ? [] : processesOf(holder)
        // A process that keeps handing over to a child could be missed at each look, and changes the list.
        return (
          all.length > 0 &&
          (all.some((each) => processesIn(holder, space, [each]).size > 0) || processesOf(holder).join() !== all.join())
        )
      }),
      launch: (command) =>
        Effect.sync(() => {
          tokens.push(command.token)
          const own = { [JOB_VARIABLE]: command.token, ...(problem && { [PROXY_ONLY_VARIABLE]: problem }) }
          const variables = { ...variablesFor(policy, command.variables, fittings), ...own }
          const script = entryScript({ ...command, variables })
          return { argv: [setsid, ...wayIn, ...entryWords(bash, script, "linux")], script, handle }
        }),
      started: (outer) => Effect.succeed((name) => Effect.sync(() => signalCommand(outer, name))),
      stop: Effect.suspend(() => signalInside(programs, holder, "KILL", [...processesIn(holder, space).keys()]))
    } satisfies Enclosure
  }).pipe(Effect.mapError(unavailable))

/** It runs as root of the sandbox, and then prints the mounts. The resident is in none of the sandbox's /proc. */
const PROTECT = `mount=$1; shift
for path; do "$mount" -n --rbind -o ro,nosuid,nodev "$path" "$path" || exit; done
while IFS= read -r line; do echo "$line"; done </proc/self/mountinfo`

/** It may be another resident's enclosure, so all that it needs is on disk. */
export const protect = (
  home: string,
  id: string,
  paths: ReadonlyArray<string>
): Effect.Effect<void, SandboxUnavailable, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [programs, holder] = [yield* findPrograms, yield* holderAt(home, Number.parseInt(id))]
    if (holder === undefined) return yield* new SandboxUnavailable({ detail: "its sandbox is not known" })
    const text = yield* (yield* FileSystem.FileSystem).readFileString(
      Path.join(holder.folder, Path.parse(id).name, SPACE_FILE)
    )
    const [kept = "", space = ""] = text.split(" ")
    const [job] = processesIn(holder, space).values()
    const mount = linkInProc(kept.slice("/proc/".length)) === space ? kept : job && `/proc/${job}/ns/mnt`
    if (mount === undefined) return
    const argv = [
      ...joining(programs, holder, "pid"),
      `--mount=${mount}`,
      programs.bash,
      "--norc",
      "-p",
      "-c",
      PROTECT,
      "bash"
    ]
    const table = yield* outputOf([...argv, programs.mount, ...paths], { env: {} })
    // The command may have put a link in the file's place, and the mount has then gone where that leads.
    const open = paths.find((path) => !table.includes(` ${asInMountTable(path)} ro,`))
    if (open !== undefined) yield* new SandboxUnavailable({ detail: `${open} could not be made read-only` })
  }).pipe(Effect.mapError(unavailable))
