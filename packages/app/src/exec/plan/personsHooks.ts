/** Which of the person's own hooks run the project's code. Whatever cannot be shown not to is taken to. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { isWritablePlace } from "../../classify/guarded.js"
import { allDoings } from "../../gate/readCommand.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { pathsIn } from "../../model/Action.js"
import { BUILTIN } from "../../model/Call.js"
import type { Environment } from "../../model/Machine.js"
import type { Doings, Part } from "../../shell/Findings.js"
import { scriptOf, startsNothing } from "../../shell/notifiers.js"
import { isOfShell } from "../../shell/simpleCommand.js"
import { searchPath } from "../../workspace/places.js"
import { type Context, type Staging } from "../Context.js"
import { submodulesRun } from "../submodules.js"
import { sceneFor } from "./scene.js"

/** How many scripts of the person's may lie between a hook and its programs. */
const DEEPEST = 2

const SHELL_SCRIPT = /^#!\s*(\/usr\/bin\/env\s+|(\/usr)?\/bin\/)(ba)?sh\s*\n/

/** The client names these folders for each hook. */
const withFolders = (line: string, environment: Environment): string =>
  line.replace(
    /\$(?:\{(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT))\}|(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT))\b)/g,
    (all, a, b) => {
      const value = environment[String(a ?? b)] ?? ""
      return /^[\w@./-]+$/.test(value) ? value : all
    }
  )

export const runsProjectCode = (context: Context, hook: string, depth = 0): Staging<boolean> =>
  Effect.gen(function* () {
    const [{ gate, session }, { cwd, environment }] = [context, yield* CurrentMachine]
    const { read, resolve, placesFor } = gate.confinement
    const command = withFolders(hook, environment)
    const [reading, places] = [yield* read(command, { cwd, session }), yield* placesFor(session, cwd, [])]
    const isWritable = (path: string): boolean => isWritablePlace(path, places)

    const names = allDoings(reading).flatMap(({ programs }) => [...programs].filter((name) => !isOfShell(name)))
    if (names.some((name) => name.includes("/") && !Path.isAbsolute(name))) return true
    const files = yield* lookAround(({ disk }) =>
      names.flatMap((name) =>
        searchPath(environment.PATH, cwd)
          .map((folder) => Path.resolve(folder, name))
          .filter(disk.exists)
          .slice(0, 1)
      )
    )
    if ([...files, ...(yield* resolve(files))].some(isWritable)) return true

    // A link that a command has made could turn a hook's log into a shell's start-up file.
    const inReach = reading.actions.flatMap(pathsIn).filter(isWritable)
    if (!(yield* resolve(inReach)).every(isWritable)) return true

    const git = allDoings(reading).flatMap((doings) => doings.git)
    if (git.length > 0) {
      const call = { server: BUILTIN, shell: "command", arguments: { command }, cwd, session }
      const { actions = [] } = yield* gate.describe(call, Effect.succeed({ by: "highwater" }))
      if (actions.some((action) => action.kind === "opaque" && action.cause === "unbounded")) return true
      if (yield* submodulesRun(gate, git, (yield* sceneFor(context, cwd, reading.actions)).survey)) return true
    }

    const runsMore = Effect.fnUntraced(function* (doings: Doings | Part) {
      const line = "at" in doings ? command.slice(doings.at) : ""
      if (startsNothing(doings, line)) return false
      const script = depth < DEEPEST ? scriptOf(doings, line) : undefined
      if (script === undefined || [script, ...(yield* resolve([script]))].some(isWritable)) return true
      const text = yield* lookAround(({ disk }) => disk.text(script))
      const isShells = doings.programs.has(script) ? SHELL_SCRIPT.test(text) : text !== ""
      return !isShells || (yield* runsProjectCode(context, text, depth + 1))
    })
    return yield* Effect.exists(allDoings(reading), runsMore)
  })
