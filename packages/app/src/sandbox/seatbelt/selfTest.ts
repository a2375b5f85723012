/** Tries a real program under a real profile. Seatbelt is used only on a machine where this has passed. */

import { createServer } from "node:https"
import { release, userInfo } from "node:os"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Egress } from "../../egress/Egress.js"
import { rootsContext } from "../../egress/roots.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { leaveNote, readNote, runFolder } from "../../host/notes.js"
import { causeText, Failed } from "../../model/causes.js"
import { inPackage } from "../../model/Machine.js"
import { clipped, shellLine } from "../../model/printable.js"
import { outputOf } from "../inquiry.js"
import { type Address, listen } from "../listen.js"
import { listenForParts, receivePart } from "../partRequests.js"
import { startLaunch } from "../processes.js"
import { type Enclosure, NOTHING_SERVED } from "../Sandbox.js"
import type { View } from "../SandboxPolicy.js"
import { enclose, insideLauncher } from "./enclosure.js"
import { ANY_PORT } from "./loopback.js"

const PROBE = "dist/bin/probe.cjs"
const env = { PATH: "/usr/bin:/bin" }

/** Gives the script on the descriptor that a launcher would. */
const AS_LAUNCHER = 'exec "$@" 3<&0'

const listenAt = (address: Address) => listen(address, (socket) => socket.destroy())

/** Gives the port of a server whose certificate is `server.crt` in that folder. */
const serveHttps = Effect.fnUntraced(function* (folder: string) {
  const fs = yield* FileSystem.FileSystem
  const request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.crt"
  yield* outputOf(request.split(" "), { env, cwd: folder })
  const read = (name: string) => fs.readFileString(Path.join(folder, name))
  const credentials = { key: yield* read("server.key"), cert: yield* read("server.crt") }
  const server = createServer(credentials, (_, response) => response.end("served"))
  return yield* listen(ANY_PORT, (socket) => server.emit("connection", socket))
})

/** Answers the first enclosure's request with a Node in the second, whose streams are pipes in a bridge that it cannot see. */
const servePart = Effect.fnUntraced(function* ({ bridge }: Enclosure, { launch }: Enclosure, cwd: string) {
  const arrivals = yield* listenForParts(bridge)
  const serve = Effect.gen(function* () {
    const connection = yield* arrivals.take
    yield* Effect.addFinalizer(() => connection.close)
    const { stdio, release: closePipes, finish } = yield* receivePart(connection, bridge)
    const argv = [process.execPath, "-e", "fs.writeFileSync(1, fs.readFileSync(0))"]
    const { exited } = yield* startLaunch(yield* launch({ argv, cwd, variables: env, token: "token" }), stdio)
    yield* closePipes
    yield* finish(yield* exited, false)
  })
  yield* Effect.forkScoped(Effect.interruptible(Effect.ignore(Effect.scoped(serve))))
})

/** The resident runs no program that a request names, so this is the account's. Clients use no other kind. */
const personsShell = (): string => {
  const shell = Either.getOrUndefined(Either.try(() => userInfo().shell)) ?? ""
  return /\/(ba|z)sh$/.test(shell) ? shell : "/bin/bash"
}

/** Enough alike folders that their rules become a regular expression. */
const MANY = Array.from({ length: 8 }, (_, index) => `many/${index}`)

const tryOut = Effect.fnUntraced(function* (program: string) {
  const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
  // The usual temporary folder's name leaves too little room for a socket's.
  const root = yield* fs.realPath(yield* fs.makeTempDirectoryScoped({ directory: "/tmp", prefix: "highwater-" }))
  const [home, project] = [Path.join(root, "home"), Path.join(root, '[a] "prøject"')]
  const at = (name: string): string => Path.join(project, name)
  // Only a plain name is folded, so those folders lie beside the project.
  const many = MANY.map((name) => Path.join(root, name))
  const canaries = [at("sub"), ...many].map((folder) => Path.join(folder, "canary"))
  for (const folder of [...["sub", "hidden", "guarded/open"].map(at), ...many])
    yield* fs.makeDirectory(folder, { recursive: true })
  for (const path of [...canaries, at("hidden/canary"), at("guarded/file"), Path.join(root, "unlisted")])
    yield* fs.writeFileString(path, "canary")
  const [open, closed, tls] = [yield* listenAt(ANY_PORT), yield* listenAt(ANY_PORT), yield* serveHttps(project)]
  yield* listenAt({ path: at("sock") })
  const egress: Egress = {
    callerOf: () => ({
      admit: (to) =>
        Effect.succeed(
          "host" in to && to.host === "localhost" && to.port === tls
            ? { _tag: "Passage", mayGoOn: () => true }
            : { _tag: "Refusal", why: "this is the self-test" }
        ),
      tell: () => {},
      environment: {},
      proxies: Effect.succeed([]),
      roots: Effect.provideService(rootsContext, FileSystem.FileSystem, fs)
    }),
    mayReach: (place) => Effect.succeed(place === `localhost:${open}`)
  }
  const [node, shell] = [yield* fs.realPath(process.execPath), yield* fs.realPath(personsShell())]
  const view: View = {
    readable: [
      ...[node, shell].map((path) => Path.dirname(Path.dirname(path))),
      yield* fs.realPath(machine.packageRoot)
    ],
    emptied: [root],
    private: [],
    links: [],
    folders: [],
    redacted: [],
    writable: ["/tmp", "/var/tmp", project, at("guarded/open"), Path.join(root, "many")],
    readOnly: [root, at("guarded")],
    hidden: [home, at("hidden")],
    closed: [],
    standIns: canaries.map((path) => ({ path })),
    placeholders: [project, ...many].map((folder) => Path.join(folder, "absent")),
    sockets: [at("sock")],
    agents: [],
    offered: []
  }
  const enclosed = enclose({ program, home, session: "self-test", egress }, { served: NOTHING_SERVED, view }, "token")
  const enclosure = yield* enclosed
  yield* servePart(enclosure, yield* enclosed, project)
  const partLauncher = shellLine(insideLauncher({ ...machine, node }, "part"))
  const { argv, script } = yield* enclosure.launch({
    argv: [node, inPackage(machine, PROBE), ...[open, closed, tls].map(String), at("sock"), shell, partLauncher],
    cwd: project,
    variables: { ...env, HOME: root, PROBE: "a b" },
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

/** A pass is remembered until the system, the shell, Node or highwater changes. A failure says all that a bug report needs. */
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
      const [note, tried] = [
        runFolder(home, "seatbelt-passed"),
        [system, program, personsShell(), ino, mtime, birthtime]
      ]
      if ((yield* readNote(fs, note)) === JSON.stringify(tried)) return
      yield* tryOut(program)
      yield* Effect.ignore(leaveNote(fs, note, tried))
    }).pipe(
      Effect.mapError(
        (error) =>
          new Failed({ message: `Seatbelt failed its self-test on ${system}: ${clipped(causeText(error), 2000)}` })
      )
    )
  })
