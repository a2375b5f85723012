import * as Path from "node:path"
import { Option as Flag } from "@commander-js/extra-typings"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Connection, Transport, Wire } from "highwater/control"
import { SessionId } from "highwater/state"
import * as Child from "../../adapters/mcp/child/Child.js"
import * as ControlChannel from "../../adapters/mcp/child/ControlChannel.js"
import type { Wrapper } from "../../adapters/mcp/child/servantHandlers.js"
import * as PinKeeper from "../../adapters/mcp/PinKeeper.js"
import * as Proxy from "../../adapters/mcp/Proxy.js"
import type { Remote } from "../../adapters/mcp/Server.js"
import { supervise } from "../../adapters/mcp/supervise.js"
import { Traffic } from "../../adapters/mcp/Traffic.js"
import { Gate } from "../../gate/Gate.js"
import { layerWithStores } from "../../gate/layers.js"
import { expandHome } from "../../gate/pathForms.js"
import { homeKey, readPrivateKey } from "../../journal/signingKey.js"
import { INLINE_MAX, Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import * as Pointers from "../../ledger/pointers.js"
import { keepSealed } from "../../ledger/seals.js"
import { clipped } from "../../model/printable.js"
import { type Action, command, KEY_FLAG, type Register } from "../Cli.js"
import { WrongCall } from "../Error.js"
import { isS3, Locations } from "../Locations.js"
import { type RemoteFlags, remoteFrom } from "../remoteFlags.js"
import { layerStores } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseBytes, parseClient, parsePath, parseReady, parseServerName, parseSessionId, repeated } from "../values.js"
import { sessionFromEnvironment } from "../whichSession.js"

const MIB = 1024 * 1024

interface Flags extends RemoteFlags {
  readonly name: string
  readonly client?: SessionId
  readonly session?: SessionId
  readonly policy?: string
  readonly use?: ReadonlyArray<string>
  readonly mode: "enforce" | "observe"
  readonly requireServant?: boolean
  readonly maxMessage: number
  readonly inlineMax?: number
  readonly key?: string
}

/** The server's arguments that are directories, since it may resolve a relative path against one. */
const directoriesAmong = (args: ReadonlyArray<string>): Effect.Effect<Array<string>, never, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) =>
    Effect.filter(
      args.map((arg) => Path.resolve(expandHome(arg.replace(/^--?[\w-]+=/, "")))),
      (path) => Effect.match(fs.stat(path), { onFailure: () => false, onSuccess: ({ type }) => type === "Directory" })
    )
  )

/** A channel that our own parent hosts is not the child's to join. */
const childEnvironment = (channel: ControlChannel.ControlChannel): NodeJS.ProcessEnv => ({
  ...process.env,
  [Wire.ADDRESS_VARIABLE]: undefined,
  [Wire.TOKEN_VARIABLE]: undefined,
  ...channel.environment
})

type Target = Arr.NonEmptyReadonlyArray<string> | Remote

const connect = (wrapper: Wrapper, target: Target, { mode, requireServant = false, maxMessage }: Flags) =>
  Effect.gen(function* () {
    if ("url" in target) {
      const { connect } = yield* Effect.promise(() => import("../../adapters/mcp/remote/connect.js"))
      return { channel: ControlChannel.absent, server: yield* connect(target, maxMessage) }
    }
    const channel = yield* ControlChannel.make(wrapper, { mode, home: (yield* Locations).home, requireServant })
    return { channel, server: yield* Child.start(target, childEnvironment(channel)) }
  })

const wrap = (target: Target, flags: Flags) =>
  Effect.gen(function* () {
    const { name, client = Pointers.DEFAULT_CLIENT, mode, maxMessage, key } = flags
    const place = yield* Locations
    yield* keepSealed(key === undefined ? homeKey(place.home) : Effect.succeed(yield* readPrivateKey(key)))

    const wrapper = { server: name, gate: yield* Gate, ledger: yield* Ledger, traffic: new Traffic() }
    const pins = PinKeeper.make((yield* LedgerStore).documents, {
      client,
      server: name,
      enforce: mode === "enforce",
      homeFlags: place.flags
    })
    const { channel, server } = yield* connect(wrapper, target, flags)
    const proxy = Proxy.make(
      { ...wrapper, pins, oversight: channel, gone: undefined },
      { client: Connection.fromStreams(process.stdin, process.stdout), server, maxMessage, note: Terminal.note }
    )
    return yield* supervise(wrapper, server, channel, proxy)
  }).pipe(Effect.scoped)

