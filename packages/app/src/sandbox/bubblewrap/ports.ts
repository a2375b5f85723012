/** A sandbox has a loopback of its own. This machine's ports are offered in it, and its own servers on this machine. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { leaveNote, runFolder } from "../../host/notes.js"
import { startScoped } from "../processes.js"
import { SandboxUnavailable } from "../Sandbox.js"
import { type Holder, joining, processesWith, signalInside } from "./holder.js"
import { type Listening, listeningPorts, socketCount } from "./proc.js"
import type { Programs } from "./programs.js"

export const PROXY_PORT = 43128

const MOST_OFFERED = 64
/** One port may close as another opens, which leaves the count of sockets as it was. */
const RECOUNT_MILLIS = 3000

const listenOn = (port: number): string => `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=256`

/** The ports that listen in a network, as long as a new look would find the same. */
const tableOf = (pid: number | "self"): ((now: number) => Map<number, Listening>) => {
  let known = { count: "", at: 0, ports: new Map<number, Listening>() }
  return (now) => {
    const count = socketCount(pid)
    if (count !== known.count || now - known.at > RECOUNT_MILLIS) known = { count, at: now, ports: listeningPorts(pid) }
    return known.ports
  }
}

/** It gives the step that brings both sides up to date. The proxy must listen on `proxy.sock` in the holder's folder. */
export const bridgePorts = (
  programs: Programs,
  holder: Holder,
  home: string
): Effect.Effect<Effect.Effect<void>, SandboxUnavailable, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const [fs, scope] = [yield* FileSystem.FileSystem, yield* Effect.scope]
    const [outside, inside] = [tableOf("self"), tableOf(holder.pid)]
    // These lie outside the sandbox's processes, so no command can see or end one.
    const relay = (side: "inside" | "outside", from: string, to: string) =>
      startScoped(
        [
          ...(side === "inside" ? joining(programs, holder, "net") : []),
          programs.setpriv,
          "--pdeathsig=KILL",
          programs.socat,
          "-t",
          "30",
          from,
          to
        ],
        { cwd: holder.folder, stdio: "ignore" }
      )
    const untilListening = (ports: ReadonlyArray<number>): Effect.Effect<boolean> =>
      Effect.repeat(
        Effect.map(Clock.currentTimeMillis, (now) => ports.every((port) => inside(now).has(port))),
        Schedule.recurUntil<boolean>((isSo) => isSo).pipe(
          Schedule.zipLeft(Schedule.spaced(2)),
          Schedule.zipLeft(Schedule.recurs(1000))
        )
      )

    // A job that has outlived a resident could have taken the port, to learn other commands' tokens.
    const wasTaken = inside(yield* Clock.currentTimeMillis).has(PROXY_PORT)
    yield* relay("inside", listenOn(PROXY_PORT), "UNIX-CONNECT:proxy.sock")
    if (wasTaken || !(yield* untilListening([PROXY_PORT])))
      return yield* new SandboxUnavailable({ detail: `nothing could listen on port ${PROXY_PORT} in the sandbox` })

    const offer = (port: number) =>
      Effect.flatMap(
        relay("inside", listenOn(port), `PROXY:127.0.0.1:localhost:${port},proxyport=${PROXY_PORT}`),
        ({ exited }) => exited
      )
    const publish = Effect.fnUntraced(function* (port: number, { address, inode }: Listening) {
      const note = runFolder(home, "ports", `${port}.${process.pid}.${holder.session}`)
      yield* relay("inside", `UNIX-LISTEN:${port}.sock,fork,unlink-early,backlog=256`, address)
      const { exited } = yield* relay("outside", listenOn(port), `UNIX-CONNECT:${port}.sock,retry=20,interval=0.01`)
      yield* Effect.acquireRelease(leaveNote(fs, note, ""), () => Effect.ignore(fs.remove(note)))
      // On this machine `lsof` names the relay as the port's owner, so whoever ends that means the server.
      const status = yield* exited
      const owners = status > 128 ? processesWith(holder, `socket:[${inode}]`) : []
      yield* signalInside(programs, holder, String(status - 128), owners)
    })

    const [offered, published] = [new Map<number, Fiber.Fiber<unknown>>(), new Map<number, Fiber.Fiber<unknown>>()]
    /** A relay that has just been ended may be seen on its side for a moment longer. */
    let closing: Array<number> = []
    const keep = Effect.fnUntraced(function* (
      running: Map<number, Fiber.Fiber<unknown>>,
      wanted: ReadonlyArray<number>,
      run: (port: number) => Effect.Effect<unknown, unknown, Scope.Scope>
    ) {
      for (const [port, fiber] of running) {
        if (wanted.includes(port)) continue
        running.delete(port)
        closing.push(port)
        yield* Fiber.interrupt(fiber)
      }
      const added = wanted.filter((port) => !running.has(port))
      for (const port of added)
        running.set(port, yield* Effect.forkIn(Effect.interruptible(Effect.ignore(Effect.scoped(run(port)))), scope))
      return added
    })

    return Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const [theirs, ours] = [outside(now), inside(now)]
      closing = closing.filter((port) => theirs.has(port) !== ours.has(port))
      const own = [...ours.keys()].filter(
        (port) => port !== PROXY_PORT && !offered.has(port) && !closing.includes(port)
      )
      yield* keep(published, own.slice(0, MOST_OFFERED), (port) =>
        publish(port, ours.get(port) ?? { address: "", inode: "" })
      )
      // A sandbox cannot bind a low port, and of very many it gets the lowest.
      const others = [...theirs.keys()].filter(
        (port) => port >= 1024 && ![PROXY_PORT, ...own, ...closing].includes(port)
      )
      yield* untilListening(yield* keep(offered, others.sort((a, b) => a - b).slice(0, MOST_OFFERED), offer))
    }).pipe((yield* Effect.makeSemaphore(1)).withPermits(1))
  })
