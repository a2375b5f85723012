import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { mayBeProject } from "../classify/guarded.js"
import { projectAt } from "../gate/remembered.js"
import { CurrentMachine } from "../host/CurrentMachine.js"

/** The project that a conversation would have if it began in the working directory. */
export const thisProject: Effect.Effect<string | undefined, never, FileSystem.FileSystem> = Effect.gen(function* () {
  const machine = yield* CurrentMachine
  const found = yield* projectAt(yield* FileSystem.FileSystem, machine.cwd)
  return found !== undefined && mayBeProject(Path.dirname(found), machine) ? found : undefined
})

/** A project is known by its `.git`, and people know it by the folder around that. */
export const folderOfProject = (project: string): string =>
  Path.basename(project) === ".git" ? Path.dirname(project) : project
