/** Which of the secrets that a survey found a sandbox must not show. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { hasSettings, isDotenv } from "../../classify/secrets/index.js"
import { remember } from "../../host/watch/Workspace.js"
import type { Policy } from "../../policy/Policy.js"
import { type CredentialFile, type Inspector, makeInspector, needsCover } from "../../workspace/credentialFiles.js"
import { Secret, without } from "../../workspace/scan.js"
import { type Desk, notesOf, type Noting } from "../sessionNotes.js"

export interface Cover extends Secret {
  /** Every name under which it was found. */
  readonly names: ReadonlyArray<Secret>
  /** What is not a file that could be read has no stand-in, and is closed to a sandbox. */
  readonly file: CredentialFile | "folder" | "unread"
}

export const isWhole = ({ by }: Secret): boolean => by === "policy" || by === "label" || by === "folder"

/** Whether its stand-in is a file of settings, in which only the secret values are replaced. */
export const isByValue = (cover: Cover): cover is Cover & { readonly file: CredentialFile } =>
  typeof cover.file === "object" &&
  hasSettings(cover.path) &&
  !isWhole(cover) &&
  !cover.file.secrets.some((secret) => secret.isWhole)

/** A file with several names is masked by the strictest. A link called `x.env` must not earn it the rules of a `.env` file. */
const strictest = (names: Arr.NonEmptyArray<Secret>): Secret => {
  const own = names.find(({ path, real }) => path === real)
  const first = own ?? names.find(({ path }) => !isDotenv(path)) ?? names[0]
  return { ...first, by: names.find(isWhole)?.by ?? first.by }
}

export const coversFor = ({ inspect }: Inspector, secrets: ReadonlyArray<Secret>): Effect.Effect<Array<Cover>> => {
  const coverFor = (names: Arr.NonEmptyArray<Secret>): Effect.Effect<Array<Cover>> => {
    const secret = strictest(names)
    return Effect.map(inspect(secret.path, secret.real, isWhole(secret)), (file) => {
      // A folder that is called `.env` is Python's.
      const isLeft =
        file === "absent" ||
        (file === "folder" && secret.by === "name") ||
        (typeof file === "object" && !needsCover(file))
      return isLeft ? [] : [{ ...secret, names, file }]
    })
  }
  const files = Object.values(Arr.groupBy(secrets, ({ real }) => real))
  return Effect.map(Effect.forEach(files, coverFor, { concurrency: 8 }), Arr.flatten)
}

/** For a survey's secrets. It gives the same array while those files are unchanged. */
export const currentCovers = (
  policy: Policy,
  secrets: ReadonlyArray<Secret>
): Effect.Effect<ReadonlyArray<Cover>, never, FileSystem.FileSystem> =>
  remember(
    ["covers", policy, secrets],
    Effect.flatMap(FileSystem.FileSystem, (fs) => makeInspector(fs, policy)).pipe(
      Effect.flatMap((inspector) => coversFor(inspector, secrets))
    )
  )

const covered = notesOf("covered", Schema.Array(Secret))

/** The files that have held a secret in the session. Undefined until its project has been looked through. */
export const coveredEarlier = (desk: Desk): Noting<ReadonlyArray<Secret> | undefined> =>
  remember(["covered", desk.home, desk.session], covered.read(desk, "files"))

export const noteCovered = (desk: Desk, covers: ReadonlyArray<Cover>): Noting<void> =>
  remember(
    ["note covered", desk.home, desk.session, covers],
    Effect.asVoid(
      covered.update(desk, "files", (earlier) => {
        const added = without(
          covers.flatMap(({ names, file }) =>
            file === "folder" || (file !== "unread" && file.secrets.length === 0) ? [] : names
          ),
          earlier ?? []
        )
        return earlier !== undefined && added.length === 0 ? undefined : [...(earlier ?? []), ...added]
      })
    )
  )
