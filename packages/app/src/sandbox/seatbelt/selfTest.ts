/** Tries a real program under a real profile. Seatbelt is used only on a machine where this has passed. */

import { release } from "node:os"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { leaveNote, readNote, runFolder } from "../../host/notes.js"
import { causeText, Failed } from "../../model/causes.js"
import { inPackage } from "../../model/Machine.js"
import { clipped } from "../../model/printable.js"
import { type Address, listen } from "../egress/servers.js"
import { outputOf } from "../inquiry.js"
import { type Egress, NOTHING_SERVED } from "../Sandbox.js"
import { enclose } from "./enclosure.js"
import { ANY_PORT } from "./loopback.js"

const PROBE = "dist/bin/probe.cjs"
const env = { PATH: "/usr/bin:/bin" }

/** Gives the script on the descriptor that a launcher would. */
const AS_LAUNCHER = 'exec "$@" 3<&0'

const listenAt = (address: Address) => listen(address, (socket) => socket.destroy())

const tryOut = Effect.fnUntraced(function* (program: string) {
  const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
  // The usual temporary folder's name leaves too little room for a socket's.
  const root = yield* fs.realPath(yield* fs.makeTempDirectoryScoped({ directory: "/tmp", prefix: "highwater-" }))
  const [home, project] = [Path.join(root, "home"), Path.join(root, '[a] "prøject"')]
  const at = (name: string): string => Path.join(project, name)
  for (const name of ["sub", "hidden", "guarded/open"]) yield* fs.makeDirectory(at(name), { recursive: true })
  for (const name of ["sub/canary", "hidden/canary", "guarded/file"]) yield* fs.writeFileString(at(name), "canary")
  yield* fs.writeFileString(Path.join(root, "unlisted"), "canary")
  const [open, closed] = [yield* listenAt(ANY_PORT), yield* listenAt(ANY_PORT)]
  yield* listenAt({ path: at("sock") })
  const egress: Egress = {
    admit: () => Effect.succeed(undefined),
    environmentOf: () => ({}),
    mayReach: (place) => Effect.succeed(place === `localhost:${open}`)
  }
  const { bridge, launch } = yield* enclose(
    { program, home, session: "self-test", egress },
    {
      served: NOTHING_SERVED,
      view: {
        readable: [
          Path.dirname(Path.dirname(yield* fs.realPath(process.execPath))),
          yield* fs.realPath(machine.packageRoot)
        ],
        emptied: [root],
        private: [],
        links: [],
        folders: [],
        redacted: [],
        writable: [project, at("guarded/open")],
        readOnly: [at("guarded")],
        hidden: [home, at("hidden")],
        closed: [],
        standIns: [{ path: at("sub/canary") }],
        placeholders: [at("absent")],
        sockets: [at("sock")],
        agents: [],
        offered: []
      }
    },
    "token"
  )
  yield* listenAt({ path: Path.join(bridge, "parts.sock") })
  yield* outputOf(["mkfifo", Path.join(bridge, "pipe")], { env })
  const { argv, script } = yield* launch({
    // The resident runs no program that a request names, so this is its own Node.
    argv: [process.execPath, inPackage(machine, PROBE), String(open), String(closed), at("sock")],
    cwd: project,
    variables: { ...env, PROBE: "a b" },
    token: "token"
  })
  const said = yield* outputOf(["/bin/bash", "--norc", "-p", "-c", AS_LAUNCHER, "bash", ...argv], {
    env: {},
    cwd: "/",
    input: `${script}\0`
  })
  if (said !== "done")
    return yield* new Failed({ message: said.replace(/\ndone$/, "").replaceAll("\n", "; ") || "it printed nothing" })
}, Effect.scoped)

/** A pass is remembered until the system, Node or highwater changes. A failure says all that a bug report needs. */
export const selfTest = (program: string, home: string): Effect.Effect<void, Failed, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const plist = (yield* readNote(fs, "/System/Library/CoreServices/SystemVersion.plist")) ?? ""
    const [version = "unknown", build = "unknown"] = ["ProductVersion", "ProductBuildVersion"].map(
      (key) => new RegExp(`<key>${key}</key>\\s*<string>([^<]*)`).exec(plist)?.[1]
    )
    const system = `macOS ${version} (build ${build}, kernel ${release()}, ${process.arch}) with Node ${process.version}`
    yield* Effect.gen(function* () {
      const { ino, mtime, birthtime } = yield* fs.stat(inPackage(machine, PROBE))
      const [note, tried] = [runFolder(home, "seatbelt-passed"), [system, program, ino, mtime, birthtime]]
      if ((yield* readNote(fs, note)) === JSON.stringify(tried)) return
      yield* tryOut(program)
      yield* Effect.ignore(leaveNote(fs, note, tried))
    }).pipe(
      Effect.mapError(
        (error) =>
          new Failed({ message: `Seatbelt failed its self-test on ${system}: ${clipped(causeText(error), 1200)}` })
      )
    )
  })
