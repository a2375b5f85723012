/** Finds and reads the clients' config files. */

import { existsSync } from "node:fs"
import { homedir } from "node:os"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { DurableFile, SessionId } from "highwater/state"
import { causeText } from "../model/causes.js"
import { inProject } from "./clients/Client.js"
import { KNOWN_CLIENTS, clientAt } from "./clients/index.js"
import { ConfigError, type ConfigText, parseConfig } from "./ConfigText.js"
import { entriesIn, flagOf, type ServerEntry } from "./entries.js"
import { jsonSyntax } from "./jsonSyntax.js"
import { pluginServers } from "./pluginServers.js"
import { tomlSyntax } from "./tomlSyntax.js"
import { urlOf } from "./wrapping.js"

const MAX_CONFIG_BYTES = 32 * 1024 * 1024

type Reading<A> = Effect.Effect<A, ConfigError, FileSystem.FileSystem>

export const readConfigText = (file: string): Reading<string> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const unreadable = (error: PlatformError) => new ConfigError({ file, detail: causeText(error) })
    if ((yield* Effect.mapError(fs.stat(file), unreadable)).size > MAX_CONFIG_BYTES)
      return yield* new ConfigError({ file, detail: "it is longer than the limit of 32 MiB" })
    const bytes = yield* Effect.mapError(fs.readFile(file), unreadable)
    return yield* Either.try({
      try: () => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes),
      catch: () => new ConfigError({ file, line: 1, detail: "it is not UTF-8 text; save it as UTF-8" })
    })
  })

/** A file that cannot even be looked for counts as there, so that reading it says why. */
export const isThere = (path: string): Effect.Effect<boolean, never, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) =>
    Effect.match(fs.stat(path), {
      onSuccess: () => true,
      onFailure: (error) => !DurableFile.isNotFound(error) && !causeText(error).startsWith("ENOTDIR")
    })
  )

export const textIfThere = (file: string): Reading<string | undefined> =>
  Effect.flatMap(isThere(file), (there) => (there ? readConfigText(file) : Effect.succeed(undefined)))

export const configOf = (file: string, text: string): Either.Either<ConfigText, ConfigError> =>
  parseConfig(file, text, /\.toml$/i.test(file) ? tomlSyntax : jsonSyntax)

/** The given files, or else every known client's. Those that cannot be read come first, as errors. */
export const readConfigs = (
  given: ReadonlyArray<string> = []
): Effect.Effect<[Array<ConfigError>, Array<ConfigText>], never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const paths =
      given.length > 0
        ? given
        : yield* Effect.filter(
            KNOWN_CLIENTS.flatMap(({ files }) => files()),
            isThere
          )
    const real = yield* Effect.forEach(paths, (path) => Effect.orElseSucceed(fs.realPath(path), () => path))
    const distinct = paths.filter((_, index) => real.indexOf(real[index] ?? "") === index)
    return yield* Effect.partition(distinct, (path) =>
      Effect.flatMap(readConfigText(path), (text) => configOf(path, text))
    )
  })

export const serversIn = (config: ConfigText): Array<ServerEntry> => Either.getOrElse(entriesIn(config), () => [])

const SHARED = SessionId("claude-code")

/**
 * The client whose session a file's servers follow. Claude Code, VS Code and Copilot all read a project's `.mcp.json`,
 * so where there is one they share a session: otherwise what one server read, the next would send unasked.
 */
export const sessionOwners = (configs: ReadonlyArray<ConfigText>): ((file: string) => SessionId) => {
  const followsShared = (config: ConfigText): boolean =>
    clientAt(config.file)?.name !== SHARED && serversIn(config).some((entry) => flagOf(entry, "--client") === SHARED)
  const isShared = [
    ...configs.map(({ file }) => Path.dirname(Path.dirname(file))),
    ...inProject("").map((folder) => Path.resolve(folder))
  ].some((folder) => (folder !== homedir() || folder === process.cwd()) && existsSync(Path.join(folder, ".mcp.json")))
  return (file) => {
    const client = clientAt(file)
    return client?.readsSharedFile && (isShared || configs.some(followsShared))
      ? SHARED
      : SessionId(client?.name ?? "default")
  }
}

const allServers = Effect.map(readConfigs(), ([, configs]) => configs.flatMap(serversIn))

export const configuredNames: Effect.Effect<Array<string>, never, FileSystem.FileSystem> = Effect.map(
  allServers,
  (entries) => [
    ...entries.map((entry) => flagOf(entry, "--name") ?? entry.name),
    ...KNOWN_CLIENTS.flatMap(pluginServers).map(({ server }) => server)
  ]
)

export const configuredUrls = (name: string): Effect.Effect<Array<string>, never, FileSystem.FileSystem> =>
  Effect.map(allServers, (entries) => {
    const wrapped = entries.filter((entry) => flagOf(entry, "--name") === name)
    return (wrapped.length > 0 ? wrapped : entries.filter((entry) => entry.name === name)).flatMap(
      (entry) => flagOf(entry, "--url") ?? urlOf(entry) ?? []
    )
  })
