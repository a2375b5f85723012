/** What a file with a credential's name really holds. The gate and the sandbox both go by this. */

import { createHash } from "node:crypto"
import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { isCredential } from "../classify/files.js"
import { mayBeProject } from "../classify/guarded.js"
import {
  holdsStandIn,
  holdsToken,
  isDotenv,
  type Secret,
  type SecretRule,
  secretsIn
} from "../classify/secrets/index.js"
import { checkoutAt, indexOf } from "../git/checkouts.js"
import { readPart } from "../host/consult.js"
import { remember, sharedFunction } from "../host/watch/Workspace.js"
import type { Policy } from "../policy/Policy.js"

export const LONGEST_READ = 1024 * 1024

export interface CredentialFile {
  readonly content: Buffer
  readonly rule: SecretRule
  /** Empty if it has nothing to replace, or is a fixture that git tracks. */
  readonly secrets: ReadonlyArray<Secret>
  /** Whether git has stored it as it is now. */
  readonly isTracked: boolean
}

/** "unread" is for a pipe, a file that is too long, and one that cannot be read now, though its owner could change that. */
export type Inspected = CredentialFile | "absent" | "folder" | "unread"

export interface Inspector {
  /** The name says how the content is read. With `isWhole`, all of it is a secret. */
  readonly inspect: (name: string, real: string, isWhole: boolean) => Effect.Effect<Inspected>
  /** The same rules for another content of that file. */
  readonly ruleFor: (name: string, isWhole: boolean) => Effect.Effect<SecretRule>
}

export const blobNames = (content: Uint8Array): Array<Buffer> =>
  ["sha1", "sha256"].map((kind) => createHash(kind).update(`blob ${content.length}\0`).update(content).digest())

/** Where each entry whose path has this last name ends. One pass through the index serves all the files of that name. */
const endsOf = (index: Buffer, lastName: string): Array<number> => {
  const [ending, ends]: [Buffer, Array<number>] = [Buffer.from(`${lastName}\0`), []]
  for (let at = index.indexOf(ending); at >= 0; at = index.indexOf(ending, at + 1)) ends.push(at + ending.length)
  return ends
}

/**
 * Only the first entry under the name counts. A script can write the index, and could otherwise fill it with the hashes of
 * guessed contents. An index of version 4 shortens its names, so none is found there.
 */
const hasEntry = (index: Buffer, ends: ReadonlyArray<number>, name: string, content: Buffer): boolean => {
  const ending = Buffer.concat([Buffer.of(Buffer.byteLength(name) & 0xff), Buffer.from(`${name}\0`)])
  const end = ends.find(
    (each) => index[each - ending.length] === ending[0] && ending.compare(index, each - ending.length, each) === 0
  )
  const hashEnd = (end ?? 0) - ending.length - 1
  return (
    hashEnd > 0 &&
    blobNames(content).some(
      (hash) => hashEnd > hash.length && hash.equals(index.subarray(hashEnd - hash.length, hashEnd))
    )
  )
}

const examplesFor = (path: string): Set<string> =>
  new Set(
    ["example", "sample", "template", "dist"].flatMap((end) => [
      `${path}.${end}`,
      Path.join(Path.dirname(path), `.env.${end}`)
    ])
  )

/** It reads each repository's index once, so make a new one for each look at the disk. */
export const makeInspector = (fs: FileSystem.FileSystem, policy: Policy): Effect.Effect<Inspector> =>
  Effect.gen(function* () {
    const checkoutAround = yield* sharedFunction((folder: string) => checkoutAt(fs, folder))
    const indexIn = yield* sharedFunction((own: string) =>
      Effect.map(indexOf(fs, { own }), (index) => ({ index, ends: new Map<string, Array<number>>() }))
    )

    const isTracked = Effect.fnUntraced(function* (path: string, content: Buffer) {
      const checkout = yield* checkoutAround(Path.dirname(path))
      if (checkout === undefined || !mayBeProject(checkout.root, policy)) return false
      const [{ index, ends }, lastName] = [yield* indexIn(checkout.own), Path.basename(path)]
      if (!ends.has(lastName)) ends.set(lastName, endsOf(index, lastName))
      return hasEntry(index, ends.get(lastName) ?? [], Path.relative(checkout.root, path), content)
    })

    const ruleFor: Inspector["ruleFor"] = Effect.fnUntraced(function* (name, isWhole) {
      const examples: Array<string> = []
      for (const path of isDotenv(name) && !isWhole ? examplesFor(name) : []) {
        const content = yield* Effect.orElseSucceed(readPart(fs, path, LONGEST_READ), () => undefined)
        // An example that git does not store may be a copy of the file itself, or a link to it.
        if (content?.length && (yield* isTracked(path, content))) examples.push(content.toString())
      }
      return { names: policy.secretNames, examples, isWhole }
    })

    /** All of it but what git's index says, which changes far more often. */
    const read = (name: string, real: string, isWhole: boolean): Effect.Effect<Inspected> =>
      Effect.gen(function* () {
        const { type, size } = yield* fs.stat(real)
        if (type === "Directory") return "folder"
        if (type !== "File" && type !== "FIFO") return "absent"
        if (type === "FIFO" || size > LONGEST_READ) return "unread"
        const [content, rule] = [yield* readPart(fs, real, LONGEST_READ), yield* ruleFor(name, isWhole)]
        return { content, rule, secrets: secretsIn(name, content, rule), isTracked: false }
      }).pipe(
        Effect.catchAll((error) =>
          Effect.succeed<Inspected>(
            DurableFile.isNotFound(error) || (error._tag === "SystemError" && error.reason === "BadResource")
              ? "absent"
              : "unread"
          )
        )
      )

    const look: Inspector["inspect"] = Effect.fnUntraced(function* (name, real, isWhole) {
      const file = yield* remember(["content", policy, name, real, isWhole], read(name, real, isWhole))
      if (typeof file !== "object" || !needsCover(file) || !(yield* isTracked(real, file.content))) return file
      const isFixture =
        !isWhole && name === real && isCredential(`/${Path.basename(name)}`) && !holdsToken(file.content)
      return { ...file, secrets: isFixture ? [] : file.secrets, isTracked: true }
    })
    return { inspect: (...file) => remember(["credential", policy, ...file], look(...file)), ruleFor }
  })

/** Stand-ins count, since the real values may be back in their place at any moment. */
export const needsCover = ({ secrets, content, isTracked }: CredentialFile): boolean =>
  secrets.length > 0 || (holdsStandIn(content) && !isTracked)
