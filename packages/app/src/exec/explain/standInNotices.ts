/** What a command is told of the stand-ins that it finds, so that no result is wrong in silence. */

import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { isWithin, tidy } from "../../classify/path.js"
import { isDotenv, STAND_IN } from "../../classify/secrets/index.js"
import { shownBy } from "../../gate/readCommand.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { clipped } from "../../model/printable.js"
import { isPlain } from "../../sandbox/grants.js"
import type { View } from "../../sandbox/SandboxPolicy.js"
import { type Desk, notesOf, type Noting } from "../../sandbox/sessionNotes.js"
import type { Scene } from "../../sandbox/view.js"
import type { Doings } from "../../shell/Findings.js"
import { SECRETS_WANTED } from "../../shell/variables.js"

const told = notesOf("told", Schema.Boolean)

/** Whether this is the first time that the conversation is told so. */
export const isNews = (desk: Desk, name: string): Noting<boolean> =>
  Effect.map(
    told.update(desk, name, (before) => (before ? undefined : true)),
    (before) => before === undefined
  )

export const listed = (names: ReadonlyArray<string>): string =>
  `${clipped(names.slice(0, 5).join(", "), 400)}${names.length > 5 ? ` and ${names.length - 5} more` : ""}`

/** A command that names such a file is told each time. Of the project's others, the first opaque command is. */
export const standInNotice = (
  desk: Desk,
  { covers, places, variables }: Scene,
  view: View,
  doings: ReadonlyArray<Doings>,
  cwd: string
): Noting<Array<string>> =>
  Effect.gen(function* () {
    const hidden = new Set([...view.standIns.map(({ path }) => path), ...view.hidden])
    const paths = covers.flatMap(({ real, names }) => (hidden.has(real) ? names.map(({ path }) => path) : []))
    const read = new Set(doings.flatMap(({ actions }) => actions.flatMap(shownBy)).map(tidy))
    const inProject = paths.filter((path) =>
      places.projects.some((project) => isWithin(path, project) && !isWithin(places.userHome, project))
    )
    const isFirst = inProject.length > 0 && !doings.every(isPlain) && (yield* isNews(desk, "stand-ins"))
    const files = [...paths.filter((path) => read.has(path)), ...(isFirst ? inProject : [])]
    const named = doings
      .flatMap(({ actions }) => actions.flatMap((action) => (action.kind === "credential" && action.variable) || []))
      .filter((name) => variables[name]?.includes(STAND_IN))
    const names = [...new Set([...files.map((path) => Path.relative(cwd, path)), ...named.map((name) => `$${name}`)])]
    if (names.length === 0) return []
    const find = (yield* CurrentMachine).platform === "linux" ? "find stand-ins for" : "cannot read"
    const filled = covers
      .filter(({ by, path }) => by === "label" && isDotenv(path) && files.includes(path))
      .filter(({ file }) => typeof file === "object" && !file.content.includes(0))
      .map(({ path }) => Path.relative(cwd, path))
    return [
      ...(filled.length === 0
        ? []
        : [
            `all of ${listed(filled)} is hidden, because a secret was copied there, and a plain read of it counts as reading a secret. If it holds only settings, the person can run \`highwater trust --file\` on it.`
          ]),
      `commands ${find} the secrets in ${listed(names)}. A well-known API's key works as it is. Put ${SECRETS_WANTED} before a command that needs the real values, which counts as reading them.`
    ]
  })
