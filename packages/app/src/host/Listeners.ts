/** Who listens on a machine that has no /proc. netstat sees every user's servers, and lsof knows more of this user's. */

import { execFile } from "node:child_process"
import { realpath } from "node:fs/promises"
import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Failed } from "../model/causes.js"

export interface Listener {
  /** `localhost:PORT`, or the real path of a socket. */
  readonly place: string
  /** Its process's working directory and group, if this user may know them. */
  readonly cwd?: string | undefined
  readonly group?: number | undefined
}

const env = { PATH: "/usr/sbin:/usr/bin:/bin", LC_ALL: "en_US.UTF-8" }

const output = (program: "lsof" | "netstat", args: ReadonlyArray<string>): Promise<string> =>
  new Promise((resolve, reject) =>
    execFile(program, args, { env, cwd: "/", timeout: 5000, maxBuffer: 1 << 26 }, (error, stdout) =>
      // lsof ends with 1 when it finds nothing.
      error === null || (program === "lsof" && error.code === 1) ? resolve(stdout) : reject(error)
    )
  )

/** lsof gives a field on each line: a process, its group, and then the names of its files. */
const openFiles = async (selection: ReadonlyArray<string>) =>
  (await output("lsof", ["-nPw", "-Fpgn", ...selection])).split(/^p/m).flatMap((block) =>
    [...block.matchAll(/^n(.*?)( type=\w+.*)?$/gm)].map(([, name = ""]) => ({
      pid: Number.parseInt(block),
      group: Number(/^g(\d+)$/m.exec(block)?.[1]),
      name
    }))
  )

/**
 * macOS puts a dot before the port.
 * @internal
 */
export const placesInNetstat = (table: string): Array<string> => [
  ...[...table.matchAll(/^tcp\S* +\d+ +\d+ +\S*[.:](\d+) +\S+ +LISTEN/gm)].map(([, port]) => `localhost:${port}`),
  ...[...table.matchAll(/ (?:stream|dgram) [^/\n]* (\/.*?) *$/gim)].map(([, path = ""]) => path)
]

const realOf = (place: string): Promise<string> =>
  place.startsWith("/") ? realpath(place).catch(() => place) : Promise.resolve(place)

const list = async (): Promise<Array<Listener>> => {
  const [table, ports, files] = await Promise.all([
    output("netstat", ["-an"]),
    openFiles(["-iTCP", "-sTCP:LISTEN"]),
    openFiles(["-U"])
  ])
  // The end that connects has no name, or one that points to the other end.
  const sockets = files.filter(({ name }) => name !== "" && !/^(->|type=|@)/.test(name))
  const pids = [...new Set([...ports, ...sockets].map(({ pid }) => pid))]
  const folders = pids.length === 0 ? [] : await openFiles(["-a", "-d", "cwd", "-p", pids.join()])
  const known = await Promise.all(
    [...ports, ...sockets].map(async ({ pid, group, name }, at) => {
      const cwd = folders.find((each) => each.pid === pid)?.name
      const place = at < ports.length ? name.replace(/^.*:/, "localhost:") : Path.resolve(cwd ?? "/", name)
      return { place: await realOf(place), cwd, group }
    })
  )
  const all = await Promise.all([...new Set(placesInNetstat(table))].map(realOf))
  return [...known, ...all.filter((place) => !known.some((each) => each.place === place)).map((place) => ({ place }))]
}

/** The machine's own, unless a test gives others. */
export class Listeners extends Context.Reference<Listeners>()("highwater/Listeners", {
  defaultValue: (): { readonly list: Effect.Effect<ReadonlyArray<Listener>, Failed> } => ({
    list: Effect.tryPromise({
      try: list,
      catch: (error) => new Failed({ message: `this machine's servers could not be listed: ${String(error)}` })
    })
  })
}) {}
