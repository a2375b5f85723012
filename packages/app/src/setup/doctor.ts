/** Looks at what really guards each client here, and tries it. */

import type * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { unknownToolsOf } from "../adapters/hooks/unknownTools.js"
import type { Client, Finding } from "../clients/Client.js"
import { serverKeysIn } from "../clients/folders.js"
import { KNOWN_CLIENTS } from "../clients/index.js"
import { modeUnder } from "../gate/admit.js"
import { policyPath } from "../gate/layers.js"
import * as PolicySource from "../gate/PolicySource.js"
import { lookAround } from "../host/consult.js"
import { BUILTIN } from "../model/Call.js"
import { shellWord } from "../model/printable.js"
import type { Mode } from "../model/Record.js"
import { allRules } from "../policy/matchRules.js"
import type { Sandbox } from "../sandbox/Sandbox.js"
import { cureForConfinement, cureForRoute, type Trial, tryConfinement } from "./checkConfinement.js"
import { checkHome, type HomeHealth } from "./checkHome.js"
import { checkHooks, type HookHealth } from "./checkHooks.js"
import { type Configs, readConfigs, serversIn } from "./configFiles.js"
import { entriesIn, flagOf, wrappingOf } from "./entries.js"
import { pluginServers } from "./pluginServers.js"
import { presentClients } from "./survey.js"
import { comingFaultIn, faultIn, type Launcher, wrap } from "./wrapping.js"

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
  readonly hooks?: HookHealth["hooks"] | undefined
  readonly limits: ReadonlyArray<string>
  /** The built-in tools that it has used and nothing describes, each with the rule for one that stays on this machine. */
  readonly unknownTools: ReadonlyArray<{ readonly tool: string; readonly rule: string }>
  readonly findings: ReadonlyArray<Finding>
}

export interface Health {
  readonly ok: boolean
  readonly policy: { readonly file: string; readonly loads: boolean; readonly mode: Mode | undefined }
  readonly home: HomeHealth
  /** Absent if no client has hooks. */
  readonly confinement: { readonly works: boolean } | undefined
  readonly clients: ReadonlyArray<ClientHealth>
  /** Those of every client too. */
  readonly findings: ReadonlyArray<Finding>
}

const NO_HOOKS = "highwater has no hooks here, so the client's own file, shell and web tools are not guarded."

