/** Which registry a package manager's token is for, as that manager's settings say. */

import { endpointOf, isLoopback, readEndpoint, readHost } from "./host.js"
import { homesOf } from "./lentKeys.js"
import type { Secret } from "./secrets/Secret.js"

export type Manager = "npm" | "python" | "cargo" | "jvm" | "gem" | "go"

interface Row {
  /** The variables that it reads. */
  readonly variables: RegExp
  /** The project's files that name its registries. */
  readonly files: string
}

export const MANAGERS: Readonly<Record<Manager, Row>> = {
  npm: { variables: /NPM|^(NODE_AUTH|YARN|BUN)_|^npm_config_/, files: ".npmrc .yarnrc.yml bunfig.toml" },
  python: { variables: /^(PIP|UV|POETRY|TWINE)_/, files: "pyproject.toml uv.toml requirements.txt" },
  cargo: { variables: /^CARGO_REGISTR/, files: ".cargo/config.toml" },
  jvm: {
    variables: /^(ORG_GRADLE_PROJECT|MAVEN|NEXUS|ARTIFACTORY)_/,
    files: "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts"
  },
  gem: { variables: /^(BUNDLE|GEM_HOST)_/, files: "" },
  go: { variables: /^GOPROXY$/, files: "" }
}

export const isManager = (name: string | undefined): name is Manager => Object.hasOwn(MANAGERS, name ?? "")

export const managerOfVariable = (name: string): Manager | undefined =>
  Object.keys(MANAGERS)
    .filter(isManager)
    .find((manager) => MANAGERS[manager].variables.test(name))

/** A file of settings, or a variable. */
export interface Settings {
  readonly manager: Manager
  readonly text: string
  /** False if a command could have written it. */
  readonly isPersons: boolean
}

/** A variable that names a registry reads as a line with the name of the token that belongs to it. */
export const asSetting = (name: string, value: string): string =>
  `${name
    .replace(/^CARGO_REGISTRIES_(\w+)_INDEX$|^POETRY_REPOSITORIES_(\w+)_URL$/, "$1$2")
    .replace("TWINE_REPOSITORY_URL", "TWINE_PASSWORD")
    .replace("UV_PUBLISH_URL", "UV_PUBLISH_TOKEN")
    .replace("YARN_NPM_REGISTRY_SERVER", "YARN_NPM_AUTH_TOKEN")} ${value}`

export interface Token extends Secret {
  /** The manager whose file or variable holds it. */
  readonly manager?: Manager | undefined
  /** What stands in its place in that file's text among the settings. */
  readonly mark?: string | undefined
  readonly section?: string | undefined
  readonly isOfNetrc?: boolean | undefined
}

export interface Registry {
  readonly host: string
  /** False if only a file that a command could have written says so. */
  readonly isPersons: boolean
}

/** npm and Yarn leave the scheme out of a setting's name. */
const ADDRESS = /(?:\b(https?):|^[ \t"']*(?:npm_config_)?(?=\/\/[\w-]+\.))\/\/(?:[^\s/@"'<]*@)?([\w.-]+(?::\d+)?)/gim

/** Each address in a text, or undefined for one to which nothing is lent. */
const addressesIn = (text: string): Array<string | undefined> =>
  Array.from(text.matchAll(ADDRESS), ([, scheme, address = ""]) => {
    const { host: name, port } = readEndpoint(address)
    const host = readHost(name)
    return scheme?.toLowerCase() === "http" || host === undefined || isLoopback(host)
      ? undefined
      : endpointOf(host, port)
  })

/** Where the settings of one registry begin in TOML, INI, an `.npmrc`, XML, Gradle's scripts and YAML. */
const OPENING =
  /(?=^[ \t]*\[|^\/\/[\w-]+\.|<(?:mirror|server|proxy|\w*[rR]epository|profile)>|\b(?:maven|ivy)\s*[({]|^.*:[ \t]*\r?$)/m
/** YAML's own top level may go on after a nested part. */
const TOP_LEVEL = /^npm\w+: +\S.*$/gm

const blocksOf = (text: string): Array<string> => [
  text.match(TOP_LEVEL)?.join("\n") ?? "",
  ...text.replace(TOP_LEVEL, "").split(OPENING)
]

const wordOf = (id: string): RegExp =>
  new RegExp(`(?<![\\w-])${id.replace(/[^\w-]/g, "\\$&").replace(/[_-]/g, "[_-]")}(?![\\w-])`, "i")

/** The address on the line that names an id, or else in that line's block. Maven's server refers on to a repository. */
const besideId = (id: string, settings: ReadonlyArray<Settings>, mayRefer = true): Array<Registry | undefined> => {
  const word = wordOf(id)
  return settings.flatMap(({ text, isPersons }) =>
    (word.test(text) ? blocksOf(text) : []).flatMap((block) => {
      const line = block.split("\n").find((each) => word.test(each))
      if (line === undefined) return []
      const server = /^<server>[^]*?<id>([^<]+)/.exec(block)?.[1]?.trim()
      if (server !== undefined) return mayRefer && isPersons ? besideId(server, settings, false) : []
      return [...addressesIn(line), ...addressesIn(block)]
        .slice(0, 1)
        .map((host) => (host ? { host, isPersons } : undefined))
    })
  )
}

const IN_NAME =
  /^(?:CARGO_REGISTRIES|UV_INDEX|POETRY_HTTP_BASIC|POETRY_PYPI_TOKEN)_(\w+?)(?:_TOKEN|_PASSWORD)?$|^(?:ORG_GRADLE_PROJECT_)?([a-z]\w*?)(?:Password|AuthHeaderValue)$/

/** The names by which settings may refer to it, the surest first. */
const idsOf = ({ name, host, manager, mark, section }: Token): Array<string> => {
  const [, infix, prefix] = IN_NAME.exec(name) ?? []
  const isGeneral = /^(password|passphrase|token|value|npmAuth\w+)?$/.test(name)
  return [
    mark,
    section,
    infix ?? prefix,
    manager === "jvm" ? host : undefined,
    isGeneral ? undefined : name.replace("ORG_GRADLE_PROJECT_", "")
  ].flatMap((id) => id || [])
}

/** The address that a token has in its own name or URL. */
const ownAddress = ({ name, host = "" }: Token): Array<string | undefined> => {
  const [, ofBundler] = /^BUNDLE_(\w+__\w+)$/.exec(name) ?? []
  return addressesIn(
    ofBundler === undefined
      ? host.includes("://")
        ? host
        : name
      : `//${ofBundler.replaceAll("___", "-").replaceAll("__", ".")}`
  )
}

export const registriesOf = (token: Token, all: ReadonlyArray<Settings>): Array<Registry> => {
  const { manager, host, mark } = token
  // Its other machines are no registries, and a script could read anything there.
  if (token.isOfNetrc)
    return all.flatMap(({ text, isPersons }) =>
      addressesIn(text).flatMap((each) => (each && readEndpoint(each).host === host ? { host: each, isPersons } : []))
    )
  const own = manager === undefined ? [] : ownAddress(token)
  if (own.length > 0) return own.flatMap((each) => (each === undefined ? [] : { host: each, isPersons: true }))
  // A project's file cannot ask for just any variable.
  const settings = all.filter((each) => (manager === undefined ? each.isPersons : each.manager === manager))
  const found =
    idsOf(token)
      .map((id) => besideId(id, settings))
      .find(({ length }) => length > 0) ?? []
  return found.length === 0 && manager === "npm" && mark !== undefined
    ? homesOf("NPM_TOKEN").map((home) => ({ host: home.host, isPersons: true }))
    : found.flatMap((each) => each ?? [])
}
