/** Everything that init would change, worked out before anything is. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import { lastingPath } from "../classify/lastingPath.js"
import type { HookClient, LauncherRule, SandboxSwitch } from "../clients/Client.js"
import { HOOK_CLIENTS } from "../clients/index.js"
import { confineCommand, launcherLine, prefixPath } from "../exec/orders.js"
import { prefixScript } from "../exec/shellPrefix.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { shellLine } from "../model/printable.js"
import { switchedBack, switchedOff } from "./clientSandbox.js"
import { configOf, isThere, readConfigs, textIfThere } from "./configFiles.js"
import { ConfigError, type ConfigText } from "./ConfigText.js"
import { hookCommand, withHooks, withoutHooks } from "./hookEntries.js"
import { type FilePlan, keepNames, planUnwrap, planWrap } from "./plan.js"
import type { PolicyDraft } from "./PolicyDraft.js"
import { lacksOurs, withoutStatusLine, withStatusLine } from "./statusLine.js"
import type { Launcher } from "./wrapping.js"

export interface Request {
  readonly files: ReadonlyArray<string>
  readonly undo: boolean
  readonly hooks: boolean
  /** Whether to turn a client's own sandbox off. */
  readonly replaceSandbox: boolean
  /** Whether to leave a search on that no hook sees. */
  readonly keepWebSearch: boolean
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
  /** What changes in the other files of a client with hooks. */
  readonly notes: ReadonlyArray<{ readonly file: string; readonly note: string }>
  readonly errors: ReadonlyArray<ConfigError>
  /** The text of the shell prefix, if that is to be written. */
  readonly prefix: string | undefined
}

/** The clients with hooks whose folders exist. Their commands are written for a POSIX shell. */
export const presentClients: Effect.Effect<Array<HookClient>, never, FileSystem.FileSystem> = Effect.flatMap(
  CurrentMachine,
  (machine) =>
    Effect.filter(machine.platform === "win32" ? [] : HOOK_CLIENTS, ({ setup }) =>
      Effect.exists(setup.signs?.(machine) ?? [Path.dirname(setup.file(machine))], isThere)
    )
)