const start = (argv: ReadonlyArray<string>, stray: ReadonlyArray<string>, flags: Flags): Action =>
  Effect.gen(function* () {
    const wrong = (message: string): WrongCall => new WrongCall({ message })
    if (stray.length > 0)
      return yield* wrong(
        `put "--" before the server's command: highwater run --name N -- ${clipped(stray[0] ?? "")} …`
      )
    const remote = yield* remoteFrom(flags)
    if (remote !== undefined && argv.length > 0) return yield* wrong("give a command or --url, not both")
    if (remote !== undefined && flags.requireServant) return yield* wrong("a server at a URL cannot be a servant")
    const target = remote ?? (Arr.isNonEmptyReadonlyArray(argv) ? argv : undefined)
    if (target === undefined) return yield* wrong('the server\'s command is missing: put it after "--", or give --url')

    const place = yield* Locations
    const session = flags.session ?? (yield* sessionFromEnvironment)
    if (place.store !== undefined && session === undefined) {
      return yield* wrong("--store needs --session or HIGHWATER_SESSION, since hosts share no current session")
    }
    if (`${process.cwd()}${Path.sep}`.startsWith(`${place.home}${Path.sep}`)) {
      yield* Terminal.note(
        "the working directory is in highwater's home, so any text counts as a path into it, and calls will be denied"
      )
    }
    const gate = layerWithStores({
      ...flags,
      session,
      home: place.home,
      homeFlags: place.flags,
      policyFile: flags.policy,
      protect: [...(flags.key === undefined ? [] : [flags.key]), ...(isS3(place.blobs) ? [] : [place.blobs])],
      directories: yield* directoriesAmong(argv.slice(1))
    })
    return yield* Effect.provide(
      wrap(target, flags),
      Layer.merge(Layer.provideMerge(gate, layerStores), Transport.layerNode)
    )
  })

export const run: Register = ({ program, rest, act }) =>
  command(
    program,
    "run",
    "wrap an MCP server",
    "run --name files --use filesystem -- npx -y @modelcontextprotocol/server-filesystem ~/work"
  )
    .usage("--name <name> [options] -- <command…>")
    .requiredOption("--name <name>", "the server's name in the policy and the journal", parseServerName)
    .option("--client <name>", "follow this client's current session (default: default)", parseClient)
    .option("--session <id>", "use this session and no other (HIGHWATER_SESSION)", parseSessionId)
    .option("--policy <file>", "the policy (default: policy.yaml in the home, if there is one)", parsePath)
    .option("--use <ready>", "add a ready policy; may be repeated", parseReady)
    .addOption(
      new Flag("--mode <mode>", "observe records verdicts without acting on them")
        .choices(["enforce", "observe"] as const)
        .default("enforce" as const)
    )
    .option("--require-servant", "forward nothing until the server has joined the control channel")
    .option("--max-message <size>", "the longest message, in bytes", parseBytes(1, 256 * MIB), 64 * MIB)
    .option(
      "--inline-max <size>",
      "longer payloads go to blobs, where they can be erased (default: 64KiB)",
      parseBytes(0, INLINE_MAX)
    )
    .option(...KEY_FLAG)
    .option("--url <url>", "guard a Streamable HTTP server, not a command")
    .option("--header <'K: V'>", "send this header to it; may be repeated", repeated)
    .option("--header-env <K=VAR>", "send a header whose value is in a variable; may be repeated", repeated)
    .option("--bearer-env <VAR>", "send the token in this variable as Authorization: Bearer")
    .allowExcessArguments()
    .action((flags, { args }) => act(start(rest, args, flags)))
