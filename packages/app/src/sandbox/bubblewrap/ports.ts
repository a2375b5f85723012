/** A confined command's own servers are offered on this machine's loopback, so that later commands can reach them. */

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer, type Server, type Socket } from "node:net"
import { joined } from "../waysOut.js"

const LISTENING = "0A"
const MOST_OFFERED = 64

/** Empty once the process has ended. */
export const readProc = (path: string): string => {
  try {
    return readFileSync(`/proc/${path}`, "utf8")
  } catch {
    return ""
  }
}

/** The ports that listen in a process's network, each with the address by which socat reaches it. */
export const listeningPorts = (pid: number | "self"): Map<number, string> =>
  new Map(
    (["tcp6", "tcp"] as const).flatMap((table) =>
      readProc(`${pid}/net/${table}`)
        .split("\n")
        .flatMap((line) => {
          const [, local = "", , state] = line.trim().split(/\s+/)
          const port = Number.parseInt(local.split(":")[1] ?? "", 16)
          const isSix = table === "tcp6" && !local.includes("FFFF0000")
          return state === LISTENING ? [[port, isSix ? `TCP6:[::1]:${port}` : `TCP4:127.0.0.1:${port}`] as const] : []
        })
    )
  )

/** The ports of this machine to offer in a sandbox. It cannot bind a low one, and of very many it gets the lowest. */
export const portsToBridge = (taken: ReadonlyArray<number>): Array<number> =>
  [...listeningPorts("self").keys()]
    .filter((port) => port >= 1024 && !taken.includes(port))
    .sort((a, b) => a - b)
    .slice(0, MOST_OFFERED)

export interface Publisher {
  /** Offers the ports that have opened, and withdraws those that have closed. */
  readonly update: (ports: ReadonlyMap<number, string>) => void
}

/**
 * `dial` has the sandbox connect a port to `<port>.sock` in `bridge`. The sandbox always dials out,
 * since a path that we dialled could be made a link to some daemon.
 */
export const makePublisher = (
  bridge: string,
  session: string,
  dial: (port: number, address: string) => void
): Publisher => {
  const offered = new Map<number, ReadonlyArray<Server>>()
  const noteOf = (port: number): string => `ports/${port}.${process.pid}.${session}`
  const offer = (port: number, address: string): ReadonlyArray<Server> => {
    const waiting: Array<Socket> = []
    const inner = createServer({ allowHalfOpen: true }, (socket) => {
      const caller = waiting.shift()
      if (caller === undefined) socket.destroy()
      else joined(caller, socket)
    })
    const outer = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
      waiting.push(socket.on("error", () => {}))
      dial(port, address)
    })
    // A port that this machine uses already stays as it is.
    inner.on("error", () => {}).listen(`${bridge}/${port}.sock`)
    outer
      .on("error", () => {})
      .listen(port, "127.0.0.1", () => {
        mkdirSync("ports", { recursive: true, mode: 0o700 })
        writeFileSync(noteOf(port), "", { mode: 0o600 })
      })
    return [inner, outer]
  }
  return {
    update: (ports) => {
      for (const [port, servers] of offered) {
        if (ports.has(port)) continue
        rmSync(noteOf(port), { force: true })
        for (const server of servers) server.close()
        offered.delete(port)
      }
      for (const [port, address] of ports)
        if (!offered.has(port) && offered.size < MOST_OFFERED) offered.set(port, offer(port, address))
    }
  }
}
