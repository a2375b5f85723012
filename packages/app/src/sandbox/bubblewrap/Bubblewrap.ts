/** The live Sandbox on Linux. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SessionId, SessionLock } from "highwater/state"
import { findProgram, isSystems } from "../../classify/findProgram.js"
import { isWithin } from "../../classify/path.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { namesIn, runFolder } from "../../gate/notes.js"
import { Processes } from "../../gate/Processes.js"
import type { Confiner } from "../../model/Action.js"
import { Failed } from "../../model/causes.js"
import { inPackage } from "../../model/Machine.js"
import { shellWord } from "../../model/printable.js"
import { furnish, gitScripts, makeBridge } from "../furnish.js"
import { inquiryVariables, outputOf } from "../inquiry.js"
import { type Job, Sandbox } from "../Sandbox.js"
import { BRIDGE, firstScript, PROXY_PORT } from "./firstProcess.js"
import { layOut } from "./layout.js"
import { DAEMONS } from "./mounts.js"
import { makePlaceholders } from "./placeholders.js"
import { portsToBridge } from "./ports.js"
import { findGits, findPrograms } from "./programs.js"
import { joinable, protectIn } from "./protect.js"
import { servedOutside } from "./sockets.js"
import { hasFilterFor } from "./syscallFilter.js"

/** Further sockets are closed to a sandbox, with no question. */
const MOST_RELAYED = 64
const ISOLATION = "--dev /dev --unshare-net --unshare-pid --unshare-user --cap-drop ALL --proc /proc".split(" ")

const runReadOnly = (
  bwrap: ReadonlyArray<string>,
  words: ReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
  input = ""
): Effect.Effect<string, Failed> =>
  outputOf([...bwrap, "--die-with-parent", "--ro-bind", "/", "/", ...ISOLATION, ...words], { env, input })

const partLauncher = Effect.zipWith(findPrograms, CurrentMachine, ({ bash, socat }, machine) => [
  bash,
  "-p",
  inPackage(machine, "dist/bin/part.sh"),
  socat
])

