/** The variables and the small files with which a sandbox's programs find their way out. */

import * as Path from "node:path"
import { generateProxyEnvVars } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js"
import type { PlatformError } from "@effect/platform/Error"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { findProgram } from "../classify/findProgram.js"
import type { Setting } from "../classify/gitConfig.js"
import { type Trust, trustVariables } from "../egress/trust.js"
import type { Surroundings } from "../model/Disk.js"
import { inPackage, type Machine } from "../model/Machine.js"
import { shellLine } from "../model/printable.js"
import type { SandboxPolicy } from "./SandboxPolicy.js"
import { gitLists, gitWrapper, type Untouchable } from "./wholeGit.js"

export interface Proxy {
  readonly port: number
  readonly password?: string | undefined
  /** The shell line with which ssh reaches %h:%p through it. */
  readonly tunnel: string
}

/** How a back end's ways out look from inside. */
export interface Fittings {
  readonly bridge: string
  /** Absent where any program can connect as it would outside. */
  readonly proxy: Proxy | undefined
  readonly trust: Trust | undefined
  readonly partLauncher: ReadonlyArray<string>
}

type Variables = Readonly<Record<string, string>>

/** By their names in the bridge. */
export type Scripts = ReadonlyArray<readonly [name: string, content: string | Uint8Array]>

/** The JVM heeds no variable for a proxy. JAVA_TOOL_OPTIONS would serve every program of it, but each would print that. */
const jvmProxy = ({ port, password }: Proxy): string =>
  ["http", "https"]
    .flatMap((scheme) =>
      ["Host=127.0.0.1", `Port=${port}`, ...(password === undefined ? [] : ["User=srt", `Password=${password}`])].map(
        (setting) => `-D${scheme}.proxy${setting}`
      )
    )
    .join(" ")

const proxyVariables = (proxy: Proxy, variables: Variables): Record<string, string> => {
  const pairs = generateProxyEnvVars(proxy.port, proxy.port, undefined, proxy.password, true).map((pair) =>
    pair.replaceAll("localhost", "127.0.0.1").split(/=(.*)/s, 2)
  )
  const { GIT_CONFIG_PARAMETERS, ...named } = Object.fromEntries(
    pairs.filter(([name = ""]) => !/^(ftp_proxy|SANDBOX_RUNTIME|GIT_SSH_COMMAND)$/i.test(name))
  )
  const direct = "localhost,127.0.0.1,::1,[::1],0.0.0.0"
  return {
    ...named,
    ...(GIT_CONFIG_PARAMETERS && {
      GIT_CONFIG_PARAMETERS: `${variables.GIT_CONFIG_PARAMETERS ?? ""} ${GIT_CONFIG_PARAMETERS}`.trim()
    }),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
    MAVEN_OPTS: `${variables.MAVEN_OPTS ?? ""} ${jvmProxy(proxy)} -Daether.connector.http.useSystemProperties=true`,
    GRADLE_OPTS: `${variables.GRADLE_OPTS ?? ""} ${jvmProxy(proxy)}`
  }
}

const sshOptions = (proxy: Proxy | undefined): Array<string> => [
  "-o",
  "ControlPath=none",
  ...(proxy === undefined ? [] : ["-o", `ProxyCommand=${proxy.tunnel}`])
]

