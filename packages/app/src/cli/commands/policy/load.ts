import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { policyPath } from "../../../gate/layers.js"
import * as PolicySource from "../../../gate/PolicySource.js"
import { PolicyError } from "../../../policy/Error.js"
import type { Policy } from "../../../policy/Policy.js"
import { Locations } from "../../Locations.js"
import { parseReady } from "../../values.js"

export const USE_FLAG = ["--use <ready>", "add a ready policy, as run does", parseReady] as const

export interface PolicyFlags {
  readonly policy?: ReadonlyArray<string> | undefined
  readonly use?: ReadonlyArray<string> | undefined
  readonly json?: boolean | undefined
}

export const openPolicy = (
  { policy: files = [], use }: PolicyFlags,
  optional = files.length === 0
): Effect.Effect<PolicySource.PolicySource, PolicyError, Locations | FileSystem.FileSystem> =>
  Effect.flatMap(Locations, ({ home }) =>
    PolicySource.makeFile(policyPath({ home, policyFile: files.at(-1) }), { use, optional, bases: files.slice(0, -1) })
  )

export const loadPolicy = (
  flags: PolicyFlags,
  optional?: boolean
): Effect.Effect<Policy, PolicyError, Locations | FileSystem.FileSystem> =>
  Effect.flatMap(openPolicy(flags, optional), ({ current }) => Effect.map(current, ({ policy }) => policy))
