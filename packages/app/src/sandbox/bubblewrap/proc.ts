/** What /proc tells. It never waits for a disk, so it is read directly. */

import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs"
import type { Socket } from "node:net"
import ipaddr from "ipaddr.js"

const orEmpty = <A>(empty: A, look: () => A): A => {
  try {
    return look()
  } catch {
    return empty
  }
}

/** Each of these is empty once the process has ended. */
export const readProc = (path: string): string => orEmpty("", () => readFileSync(`/proc/${path}`, "utf8"))

export const linkInProc = (path: string): string => orEmpty("", () => readlinkSync(`/proc/${path}`))

export const numbersInProc = (path: string): Array<string> =>
  orEmpty([], () => readdirSync(`/proc/${path}`)).filter((name) => /^\d+$/.test(name))

export const childOf = (pid: number): number => Number.parseInt(readProc(`${pid}/task/${pid}/children`))

export interface Listening {
  /** The address by which socat reaches it. */
  readonly address: string
  readonly inode: string
}

const LISTENING = "0A"

const TABLES = ["tcp6", "tcp"] as const
type Table = (typeof TABLES)[number]

/** Reading this costs far less than listing them, for which the kernel walks every network's connections. */
const countIn = (pid: number | "self", table: Table): string | undefined =>
  /^TCP6?: inuse (\d+)/m.exec(readProc(`${pid}/net/${table.replace("tcp", "sockstat")}`))?.[1]

/** How many TCP sockets a network has. */
export const socketCount = (pid: number | "self"): string => TABLES.map((table) => countIn(pid, table)).join()

const IS_CONNECTION = new RegExp(String.raw`^ *\d+: \S+ \S+ (?!${LISTENING})\w\w `, "m")
/** The kernel walks only as far as it needs to fill one read. */
const piece = Buffer.allocUnsafe(128)

/** A table lists its listeners first, so it is read up to its first connection. */
const startOfTable = (pid: number | "self", table: Table): string =>
  orEmpty("", () => {
    if (countIn(pid, table) === "0") return ""
    const fd = openSync(`/proc/${pid}/net/${table}`, "r")
    try {
      let [text, count] = ["", 0]
      while (!IS_CONNECTION.test(text.slice(-4 * piece.length)) && (count = readSync(fd, piece)) > 0)
        text += piece.toString("latin1", 0, count)
      return text
    } finally {
      closeSync(fd)
    }
  })

/** The ports that listen in a process's network. */
export const listeningPorts = (pid: number | "self"): Map<number, Listening> =>
  new Map(
    TABLES.flatMap((table) =>
      startOfTable(pid, table)
        .split("\n")
        .flatMap((line) => {
          const [, local = "", , state, , , , , , inode = ""] = line.trim().split(/\s+/)
          const port = Number.parseInt(local.split(":")[1] ?? "", 16)
          const isSix = table === "tcp6" && !local.includes("FFFF0000")
          const address = isSix ? `TCP6:[::1]:${port}` : `TCP4:127.0.0.1:${port}`
          return state === LISTENING ? [[port, { address, inode }] as const] : []
        })
    )
  )

/** As the kernel's tables write it: each four bytes in this machine's order, and the port. */
const inTable = (address: string, port: number, table: Table): string => {
  const parsed = ipaddr.process(address)
  const bytes = (
    table === "tcp6" && parsed instanceof ipaddr.IPv4 ? parsed.toIPv4MappedAddress() : parsed
  ).toByteArray()
  const hex = (value: number, digits: number): string => value.toString(16).toUpperCase().padStart(digits, "0")
  return `${Array.from(new Uint32Array(Uint8Array.from(bytes).buffer), (word) => hex(word, 8)).join("")}:${hex(port, 4)}`
}

/** The inode of a connection's other end, which lies in the same network. It is undefined once that has been closed. */
export const inodeOfPeer = (
  pid: number,
  { localAddress, localPort = 0, remoteAddress, remotePort = 0 }: Socket
): string | undefined => {
  if (localAddress === undefined || remoteAddress === undefined) return undefined
  for (const table of ["tcp", "tcp6"] as const) {
    const ends = ` ${inTable(remoteAddress, remotePort, table)} ${inTable(localAddress, localPort, table)} `
    const line = readProc(`${pid}/net/${table}`).split(ends)[1]
    if (line !== undefined) return line.split(/\s+/, 7)[6]
  }
  return undefined
}

/** Whether the process whose folder in /proc this is has a file open. */
export const hasOpen = (process: string, file: string): boolean =>
  numbersInProc(`${process}/fd`).some((fd) => linkInProc(`${process}/fd/${fd}`) === file)
