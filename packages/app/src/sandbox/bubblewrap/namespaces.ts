/** The mount and the user namespace of an enclosure. The resident keeps both open, and each command joins them. */

import { lstatSync, readSync, rmSync, type Stats } from "node:fs"
import * as Path from "node:path"
import { Writable } from "node:stream"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { keepOpen, type Spawned, startScoped } from "../processes.js"
import { SandboxUnavailable } from "../Sandbox.js"
import { asUser, type Holder, joining } from "./holder.js"
import type { Mounting } from "./mounts.js"
import { childOf } from "./proc.js"
import type { Programs } from "./programs.js"

type Making<A> = Effect.Effect<A, SandboxUnavailable, Scope.Scope>

const MOST_TRIES = 5

/** A path by which any process of this user can open it too. */
const handleOf = (path: string): Making<string> => Effect.map(keepOpen(path), (fd) => `/proc/${process.pid}/fd/${fd}`)

const letGo = ({ child }: Spawned): Effect.Effect<void> => Effect.sync(() => void child.stdin?.end())

/** From a mount namespace of its own, a command could rename or remove what is protected here. So it may make none. */
export const userWords = (programs: Programs): Array<string> =>
  asUser(programs, process.getuid?.() ?? 0, process.getgid?.() ?? 0).concat([
    programs.bash,
    "--norc",
    "-p",
    "-c",
    "echo 0 >/proc/sys/user/max_mnt_namespaces && echo && read -r _"
  ])

/** Commands in different user namespaces can signal each other, and cannot read each other's memory or files. */
export const makeUserSpace = (programs: Programs, holder: Holder): Making<string> =>
  Effect.gen(function* () {
    const keeper = yield* startScoped([...joining(programs, holder), ...userWords(programs)])
    yield* keeper.ready
    return yield* Effect.zipLeft(handleOf(`/proc/${childOf(keeper.pid)}/ns/user`), letGo(keeper))
  })

/** bubblewrap can mount in a folder of the user's that the user has closed. */
const entryAt = (path: string): Stats | "barred" | undefined => {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return "barred"
  }
}

/** What bubblewrap makes to mount over where a file is missing. A server could not bind its socket there again. */
const isMountPoint = (entry: ReturnType<typeof entryAt>): boolean =>
  typeof entry === "object" && entry.isFile() && entry.size === 0 && (entry.mode & 0o777) === 0o444

export interface MountSpace {
  readonly mount: string
  /** Set if it has processes of its own, which end with the scope. */
  readonly pid: string | undefined
  /** Its own /proc, from this machine's, if it has processes of its own. */
  readonly proc: string | undefined
  /** Its mounts as they are now. */
  readonly table: () => string
  /** What vanished while it was made, and so has no cover in it. */
  readonly uncovered: ReadonlyArray<string>
}

const chunk = Buffer.allocUnsafe(65_536)

const readAll = (fd: number): string => {
  const parts: Array<Buffer> = []
  for (let at = 0, count; (count = readSync(fd, chunk, 0, chunk.length, at)) > 0; at += count)
    parts.push(Buffer.from(chunk.subarray(0, count)))
  return Buffer.concat(parts).toString()
}

/** bubblewrap fails if something vanishes while it mounts. No command has begun then, so another try is safe. */
export const makeMountSpace = (
  programs: Programs,
  holder: Holder,
  mounts: ReadonlyArray<Mounting>,
  isSolitary: boolean,
  tries = 1
): Making<MountSpace> =>
  Effect.gen(function* () {
    const before = new Map(mounts.flatMap(({ covers }) => (covers ? [[covers, entryAt(covers)] as const] : [])))
    const proc = Path.join(holder.folder, "proc")
    const words = [
      ...mounts.flatMap(({ words, covers }) => (covers === undefined || before.get(covers) ? words : [])),
      "--die-with-parent",
      "--cap-drop",
      "ALL",
      ...(isSolitary ? ["--unshare-pid", "--proc", "/proc"] : ["--bind", proc, "/proc"]),
      // These obey root by its number alone.
      ...["sys", "sysrq-trigger", "irq", "bus"].flatMap((name) => ["--ro-bind-try", `${proc}/${name}`, `/proc/${name}`])
    ]
    const argv = [
      ...joining(programs, holder, "mount", "net"),
      programs.bwrap,
      "--args",
      "3",
      programs.bash,
      "--norc",
      "-p",
      "-c",
      "echo; read -r _"
    ]
    const keeper = yield* startScoped(argv, { stdio: ["pipe", "pipe", "pipe", "pipe"] })
    const settings = keeper.child.stdio[3]
    if (settings instanceof Writable) settings.end(`${words.join("\0")}\0`)
    const failure = yield* Effect.match(keeper.ready, { onFailure: (error) => error, onSuccess: () => undefined })
    const gone = [...before].flatMap(([path, entry]) => (entry === undefined ? [path] : []))
    const strays = [...before].flatMap(([path, entry]) =>
      typeof entry === "object" && !isMountPoint(entry) && isMountPoint(entryAt(path)) ? [path] : []
    )
    for (const path of strays) rmSync(path, { force: true })
    if (failure !== undefined)
      return yield* tries === MOST_TRIES ? failure : makeMountSpace(programs, holder, mounts, isSolitary, tries + 1)
    const inner = `/proc/${childOf(keeper.pid)}`
    const [mount, table] = [yield* handleOf(`${inner}/ns/mnt`), yield* keepOpen(`${inner}/mountinfo`)]
    if (!isSolitary) yield* letGo(keeper)
    const pid = isSolitary ? yield* handleOf(`${inner}/ns/pid`) : undefined
    return {
      mount,
      pid,
      proc: pid && `${childOf(keeper.pid)}/root/proc`,
      table: () => readAll(table),
      uncovered: [...gone, ...strays]
    }
  })
