import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { DurableFile, SessionId } from "highwater/state"
import { policyPath } from "../../gate/layers.js"
import { causeText } from "../../model/causes.js"
import { PolicyError } from "../../policy/Error.js"
import { clientOf, usualFiles } from "../../setup/clients.js"
import { ConfigError, parseConfig } from "../../setup/ConfigText.js"
import { jsonSyntax } from "../../setup/jsonSyntax.js"
import { keepNames, type Outcome, planUnwrap, planWrap } from "../../setup/plan.js"
import { draftPolicy } from "../../setup/PolicyDraft.js"
import { tomlSyntax } from "../../setup/tomlSyntax.js"
import type { Launcher } from "../../setup/wrapping.js"
import { type Action, command, JSON_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { CannotDo, WrongCall } from "../Error.js"
import { inPackage } from "../inPackage.js"
import { defaultHome, Locations, variable } from "../Locations.js"
import * as Terminal from "../Terminal.js"
import { parseClient, parsePath } from "../values.js"
import { writeOut } from "../writeOut.js"

interface Flags {
  readonly undo?: boolean
  readonly dryRun?: boolean
  readonly client?: SessionId
  readonly yes?: boolean
  readonly json?: boolean
}

const MAX_CONFIG_BYTES = 32 * 1024 * 1024

const readText = (file: string): Effect.Effect<string, ConfigError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const unreadable = (error: PlatformError) => new ConfigError({ file, detail: causeText(error) })
    if ((yield* Effect.mapError(fs.stat(file), unreadable)).size > MAX_CONFIG_BYTES) {
      return yield* new ConfigError({ file, detail: "it is longer than the limit of 32 MiB" })
    }
    const bytes = yield* Effect.mapError(fs.readFile(file), unreadable)
    return yield* Either.try({
      try: () => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes),
      catch: () => new ConfigError({ file, line: 1, detail: "it is not UTF-8 text; save it as UTF-8" })
    })
  })

/** Keeps the file's mode and any link to it, and gives way to whoever has changed it meanwhile. */
const rewrite = (file: string, before: string, after: string) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    if ((yield* readText(file)) !== before)
      return yield* new ConfigError({ file, detail: "it changed meanwhile; run this again" })
    const { mode } = yield* fs.stat(file)
    const real = yield* fs.realPath(file)
    yield* writeOut(real, Stream.make(Buffer.from(after)))
    yield* fs.chmod(real, mode & 0o777)
  })

const describe = ({ server, action, detail, change }: Outcome, undo: boolean): Array<string> => {
  const summary = {
    wrap:
      detail === undefined
        ? "wrap; no ready policy describes it, so give it rules in the policy"
        : `wrap, with the ready policy ${detail}`,
    unwrap: "unwrap",
    keep: "guarded already",
    leave: `left ${undo ? "wrapped" : "unguarded"}: ${detail}`
  }[action]
  return [`  ${server}: ${summary}`, ...(change === undefined ? [] : [`    - ${change[0]}`, `    + ${change[1]}`])]
}

const readConfigs = (given: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const exists = (path: string) => Effect.orElseSucceed(fs.exists(path), () => true)
    const paths =
      given.length > 0 ? given.map(parsePath) : yield* Effect.filter(usualFiles(yield* variable("APPDATA")), exists)
    const real = yield* Effect.forEach(paths, (path) => Effect.orElseSucceed(fs.realPath(path), () => path))
    const distinct = paths.filter((_, index) => real.indexOf(real[index] ?? "") === index)
    return yield* Effect.partition(distinct, (path) =>
      Effect.flatMap(readText(path), (text) => parseConfig(path, text, /\.toml$/i.test(path) ? tomlSyntax : jsonSyntax))
    )
  })

const openPolicy = (source: string) =>
  Effect.gen(function* () {
    const existing = (yield* (yield* FileSystem.FileSystem).exists(source)) ? yield* readText(source) : undefined
    const draft = yield* Either.mapLeft(
      draftPolicy(existing, inPackage("policy.schema.json")),
      (problem) => new PolicyError({ source, ...problem })
    )
    const save = Effect.flatMap(FileSystem.FileSystem, (fs) =>
      existing === undefined
        ? DurableFile.replace(fs, source, Buffer.from(draft.text()))
        : rewrite(source, existing, draft.text())
    )
    return { source, draft, save }
  })

const setUp = (files: ReadonlyArray<string>, { undo = false, dryRun = false, client, yes, json }: Flags): Action =>
  Effect.gen(function* () {
    const { home, store, blobs } = yield* Locations
    if (store !== undefined)
      return yield* new WrongCall({ message: "init sets up one machine; see docs/deployment.md for --store" })
    const [unreadable, configs] = yield* readConfigs(files)
    if (unreadable.length + configs.length === 0) {
      return yield* new CannotDo({ message: "found no client's config file; name one: highwater init FILE" })
    }

    const policy = undo ? undefined : yield* openPolicy(policyPath({ home }))
    const launcher: Launcher = {
      command: [process.execPath, inPackage("dist/bin/highwater.cjs")],
      flags: [
        ...(home === defaultHome() ? [] : ["--home", home]),
        ...(blobs === Path.join(home, "blobs") ? [] : ["--blobs", blobs])
      ]
    }
    if (policy !== undefined) for (const config of configs) keepNames(config, policy.draft)
    const [malformed, plans] = Arr.partitionMap(configs, (config) => {
      const owner = client ?? clientOf(config.file)
      return policy === undefined ? planUnwrap(config, owner) : planWrap(config, owner, launcher, policy.draft)
    })
    const errors = [...unreadable, ...malformed]
    const changed = plans.filter(({ before, after }) => before.text !== after.text)
    const added = [...(policy?.draft.added ?? [])]
    const nothing = changed.length + added.length === 0

    const value = plans.map(({ before, client, outcomes }) => ({ file: before.file, client, servers: outcomes }))
    yield* Terminal.show(json, value, [
      ...value.flatMap(({ file, client, servers }) => [
        `${file} (client ${client})`,
        ...(servers.length === 0
          ? [`  no ${undo ? "wrapped " : ""}servers`]
          : servers.flatMap((outcome) => describe(outcome, undo)))
      ]),
      ...(added.length === 0
        ? []
        : [
            `${policy?.source}`,
            ...added.map(([name, ready]) => `  + ${name}: ${ready === undefined ? "not described" : `use ${ready}`}`)
          ]),
      ...(nothing ? ["Nothing to change."] : dryRun ? ["This was a dry run: nothing was changed."] : [])
    ])
    yield* Effect.forEach(errors, ({ message }) => Terminal.note(message))

    if (!nothing && !dryRun) {
      if (!undo && launcher.command[1].includes("_npx"))
        yield* Terminal.note("this copy is in npx's cache, which npm may empty; install highwater for good first")
      yield* Terminal.confirm("Make these changes?", yes)
      // The policy first, so that no wrapper starts without its rules.
      if (policy !== undefined && added.length > 0) yield* policy.save
      yield* Effect.forEach(changed, ({ before, after }) => rewrite(before.file, before.text, after.text))
      if (!json) yield* Terminal.print("Done. Restart the clients for it to take effect.")
    }
    return errors.length === 0 ? 0 : 1
  })

export const init: Register = ({ program, act }) =>
  command(program, "init", "guard the servers in your clients' config files", "init --dry-run")
    .argument("[files...]", "config files; the six known clients' usual ones unless given")
    .option("--undo", "unwrap the servers again")
    .option("--dry-run", "only show the change")
    .option("--client <name>", "the client, where the file's path does not tell", parseClient)
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action((files, flags) => act(setUp(files, flags)))
