/** Looks at what really guards each client here, and tries it. */

import { spawnSync } from "node:child_process"
import { accessSync, constants, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import { readText } from "../adapters/hooks/clientFiles.js"
import { whyNotConfining } from "../adapters/hooks/confine/available.js"
import { DOCTOR_CONVERSATION } from "../adapters/hooks/handle.js"
import { modeUnder } from "../gate/admit.js"
import { policyPath } from "../gate/layers.js"
import * as PolicySource from "../gate/PolicySource.js"
import { inPackage } from "../model/inPackage.js"
import { parseJson, textField } from "../model/json.js"
import { clipped, shellWord } from "../model/printable.js"
import type { Mode } from "../model/Record.js"
import { type Client, type Finding, HOOK_SECONDS, type HookSetup } from "./clients/Client.js"
import { clientAt, KNOWN_CLIENTS } from "./clients/index.js"
import { configOf, readConfigs, serversIn, sessionOwners } from "./configFiles.js"
import type { ConfigText } from "./ConfigText.js"
import { entriesIn, flagOf, wrappingOf } from "./entries.js"
import { installedCommand } from "./hookEntries.js"
import { pluginServers } from "./pluginServers.js"
import { hookSetups } from "./survey.js"
import { faultIn, type Launcher, wrap } from "./wrapping.js"

export interface ServerHealth {
  readonly server: string
  readonly file: string
  readonly guarded: boolean
  /** How it is guarded, or why it is not. */
  readonly detail: string
}

export interface ClientHealth {
  readonly client: string
  readonly servers: ReadonlyArray<ServerHealth>
  /** Absent for a client that has no hooks. */
  readonly hooks?: { readonly file: string; readonly installed: boolean; readonly refuses: boolean } | undefined
  readonly limits: ReadonlyArray<string>
  readonly findings: ReadonlyArray<Finding>
}

export interface Health {
  readonly ok: boolean
  readonly policy: { readonly file: string; readonly loads: boolean; readonly mode: Mode | undefined }
  /** Absent if no client has hooks. */
  readonly confinement: { readonly works: boolean } | undefined
  readonly clients: ReadonlyArray<ClientHealth>
  /** Those of every client too. */
  readonly findings: ReadonlyArray<Finding>
}

const settingsIn = (file: string): unknown => Either.getOrUndefined(configOf(file, readText(file)))?.data

const mayUse = (path: string, mode: number): boolean => Either.isRight(Either.try(() => accessSync(path, mode)))

const checkHooks = (setup: HookSetup, home: string, init: string): Pick<ClientHealth, "hooks" | "findings"> => {
  const { name, file, events, probe } = setup
  const settings = settingsIn(file)
  const missing = events.filter((event) => installedCommand(settings, event) === undefined)
  if (missing.length > 0) {
    const problem =
      missing.length === events.length
        ? `the hooks are not installed in ${file}`
        : `${file} has no hook of highwater's for ${missing.join(", ")}`
    return { hooks: { file, installed: false, refuses: false }, findings: [{ problem, mend: init }] }
  }
  const event = { session_id: DOCTOR_CONVERSATION, cwd: process.cwd(), ...probe(Path.join(home, "policy.yaml")) }
  const command = installedCommand(settings, event.hook_event_name) ?? ""
  const { stdout, stderr } = spawnSync("/bin/sh", ["-c", command], {
    input: JSON.stringify(event),
    encoding: "utf8",
    timeout: HOOK_SECONDS * 1000
  })
  const refuses = /"deny".*highwater refused/.test(String(stdout))
  const said = /highwater blocked[^"]*/.exec(String(stdout))?.[0] ?? String(stderr).trim().split("\n")[0]
  const prefix = textField(settings, "env", "CLAUDE_CODE_SHELL_PREFIX")
  const gone = (text: string): string | undefined =>
    [...text.matchAll(/'(\/[^']*)'|(?<=^|\s)(\/\S+)/g)]
      .map(([, quoted, bare]) => quoted ?? bare ?? "")
      .find((path) => /\/(node(js)?|highwater\.cjs)$/.test(path) && !existsSync(path))
  const findings: Array<Finding | false> = [
    !refuses && {
      problem: `the hook did not refuse a test call as it should: ${gone(command) ? `${gone(command)} no longer exists` : clipped(said || "it let the call pass", 400)}`,
      mend: init
    },
    name === "claude-code" &&
      prefix?.endsWith("/shell-prefix") === true &&
      (!mayUse(prefix, constants.X_OK) || gone(readText(prefix)) !== undefined) && {
        problem: `the shell prefix ${prefix} cannot run`,
        mend: init
      },
    ...setup.obstacles(settingsIn)
  ]
  return { hooks: { file, installed: true, refuses }, findings: findings.filter((each) => each !== false) }
}

/** A real sandbox, through the same hook and the same command that an agent's call would take. */
const whyConfinementFails = (): string | undefined => {
  const why = whyNotConfining()
  if (why !== undefined) return why
  const scratch = realpathSync(mkdtempSync(Path.join(tmpdir(), "highwater-doctor-")))
  try {
    const [home, cwd] = [Path.join(scratch, "home"), Path.join(scratch, "project")]
    mkdirSync(cwd)
    // The conversation's start is not seen, so it is untrusted, and the command is confined.
    const event = {
      session_id: "doctor",
      cwd,
      hook_event_name: "PreToolUse",
      tool_name: "Bash",
      tool_input: { command: `eval 'test ! -e ${shellWord(home)}/journal && echo confined'` }
    }
    const options = { cwd, encoding: "utf8", timeout: HOOK_SECONDS * 1000 } as const
    const answer = spawnSync(process.execPath, [inPackage("dist/bin/highwater.cjs"), "hook", "codex", "--home", home], {
      ...options,
      input: JSON.stringify(event)
    })
    const command = textField(parseJson(answer.stdout), "hookSpecificOutput", "updatedInput", "command")
    // A team's policy may have confinement off, or only observe.
    if (command === undefined) return undefined
    const { stdout, stderr } = spawnSync("bash", ["-c", command], options)
    return stdout === "confined\n" ? undefined : clipped(stderr.trim() || "a confined command could see its home", 400)
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

const checkServers = (
  configs: ReadonlyArray<ConfigText>,
  ownerOf: (file: string) => SessionId,
  launcher: Launcher,
  isHooked: boolean,
  init: string
) =>
  configs.flatMap((config) =>
    serversIn(config).map((entry) => {
      const { file } = config
      const health = (guarded: boolean, detail: string, mend?: string) => ({
        health: { server: entry.name, file, guarded, detail },
        findings: mend === undefined ? [] : [{ problem: `${entry.name} in ${file}: ${detail}`, mend }]
      })
      if (wrappingOf(entry) !== undefined) {
        const fault = faultIn(entry, ownerOf(file))
        return fault === undefined ? health(true, "wrapped") : health(false, fault, init)
      }
      if (entry.all.enabled === false || entry.all.disabled === true) return health(false, "switched off")
      const why = Either.getOrUndefined(Either.flip(wrap(entry, entry.name, ownerOf(file), launcher)))
      if (why === undefined)
        return health(isHooked, isHooked ? "decided by the hooks, and not wrapped" : "not wrapped", init)
      return isHooked
        ? health(true, `decided by the hooks, and not wrapped: ${why}`)
        : health(false, `not wrapped: ${why}`, "take it out of that file, or wrap it by hand with `highwater run`")
    })
  )

export const examine = (
  home: string,
  launcher: Launcher,
  homeFlags: string,
  files: ReadonlyArray<string> = []
): Effect.Effect<Health, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const init = `highwater init${files.map((file) => ` ${shellWord(file)}`).join("")}${homeFlags}`
    const [unreadable, configs] = yield* readConfigs(files)
    const setups = files.length === 0 ? yield* hookSetups : []
    const ownerOf = sessionOwners(configs)
    const clients = [...KNOWN_CLIENTS, undefined].flatMap((client: Client | undefined): Array<ClientHealth> => {
      const setup = setups.find(({ name }) => name === client?.name)
      const { hooks, findings = [] } = setup ? checkHooks(setup, home, init) : {}
      const isHooked = hooks?.refuses === true && findings.length === 0
      const servers = checkServers(
        configs.filter(({ file }) => clientAt(file) === client),
        ownerOf,
        launcher,
        isHooked,
        init
      )
      const plugins = client === undefined || files.length > 0 ? [] : pluginServers(client)
      const ofPlugins = plugins.map((plugin) => ({
        ...plugin,
        guarded: isHooked,
        detail: `a plugin's server, which cannot be wrapped${isHooked ? "; the hooks decide its calls" : ""}`
      }))
      const unguarded =
        setup === undefined
          ? ofPlugins.map(({ server, file, detail }) => ({
              problem: `${server} in ${file}: ${detail}`,
              mend: "switch the plugin off, or add its server to the client's own config and run `highwater init`"
            }))
          : []
      if (setup === undefined && servers.length + plugins.length === 0) return []
      const limits = setup?.limits ?? [
        "highwater has no hooks here, so the client's own file, shell and web tools are not guarded."
      ]
      return [
        {
          client: client?.name ?? "default",
          hooks,
          limits,
          servers: [...servers.map(({ health }) => health), ...ofPlugins],
          findings: [...findings, ...servers.flatMap((each) => each.findings), ...unguarded]
        }
      ]
    })

    const file = policyPath({ home })
    const others = configs.flatMap(serversIn).flatMap((entry) => flagOf(entry, "--policy") ?? [])
    const loadOne = (path: string) =>
      Effect.flatMap(
        PolicySource.makeFile(path, { optional: path === file && clients.length === 0 }),
        ({ current }) => current
      )
    const [broken, loaded] = yield* Effect.partition(new Set([file, ...others]), loadOne)
    const policy = loaded.find((each) => each.policy.source === file)?.policy
    const why = setups.length === 0 || policy?.settings.confine === "never" ? undefined : whyConfinementFails()
    const general: Array<Finding | false> = [
      ...[...unreadable, ...Arr.getLefts(configs.map(entriesIn))].map(({ message, file }) => ({
        problem: message,
        mend: `mend ${file}, and run \`${init}\``
      })),
      ...broken.map(({ message, source, detail }) => ({
        problem: message,
        mend:
          detail === "there is no such file" && source === file ? init : `highwater policy check ${shellWord(source)}`
      })),
      existsSync(home) &&
        !mayUse(home, constants.W_OK) && {
          problem: `the home ${home} cannot be written, so every call is refused`,
          mend: `chmod u+rwx ${shellWord(home)}`
        },
      why !== undefined && {
        problem: `commands cannot be confined, so each opaque one counts as sending to anyone: ${why}`,
        mend:
          process.platform === "linux"
            ? "sudo apt-get install bubblewrap socat, and allow user namespaces"
            : `put "confine: never" into ${file}, to accept that`
      },
      clients.length === 0 && { problem: "no client was found, so nothing is guarded", mend: "highwater init FILE" }
    ]
    const findings = [...general.filter((each) => each !== false), ...clients.flatMap((each) => each.findings)]
    const confinement =
      setups.length === 0 || policy?.settings.confine === "never" ? undefined : { works: why === undefined }
    return {
      ok: findings.length === 0,
      policy: { file, loads: policy !== undefined, mode: policy && modeUnder(policy, undefined) },
      confinement,
      clients,
      findings
    }
  })
