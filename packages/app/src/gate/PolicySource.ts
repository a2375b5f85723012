import { createRequire } from "node:module"
import { homedir } from "node:os"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { DurableFile } from "highwater/state"
import { causeText } from "../model/causes.js"
import { compile, type Surroundings } from "../policy/compile.js"
import { PolicyError } from "../policy/Error.js"
import type { Policy } from "../policy/Policy.js"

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

const utf8 = new TextDecoder()
const NO_RULES = "version: 1"

const surroundings = (use: ReadonlyArray<string>): Surroundings => ({
  use,
  userHome: homedir(),
  platform: process.platform,
  // A part of the package, like its code, so it does not pass through a FileSystem that a test may have swapped.
  readyPolicies: (): unknown => createRequire(import.meta.url)("#ready-policies")
})

export interface FileOptions {
  readonly use?: ReadonlyArray<string> | undefined
  /** With no file at the start there are no rules, until one appears. */
  readonly optional?: boolean | undefined
}

/** Reads the file at each call, so that an edit takes effect at once, and compiles it when its bytes change. */
export const makeFile = (
  path: string,
  { use = [], optional = false }: FileOptions = {}
): Effect.Effect<PolicySource, PolicyError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    let mayBeAbsent = optional
    let last: { readonly text: string; readonly policy: Either.Either<Policy, PolicyError> } | undefined
    const compiled = (text: string): Either.Either<Policy, PolicyError> => {
      if (last?.text !== text) last = { text, policy: compile(text, path, surroundings(use)) }
      return last.policy
    }
    const load = Effect.matchEffect(fs.readFile(path), {
      onFailure: (error) => {
        if (!DurableFile.isNotFound(error)) return new PolicyError({ source: path, detail: causeText(error) })
        return mayBeAbsent ? compiled(NO_RULES) : new PolicyError({ source: path, detail: "there is no such file" })
      },
      onSuccess: (bytes) => {
        mayBeAbsent = false
        return compiled(utf8.decode(bytes))
      }
    })
    let policy = yield* load
    return {
      current: Effect.match(load, {
        onFailure: (broken) => ({ policy, broken }),
        onSuccess: (loaded) => ({ policy: (policy = loaded) })
      })
    }
  })

export const layerFile = (
  path: string,
  options?: FileOptions
): Layer.Layer<PolicySource, PolicyError, FileSystem.FileSystem> => Layer.effect(PolicySource, makeFile(path, options))

export const layerText = (text = NO_RULES, use: ReadonlyArray<string> = []): Layer.Layer<PolicySource, PolicyError> =>
  Layer.effect(
    PolicySource,
    Effect.suspend(() =>
      Either.map(compile(text, "text", surroundings(use)), (policy) => ({ current: Effect.succeed({ policy }) }))
    )
  )
