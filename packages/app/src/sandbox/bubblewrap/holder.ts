/**
 * The first process of a conversation's sandbox, which holds its network and its process numbers. It lies in a user namespace
 * that the resident can join as root, and no command can.
 */

import { randomInt } from "node:crypto"
import { existsSync } from "node:fs"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { leaveNote, namesIn, readNote, runFolder } from "../../host/notes.js"
import { jsonReaderOf } from "../../model/json.js"
import { outputOf } from "../inquiry.js"
import { signal, start } from "../processes.js"
import { type SandboxUnavailable, unavailable } from "../Sandbox.js"
import { childOf, hasOpen, linkInProc, numbersInProc, readProc } from "./proc.js"
import type { Programs } from "./programs.js"

const Holder = Schema.Struct({
  pid: Schema.Int,
  /** Its namespace of processes, by which it is told from a later process with its number. */
  space: Schema.String,
  /** Its own folder in the home. */
  folder: Schema.String,
  session: Schema.String,
  resident: Schema.Int
})
export type Holder = typeof Holder.Type

const readHolder = jsonReaderOf(Holder)

export const isAlive = ({ pid, space }: Holder): boolean => linkInProc(`${pid}/ns/pid`) === space

/** The sandbox's own /proc, from this machine's. */
export const procOf = ({ pid, folder }: Holder): string => `${pid}/root${folder}/proc`

/** The numbers that its commands' processes have inside. */
export const processesOf = (holder: Holder): Array<string> => numbersInProc(procOf(holder)).filter((pid) => pid !== "1")

/** Those that are in a mount namespace, each with the folder in /proc of one of its threads. A first thread may have ended. */
export const processesIn = (holder: Holder, space: string, among = processesOf(holder)): Map<string, string> =>
  new Map(
    among.flatMap((pid) => {
      const own = `${procOf(holder)}/${pid}`
      const threads =
        linkInProc(`${own}/ns/mnt`) === "" ? numbersInProc(`${own}/task`).map((id) => `${own}/task/${id}`) : [own]
      return threads
        .filter((thread) => linkInProc(`${thread}/ns/mnt`) === space)
        .slice(0, 1)
        .map((thread) => [pid, thread] as const)
    })
  )

export const processesWith = (holder: Holder, file: string): Array<string> =>
  processesOf(holder).filter((pid) => hasOpen(`${procOf(holder)}/${pid}`, file))

/** The words that run a program as root of the sandbox, in these of its namespaces. */
export const joining = (
  { nsenter }: Programs,
  { pid }: Holder,
  ...spaces: ReadonlyArray<"net" | "pid" | "mount">
): Array<string> => [
  nsenter,
  `--target=${pid}`,
  "--user",
  ...spaces.map((name) => `--${name}`),
  "--preserve-credentials"
]

export const signalInside = (
  programs: Programs,
  holder: Holder,
  name: string,
  pids: ReadonlyArray<string>
): Effect.Effect<void> =>
  pids.length === 0
    ? Effect.void
    : Effect.ignore(
        outputOf(
          [...joining(programs, holder, "pid"), programs.bash, "--norc", "-c", `kill -${name} ${pids.join(" ")}`],
          {
            env: {}
          }
        )
      )

/**
 * It reaps what the commands leave. Once the resident's end of its input has closed, it stays while a job does, or while the
 * link `resident` shows that another has taken it over. It waits without a process, which would count as a job.
 */
const INIT = `echo $1 2>/dev/null >"$0/sys/kernel/ns_last_pid"; echo; exec >/dev/null 2>&1
while read -r _; do :; done
exec 5<> <(:) || exit
while set -- "$0"/[0-9]*; [ $# -gt 1 ] || [ -e "\${0%/*}/resident" ]; do read -r -t 1 _ <&5; done`

/** A process that has died has no network, even while nobody has reaped it. */
const lifeOf = (pid: number): string => `/proc/${pid}/net/dev`

