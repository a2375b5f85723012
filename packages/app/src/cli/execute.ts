/** From the arguments to a status. */

import { Command, CommanderError } from "@commander-js/extra-typings"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import manifest from "../../../../package.json" with { type: "json" }
import { causeText } from "../model/causes.js"
import { printableLines } from "../model/printable.js"
import { type Action, type Register } from "./Cli.js"
import { run } from "./commands/run.js"
import { WrongCall } from "./Error.js"
import { Locations, locationsFrom } from "./Locations.js"
import * as Terminal from "./Terminal.js"
import { parsePath } from "./values.js"

const choose = (argv: ReadonlyArray<string>, commands: ReadonlyArray<Register>) =>
  Effect.gen(function* () {
    let chosen: Action = Effect.void
    const { stdout, stderr } = yield* Terminal.Terminal
    const program = new Command("highwater")
      .description("Stops an AI agent from leaking what it has read, and keeps the evidence.")
      .version(manifest.version)
      .option("--home <dir>", "where sessions and the policy are kept (HIGHWATER_HOME, or ~/.highwater)", parsePath)
      .option("--store <url>", "keep sessions in PostgreSQL: postgres://… (HIGHWATER_STORE)")
      .option("--blobs <place>", "keep payloads in s3://bucket/prefix, or in a directory (HIGHWATER_BLOBS)")
      .addHelpText("after", "\nExample:\n  highwater init")
      .configureHelp({ showGlobalOptions: true })
      .configureOutput({
        writeOut: (text) => stdout.write(text),
        writeErr: (text) => stderr.write(text),
        outputError: (text, write) => write(printableLines(text.replace(/^error/, "highwater")))
      })
      .exitOverride()
    // What follows run's "--" is the server's, whatever it looks like.
    const dashes =
      argv.includes("--") && argv.slice(0, argv.indexOf("--")).includes("run") ? argv.indexOf("--") : argv.length
    const cli = { program, rest: argv.slice(dashes + 1), act: (action: Action) => void (chosen = action) }
    for (const register of commands) register(cli)

    const parsed = yield* Effect.either(Effect.try(() => program.parse(argv.slice(0, dashes), { from: "user" })))
    if (Either.isRight(parsed))
      return yield* Effect.provideServiceEffect(chosen, Locations, locationsFrom(program.opts()))
    const { error } = parsed.left
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2
    return yield* Effect.die(error)
  })

const explain = (error: Error): Effect.Effect<number> =>
  error instanceof Terminal.OutputClosed
    ? Effect.succeed(1)
    : Effect.as(Terminal.note(causeText(error)), error instanceof WrongCall ? 2 : 1)

export const execute = (argv: ReadonlyArray<string>): Effect.Effect<number, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    // A wrapper starts with each conversation, and loads no other command.
    const others = argv[0] === "run" ? [] : (yield* Effect.promise(() => import("./commands/index.js"))).others
    return (yield* choose(argv, [run, ...others])) ?? 0
  }).pipe(
    Effect.catchAll(explain),
    Effect.catchAllDefect((defect) => Effect.as(Terminal.note(`internal error: ${String(defect)}`), 1))
  )
