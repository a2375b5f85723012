/** Everything that init would change, worked out before anything is. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import { readText } from "../adapters/hooks/clientFiles.js"
import { prefixPath, prefixScript } from "../adapters/hooks/confine/orders.js"
import type { HookSetup } from "./clients/Client.js"
import { withoutTerminals, withTerminals } from "./clients/codex.js"
import { KNOWN_CLIENTS } from "./clients/index.js"
import { configOf, isThere, readConfigs, sessionOwners, textIfThere } from "./configFiles.js"
import { ConfigError, type ConfigText } from "./ConfigText.js"
import { hookCommand, withHooks, withoutHooks } from "./hookEntries.js"
import { type FilePlan, keepNames, planUnwrap, planWrap } from "./plan.js"
import type { PolicyDraft } from "./PolicyDraft.js"
import type { Launcher } from "./wrapping.js"

export interface Request {
  readonly files: ReadonlyArray<string>
  readonly undo: boolean
  readonly hooks: boolean
  readonly client: SessionId | undefined
  readonly launcher: Launcher
  readonly home: string
  readonly blobs: string
  /** Absent for an undo. */
  readonly draft: PolicyDraft | undefined
}

export interface FileChange {
  readonly file: string
  /** Undefined for a file that is not there. */
  readonly before: string | undefined
  readonly after: string | undefined
}

export interface HookOutcome {
  readonly client: string
  readonly file: string
  readonly action: "install" | "remove" | "keep"
}

export interface Survey {
  readonly plans: ReadonlyArray<FilePlan>
  readonly hooks: ReadonlyArray<HookOutcome>
  readonly changes: ReadonlyArray<FileChange>
  readonly errors: ReadonlyArray<ConfigError>
  /** The text of Claude Code's shell prefix, if that is to be written. */
  readonly prefix: string | undefined
}

/** The clients with hooks whose folders exist. Their commands are written for a POSIX shell. */
export const hookSetups: Effect.Effect<Array<HookSetup>, never, FileSystem.FileSystem> = Effect.suspend(() =>
  Effect.filter(process.platform === "win32" ? [] : KNOWN_CLIENTS.flatMap(({ hooks }) => hooks?.() ?? []), ({ file }) =>
    isThere(Path.dirname(file))
  )
)

export const survey = ({
  files,
  undo,
  hooks: wantsHooks,
  client,
  launcher,
  home,
  blobs,
  draft
}: Request): Effect.Effect<Survey, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [unreadable, configs] = yield* readConfigs(files)
    const ownerOf = sessionOwners(configs)
    if (draft !== undefined) for (const config of configs) keepNames(config, draft)
    const [malformed, plans] = Arr.partitionMap(configs, (config) => {
      const owner = client ?? ownerOf(config.file)
      return draft === undefined ? planUnwrap(config, owner) : planWrap(config, owner, launcher, draft)
    })
    const changes = new Map<string, FileChange>(
      plans.map(({ before, after }) => [before.file, { file: before.file, before: before.text, after: after.text }])
    )

    /** One file may hold both servers and hooks. */
    const change = (file: string, edit: (config: ConfigText) => Either.Either<ConfigText, ConfigError>) =>
      Effect.gen(function* () {
        const before = changes.has(file) ? changes.get(file)?.before : yield* textIfThere(file)
        const start = changes.get(file)?.after ?? before ?? ""
        const { text } = yield* Either.flatMap(configOf(file, start), edit)
        if (text !== start) changes.set(file, { file, before, after: text })
        return text !== start
      })
    const setups = wantsHooks && files.length === 0 ? yield* hookSetups : []
    const [broken, hooks] = yield* Effect.partition(setups, (setup) =>
      Effect.gen(function* () {
        const { name, file } = setup
        const prefix = name === "claude-code" && process.platform === "linux" ? prefixPath(home) : undefined
        const isChanged = yield* change(file, (config) =>
          undo ? withoutHooks(config, setup) : withHooks(config, setup, hookCommand(name, launcher, home), prefix)
        )
        if (name === "codex")
          yield* change(Path.join(Path.dirname(file), "config.toml"), ({ file, text, data }) =>
            configOf(file, undo ? withTerminals(text) : withoutTerminals(text, data))
          )
        return { client: name, file, action: isChanged ? (undo ? "remove" : "install") : "keep" } satisfies HookOutcome
      })
    )
    const script =
      !undo && hooks.some(({ client }) => client === "claude-code")
        ? prefixScript({ home, blobs, policies: [] })
        : undefined
    const errors = Arr.dedupeWith([...unreadable, ...malformed, ...broken], (a, b) => a.message === b.message)
    return {
      plans,
      hooks,
      errors,
      changes: [...changes.values()].filter(({ before, after }) => before !== after),
      prefix: script === readText(prefixPath(home)) ? undefined : script
    }
  })
