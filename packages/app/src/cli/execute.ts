/** From the arguments to a status. */

import { CommanderError } from "@commander-js/extra-typings"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Logger from "effect/Logger"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { causeText } from "../model/causes.js"
import { printableLines } from "../model/printable.js"
import { type Task, type Register } from "./Cli.js"
import { run } from "./commands/run.js"
import { WrongCall } from "./Error.js"
import { Locations, locationsFrom, mustSee } from "./Locations.js"
import { makeProgram } from "./program.js"
import * as Terminal from "./Terminal.js"
import { pathReaders } from "./values.js"

/** The commands that may start in a sandbox. Each still fails there once it needs a session of the home's. */
const ONLY_READS =
  /^(completion|doctor|export|log|peek|policy|report|status|statusline|summary|verify|(blob|pins|session) (get|has|list|show)) /

const choose = (argv: ReadonlyArray<string>, commands: ReadonlyArray<Register>) =>
  Effect.gen(function* () {
    let chosen: Task = Effect.void
    const { stdout, stderr } = yield* Terminal.Terminal
    const paths = pathReaders(yield* CurrentMachine)
    const program = makeProgram(paths).configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
      outputError: (text, write) => write(printableLines(text.replace(/^error/, "highwater")))
    })
    // What follows the "--" of run and exec is another program's, whatever it looks like.
    const startsProgram = argv.slice(0, argv.indexOf("--")).some((word) => word === "run" || word === "exec")
    const dashes = argv.includes("--") && startsProgram ? argv.indexOf("--") : argv.length
    const cli = { ...paths, program, rest: argv.slice(dashes + 1), act: (task: Task) => void (chosen = task) }
    for (const register of commands) register(cli)

    const parsed = yield* Effect.either(Effect.try(() => program.parse(argv.slice(0, dashes), { from: "user" })))
    if (Either.isRight(parsed)) {
      const locations = yield* locationsFrom(program.opts())
      if (!ONLY_READS.test(`${program.args.slice(0, 2).join(" ")} `)) yield* mustSee(locations.home)
      return yield* Effect.provideService(chosen, Locations, locations)
    }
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
    const commands = argv[0] === "run" ? [run] : (yield* Effect.promise(() => import("./commands/index.js"))).commands
    return (yield* choose(argv, commands)) ?? 0
  }).pipe(
    Effect.catchAll(explain),
    Effect.catchAllDefect((defect) => Effect.as(Terminal.note(`internal error: ${String(defect)}`), 1)),
    Effect.provide(Logger.replace(Logger.defaultLogger, Terminal.logger))
  )
