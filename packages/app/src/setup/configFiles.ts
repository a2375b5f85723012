/** Finds and reads the clients' config files. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { DurableFile, SessionId } from "highwater/state"
import type { Client } from "../clients/Client.js"
import { inProject } from "../clients/folders.js"
import { KNOWN_CLIENTS, clientAt } from "../clients/index.js"
import { lookAround } from "../host/consult.js"
import { readUpTo } from "../host/readUpTo.js"
import { causeText } from "../model/causes.js"
import type { Surroundings } from "../model/Disk.js"
import { ConfigError, type ConfigText, parseConfig } from "./ConfigText.js"
import { argvOf, entriesIn, flagOf, type ServerEntry, wrappingOf } from "./entries.js"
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
    const bytes = yield* Effect.mapError(readUpTo(fs, file, MAX_CONFIG_BYTES), unreadable)
    if (bytes.length > MAX_CONFIG_BYTES)
      return yield* new ConfigError({ file, detail: "it is longer than the limit of 32 MiB" })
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

export const serversIn = (config: ConfigText): Array<ServerEntry> => Either.getOrElse(entriesIn(config), () => [])

const SHARED = SessionId("claude-code")

/**
 * Claude Code, VS Code and Copilot all read a project's `.mcp.json`, so where there is one they share a session:
 * otherwise what one server read, the next would send unasked.
 */
const sharesSession = (configs: ReadonlyArray<ConfigText>, around: Surroundings): boolean => {
  const { machine, disk } = around
  const followsShared = (config: ConfigText): boolean =>
    clientAt(config.file, around)?.name !== SHARED &&
    serversIn(config).some((entry) => flagOf(entry, "--client") === SHARED)
  const folders = [...configs.map(({ file }) => Path.dirname(Path.dirname(file))), ...inProject(machine, "")]
  return (
    configs.some(followsShared) ||
    folders.some(
      (folder) => (folder !== machine.userHome || folder === machine.cwd) && disk.exists(Path.join(folder, ".mcp.json"))
    )
  )
}

/** The words of an entry that may be a program's path, each whole and up to its first space. */
const programsIn = (entry: ServerEntry): Array<string> =>
  [...argvOf(entry).slice(0, 2), ...(wrappingOf(entry)?.inner.slice(0, 1) ?? [])].flatMap((word) => [
    word,
    word.split(" ")[0] ?? ""
  ])

export interface Configs {
  readonly configs: ReadonlyArray<ConfigText>
  readonly unreadable: ReadonlyArray<ConfigError>
  readonly clientOf: (file: string) => Client | undefined
  /** The client whose session a file's servers follow. */
  readonly ownerOf: (file: string) => SessionId
  /** Whether a program that these files name is there. */
  readonly exists: (path: string) => boolean
}

/** The given files, or else every known client's. */
export const readConfigs = (given: ReadonlyArray<string> = []): Effect.Effect<Configs, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const known = lookAround((around) => KNOWN_CLIENTS.flatMap(({ files }) => files(around)))
    const paths = given.length > 0 ? given : yield* Effect.filter(yield* known, isThere)
    const real = yield* Effect.forEach(paths, (path) => Effect.orElseSucceed(fs.realPath(path), () => path))
    const distinct = paths.filter((_, index) => real.indexOf(real[index] ?? "") === index)
    const [unreadable, configs] = yield* Effect.partition(distinct, (path) =>
      Effect.flatMap(readConfigText(path), (text) => configOf(path, text))
    )
    const { clients, isShared, programs } = yield* lookAround((around) => ({
      clients: new Map(distinct.map((file) => [file, clientAt(file, around)])),
      isShared: sharesSession(configs, around),
      programs: new Set(configs.flatMap(serversIn).flatMap(programsIn).filter(around.disk.exists))
    }))
    return {
      configs,
      unreadable,
      clientOf: (file) => clients.get(file),
      ownerOf: (file) =>
        clients.get(file)?.readsSharedFile && isShared ? SHARED : SessionId(clients.get(file)?.name ?? "default"),
      exists: (path) => programs.has(path)
    }
  })

const allServers = Effect.map(readConfigs(), ({ configs }) => configs.flatMap(serversIn))

export const configuredNames: Effect.Effect<Array<string>, never, FileSystem.FileSystem> = Effect.flatMap(
  allServers,
  (entries) =>
    lookAround((around) => [
      ...entries.map((entry) => flagOf(entry, "--name") ?? entry.name),
      ...KNOWN_CLIENTS.flatMap((client) => pluginServers(client, around)).map(({ server }) => server)
    ])
)

export const configuredUrls = (name: string): Effect.Effect<Array<string>, never, FileSystem.FileSystem> =>
  Effect.map(allServers, (entries) => {
    const wrapped = entries.filter((entry) => flagOf(entry, "--name") === name)
    return (wrapped.length > 0 ? wrapped : entries.filter((entry) => entry.name === name)).flatMap(
      (entry) => flagOf(entry, "--url") ?? urlOf(entry) ?? []
    )
  })
