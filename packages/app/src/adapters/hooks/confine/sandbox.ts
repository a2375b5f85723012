/** Runs a command in a sandbox, and stays for as long as anything that the command started does. */

import { spawn } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs"
import { homedir } from "node:os"
import * as Path from "node:path"
import { Duplex } from "node:stream"
import { wrapCommandWithSandboxLinux } from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js"
import { generateProxyEnvVars } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { runFolder } from "../../../gate/handoff.js"
import { asFailed, Failed } from "../../../model/causes.js"
import { shellWord } from "../../../model/printable.js"
import { isTrustedHost } from "../../../policy/lists.js"
import type { HookServices } from "../services.js"
import { findProgram } from "./available.js"
import { type Confined, serveProxy } from "./connections.js"
import { mountArguments, type Places } from "./mounts.js"
import { listeningPorts, makePublisher, siblingPorts } from "./ports.js"

/** The command's input, output and errors, as this process has them. */
export const COMMAND_STDIO = [4, 5, 6] as const

const PROXY_PORT = 43128
/** Where the sandbox finds our sockets. On this side they are in the home, which no sandbox can see. */
const BRIDGE = "/run/highwater"
const POLL_MILLIS = 100

const quoted = (argv: ReadonlyArray<string>): string => argv.map(shellWord).join(" ")

/**
 * The sandbox's first process. The command's own streams are 3 to 5, and 6 carries lines both ways: a port to dial
 * comes in, and the command's status goes out. A process that outlives its parent becomes a child of process 1.
 */
const firstScript = (
  argv: ReadonlyArray<string>,
  cwd: string,
  socat: string,
  bridged: ReadonlyArray<number>
): string => `
listen() {
  exec 7< <(trap '' TERM HUP; exec ${socat} -d -d -t 30 "TCP4-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr,backlog=256" "$2" 2>&1 3<&- 4>&- 5>&- 6>&-)
  while read -r line <&7 && [[ $line != *listening* ]]; do :; done
  exec 7<&-
}
listen ${PROXY_PORT} UNIX-CONNECT:${BRIDGE}/proxy.sock
${bridged.map((port) => `listen ${port} PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORT}`).join("\n")}
(trap '' TERM HUP; while read -r port address <&6; do ${socat} -t 30 "UNIX-CONNECT:${BRIDGE}/$port.sock" "$address" & done) 3<&- 4>&- 5>&- &
trap : TERM INT HUP QUIT
(cd ${shellWord(cwd)} && exec ${quoted(argv)}) <&3 >&4 2>&5 3<&- 4>&- 5>&- 6>&-
status=$?
exec 3<&- 4>&- 5>&-
others() { read -ra children < /proc/1/task/1/children; [ \${#children[@]} -gt 1 ]; }
if others; then echo "$status lingers" >&6; else echo "$status" >&6; fi
while others; do sleep 0.5; done`

const environment = (home: string): Record<string, string> => {
  const proxies = generateProxyEnvVars(PROXY_PORT, PROXY_PORT, undefined, undefined, true).map((pair) =>
    pair.replaceAll("localhost", "127.0.0.1").split(/=(.*)/s, 2)
  )
  const direct = "localhost,127.0.0.1,::1,0.0.0.0"
  // The user's own folder is read-only, so a cache that is not there yet cannot be made in it.
  const spare = (name: string, variable: string) =>
    process.env[variable] || existsSync(Path.join(homedir(), name)) ? {} : { [variable]: Path.join("/run/cache", name) }
  mkdirSync(Path.join(home, "cache", "confined"), { recursive: true, mode: 0o700 })
  return {
    ...Object.fromEntries(proxies.filter(([name]) => !/^ftp_proxy$/i.test(name ?? ""))),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
    ...spare(".npm", "npm_config_cache"),
    ...spare(".cache", "XDG_CACHE_HOME")
  }
}

export interface Running {
  /** The command's status, and whether something that it started still runs. */
  readonly ended: Effect.Effect<{ readonly status: number; readonly lingers: boolean }, Failed>
  /** Ends when nothing is left in the sandbox. */
  readonly emptied: Effect.Effect<void>
  readonly signal: (name: NodeJS.Signals) => void
}