export const layer = (home: string): Layer.Layer<Sandbox, never, FileSystem.FileSystem> =>
  Layer.scoped(
    Sandbox,
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const withDisk = Effect.provideService(FileSystem.FileSystem, fs)
      const placeholders = makePlaceholders(fs, home)
      // Residents of two builds may run at once.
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

      const starters = new Map<string, Array<string>>()
      /** Where a user namespace of our own is forbidden, a job whose protected file is replaced has to be stopped. */
      const starter = Effect.fnUntraced(function* (bwrap: string) {
        const unshare = yield* lookAround((around) => findProgram("unshare", around))
        if (unshare === undefined || !isSystems(Path.dirname(unshare)) || !isSystems(Path.dirname(bwrap)))
          return [bwrap]
        const words = joinable(unshare, bwrap)
        const found =
          starters.get(bwrap) ??
          ((yield* Effect.isSuccess(runReadOnly(words, ["/bin/sh", "-c", ":"], {}))) ? words : [bwrap])
        starters.set(bwrap, found)
        return found
      })

      const prepare = Effect.fnUntraced(function* (job: Job) {
        const { id, session, view, hasNetwork } = job
        const [programs, launcher, machine] = [yield* findPrograms, yield* partLauncher, yield* CurrentMachine]
        const bridge = Path.join("bridges", id)
        const inBridge = (name: string): string => runFolder(home, bridge, name)
        const ownSince = yield* locked(placeholders.take(id, session, view.placeholders))

        const tunnel = `${shellWord(programs.socat)} - PROXY:127.0.0.1:%h:%p,proxyport=${PROXY_PORT}`
        const fittings = { bridge: BRIDGE, proxy: { port: PROXY_PORT }, tunnel, partLauncher: launcher }
        const { variables, scripts } = yield* lookAround((around) => furnish(job, fittings, around))
        // A wrapper on the PATH would end up in the files that a build writes, and git's own folder comes first in its hooks.
        const gits = (job.untouchable ? yield* findGits : []).filter(
          (git) =>
            ![...view.writable, ...view.hidden].some(
              (place) =>
                isWithin(git, place) && !view.readOnly.some((each) => isWithin(git, each) && isWithin(each, place))
            )
        )
        const realGit = (at: number): string => `git/${at}/up/real/git`
        const ofGit =
          job.untouchable &&
          gitScripts(
            job.untouchable,
            gits.map((_, at) => `${BRIDGE}/${realGit(at)}`),
            fittings,
            machine
          )
        yield* makeBridge(fs, inBridge(""), [
          ...scripts,
          ...(ofGit ?? []),
          ...gits.map((_, at) => [realGit(at), ""] as const)
        ])
        // A git that can be installed anywhere finds its libraries and its helpers from its own folder.
        for (const [at, git] of gits.entries())
          for (const up of ["..", "../.."])
            for (const name of ["lib", "lib64", "libexec", "share", "etc"])
              yield* fs.symlink(Path.join(git, "..", up, name), inBridge(Path.join(realGit(at), "..", up, name)))
        const runtime = machine.environment.XDG_RUNTIME_DIR || undefined
        const daemons = [...DAEMONS, ...(runtime === undefined ? [] : [runtime])]
        const { sockets, folders } = yield* servedOutside({ view, socat: programs.socat, daemons, ownSince })
        const relays = hasNetwork ? sockets.slice(0, MOST_RELAYED) : []
        const mounts = yield* layOut(home, inBridge(""), view, {
          sockets: sockets.map((path, at) => ({
            path,
            from: at < relays.length ? inBridge(`relay${at}.sock`) : "/dev/null"
          })),
          socketFolders: folders
        })
        const ways = hasNetwork ? [PROXY_PORT, ...portsToBridge([PROXY_PORT])] : []
        const ours = [
          ["--ro-bind", inBridge(""), BRIDGE],
          ...gits.flatMap((git, at) => [
            ["--ro-bind", git, `${BRIDGE}/${realGit(at)}`],
            ["--ro-bind", inBridge(`git/${at}/git`), git]
          ])
        ].flat()
        return {
          kind: "bubblewrap" as const,
          program: yield* starter(programs.bwrap),
          mounts,
          options: ["--new-session", "--die-with-parent", ...ours, ...ISOLATION],
          argv: [
            programs.bash,
            "-p",
            "-c",
            firstScript(programs.socat, ways, job.firstPid),
            "bash",
            job.cwd,
            ...job.argv
          ],
          variables,
          bridge,
          ways,
          relays
        }
      }, withDisk)

      /** The resident runs no program that a request names. If another bwrap does not work, its command fails and does not run. */
      const tryOut = (bwrap: string): Effect.Effect<unknown, Failed> =>
        proven.has(bwrap) || !isSystems(Path.dirname(bwrap))
          ? Effect.void
          : Effect.mapBoth(runReadOnly([bwrap], ["/bin/sh", "-c", ":"], {}), {
              onFailure: ({ message }) => new Failed({ message: `bubblewrap cannot start a sandbox (${message})` }),
              onSuccess: () => proven.add(bwrap)
            })

      return {
        confiner: withDisk(findPrograms).pipe(
          Effect.filterOrFail(
            () => hasFilterFor(process.arch),
            () => new Failed({ message: `highwater has no sandbox for the ${process.arch} processor` })
          ),
          Effect.tap(({ bwrap }) => tryOut(bwrap)),
          Effect.match({
            onSuccess: (): Confiner => ({ by: "highwater" }),
            onFailure: ({ message }): Confiner => ({ by: "nobody", why: message })
          })
        ),
        partLauncher: withDisk(partLauncher),
        prepare,
        protect: (id, paths) => withDisk(protectIn(runFolder(home, "bridges", id), paths)),
        release: (id) => locked(placeholders.release(id)),
        inquire: Effect.fnUntraced(function* (script, args, cwd, input) {
          const [{ bwrap, bash }, env] = [yield* findPrograms, yield* lookAround(inquiryVariables)]
          return yield* runReadOnly([bwrap], ["--chdir", cwd, bash, "-p", "-c", script, "bash", ...args], env, input)
        }, withDisk),
        servedPorts
      }
    })
  )
