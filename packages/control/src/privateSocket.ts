import type * as Net from "node:net"
import { tmpdir } from "node:os"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"

/** Node silently cuts a socket's path at 104 bytes on macOS. This leaves room for the names added below. */
const LONGEST_PARENT = 70

export const listenAt = (server: Net.Server, path: string): Effect.Effect<void, Error> =>
  Effect.async((resume) => {
    server.on("error", (error) => resume(Effect.fail(error))).listen(path, () => resume(Effect.void))
  })

/** Listens in a fresh directory of mode 0700, which goes with the scope, and gives the address. */
export const privateSocket = (
  fs: FileSystem.FileSystem,
  server: Net.Server
): Effect.Effect<string, Error, Scope.Scope> =>
  Effect.gen(function* () {
    const parent = Buffer.byteLength(tmpdir()) <= LONGEST_PARENT ? tmpdir() : "/tmp"
    const directory = yield* Effect.acquireRelease(
      fs.makeTempDirectory({ directory: parent, prefix: "agentweave-" }),
      (directory) => Effect.ignore(fs.remove(directory, { recursive: true }))
    )
    const address = Path.join(directory, "control.sock")
    yield* listenAt(server, address)
    return address
  })