/** Far from this machine's latest, so that a number seldom means a process on both sides. */
const firstNumber = (): number => {
  const most = Number(readProc("sys/kernel/pid_max"))
  const latest = Number(readProc("loadavg").split(" ").at(-1))
  return 300 + ((latest + Math.floor(most / 2) + randomInt(1000)) % (most - 2000))
}

/** bubblewrap makes each user namespace, since AppArmor may allow that to it alone. */
export const asUser = ({ bwrap }: Programs, uid: number, gid: number): Array<string> =>
  [bwrap].concat(`--unshare-user --uid ${uid} --gid ${gid} --cap-add ALL --dev-bind / /`.split(" "))

export const holderWords = (programs: Programs, proc: string): Array<string> =>
  asUser(programs, 0, 0).concat(["--unshare-net", "--unshare-pid", "--as-pid-1", "--proc", proc])

type OnDisk<A> = Effect.Effect<A, never, FileSystem.FileSystem>

const noteOf = (home: string, pid: number | string): string => runFolder(home, "holders", String(pid))

export const holderAt = (home: string, pid: number | string): OnDisk<Holder | undefined> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.map(readNote(fs, noteOf(home, pid)), readHolder))

const remove = (home: string, { pid, folder }: Holder): OnDisk<void> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) =>
    Effect.ignore(Effect.zipRight(fs.remove(folder, { recursive: true, force: true }), fs.remove(noteOf(home, pid))))
  )

/** The holders that live. What the others have left is removed, unless they may be in another namespace's sight. */
export const holdersOf = (home: string, session: string): OnDisk<Array<Holder>> =>
  Effect.gen(function* () {
    const names = yield* namesIn(yield* FileSystem.FileSystem, runFolder(home, "holders"))
    const all = (yield* Effect.forEach(names, (name) => holderAt(home, name))).flatMap((holder) => holder ?? [])
    for (const holder of all) if (!isAlive(holder) && !signal(holder.resident, 0)) yield* remove(home, holder)
    return all.filter((holder) => holder.session === session && isAlive(holder))
  })

/** One in which a job has outlived its resident. */
export const leftOf = (home: string, session: string): OnDisk<Holder | undefined> =>
  Effect.map(holdersOf(home, session), (all) =>
    all.find((each) => !existsSync(lifeOf(each.resident)) && processesOf(each).length > 0)
  )

export const hold = (
  programs: Programs,
  home: string,
  session: string
): Effect.Effect<Holder, SandboxUnavailable, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const left = yield* leftOf(home, session)
    const begin = Effect.gen(function* () {
      yield* fs.makeDirectory(runFolder(home, "bridges"), { recursive: true, mode: 0o700 })
      const folder = yield* fs.realPath(yield* fs.makeTempDirectory({ directory: runFolder(home, "bridges") }))
      const proc = Path.join(folder, "proc")
      yield* fs.makeDirectory(proc)
      const init = [programs.bash, "--norc", "-p", "-c", INIT, proc, String(firstNumber())]
      const { child, pid: outer, ready } = yield* start([...holderWords(programs, proc), ...init])
      yield* Effect.addFinalizer(() => Effect.sync(() => child.stdin?.destroy()))
      yield* Effect.tapError(ready, () => Effect.ignore(fs.remove(folder, { recursive: true })))
      const pid = childOf(outer)
      return { pid, space: linkInProc(`${pid}/ns/pid`), folder, session }
    })
    const holder = { ...(left ?? (yield* begin)), resident: process.pid }
    const link = Path.join(holder.folder, "resident")
    const unlink = Effect.ignore(fs.remove(link))
    if (left) yield* Effect.acquireRelease(Effect.zipRight(unlink, fs.symlink(lifeOf(process.pid), link)), () => unlink)
    yield* leaveNote(fs, noteOf(home, holder.pid), holder)
    // A job that outlives the resident keeps its sandbox, for the next resident to take over.
    yield* Effect.addFinalizer(() => (processesOf(holder).length === 0 ? remove(home, holder) : Effect.void))
    return holder
  }).pipe(Effect.mapError(unavailable))
