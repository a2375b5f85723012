/** The variables and the small files with which a sandbox's programs find their way out. */

import * as Path from "node:path"
import { generateProxyEnvVars } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js"
import type { Surroundings } from "../../model/Disk.js"
import { shellLine, shellWord } from "../../model/printable.js"
import type { Job } from "../Sandbox.js"
import { BRIDGE, PROXY_PORT } from "./firstProcess.js"
import { findProgram, type Programs } from "./programs.js"

const SSH_INCLUDES = "/etc/ssh/ssh_config.d"

export interface Furnishing {
  readonly variables: Record<string, string>
  /** Scripts, by their names in the bridge. */
  readonly scripts: ReadonlyArray<readonly [name: string, text: string]>
  /** Copies to put in the place of files. */
  readonly copies: ReadonlyArray<{ readonly path: string; readonly text: string }>
}

/** The JVM heeds no variable for a proxy. JAVA_TOOL_OPTIONS would serve every program of it, but each would print that. */
const JVM_PROXY = `${["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${PROXY_PORT}`).join(" ")}`

const proxyVariables = (): Record<string, string> => {
  const pairs = generateProxyEnvVars(PROXY_PORT, PROXY_PORT, undefined, undefined, true).map((pair) =>
    pair.replaceAll("localhost", "127.0.0.1").split(/=(.*)/s, 2)
  )
  const direct = "localhost,127.0.0.1,::1,0.0.0.0"
  return {
    ...Object.fromEntries(pairs.filter(([name]) => !/^ftp_proxy$/i.test(name ?? ""))),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1"
  }
}

/** git takes these settings over those of any file, in submodules too. */
const withGitSettings = (variables: Job["variables"], settings: Record<string, string>): Record<string, string> => {
  const first = Number(variables.GIT_CONFIG_COUNT) || 0
  const pairs = Object.entries(settings).flatMap(([key, value], at) => [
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

export const furnish = (
  job: Job,
  { socat }: Programs,
  partLauncher: ReadonlyArray<string>,
  around: Surroundings
): Furnishing => {
  const { disk } = around
  const { GIT_SSH_COMMAND = "", ...proxies } = proxyVariables()
  const throughProxy = [
    "-o",
    "ControlPath=none",
    "-o",
    `ProxyCommand=${shellWord(socat)} - PROXY:127.0.0.1:%h:%p,proxyport=${PROXY_PORT}`
  ]
  const wrappers = (job.usesSsh ? ["ssh", "scp"] : []).flatMap((name) => {
    const program = findProgram(name, around)
    return program === undefined ? [] : [[`bin/${name}`, `exec ${shellLine([program, ...throughProxy])} "$@"`] as const]
  })
  const hooks = (job.hooks ?? []).map(
    (name) => [`hooks/${name}`, `exec ${shellLine([...partLauncher, "1", "sh", "-c", RUN_HOOK, name])} "$@"`] as const
  )
  const settings = { "core.hooksPath": `${BRIDGE}/hooks`, "core.fsmonitor": "false", "gc.autoDetach": "false" }
  return {
    variables: {
      ...job.variables,
      ...proxies,
      MAVEN_OPTS: `${job.variables.MAVEN_OPTS ?? ""} ${JVM_PROXY} -Daether.connector.http.useSystemProperties=true`,
      // A daemon would outlive the command, and do later builds in this sandbox.
      GRADLE_OPTS: `${job.variables.GRADLE_OPTS ?? ""} ${JVM_PROXY} -Dorg.gradle.daemon=false`,
      ...(job.usesSsh ? { PATH: `${BRIDGE}/bin:${job.variables.PATH}` } : { GIT_SSH_COMMAND }),
      ...(job.hooks && withGitSettings(job.variables, settings))
    },
    scripts: [...wrappers, ...hooks].map(([name, line]) => [name, `#!/bin/sh\n${line}\n`]),
    // root's files belong to nobody in a sandbox, and ssh refuses to include such a one.
    copies: (job.hasNetwork ? disk.names(SSH_INCLUDES) : [])
      .map((name) => Path.join(SSH_INCLUDES, name))
      .map((path) => ({ path, text: disk.text(path) }))
  }
}