export const startSandbox = (
  argv: ReadonlyArray<string>,
  cwd: string,
  places: Places,
  confined: Confined
): Effect.Effect<Running, Failed, HookServices | Scope.Scope> =>
  Effect.gen(function* () {
    const { home } = places
    const [bwrap, socat] = [findProgram("bwrap"), findProgram("socat")]
    if (bwrap === undefined || socat === undefined)
      return yield* new Failed({ message: "bubblewrap and socat are not both installed" })
    const bridge = runFolder(home, "bridges", String(process.pid))
    yield* Effect.acquireRelease(
      Effect.try({
        try: () => {
          rmSync(bridge, { recursive: true, force: true })
          mkdirSync(bridge, { recursive: true, mode: 0o700 })
          // A socket's path may have only about a hundred bytes, so ours are named from here.
          process.chdir(bridge)
        },
        catch: asFailed
      }),
      () => Effect.sync(() => rmSync(bridge, { recursive: true, force: true }))
    )
    yield* serveProxy("proxy.sock", confined)

    const { policy } = yield* confined.source.current
    const isTrusted = (port: number): boolean =>
      ["localhost", "127.0.0.1"].some((host) => isTrustedHost({ policy }, host, String(port)))
    const trusted = policy.trustsLoopback ? [...listeningPorts("self").keys()].filter(isTrusted) : []
    const bridged = [...new Set([...siblingPorts(home, confined.session), ...trusted])].slice(0, 64)
    const command = yield* Effect.tryPromise({
      try: async () => {
        const setEnvVars = environment(home)
        const mounts = [
          ...mountArguments(places),
          "--ro-bind",
          bridge,
          BRIDGE,
          "--bind",
          Path.join(home, "cache", "confined"),
          "/run/cache"
        ]
        const script = firstScript(argv, cwd, shellWord(socat), bridged)
        const wrapped = await wrapCommandWithSandboxLinux({
          command: script,
          needsNetworkRestriction: true,
          allowAllUnixSockets: true,
          bwrapPath: bwrap,
          setEnvVars
        })
        // The library's own rules for files leave placeholders in the project, and cannot let a folder be written inside one that is not.
        if (!wrapped.includes(" --bind / / ")) throw new Error("the sandbox's command is not of the form that is known")
        return `exec ${wrapped.replace(" --bind / / ", () => ` ${quoted(mounts)} `)}`
      },
      catch: asFailed
    })

    const child = spawn("/bin/sh", ["-c", command], {
      cwd: "/",
      stdio: ["ignore", "ignore", "pipe", ...COMMAND_STDIO, "pipe"]
    })
    const control = child.stdio.at(6)
    if (!(control instanceof Duplex)) return yield* new Failed({ message: "the sandbox did not start" })
    yield* Effect.addFinalizer(() => Effect.sync(() => child.kill("SIGKILL")))
    const firstPid = (): number =>
      Number.parseInt(
        Either.getOrElse(
          Either.try(() => readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8")),
          () => ""
        )
      )
    const publisher = makePublisher(home, confined.session, (port, address) => control.write(`${port} ${address}\n`))
    const publish = (): void =>
      publisher.update(
        new Map([...listeningPorts(firstPid())].filter(([port]) => port !== PROXY_PORT && !bridged.includes(port)))
      )
    yield* Effect.addFinalizer(() => Effect.sync(() => publisher.update(new Map())))
    yield* Effect.forkScoped(Effect.forever(Effect.delay(Effect.sync(publish), POLL_MILLIS)))

    const [ended, emptied] = [
      yield* Deferred.make<{ status: number; lingers: boolean }, Failed>(),
      yield* Deferred.make<void>()
    ]
    let complaints = ""
    child.stderr?.on("data", (text) => (complaints = `${complaints}${String(text)}`.slice(-1000)))
    control
      .on("error", () => {})
      .once("data", (line) => {
        const lingers = String(line).includes("lingers")
        if (lingers) publish()
        Deferred.unsafeDone(ended, Exit.succeed({ status: Number.parseInt(String(line)), lingers }))
      })
    child
      .on("error", (error) => Deferred.unsafeDone(ended, Exit.fail(asFailed(error))))
      .on("close", () => {
        Deferred.unsafeDone(ended, Exit.fail(new Failed({ message: complaints.trim() || "the sandbox was ended" })))
        Deferred.unsafeDone(emptied, Exit.void)
      })
    return {
      ended: Deferred.await(ended),
      emptied: Deferred.await(emptied),
      // The sandbox's first process leads the group that all of its processes start in.
      signal: (name) => {
        if (Either.isLeft(Either.try(() => process.kill(-firstPid(), name)))) child.kill("SIGKILL")
      }
    }
  })
