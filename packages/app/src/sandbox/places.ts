import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isExecuted } from "../classify/files.js"
import { isWithin, tidy } from "../classify/path.js"
import { type Checkout, checkoutAt } from "../gate/checkouts.js"
import { lookAround } from "../gate/consult.js"
import { CurrentMachine } from "../gate/CurrentMachine.js"
import type { Action } from "../model/Action.js"
import type { Places } from "./Sandbox.js"

/** A command that names more checkouts than this finds the others read-only. */
const MOST_CHECKOUTS = 8

/** The conversation's own folder, and the checkouts that the command goes to, unless one is a client's or the user's settings. */
export const workplaces = (
  project: string,
  cwd: string,
  actions: ReadonlyArray<Action>
): Effect.Effect<Pick<Places, "projects" | "repositories">, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const named = actions.flatMap((action) =>
      action.kind === "list" && action.path === tidy(action.path) ? [action.path] : []
    )
    const visited = yield* lookAround(({ disk }) => named.filter((path) => disk.exists(Path.join(path, ".git"))))
    const found = yield* Effect.forEach(new Set([project, cwd, ...visited.slice(0, MOST_CHECKOUTS)]), (folder) =>
      checkoutAt(fs, folder)
    )
    const isSettings = (folder: string): boolean =>
      isExecuted(`${folder}/x`, machine) ||
      (folder.startsWith(`${machine.userHome}/.`) && !folder.includes("/worktrees/"))
    const checkouts = found.filter(
      (each): each is Checkout => each !== undefined && !isSettings(each.root) && !isWithin(machine.userHome, each.root)
    )
    return {
      projects: [...new Set([project, ...checkouts.map(({ root }) => root)])],
      repositories: checkouts.map(({ common }) => common).filter((common) => !isSettings(Path.dirname(common)))
    }
  })
