import * as Path from "node:path"
import { Option as Flag } from "@commander-js/extra-typings"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Connection, Transport } from "highwater/control"
import { SessionId } from "highwater/state"
import { wrap } from "../../adapters/mcp/wrap.js"
import { commandWords } from "../../classify/commandWords.js"
import { expandHome } from "../../classify/path.js"
import { hookSettingsOn } from "../../clients/index.js"
import { layerWithStores } from "../../gate/layers.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { homeKey, readPrivateKey } from "../../journal/signingKey.js"
import { INLINE_MAX } from "../../ledger/Ledger.js"
import * as Pointers from "../../ledger/pointers.js"
import { keepSealed } from "../../ledger/seals.js"
import { clipped } from "../../model/printable.js"
import type { Mode } from "../../model/Record.js"
import { entryKey } from "../../setup/entries.js"
import { type Task, command, KEY_FLAG, POLICY_FLAG, type Register } from "../Cli.js"
import { WrongCall } from "../Error.js"
import { guardedBy, Locations } from "../Locations.js"
import { type RemoteFlags, remoteFrom } from "../remoteFlags.js"
import { startUpkeep } from "../startUpkeep.js"
import { layerStores, unlessGiven } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseBytes, parseClient, parseReady, parseServerName, parseSessionId, repeated } from "../values.js"
import { sessionFromEnvironment } from "../whichSession.js"

const MIB = 1024 * 1024

interface Flags extends RemoteFlags {
  readonly name: string
  readonly client?: SessionId
  readonly session?: SessionId
  readonly entry?: string
  readonly policy?: ReadonlyArray<string>
  readonly use?: ReadonlyArray<string>
  readonly mode?: Mode
  readonly requireServant?: boolean
  readonly maxMessage: number
  readonly inlineMax?: number
  readonly key?: string
}

/** The server's arguments that are directories, since it may resolve a relative path against one. */
const directoriesAmong = (args: ReadonlyArray<string>): Effect.Effect<Array<string>, never, FileSystem.FileSystem> =>
  lookAround(({ machine, disk }) =>
    args
      .map((arg) => Path.resolve(machine.cwd, expandHome(arg.replace(/^--?[\w-]+=/, ""), machine.userHome)))
      .filter(disk.isDirectory)
  )

const start = ([first, ...more]: ReadonlyArray<string>, stray: ReadonlyArray<string>, flags: Flags): Task =>
  Effect.gen(function* () {
    const wrong = (message: string): WrongCall => new WrongCall({ message })
    if (stray.length > 0)
      return yield* wrong(
        `put "--" before the server's command: highwater run --name N -- ${clipped(stray[0] ?? "")} …`
      )
    const machine = yield* CurrentMachine
    const argv =
      first === undefined
        ? []
        : [...((yield* lookAround(({ disk }) => commandWords(first, disk.exists))) ?? [first]), ...more]
    const entry = entryKey(flags.entry ?? flags.name, flags.client)
    const remote = yield* remoteFrom(flags, entry)
    if (remote !== undefined && argv.length > 0) return yield* wrong("give a command or --url, not both")
    if (remote !== undefined && flags.requireServant) return yield* wrong("a server at a URL cannot be a servant")
    const target = remote ?? (Arr.isNonEmptyReadonlyArray(argv) ? argv : undefined)
    if (target === undefined) return yield* wrong('the server\'s command is missing: put it after "--", or give --url')

    const place = yield* Locations
    const session = flags.session ?? (yield* sessionFromEnvironment)
    if (place.store !== undefined && session === undefined) {
      return yield* wrong("--store needs --session or HIGHWATER_SESSION, since hosts share no current session")
    }
    if (`${machine.cwd}${Path.sep}`.startsWith(`${place.home}${Path.sep}`)) {
      yield* Terminal.note(
        "the working directory is in highwater's home, so any text counts as a path into it, and calls will be denied"
      )
    }
    const directories = yield* directoriesAmong(argv.slice(1))
    const gate = layerWithStores({
      ...flags,
      session,
      home: place.home,
      homeFlags: place.flags,
      policyFile: flags.policy?.at(-1),
      bases: flags.policy?.slice(0, -1),
      protect: [...(flags.key === undefined ? [] : [flags.key]), ...guardedBy(place)],
      hookSettings: hookSettingsOn(machine),
      directories
    })
    const {
      name,
      client = Pointers.DEFAULT_CLIENT,
      policy: policies = [],
      use = [],
      requireServant = false,
      key,
      mode,
      maxMessage
    } = flags
    const { home, flags: homeFlags } = place
    const { stdin, stdout } = yield* Terminal.Terminal
    const options = {
      name,
      entry,
      session,
      client,
      policies,
      use,
      directories,
      mode,
      home,
      homeFlags,
      maxMessage,
      requireServant,
      note: Terminal.note
    }
    return yield* Effect.gen(function* () {
      const signer = key === undefined ? homeKey(home) : Effect.succeed(yield* readPrivateKey(key))
      yield* keepSealed(signer)
      yield* startUpkeep(place, signer)
      return yield* wrap(target, { ...options, stdio: Connection.fromStreams(stdin, stdout) })
    }).pipe(
      Effect.scoped,
      Effect.provide(
        Layer.merge(Layer.provideMerge(gate, layerStores), unlessGiven(Transport.Transport, Transport.layerNode))
      )
    )
  })

export const run: Register = ({ program, rest, act, parsePath, parsePaths }) =>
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
    .option(...POLICY_FLAG, parsePaths)
    .option("--entry <key>", "the server's key in the client's config, where that differs from --name")
    .option("--use <ready>", "add a ready policy; may be repeated", parseReady)
    .addOption(
      new Flag("--mode <mode>", "observe records verdicts without acting on them").choices([
        "enforce",
        "observe"
      ] as const)
    )
    .option("--require-servant", "forward nothing until the server has joined the control channel")
    .option("--max-message <size>", "the longest message, in bytes", parseBytes(1, 256 * MIB), 64 * MIB)
    .option(
      "--inline-max <size>",
      "longer payloads go to blobs, where they can be erased (default: 64KiB)",
      parseBytes(0, INLINE_MAX)
    )
    .option(...KEY_FLAG, parsePath)
    .option("--url <url>", "guard a remote server, not a command")
    .addOption(
      new Flag("--transport <kind>", "sse for the older transport; auto tries both (default)").choices([
        "sse",
        "auto"
      ] as const)
    )
    .option("--header <'K: V'>", "send this header to it; may be repeated", repeated)
    .option("--header-env <K=VAR>", "send a header whose value is in a variable; may be repeated", repeated)
    .option("--optional-header-env <K=VAR>", "the same, and no header if the variable is not set", repeated)
    .option("--bearer-env <VAR>", "send the token in this variable as Authorization: Bearer")
    .option("--headers-helper <command>", "send the headers that this shell command prints as JSON")
    .option("--entry-env <VAR>", "take that command from the settings that init moved into this variable")
    .option("--headers-dir <folder>", "run that command in this folder", parsePath)
    .option("--withhold-credentials", "keep the variables that look like credentials from that command")
    .allowExcessArguments()
    .action((flags, { args }) => act(start(rest, args, flags)))