const checkServers = ({ configs, ownerOf, exists }: Configs, launcher: Launcher, isHooked: boolean, init: string) =>
  configs.flatMap((config) =>
    serversIn(config).map((entry) => {
      const { file } = config
      const health = (guarded: boolean, detail: string, mend?: string) => ({
        health: { server: entry.name, file, guarded, detail },
        findings: mend === undefined ? [] : [{ problem: `${entry.name} in ${file}: ${detail}`, mend }]
      })
      if (wrappingOf(entry) !== undefined) {
        const fault = faultIn(entry, ownerOf(file), exists)
        if (fault !== undefined) return health(false, fault, init)
        const coming = comingFaultIn(entry)
        return coming === undefined ? health(true, "wrapped") : health(true, `wrapped, but ${coming}`, init)
      }
      if (entry.all.enabled === false || entry.all.disabled === true) return health(false, "switched off")
      const why = Either.getOrUndefined(Either.flip(wrap(entry, entry.name, ownerOf(file), launcher, exists)))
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
): Effect.Effect<Health, never, FileSystem.FileSystem | Sandbox> =>
  Effect.gen(function* () {
    const init = `highwater init${files.map((file) => ` ${shellWord(file)}`).join("")}${homeFlags}`
    const [found, setups] = [yield* readConfigs(files), files.length === 0 ? yield* presentClients : []]
    const { unreadable, configs, clientOf } = found
    const file = policyPath({ home })
    const others = configs.flatMap(serversIn).flatMap((entry) => flagOf(entry, "--policy") ?? [])
    const loadOne = (path: string) =>
      Effect.flatMap(
        PolicySource.makeFile(path, {
          optional: path === file && setups.length + configs.flatMap(serversIn).length === 0
        }),
        ({ current }) => current
      )
    const [broken, loaded] = yield* Effect.partition(new Set([file, ...others]), loadOne)
    const policy = loaded.find((each) => each.policy.source === file)?.policy
    const wantsConfinement = setups.length > 0 && policy?.settings.confine !== "never"
    const isDescribed = (tool: string): boolean =>
      policy !== undefined && allRules(policy, BUILTIN).some((rule) => rule.tool?.test(tool) ?? true)
    const examineClient = Effect.fnUntraced(function* (client: Client | undefined) {
      const hooked = setups.find((each) => each === client)
      const setup = hooked?.setup
      const {
        hooks,
        findings = [],
        limits = [NO_HOOKS]
      } = hooked ? yield* checkHooks(hooked, home, init, wantsConfinement) : {}
      const isHooked = hooks?.refuses === true && findings.length === 0
      const own = configs.filter(({ file }) => clientOf(file) === client)
      const servers = checkServers({ ...found, configs: own }, launcher, isHooked, init)
      const plugins =
        client === undefined || files.length > 0 ? [] : yield* lookAround((around) => pluginServers(client, around))
      const ofPlugins = plugins.map((plugin) => ({
        ...plugin,
        guarded: isHooked,
        detail: `a plugin's server, which cannot be wrapped${isHooked ? "; the hooks decide its calls" : ""}`
      }))
      const unwrappable = yield* lookAround((around) =>
        (hooked?.files(around).length === 0 ? (hooked.unnamedServers?.files(around) ?? []) : []).flatMap((path) =>
          serverKeysIn([path], around.disk).map((server) => ({
            server,
            file: path,
            guarded: isHooked,
            detail: `not wrapped; the hooks decide its calls${policy && allRules(policy, server).length > 0 ? "" : ", and no rule of the policy describes it yet"}`
          }))
        )
      )
      const unguarded =
        setup === undefined
          ? ofPlugins.map(({ server, file, detail }) => ({
              problem: `${server} in ${file}: ${detail}`,
              mend: "switch the plugin off, or add its server to the client's own config and run `highwater init`"
            }))
          : []
      if (setup === undefined && servers.length + plugins.length === 0) return []
      return [
        {
          client: client?.name ?? "default",
          hooks,
          limits,
          unknownTools: (hooked ? yield* unknownToolsOf(home, hooked) : [])
            .filter((tool) => !isDescribed(tool))
            .map((tool) => ({
              tool,
              rule: `{ tool: ${JSON.stringify(tool)}, class: private, untrusted: false, sends: none }`
            })),
          servers: [...servers.map(({ health }) => health), ...ofPlugins, ...unwrappable],
          findings: [...findings, ...servers.flatMap((each) => each.findings), ...unguarded]
        }
      ]
    })
    const clients: Array<ClientHealth> = (yield* Effect.forEach([...KNOWN_CLIENTS, undefined], examineClient)).flat()

    const { whyUnconfined: why, whyNoRoute }: Trial = wantsConfinement ? yield* tryConfinement : {}
    const ofHome = yield* checkHome(home, policy?.settings.keep, homeFlags)
    const general: Array<Finding | false> = [
      ...ofHome.findings,
      ...[...unreadable, ...Arr.getLefts(configs.map(entriesIn))].map(({ message, file }) => ({
        problem: message,
        mend: `mend ${file}, and run \`${init}\``
      })),
      ...broken.map(({ message, source, detail }) => ({
        problem: message,
        mend:
          detail === "there is no such file" && source === file ? init : `highwater policy check ${shellWord(source)}`
      })),
      why !== undefined && {
        problem: `commands cannot be confined, so each opaque one counts as sending to anyone: ${why}`,
        mend: yield* lookAround((around) => cureForConfinement(file, around))
      },
      whyNoRoute !== undefined && {
        problem: `a confined program that ignores HTTP_PROXY, such as a database's driver, cannot connect: ${whyNoRoute}`,
        mend: yield* lookAround((around) => cureForRoute(whyNoRoute, around))
      },
      clients.length === 0 && { problem: "no client was found, so nothing is guarded", mend: "highwater init FILE" }
    ]
    const findings = [...general.filter((each) => each !== false), ...clients.flatMap((each) => each.findings)]
    const confinement = wantsConfinement ? { works: why === undefined } : undefined
    return {
      ok: findings.length === 0,
      policy: { file, loads: policy !== undefined, mode: policy && modeUnder(policy, undefined) },
      home: ofHome.health,
      confinement,
      clients,
      findings
    }
  })
