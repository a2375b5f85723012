/**
 * The programs that part.sh or inside.ts asks for from inside an enclosure. It sends its words, each ended by a zero byte, and
 * gets the name of three pipes. Once it has opened them it sends a line, then one for each signal, and gets the status.
 */

import { closeSync, openSync, rmSync } from "node:fs"
import type { Socket } from "node:net"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { Connection } from "highwater/control"
import { Failed, type Failure } from "../model/causes.js"
import { outputOf } from "./inquiry.js"
import { listen } from "./listen.js"
import type { SandboxUnavailable } from "./Sandbox.js"
import { readWords } from "./words.js"

/** Nothing of this is trusted. */
export interface PartRequest {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly environment: Readonly<Record<string, string>>
}

export interface Part {
  readonly request: PartRequest
  /** Its input, output and errors. They stay open here until `release`, which the caller waits for. */
  readonly stdio: readonly [number, number, number]
  readonly release: Effect.Effect<void>
  /** The next signal for it. That is SIGKILL once its caller has gone. */
  readonly nextSignal: Effect.Effect<NodeJS.Signals>
  readonly finish: (status: number, lingers: boolean) => Effect.Effect<void>
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const

const LONGEST_REQUEST = 8 * 1024 * 1024

let count = 0

/** Both ends of a pipe can be opened at once only while a third holder has it open both ways. */
const openPipes = Effect.fnUntraced(function* (connection: Connection.Connection, bridge: string) {
  const name = `part${++count}`
  const paths = [0, 1, 2].map((stream) => Path.join(bridge, `${name}.${stream}`))
  yield* Effect.addFinalizer(() => Effect.sync(() => paths.forEach((path) => rmSync(path, { force: true }))))
  yield* outputOf(["mkfifo", "-m", "600", ...paths], { env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" } })
  const holders = paths.map((path) => openSync(path, "r+"))
  yield* Effect.addFinalizer(() => Effect.sync(() => holders.forEach((fd) => closeSync(fd))))
  yield* connection.write(`${name}\n`)
  if ((yield* connection.read) === undefined) return yield* new Failed({ message: "its caller has gone" })
  const [input = "", output = "", errors = ""] = paths
  return [openSync(input, "r"), openSync(output, "w"), openSync(errors, "w")] as const
}, Effect.scoped)

/** Reads the request that has come in on a connection. */
export const receivePart = (
  connection: Connection.Connection,
  bridge: string
): Effect.Effect<Part, Failure, Scope.Scope> =>
  Effect.gen(function* () {
    const {
      head: [flags = "", cwd = ""],
      argv,
      environment
    } = yield* readWords(connection, 2, LONGEST_REQUEST)
    const pipes = yield* openPipes(connection, bridge)
    const release = yield* Effect.once(Effect.sync(() => pipes.forEach((fd) => closeSync(fd))))
    yield* Effect.addFinalizer(() => release)
    // Until now, a reader of the pipes would have found no writer, and taken that for their end.
    yield* connection.write("ready\n")
    return {
      request: { argv, cwd: Path.isAbsolute(cwd) ? cwd : "/", environment },
      stdio: [pipes[0], pipes[1], flags.includes("M") ? pipes[1] : pipes[2]],
      release,
      nextSignal: Effect.map(
        Effect.orElseSucceed(connection.read, () => undefined),
        (line) => SIGNALS.find((name) => line && Buffer.from(line).includes(name)) ?? "SIGKILL"
      ),
      finish: (status, lingers) =>
        Effect.ignore(Effect.zipRight(connection.write(`${status}${lingers ? " lingers" : ""}\n`), connection.end))
    }
  })

/** Each take gives the connection of a further request. */
export const listenForParts = (
  bridge: string
): Effect.Effect<Queue.Dequeue<Connection.Connection>, SandboxUnavailable, Scope.Scope> =>
  Effect.tap(Queue.unbounded<Connection.Connection>(), (arrivals) =>
    listen({ path: Path.join(bridge, "parts.sock") }, (socket: Socket) => {
      arrivals.unsafeOffer(Connection.fromStreams(socket, socket))
      socket.resume()
    })
  )
