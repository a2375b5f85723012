/** What /proc tells. It never waits for a disk, so it is read directly. */

import { readdirSync, readFileSync, readlinkSync } from "node:fs"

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

/** The ports that listen in a process's network. */
export const listeningPorts = (pid: number | "self"): Map<number, Listening> =>
  new Map(
    (["tcp6", "tcp"] as const).flatMap((table) =>
      readProc(`${pid}/net/${table}`)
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

/** How many TCP sockets a network has. Reading that costs far less than listing them. */
export const socketCount = (pid: number | "self"): string =>
  ["sockstat", "sockstat6"].map((table) => /^TCP6?: inuse (\d+)/m.exec(readProc(`${pid}/net/${table}`))?.[1]).join()
