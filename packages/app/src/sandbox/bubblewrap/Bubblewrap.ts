/** The live Sandbox on Linux. */

import { execFile } from "node:child_process"
import { realpath, stat } from "node:fs/promises"
import * as Path from "node:path"
import { generateProxyEnvVars } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SessionId, SessionLock } from "highwater/state"
import { lookAround, withLookUps } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { namesIn, runFolder } from "../../gate/notes.js"
import { Processes } from "../../gate/Processes.js"
import type { Confiner } from "../../model/Action.js"
import { Failed } from "../../model/causes.js"
import type { Surroundings } from "../../model/Disk.js"
import { clipped } from "../../model/printable.js"
import { type Job, Sandbox } from "../Sandbox.js"
import { BRIDGE, firstScript, PROXY_PORT } from "./firstProcess.js"
import { mountArguments, type Survey } from "./mounts.js"
import { makePlaceholders } from "./placeholders.js"
import { listeningPorts } from "./ports.js"

const MOST_BRIDGED = 64
const SPARE_CACHES = "/run/cache"
const ISOLATION = "--dev /dev --unshare-net --unshare-pid --unshare-user --cap-drop ALL --proc /proc".split(" ")

/** A program in a project's own folders could be the agent's. */
const findProgram = (name: string, { machine, disk }: Surroundings): string | undefined =>
  (machine.environment.PATH ?? "")
    .split(Path.delimiter)
    .filter((folder) => Path.isAbsolute(folder) && !/node_modules|\.venv/.test(folder))
    .map((folder) => Path.join(folder, name))
    .filter(disk.exists)[0]

const findPrograms = Effect.gen(function* () {
  if ((yield* CurrentMachine).platform !== "linux")
    return yield* new Failed({ message: "highwater confines commands on Linux only" })
  const [bwrap, socat] = yield* lookAround((around) => ["bwrap", "socat"].map((name) => findProgram(name, around)))
  return bwrap === undefined || socat === undefined
    ? yield* new Failed({ message: "bubblewrap and socat are not both installed" })
    : { bwrap, socat }
})

/** The resident runs no program that a request names. If another bwrap does not work, its command fails and does not run. */
const isSystems = (bwrap: string): boolean => /^(\/usr(\/local)?)?\/bin\/bwrap$/.test(bwrap)

const tryOut = (bwrap: string): Effect.Effect<void, Failed> =>
  Effect.async((resume) => {
    const trial = ["--ro-bind", "/", "/", ...ISOLATION, "/bin/sh", "-c", ":"]
    execFile(bwrap, trial, { env: {}, timeout: 5000 }, (error, _, stderr) =>
      resume(
        error ? new Failed({ message: `bubblewrap cannot start a sandbox (${clipped(stderr.trim())})` }) : Effect.void
      )
    )
  })

const findOnDisk = (path: string): Effect.Effect<ReturnType<Survey["find"]>> =>
  Effect.promise(() =>
    realpath(path)
      .then(async (real) => ({ real, isSocket: (await stat(real)).isSocket() }))
      .catch(() => undefined)
  )

const variablesFor = ({ machine, disk }: Surroundings): Record<string, string> => {
  const proxies = generateProxyEnvVars(PROXY_PORT, PROXY_PORT, undefined, undefined, true).map((pair) =>
    pair.replaceAll("localhost", "127.0.0.1").split(/=(.*)/s, 2)
  )
  const direct = "localhost,127.0.0.1,::1,0.0.0.0"
  // The user's own folder is read-only, so a cache that is not there yet cannot be made in it.
  const spare = (name: string, variable: string) =>
    machine.environment[variable] || disk.exists(Path.join(machine.userHome, name))
      ? {}
      : { [variable]: Path.join(SPARE_CACHES, name) }
  return {
    ...Object.fromEntries(proxies.filter(([name]) => !/^ftp_proxy$/i.test(name ?? ""))),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
    ...spare(".npm", "npm_config_cache"),
    ...spare(".cache", "XDG_CACHE_HOME")
  }
}

export const layer = (home: string): Layer.Layer<Sandbox, never, FileSystem.FileSystem> =>
  Layer.scoped(
    Sandbox,
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const withDisk = Effect.provideService(FileSystem.FileSystem, fs)
      const placeholders = makePlaceholders(fs, home)
      // The lock that the supervisors of earlier releases take too.
      const locks = yield* SessionLock.makeFileSystem(Path.join(home, "locks", "_home"))
      const locked = locks.withLock(SessionId("documents"))
      /** If one of these stops working, its command fails and does not run. */
      const proven = new Set<string>()

      const servedPorts: Sandbox["servedPorts"] = (session) =>
        Effect.zipWith(namesIn(fs, runFolder(home, "ports")), Processes, (names, { isAlive }) =>
          names.flatMap((name) => {
            const [, port, pid, owner] = /^(\d+)\.(\d+)\.(.*)$/.exec(name) ?? []
            return owner === session && isAlive(Number(pid)) ? [Number(port)] : []
          })
        )

      const prepare = Effect.fnUntraced(function* ({ supervisor, session, argv, cwd, places, trustsPort }: Job) {
        const [{ bwrap, socat }, machine] = [yield* findPrograms, yield* CurrentMachine]
        const [bridge, caches] = [Path.join("bridges", String(supervisor)), Path.join(home, "cache", "confined")]
        const folders = places.projects.flatMap((project) =>
          places.clients.map(({ folderName }) => Path.join(project, folderName))
        )
        yield* locked(placeholders.take(supervisor, folders))
        yield* Effect.ignore(fs.remove(runFolder(home, bridge), { recursive: true }))
        for (const folder of [runFolder(home, bridge), caches])
          yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })

        const trusted = trustsPort === undefined ? [] : [...listeningPorts("self").keys()].filter(trustsPort)
        const bridged = [...new Set([...(yield* servedPorts(session)), ...trusted])].slice(0, MOST_BRIDGED)
        const [userFiles, socketTable] = [
          yield* namesIn(fs, machine.userHome),
          yield* fs.readFileString("/proc/net/unix")
        ]
        const mounts = yield* withLookUps<Array<string>, ReturnType<Survey["find"]>>(
          (find) => mountArguments(places, { machine, home, userFiles, socketTable, find }),
          findOnDisk
        )
        const ours = ["--ro-bind", runFolder(home, bridge), BRIDGE, "--bind", caches, SPARE_CACHES]
        return {
          program: bwrap,
          options: ["--new-session", "--die-with-parent", ...mounts, ...ours, ...ISOLATION],
          argv: ["bash", "-p", "-c", firstScript(socat, bridged), "bash", cwd, ...argv],
          variables: yield* lookAround(variablesFor),
          bridge,
          ways: [PROXY_PORT, ...bridged]
        }
      }, withDisk)

      return {
        confiner: withDisk(findPrograms).pipe(
          Effect.tap(
            ({ bwrap }) => proven.has(bwrap) || !isSystems(bwrap) || Effect.map(tryOut(bwrap), () => proven.add(bwrap))
          ),
          Effect.match({
            onSuccess: (): Confiner => ({ by: "highwater" }),
            onFailure: ({ message }): Confiner => ({ by: "nobody", why: message })
          })
        ),
        prepare,
        release: (supervisor) => locked(placeholders.release(supervisor)),
        servedPorts
      }
    })
  )