export const survey = ({
  files,
  undo,
  hooks: wantsHooks,
  replaceSandbox,
  keepWebSearch,
  client,
  launcher: given,
  home,
  blobs,
  draft
}: Request): Effect.Effect<Survey, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [machine, { unreadable, configs, ownerOf, exists }] = [yield* CurrentMachine, yield* readConfigs(files)]
    const node = yield* lookAround(({ disk }) => lastingPath(given.command[0], disk.exists))
    const launcher: Launcher = { ...given, command: [node, given.command[1]] }
    if (draft !== undefined) for (const config of configs) keepNames(config, draft, exists)
    const [malformed, plans] = Arr.partitionMap(configs, (config) => {
      const owner = client ?? ownerOf(config.file)
      return draft === undefined ? planUnwrap(config, owner, exists) : planWrap(config, owner, launcher, draft, exists)
    })
    const changes = new Map<string, FileChange>(
      plans.map(({ before, after }) => [before.file, { file: before.file, before: before.text, after: after.text }])
    )

    /** One file may hold both servers and hooks. */
    const change = (file: string, edit: (config: ConfigText) => Either.Either<ConfigText, ConfigError>) =>
      Effect.gen(function* () {
        const before = changes.has(file) ? changes.get(file)?.before : yield* textIfThere(file)
        const start = changes.get(file)?.after ?? before ?? ""
        const old = yield* configOf(file, start)
        const { text, data } = yield* edit(old)
        if (text !== start) changes.set(file, { file, before, after: text })
        return { isChanged: text !== start, file, before: old.data, after: data }
      })
    const clients = wantsHooks && files.length === 0 ? yield* presentClients : []
    const notes: Array<Survey["notes"][number]> = []
    /** Those that change. Two clients may share one. */
    const hookFiles = new Set<string>()
    const chooseSandbox = Effect.fnUntraced(function* (sandbox: SandboxSwitch) {
      const file = replaceSandbox && !undo ? (yield* lookAround(sandbox.onIn))?.overruledIn : undefined
      if (file !== undefined) {
        yield* change(file, switchedOff(sandbox))
        notes.push({ file, note: `turn the client's own sandbox off, so that ${sandbox.loss}` })
      }
      for (const each of undo ? new Set(sandbox.files(machine)) : [])
        if ((yield* change(each, switchedBack(sandbox))).isChanged)
          notes.push({ file: each, note: "turn the client's own sandbox on again" })
    })
    /** Those who have their own are told when their hooks are installed, and not at each later init. */
    const showStatus = Effect.fnUntraced(function* (file: string, key: string, isNew: boolean) {
      const { isChanged, after } = yield* change(
        file,
        undo ? withoutStatusLine(key) : withStatusLine(key, launcher, home)
      )
      if (isChanged)
        notes.push({ file, note: `${undo ? "remove highwater's" : "show highwater's state in the"} status line` })
      else if (isNew && !undo && lacksOurs(after, key)) {
        const command = shellLine(["highwater", "statusline", ...launcher.flags])
        notes.push({
          file,
          note: `your own status line stays; to show highwater's state there, pipe its input to: ${command}`
        })
      }
    })
    const allowLauncher = Effect.fnUntraced(function* ({ file: fileOn, text }: LauncherRule) {
      const file = fileOn(machine)
      const wanted = yield* lookAround((around) => {
        const start = confineCommand({ home, blobs, policies: [] }, around)
        return text((flags) => [launcherLine(`${start} ${flags}`), `exec ${start} ${flags}`], around)
      })
      const [before, after] = [yield* textIfThere(file), undo ? undefined : wanted]
      changes.set(file, { file, before, after })
      if (before !== after)
        notes.push({
          file,
          note: undo
            ? "remove highwater's rule"
            : "allow the line that starts the sandbox, so that your own rules still decide each command"
        })
    })
    const [broken, hooks] = yield* Effect.partition(clients, ({ name, setup, settings }) =>
      Effect.gen(function* () {
        const [{ prefixKey: key }, { companion, plugin, sandboxSwitch }] = [settings(machine), setup]
        const prefix = key && { key, path: prefixPath(home) }
        const command = yield* lookAround(({ disk }) => hookCommand(setup.sharedWith ?? name, launcher, home, disk))
        const outcome = (isChanged: boolean): HookOutcome => ({
          client: name,
          file: setup.file(machine),
          action: isChanged ? (undo ? "remove" : "install") : "keep"
        })
        if (plugin !== undefined) {
          const [file, after] = [setup.file(machine), undo ? undefined : plugin(command("before"))]
          changes.set(file, { file, before: yield* textIfThere(file), after })
          return outcome(changes.get(file)?.before !== after)
        }
        const changed = yield* change(setup.file(machine), (config) =>
          undo ? withoutHooks(config, setup, key) : withHooks(config, setup, command, prefix)
        )
        if (companion !== undefined)
          yield* change(companion.file(machine), (config) => {
            if (undo) {
              const restored = companion.uninstall(config.text)
              if (restored !== config.text)
                notes.push({ file: config.file, note: "take back the settings that init changed" })
              return configOf(config.file, restored)
            }
            const installed = companion.install(config, changed, { keepsWebSearch: keepWebSearch })
            notes.push(...installed.notes.map((note) => ({ file: config.file, note })))
            return configOf(config.file, installed.text)
          })
        if (setup.statusLine !== undefined) yield* showStatus(setup.file(machine), setup.statusLine, changed.isChanged)
        if (setup.launcherRule !== undefined) yield* allowLauncher(setup.launcherRule)
        if (sandboxSwitch !== undefined) yield* chooseSandbox(sandboxSwitch)
        if (changed.isChanged) hookFiles.add(changed.file)
        return outcome(hookFiles.has(changed.file))
      })
    )
    const shellPrefix = undo
      ? undefined
      : clients.find(({ name, shellPrefix }) => shellPrefix && hooks.some(({ client }) => client === name))?.shellPrefix
    const prefix = yield* lookAround((around) => {
      const script =
        shellPrefix &&
        prefixScript(shellPrefix, { home, blobs, policies: [] }, { ...around, machine: { ...machine, node } })
      return script === around.disk.text(prefixPath(home)) ? undefined : script
    })
    const errors = Arr.dedupeWith([...unreadable, ...malformed, ...broken], (a, b) => a.message === b.message)
    return {
      plans,
      hooks,
      notes,
      errors,
      changes: [...changes.values()].filter(({ before, after }) => before !== after),
      prefix
    }
  })
