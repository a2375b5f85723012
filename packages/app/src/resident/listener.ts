/** The resident's live address: a socket in `<home>/run/residents`, which only the user can reach and no sandbox can see. */

import { createServer } from "node:net"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Scope from "effect/Scope"
import { Connection, Transport } from "highwater/control"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { namesIn, removeIfDayOld, runFolder } from "../host/notes.js"
import { asFailed, type Failure } from "../model/causes.js"
import { inPackage } from "../model/Machine.js"
import type { Listener } from "./resident.js"

type Listening = Effect.Effect<Pick<Listener, "accept" | "close">, Failure, FileSystem.FileSystem | Scope.Scope>

/** `path` starts from the working directory, since a socket's whole path may be too long. */
const onSocket = (path: string): Listening =>
  Effect.gen(function* () {
    const arrivals = yield* Queue.unbounded<Connection.Connection>()
    const server = createServer({ allowHalfOpen: true }, (socket) =>
      arrivals.unsafeOffer(Connection.fromStreams(socket, socket))
    )
    yield* Effect.async<void, Failure>(
      (resume) => void server.on("error", (error) => resume(asFailed(error))).listen(path, () => resume(Effect.void))
    )
    yield* (yield* FileSystem.FileSystem).chmod(path, 0o600)
    return { accept: Queue.take(arrivals), close: Effect.sync(() => void server.close()) }
  })

const onPipe = (path: string): Listening =>
  Effect.gen(function* () {
    const listener = yield* (yield* Transport.Transport).listen
    yield* (yield* FileSystem.FileSystem).writeFileString(path, listener.address)
    return listener
  }).pipe(Effect.provide(Transport.layerNode))

/** `address` starts from `<home>/run`, which must be the working directory. */
export const openListener = (
  home: string,
  address: string
): Effect.Effect<Listener, Failure, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const [fs, { platform, pid }] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const [path, own] = [runFolder(home, address), `${address}.${pid}`]
    yield* fs.chmod(Path.dirname(path), 0o700)
    const { accept, close } = yield* platform === "win32" ? onPipe(own) : onSocket(own)
    const identity = (file: string) =>
      Effect.match(fs.stat(file), {
        onFailure: () => undefined,
        onSuccess: ({ ino, mtime }) => JSON.stringify([ino, mtime])
      })
    const ours = yield* identity(own)
    // A rename takes the place of a dead resident's socket in one step.
    yield* fs.rename(own, path)
    yield* Effect.ignore(fs.remove(`${path}.starting`))

    // What killed residents of other builds have left. One that still lives ends, and its callers start another.
    for (const name of yield* namesIn(fs, Path.dirname(path))) {
      const other = Path.join(Path.dirname(path), name)
      if (other.startsWith(`${path}.`) && name.endsWith(".at")) yield* Effect.ignore(fs.remove(other))
      else if (other !== path) yield* removeIfDayOld(fs, other)
    }
    // link.sh knows a resident of its own build by the file that it has open.
    const bundle = yield* fs.open(inPackage(yield* CurrentMachine, "dist/bin/resident.cjs"))
    const pointer = `${path}.${pid}.${bundle.fd}.at`
    yield* fs.writeFileString(pointer, "", { mode: 0o600 })
    const isOurs = Effect.map(identity(path), (found) => found === ours)
    const removals = [fs.remove(pointer), Effect.whenEffect(fs.remove(path), isOurs)]
    return { accept, isOurs, close: Effect.zipRight(Effect.forEach(removals, Effect.ignore), close) }
  })