/** git takes these settings over those of any file, in submodules too. */
const withGitSettings = (variables: Variables, settings: ReadonlyArray<Setting>): Record<string, string> => {
  const first = Number(variables.GIT_CONFIG_COUNT) || 0
  const pairs = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${first + at}`, key],
    [`GIT_CONFIG_VALUE_${first + at}`, value]
  ])
  return {
    ...Object.fromEntries(pairs),
    GIT_CONFIG_COUNT: String(first + pairs.length / 2),
    GIT_NO_REPLACE_OBJECTS: "1"
  }
}

/** It runs in the hook's own sandbox, where git has the repository's settings and none of ours. */
const RUN_HOOK =
  'hook=$(git rev-parse --git-path "hooks/$0") && [ -x "$hook" ] || exit 0; case $hook in /*) ;; *) hook=./$hook; esac; exec "$hook" "$@"'

/** Whether git starts a hook with these words, and not a filter or a driver. */
export const startsHook = (argv: ReadonlyArray<string>): boolean => argv[2] === RUN_HOOK

/** git fills in each `%f` and its like with its own quoting, so those have to stand outside ours. */
const apart = (launcher: ReadonlyArray<string>, line: string): string => {
  const fields: Array<string> = []
  const script = line.replace(/%[%a-zA-Z]/g, (field) => (field === "%%" ? field : `"\${${fields.push(field)}}"`))
  return [
    shellLine([...launcher, "1", "sh", "-c", fields.length === 0 ? `${script} "$@"` : script, "sh"]),
    ...fields
  ].join(" ")
}

/** The files with which a script's git is checked, where `git` has the real programs. The wrapper of each is `git/<index>/git`. */
export const gitScripts = (
  untouchable: Untouchable,
  gits: ReadonlyArray<string>,
  { bridge, partLauncher: [bash = ""] }: Pick<Fittings, "bridge" | "partLauncher">,
  machine: Machine
): Scripts => {
  const check = [bash, "-p", inPackage(machine, "dist/bin/wholeGit.sh")]
  return [
    ...gitLists(untouchable).map(([name, text]) => [`git/${name}`, text] as const),
    ...gits.map((git, at) => [`git/${at}/git`, `#!/bin/sh\n${gitWrapper(git, `${bridge}/git`, check)}\n`] as const)
  ]
}

export const scriptsFor = (policy: SandboxPolicy, { proxy, partLauncher }: Fittings, around: Surroundings): Scripts => {
  const wrappers = (policy.usesSsh ? ["ssh", "scp"] : []).flatMap((name) => {
    const program = findProgram(name, around)
    return program === undefined
      ? []
      : [[`bin/${name}`, `exec ${shellLine([program, ...sshOptions(proxy)])} "$@"`] as const]
  })
  const hooks = (policy.hooks ?? []).map(
    (name) => [`hooks/${name}`, `exec ${shellLine([...partLauncher, "1", "sh", "-c", RUN_HOOK, name])} "$@"`] as const
  )
  return [...wrappers, ...hooks].map(([name, line]) => [name, `#!/bin/sh\n${line}\n`])
}

export const variablesFor = (
  policy: SandboxPolicy,
  given: Variables,
  { bridge, proxy, trust, partLauncher }: Fittings
): Record<string, string> => {
  // A granted git gets the real certificates, and the variable would override its repository's own setting.
  const isKept = (_: string, name: string): boolean => !policy.usesSsh || name !== "GIT_SSL_CAINFO"
  const trusting = { ...given, ...(trust && Record.filter(trustVariables(trust, bridge, given), isKept)) }
  const variables = { ...trusting, ...(proxy && proxyVariables(proxy, trusting)) }
  const settings: Array<Setting> = [
    ["core.hooksPath", `${bridge}/hooks`],
    ["core.fsmonitor", "false"],
    ["gc.autoDetach", "false"],
    // A script could make the template a link to the signing key. No command here has an editor to fill one in.
    ["commit.template", "/dev/null"],
    ...(policy.helpers ?? []).map(([key, line]): Setting => [key, apart(partLauncher, line)]),
    ...(policy.logins ?? [])
  ]
  return {
    ...variables,
    // A daemon would outlive the command, and do later builds in this enclosure.
    GRADLE_OPTS: `${variables.GRADLE_OPTS ?? ""} -Dorg.gradle.daemon=false`,
    ...(policy.usesSsh
      ? { PATH: `${bridge}/bin:${variables.PATH}` }
      : proxy && { GIT_SSH_COMMAND: shellLine(["ssh", ...sshOptions(proxy)]) }),
    ...(policy.hooks && withGitSettings(variables, settings))
  }
}

/** Puts these scripts into a bridge, and makes that if it is not there. */
export const makeBridge = (
  fs: FileSystem.FileSystem,
  folder: string,
  scripts: Scripts
): Effect.Effect<void, PlatformError> =>
  Effect.gen(function* () {
    for (const each of new Set([".", ...scripts.map(([name]) => Path.dirname(name))]))
      yield* fs.makeDirectory(Path.join(folder, each), { recursive: true, mode: 0o700 })
    for (const [name, content] of scripts)
      yield* fs.writeFile(Path.join(folder, name), typeof content === "string" ? Buffer.from(content) : content, {
        mode: 0o700
      })
  })
