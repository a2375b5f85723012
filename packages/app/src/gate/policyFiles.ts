/** A policy and the bases below it, read again at each call so that an edit takes effect at once. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { DurableFile } from "highwater/state"
import { expandHome } from "../classify/path.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { readUpTo } from "../host/readUpTo.js"
import { oncePerBatch } from "../host/sharedReads.js"
import { causeText } from "../model/causes.js"
import type { System } from "../model/Machine.js"
import type { Mode } from "../model/Record.js"
import { compile, type Decoded } from "../policy/compile.js"
import { PolicyError } from "../policy/Error.js"
import type { Policy } from "../policy/Policy.js"
import { decodePolicy, MAX_YAML_BYTES } from "../policy/readYaml.js"

export interface Reading {
  /** The latest policy that loaded. */
  readonly policy: Policy
  /** Set while the source is broken or gone. Calls are then refused, and `policy` only labels what is in flight. */
  readonly broken?: PolicyError
}

export interface PolicySource {
  readonly current: Effect.Effect<Reading>
}

export const PolicySource: Context.Tag<PolicySource, PolicySource> = Context.GenericTag("highwater/PolicySource")

export interface FileOptions {
  readonly use?: ReadonlyArray<string> | undefined
  /** With no file at the start there are no rules, until one appears. */
  readonly optional?: boolean | undefined
  /** Files below this one, the lowest first. */
  readonly bases?: ReadonlyArray<string> | undefined
  /** Stands in for the file's own `mode`. */
  readonly mode?: Mode | undefined
}

export const NO_RULES = "version: 1"
const MOST_FILES = 8

/** It applies below every other, whenever it exists. */
export const systemPolicy = ({ platform }: System): string =>
  platform === "win32" ? "C:\\ProgramData\\highwater\\policy.yaml" : "/etc/highwater/policy.yaml"

const utf8 = new TextDecoder()

interface File {
  readonly source: string
  readonly bytes: Uint8Array
  readonly hash: string
  readonly decoded: Decoded
}

/** `top` is a path, or the policy's text with the name that errors give it. */
export const watchPolicy = (
  top: string | { readonly text: string; readonly source: string },
  { use = [], optional = false, bases = [], mode }: FileOptions,
  fs: FileSystem.FileSystem | undefined
): Effect.Effect<PolicySource, PolicyError> =>
  Effect.gen(function* () {
    const { userHome, platform } = yield* CurrentMachine
    const system = systemPolicy({ userHome, platform })
    const mayBeAbsent = new Set([system, ...(optional && typeof top === "string" ? [top] : [])])
    const known = new Map<string, File>()
    let last: { readonly files: ReadonlyArray<File>; readonly policy: Either.Either<Policy, PolicyError> } | undefined

    const decoded = (source: string, bytes: Uint8Array): Effect.Effect<File, PolicyError> => {
      const before = known.get(source)
      if (before !== undefined && Buffer.compare(before.bytes, bytes) === 0) return Effect.succeed(before)
      const digest = hash("sha256", bytes)
      return Effect.mapBoth(decodePolicy(utf8.decode(bytes)), {
        onFailure: (problem) => new PolicyError({ source, ...problem }),
        onSuccess: (decoded) => {
          const file = { source, bytes, hash: digest, decoded }
          known.set(source, file)
          return file
        }
      })
    }
    const read = (source: string): Effect.Effect<File | undefined, PolicyError> => {
      const failed = (detail: string): PolicyError => new PolicyError({ source, detail })
      if (fs === undefined)
        return source === system
          ? Effect.succeed(undefined)
          : failed("a policy in memory has no FileSystem to read a base from")
      // Most machines have no policy of the system's, and readFile is quick to tell that at each call.
      return Effect.matchEffect(source === system ? fs.readFile(source) : readUpTo(fs, source, MAX_YAML_BYTES), {
        onFailure: (error) => {
          if (!DurableFile.isNotFound(error)) return failed(causeText(error))
          return mayBeAbsent.has(source) ? Effect.succeed(undefined) : failed("there is no such file")
        },
        onSuccess: (bytes) => {
          if (source === top) mayBeAbsent.delete(source)
          return decoded(source, bytes)
        }
      })
    }
    /** Puts a file on the stack, after the bases that it names. */
    const stack = (
      files: Array<File>,
      file: File | undefined,
      above: ReadonlyArray<string> = []
    ): Effect.Effect<unknown, PolicyError> => {
      if (file === undefined || files.includes(file)) return Effect.void
      const {
        source,
        decoded: {
          file: { base },
          lines
        }
      } = file
      if (base === undefined) return Effect.succeed(files.push(file))
      const path = Path.resolve(Path.dirname(source), expandHome(base, userHome))
      if (above.includes(source) || above.length >= MOST_FILES)
        return new PolicyError({
          source,
          line: lines.base,
          detail: `its bases form a circle, or are more than ${MOST_FILES} deep`
        })
      return Effect.flatMap(read(path), (below) =>
        below === undefined
          ? new PolicyError({ source: path, detail: "there is no such file" })
          : Effect.map(stack(files, below, [...above, source]), () => files.push(file))
      )
    }
    const compileAll = (files: ReadonlyArray<File>): Either.Either<Policy, PolicyError> =>
      Either.gen(function* () {
        let base: Policy | undefined
        for (const file of files) {
          const isTop = file === files.at(-1)
          base = yield* compile(file.decoded, {
            userHome,
            platform,
            ...file,
            base,
            use: isTop ? use : [],
            mode: isTop ? mode : undefined
          })
        }
        return yield* Either.fromNullable(base, () => new PolicyError({ source: "policy", detail: "there is none" }))
      })

    const [name, text] = typeof top === "string" ? [top, Buffer.from(NO_RULES)] : [top.source, Buffer.from(top.text)]
    const load = Effect.gen(function* () {
      const files: Array<File> = []
      for (const source of [system, ...bases]) yield* stack(files, yield* read(source))
      yield* stack(files, (typeof top === "string" ? yield* read(top) : undefined) ?? (yield* decoded(name, text)))
      if (last?.files.length !== files.length || last.files.some((file, index) => file !== files[index]))
        last = { files, policy: compileAll(files) }
      return yield* last.policy
    })
    let policy = yield* load
    return {
      current: Effect.match(oncePerBatch(load), {
        onFailure: (broken) => ({ policy, broken }),
        onSuccess: (loaded) => ({ policy: (policy = loaded) })
      })
    }
  })
