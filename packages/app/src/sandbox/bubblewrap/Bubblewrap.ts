/** The live Sandbox on Linux. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { SessionId, SessionLock } from "highwater/state"
import { isSystems } from "../../classify/findProgram.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { leaveNote, namesIn, readNote, runFolder } from "../../host/notes.js"
import { Processes } from "../../host/Processes.js"
import type { Confiner } from "../../model/Action.js"
import { inquiryVariables, outputOf } from "../inquiry.js"
import { Sandbox, SandboxUnavailable, unavailable } from "../Sandbox.js"
import { enclose, partLauncherWith, protect } from "./enclosure.js"
import { hold, holdersOf, holderWords, isAlive, leftOf, processesOf } from "./holder.js"
import { DAEMONS } from "./mounts.js"
import { userWords } from "./namespaces.js"
import { openNetwork, routePrograms } from "./network.js"
import { makeOwners } from "./owners.js"
import { makePlaceholders } from "./placeholders.js"
import { bridgePorts } from "./ports.js"
import { findPrograms, type Programs } from "./programs.js"
import { servedOutside } from "./sockets.js"

const READ_ONLY =
  "--die-with-parent --ro-bind / / --dev /dev --unshare-net --unshare-pid --unshare-user --cap-drop ALL --proc /proc".split(
    " "
  )

/** Each kind of namespace that a sandbox is made of, one inside the other. */
const selfTest = (programs: Programs): Effect.Effect<unknown, SandboxUnavailable> =>
  Effect.mapError(
    outputOf([...holderWords(programs, "/proc"), ...userWords(programs)], { env: {}, input: "\n" }),
    ({ message }) => new SandboxUnavailable({ detail: `bubblewrap cannot start a sandbox (${message})` })
  )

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
      // A resident that was killed has left its placeholders, and they may go once its jobs have ended.
      const sweep = Effect.ignore(Effect.whenEffect(locked(placeholders.release("")), placeholders.areLeft))
      yield* sweep
      /** If one of these stops working, its command fails and does not run. */
      const proven = new Set<string>()
      const noRoute = runFolder(home, "no-route")
      let count = 0

      const open: Sandbox["open"] = Effect.fnUntraced(function* (session, egress) {
        const programs = yield* findPrograms
        yield* Effect.addFinalizer(() => sweep)
        const holder = yield* hold(programs, home, session)
        const owners = makeOwners(holder)
        const site = { programs, machine: yield* CurrentMachine, holder, egress, ownerOf: owners.of }
        // It is made beside the first enclosure's mounts.
        const network = yield* openNetwork(site, yield* lookAround(routePrograms)).pipe(
          Effect.tap((why) => Effect.ignore(why === undefined ? fs.remove(noRoute) : leaveNote(fs, noRoute, why))),
          Effect.forkScoped
        )
        const [followPorts, whyNoRoute] = [yield* bridgePorts(site, home), Fiber.join(network)]
        yield* Effect.forkScoped(followPorts)
        return {
          isAlive: Effect.map(Fiber.poll(network), (made) => isAlive(holder) && !Option.exists(made, Exit.isFailure)),
          hasProcesses: Effect.sync(() => processesOf(holder).length > 0),
          followPorts,
          enclose: Effect.fnUntraced(function* (policy, token) {
            const id = `${holder.pid}-${process.pid}-${++count}`
            yield* Effect.acquireRelease(
              Effect.mapError(locked(placeholders.take(id, policy.view.placeholders)), unavailable),
              // If this fails, the next one to end clears up.
              () => Effect.ignore(locked(placeholders.release(id)))
            )
            return yield* enclose({ home, programs, holder, egress, owners, whyNoRoute }, id, policy, token)
          }, withDisk)
        }
      }, withDisk)

      /** The resident tries no program that a request names. If another does not work, its command fails and does not run. */
      const tryOut = (programs: Programs): Effect.Effect<unknown, SandboxUnavailable> =>
        proven.has(programs.bwrap) || !Object.values(programs).every((path) => isSystems(Path.dirname(path)))
          ? Effect.void
          : Effect.tap(selfTest(programs), () => proven.add(programs.bwrap))

      return {
        confiner: Effect.match(Effect.tap(withDisk(findPrograms), tryOut), {
          onSuccess: (): Confiner => ({ by: "highwater" }),
          onFailure: ({ message }): Confiner => ({ by: "nobody", why: message })
        }),
        hasRoute: Effect.map(readNote(fs, noRoute), (why) => why === undefined),
        partLauncher: Effect.zipWith(withDisk(findPrograms), CurrentMachine, partLauncherWith),
        isLeft: (session) => Effect.map(withDisk(leftOf(home, session)), (left) => left !== undefined),
        open,
        servedOutside: Effect.fnUntraced(function* (view, ownSince) {
          const [{ socat }, { environment }] = [yield* findPrograms, yield* CurrentMachine]
          const daemons = [...DAEMONS, ...(environment.XDG_RUNTIME_DIR ? [environment.XDG_RUNTIME_DIR] : [])]
          return yield* servedOutside({ view, socat, daemons, ownSince })
        }, withDisk),
        protect: (id, paths) => withDisk(protect(home, id, paths)),
        inquire: Effect.fnUntraced(function* (script, args, cwd, input) {
          const [{ bwrap, bash }, env] = [yield* findPrograms, yield* lookAround(inquiryVariables)]
          return yield* outputOf(
            [bwrap, ...READ_ONLY, "--chdir", cwd, bash, "--norc", "-p", "-c", script, "bash", ...args],
            {
              env,
              input
            }
          )
        }, withDisk),
        servedPorts: (session) =>
          Effect.zipWith(namesIn(fs, runFolder(home, "ports")), Processes, (names, processes) =>
            names.flatMap((name) => {
              const [, port, pid, owner] = /^(\d+)\.(\d+)\.(.*)$/.exec(name) ?? []
              return owner === session && processes.isAlive(Number(pid)) ? [Number(port)] : []
            })
          ),
        namesProcess: (session, words) =>
          Effect.map(withDisk(holdersOf(home, session)), (holders) =>
            holders.flatMap(processesOf).some((pid) => words.includes(pid))
          )
      }
    })
  )
