/** A sandbox has a loopback of its own. This machine's ports are offered in it, and its own servers on this machine. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { leaveNote, runFolder } from "../../host/notes.js"
import { startScoped } from "../processes.js"
import { joining, processesWith, signalInside } from "./holder.js"
import { offer, PROXY_PORT, ROUTE_PORT, type Site } from "./network.js"
import { type Listening, listeningPorts, socketCount } from "./proc.js"

/** A published port takes two processes, and an offered one only a descriptor. */
const [MOST_PUBLISHED, MOST_OFFERED] = [64, 256]
const OURS = [PROXY_PORT, ROUTE_PORT]
/** One port may close as another opens, which leaves the count of sockets as it was. */
const RECOUNT_MILLIS = 3000

const listenOn = (port: number, isIpv6: boolean): string =>
  `${isIpv6 ? `TCP6-LISTEN:${port},bind=[::1]` : `TCP4-LISTEN:${port},bind=127.0.0.1`},fork,reuseaddr,backlog=256`

/** The ports that listen in a network, as long as a new look would find the same. */
const tableOf = (pid: number | "self"): ((now: number) => Map<number, Listening>) => {
  let known = { count: "", at: 0, ports: new Map<number, Listening>() }
  return (now) => {
    const count = socketCount(pid)
    if (count !== known.count || now - known.at > RECOUNT_MILLIS) known = { count, at: now, ports: listeningPorts(pid) }
    return known.ports
  }
}

/** It gives the step that brings both sides up to date. */
export const bridgePorts = (
  site: Site,
  home: string
): Effect.Effect<Effect.Effect<void>, never, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const { programs, holder } = site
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
    const publish = Effect.fnUntraced(function* (port: number, { address, inode }: Listening) {
      const note = runFolder(home, "ports", `${port}.${process.pid}.${holder.session}`)
      yield* relay("inside", `UNIX-LISTEN:${port}.sock,fork,unlink-early,backlog=256`, address)
      const inward = `UNIX-CONNECT:${port}.sock,retry=20,interval=0.01`
      if (address.startsWith("TCP6")) yield* relay("outside", listenOn(port, true), inward)
      const { exited } = yield* relay("outside", listenOn(port, false), inward)
      yield* Effect.acquireRelease(leaveNote(fs, note, ""), () => Effect.ignore(fs.remove(note)))
      // On this machine `lsof` names the relay as the port's owner, so whoever ends that means the server.
      const status = yield* exited
      const owners = status > 128 ? processesWith(holder, `socket:[${inode}]`) : []
      yield* signalInside(programs, holder, String(status - 128), owners)
    })

    const [offered, published] = [new Map<number, Fiber.Fiber<unknown>>(), new Map<number, Fiber.Fiber<unknown>>()]
    /** A relay that has just been ended may be seen on its side for a moment longer. */
    let closing: Array<number> = []
    /** Ends the relays that are no longer wanted, and gives the ports that have none yet. */
    const missingIn = Effect.fnUntraced(function* (
      running: Map<number, Fiber.Fiber<unknown>>,
      wanted: ReadonlyArray<number>
    ) {
      for (const [port, fiber] of running) {
        if (wanted.includes(port)) continue
        running.delete(port)
        closing.push(port)
        yield* Fiber.interrupt(fiber)
      }
      return wanted.filter((port) => !running.has(port))
    })
    const fork = (run: Effect.Effect<unknown, unknown, Scope.Scope>) =>
      Effect.forkIn(Effect.interruptible(Effect.ignore(Effect.scoped(run))), scope)

    return Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const [theirs, ours] = [outside(now), inside(now)]
      closing = closing.filter((port) => theirs.has(port) !== ours.has(port))
      const own = [...ours.keys()].filter((port) => ![...OURS, ...closing].includes(port) && !offered.has(port))
      for (const port of yield* missingIn(published, own.slice(0, MOST_PUBLISHED)))
        published.set(port, yield* fork(publish(port, ours.get(port) ?? { address: "", inode: "" })))
      // Of very many, a sandbox gets the lowest.
      const others = [...theirs.keys()].filter((port) => ![...OURS, ...own, ...closing].includes(port))
      const added = yield* missingIn(offered, others.sort((a, b) => a - b).slice(0, MOST_OFFERED))
      const servers = added.length === 0 ? undefined : yield* Effect.orElseSucceed(offer(site, added), () => undefined)
      for (const port of servers === undefined ? [] : added)
        offered.set(port, yield* fork(Effect.zipRight(servers?.get(port) ?? Effect.void, Effect.never)))
    }).pipe((yield* Effect.makeSemaphore(1)).withPermits(1))
  })
