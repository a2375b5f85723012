/** A release tool changes files and then has git sign. Confined, it would find no key, and stop halfway. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lastValue } from "../classify/gitConfig.js"
import { allDoings } from "../gate/readCommand.js"
import { checkoutAt, personalConfig, withIncludes } from "../git/checkouts.js"
import { lookAround } from "../host/consult.js"
import { scriptOf, withoutRunner } from "../shell/installs.js"
import type { ShellReading } from "../shell/readShell.js"

const VERSION = /^(npm|pnpm|yarn)( -\S+)* version(?=.* (v?\d|(--)?(major|minor|patch|pre(?!id)|from-git)))/
const RELEASER =
  /^(lerna version|release-it|standard-version|commit-and-tag-version|bumpp|bump2?version|bump-my-version bump|cz bump)(?=[@ ]|$)/
const NO_COMMIT = / (--no-git(-tag-version)?|--git-tag-version[= ]false|--no-commit|--dry-run|--help|-h|--version)( |$)/

const releaserIn = (line: string): string | undefined =>
  NO_COMMIT.test(line) ? undefined : (VERSION.exec(line) ?? RELEASER.exec(withoutRunner(line)))?.[0]

const isInnerPackage = (directory: string) =>
  lookAround(
    ({ disk }) => disk.exists(Path.join(directory, "package.json")) && !disk.exists(Path.join(directory, ".git"))
  )

/** The first tool of a line that is sure to sign with a key which no script gets. With `hasSecrets`, it gets ssh's key files. */
export const signerIn = (
  reading: ShellReading,
  hasSecrets: boolean
): Effect.Effect<string | undefined, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const confined = allDoings(reading).filter(({ actions }) => !actions.some(({ kind }) => kind === "escape"))
    for (const { directory, words } of confined.flatMap(({ calls }) => calls)) {
      const line = [Path.basename(words[0] ?? ""), ...words.slice(1)].join(" ")
      const script = NO_COMMIT.test(line) ? undefined : yield* lookAround((around) => scriptOf(directory, line, around))
      const tool = [line, ...(script?.split(/[;&|]/) ?? [])].map((each) => releaserIn(each.trim())).find(Boolean)
      const checkout = tool === undefined ? undefined : yield* checkoutAt(fs, directory)
      if (checkout === undefined) continue
      // npm leaves git alone in a package below the top.
      if (VERSION.test(line) && line.includes("npm") && (yield* isInnerPackage(directory))) continue
      const personal = yield* personalConfig(fs, checkout)
      const settings = [...personal.settings, ...withIncludes(checkout, personal)]
      const signs =
        / --sign(-git-(tag|commit))?( |$)/.test(line) ||
        ["commit.gpgsign", "tag.gpgsign"].some((key) => /^(true|yes|on|1)$/i.test(lastValue(settings, key) ?? ""))
      const isKeyFile =
        lastValue(settings, "gpg.format") === "ssh" && /^[~/]/.test(lastValue(settings, "user.signingkey") ?? "")
      if (signs && !(hasSecrets && isKeyFile)) return tool
    }
    return undefined
  })
