/** The commands that clients run. Their own processes only pass things on, and the resident reads their flags here. */

import * as Path from "node:path"
import { Argument, type Command, Option } from "@commander-js/extra-typings"
import * as Effect from "effect/Effect"
import { EVENT_CLIENTS } from "../../clients/index.js"
import type { Invocation, Settings } from "../../exec/Settings.js"
import { ENVIRONMENT_FLAG } from "../../exec/terms.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { asError } from "../../model/causes.js"
import type { ReadInvocation } from "../../resident/resident.js"
import { command, POLICY_FLAG, type Register } from "../Cli.js"
import { WrongCall } from "../Error.js"
import { isS3, locationsFrom } from "../Locations.js"
import { makeProgram } from "../program.js"
import { parseCount, pathReaders, type PathReaders } from "../values.js"

const hookCommand = (program: Pick<Command, "command">, { parsePaths }: PathReaders) =>
  command(program, "hook", "answer one event of a coding agent; init sets this up", "hook claude-code < event.json")
    .addArgument(new Argument("<client>", "whose event is on stdin").choices(EVENT_CLIENTS.map(({ name }) => name)))
    .option(...POLICY_FLAG, parsePaths)
    .option(`--${ENVIRONMENT_FLAG} <fd>`, "read the client's variables there, as `env -0` writes them", parseCount)

const statusLineCommand = (program: Pick<Command, "command">, { parsePaths }: PathReaders) =>
  command(program, "statusline", "print Claude Code's status line; init sets this up", "statusline < status.json")
    .option(...POLICY_FLAG, parsePaths)
    .addOption(new Option(`--${ENVIRONMENT_FLAG} <fd>`).hideHelp())

const confineCommand = (program: Pick<Command, "command">, { parsePaths }: PathReaders) =>
  program
    .command("confine")
    .argument("[label]", "the command, for whoever reads the terminal")
    .option(...POLICY_FLAG, parsePaths)
    .option("--session <id>")
    .option("--call <seq>", "", parseCount)
    .option("--shell <name>")
    .option("--script <text>")
    .option("--trial")

/** For the help. The bin passes a hook's event on before it loads any of this. */
export const hook: Register = (cli) =>
  hookCommand(cli.program, cli).action(() =>
    cli.act(new WrongCall({ message: "a hook is run by the highwater bin alone" }))
  )

/** The bin passes its input on too, unless that is a terminal. */
export const statusLine: Register = (cli) =>
  statusLineCommand(cli.program, cli).action(() =>
    cli.act(
      new WrongCall({
        message: "this reads the JSON that Claude Code gives a status line. In a terminal, run `highwater status`"
      })
    )
  )

export const invocationsIn =
  (home: string): ReadInvocation =>
  (argv) =>
    Effect.gen(function* () {
      const machine = yield* CurrentMachine
      const paths = pathReaders(machine)
      const program = makeProgram(paths).configureOutput({ writeOut: () => {}, writeErr: () => {} })
      let complete: ((settings: Omit<Settings, "policies">) => Invocation | undefined) | undefined
      hookCommand(program, paths).action((name, { policy: policies = [] }) => {
        const client = EVENT_CLIENTS.find((each) => each.name === name)
        complete = (settings) => client && { ...settings, policies, client }
      })
      statusLineCommand(program, paths).action(({ policy: policies = [] }) => {
        complete = (settings) => ({ ...settings, policies, statusLine: true })
      })
      confineCommand(program, paths).action((_, { policy: policies = [], ...flags }) => {
        complete = (settings) => ({ ...settings, policies, confine: flags })
      })
      yield* Effect.try({
        try: () => program.parse([...argv], { from: "user" }),
        catch: (error) => new WrongCall({ message: asError(error).message.replace(/^error: |\.$/g, "") })
      })
      // The variables of a shared store are meant for the other commands.
      const { HIGHWATER_STORE, HIGHWATER_BLOBS, ...others } = machine.environment
      const environment = HIGHWATER_STORE ? others : { ...others, HIGHWATER_BLOBS }
      const place = yield* Effect.provideService(locationsFrom(program.opts()), CurrentMachine, {
        ...machine,
        environment
      })
      if (place.store !== undefined || isS3(place.blobs))
        return yield* new WrongCall({ message: "hooks keep their sessions in the home, and take no --store and no S3" })
      const invocation = complete?.({ home, blobs: place.blobs, homeFlags: place.flags })
      return invocation === undefined || Path.relative(place.home, home) !== ""
        ? yield* new WrongCall({ message: `this is no hook of the home ${home}` })
        : invocation
    })
