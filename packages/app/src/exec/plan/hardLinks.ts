/** No hard link can cross from one mount to another, and a sandbox has many where the machine has one. So `cp -l` copies there. */

import * as Effect from "effect/Effect"
import { isWithin } from "../../classify/path.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { guardedIn, type Scene } from "../../sandbox/view.js"
import type { Doings } from "../../shell/Findings.js"
import type { Context } from "../Context.js"

export const COPIED_INSTEAD =
  "cp made copies and not hard links, which in a sandbox cannot leave their project, or lead to a secret or a protected file."

/** The same words of cp's, for a copy. */
export const withoutLinking = (argv: ReadonlyArray<string>): Array<string> => {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length
  return argv.flatMap((word, at) =>
    at >= end ? word : /^(--link|-l+)$/.test(word) ? [] : /^-[a-su-zA-Z]+$/.test(word) ? word.replaceAll("l", "") : word
  )
}

export const linksAcrossMounts = (
  { gate }: Context,
  scene: Scene,
  { calls, actions }: Doings
): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const { words = [] } = calls[0] ?? {}
    const links = words[0] === "cp" && withoutLinking(words).join() !== words.join()
    if (!links || (yield* CurrentMachine).platform !== "linux") return false
    const paths = yield* gate.confinement.resolve(
      actions.flatMap((action) => (action.kind === "copy" ? [action.from, action.path] : []))
    )
    const { projects, temporary } = scene.places
    const mounted = [...projects, ...guardedIn(scene), ...scene.covers.map(({ real }) => real)]
    const holderOf = (path: string) => [...mounted, ...temporary].filter((place) => isWithin(path, place)).join()
    return (
      paths.some((path) => holderOf(path) === "" || mounted.some((each) => isWithin(each, path))) ||
      new Set(paths.map(holderOf)).size > 1
    )
  })
