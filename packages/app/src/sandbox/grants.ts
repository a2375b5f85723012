/** What one program's sandbox has beyond the base. The reader only grants, so a mistake of its takes nothing away. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isMeant, lastValue, remotesIn, type Setting, startingCode, withReadOnlyStore } from "../classify/gitConfig.js"
import { endpointOf, GITHUB_HOSTS, isGitHub, isLoopback, REGISTRY_HOSTS } from "../classify/host.js"
import { knownHost } from "../classify/knownHosts.js"
import { expandHome } from "../classify/path.js"
import { isManager } from "../classify/registries.js"
import { hostOfRepository } from "../classify/repository.js"
import { checkoutAt, hooksOf, personalConfig, withIncludes } from "../git/checkouts.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { type Action, type Contact, type Destination, isChange, isContact } from "../model/Action.js"
import type { Doings } from "../shell/Findings.js"
import type { Use } from "../workspace/credentials.js"

export interface Grants {
  /** With a port where only that one is meant. "*" is any host. */
  readonly hosts: ReadonlyArray<string>
  /** Those among them to which it was allowed more than a download. */
  readonly sendsTo: ReadonlyArray<string>
  /** The files and folders that it was judged to read or list, as the command writes them. */
  readonly reads: ReadonlyArray<string>
  /** The person's keys, and the other files that their settings for git and ssh name. */
  readonly keys: ReadonlyArray<string>
  /** Paths that it may make or change, wherever they are. */
  readonly writes: ReadonlyArray<string>
  /** The same for code that is not known, which gets nothing of the folder around each. */
  readonly narrowWrites: ReadonlyArray<string>
  /** Paths that it may take away, with all that is below them. */
  readonly removes: ReadonlyArray<string>
  /** At and below these it finds the real credentials. */
  readonly secrets: ReadonlyArray<string>
  /** The same for what it only writes, unless the write can go to the stand-in file. */
  readonly secretWrites: ReadonlyArray<string>
  readonly uses: ReadonlyArray<Use>
  /** The git folders whose config it may write. */
  readonly configs: ReadonlyArray<string>
  /** The work trees whose protected files it may change. */
  readonly trees: ReadonlyArray<string>
  /** The work trees that git has to see as they are. */
  readonly checkouts: ReadonlyArray<string>
  /** The hooks that git may start. */
  readonly hooks: ReadonlyArray<string>
  /** The person's settings by which git starts a program, which gets none of these grants either. */
  readonly helpers: ReadonlyArray<Setting>
  /** The settings that take the place of git's credential helpers. */
  readonly logins: ReadonlyArray<Setting>
}

export const NO_GRANTS: Grants = {
  hosts: [],
  sendsTo: [],
  reads: [],
  keys: [],
  writes: [],
  narrowWrites: [],
  removes: [],
  secrets: [],
  secretWrites: [],
  uses: [],
  configs: [],
  trees: [],
  checkouts: [],
  hooks: [],
  helpers: [],
  logins: []
}

export const isPlain = ({ actions }: { readonly actions: ReadonlyArray<Action> }): boolean =>
  !actions.some(({ kind }) => kind === "opaque")

/** Whether each program is a known one, though not all that it touches may be. */
export const isKnown = ({ actions }: { readonly actions: ReadonlyArray<Action> }): boolean =>
  actions.every((action) => action.kind !== "opaque" || action.cause === "unbounded")

/** Whether it gets the paths that it reads. git is not plain where it uses a repository on this machine, and needs that one. */
export const getsReads = (doings: Doings): boolean =>
  isPlain(doings) || (isKnown(doings) && [...doings.programs].every((name) => name === "git"))

/** The paths that an action needs to find. */
export const readBy = (action: Action): Array<string> => {
  if (action.kind === "copy") return [action.from]
  if (action.kind === "read" || action.kind === "search" || action.kind === "list") return [action.path]
  return []
}

/** The actions from which grants follow, and which must therefore be allowed. An opaque program has few of them. */
export const grantable = ({ actions }: Doings): Array<Action> => {
  const causes = actions.flatMap((action) => (action.kind === "opaque" ? [action.cause] : []))
  return actions.filter((action) => {
    if (action.kind === "escape" || action.kind === "forbidden") return true
    if (isChange(action)) return causes.length === 0 || action.kind !== "remove"
    if (!isContact(action)) return false
    return "service" in action.to && causes.includes("unknown")
      ? !causes.includes("steered")
      : causes.every((cause) => cause === "unbounded")
  })
}

/** The hosts that the person's ssh config gives for a short name. */
const realNames = (config: string, alias: string): Array<string> =>
  config
    .split(/^\s*Host\s+/im)
    .filter((block) => block.split("\n", 1)[0]?.trim().split(/\s+/).includes(alias))
    .flatMap((block) => /^\s*HostName[\s=]+([\w.-]+)/im.exec(block)?.[1]?.toLowerCase() ?? [])

const SSH_FILES = /^\s*(?:IdentityFile|CertificateFile|UserKnownHostsFile|Include)[\s=]+"?([^"\n]*[^"\s])/gim

/** The files that the person's ssh config names. A pattern stands for its folder. */
const sshFiles = (config: string, userHome: string): Array<string> =>
  [...config.matchAll(SSH_FILES)].map(([, name = ""]) =>
    Path.resolve(userHome, ".ssh", expandHome(name.replace(/^%d/, "~"), userHome).replace(/\/[^/]*\*.*/, ""))
  )

const GIT_KEYS = /^(user\.signingkey|http\.(.*\.)?(sslcert|sslkey|cookiefile))$/

/** The repositories that a remote's name stands for. One on this machine is its path. */
const repositoriesAt = (fs: FileSystem.FileSystem, to: Destination): Effect.Effect<Array<string>> =>
  "directory" in to
    ? Effect.map(checkoutAt(fs, to.directory), (checkout) =>
        [...(checkout === undefined ? [] : remotesIn(checkout.settings, checkout.root))].flatMap(
          ([name, repositories]) => (isMeant(to.remote, name) ? repositories : [])
        )
      )
    : Effect.succeed([])

const hostsOf = (fs: FileSystem.FileSystem, to: Destination): Effect.Effect<ReadonlyArray<string>> => {
  if ("socket" in to)
    return Effect.map(
      Effect.orElseSucceed(fs.realPath(to.socket), () => to.socket),
      (real) => [real]
    )
  if ("host" in to) return Effect.succeed([isLoopback(to.host) ? endpointOf(to.host, to.port) : to.host])
  if ("repository" in to) return Effect.succeed([hostOfRepository(to.repository)])
  if ("service" in to)
    return Effect.succeed(
      {
        GitHub: GITHUB_HOSTS,
        "a package registry": REGISTRY_HOSTS,
        anyone: ["*"],
        "a web search": [],
        "the client's vendor": []
      }[to.service]
    )
  return Effect.map(repositoriesAt(fs, to), (repositories) => repositories.map(hostOfRepository))
}

/** A fetch from most hosts was judged as sending to them, and one from a registry or GitHub as reading. */
const maySend = ({ kind, to, isShared }: Contact): boolean =>
  !isShared &&
  (kind !== "fetch" ||
    ("host" in to && knownHost(to.host) === undefined) ||
    ("service" in to && to.service === "anyone"))

/** `actions` are those of the program's that are allowed. Paths are as the command writes them. */
export const grantsFor = (
  doings: Doings,
  actions: ReadonlyArray<Action>
): Effect.Effect<Grants, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, { userHome, platform }] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const named = (yield* Effect.forEach(actions.filter(isContact), ({ to }) => hostsOf(fs, to))).flat()
    const remotes = yield* Effect.forEach(actions.filter(isContact), ({ to }) => repositoriesAt(fs, to))
    const local = remotes.flat().filter((repository) => Path.isAbsolute(repository))
    const ssh =
      named.length + doings.needs.size === 0
        ? ""
        : yield* lookAround(({ disk }) => disk.text(Path.join(userHome, ".ssh/config")))
    const hosts = named
      .flatMap((host) => [host, ...realNames(ssh, host)])
      .flatMap((host) => (isGitHub(host) ? GITHUB_HOSTS : host))
    const changes = actions.filter(isChange)
    const written = changes.filter(({ kind }) => kind !== "remove").map(({ path }) => path)
    const isAlone = [...doings.programs].filter((name) => !/^(env|timeout|time|nice)$/.test(name)).length === 1
    // A package manager's token is lent. Only where no file can be replaced does it need its real settings.
    const uses = [...doings.needs].flatMap((need): Array<Use> =>
      need !== "processes" && (isManager(need) ? isAlone && platform !== "linux" : isPlain(doings)) ? [need] : []
    )
    const grants = {
      ...NO_GRANTS,
      hosts: [...new Set(hosts)],
      sendsTo: (yield* Effect.forEach(actions.filter(isContact).filter(maySend), ({ to }) => hostsOf(fs, to))).flat(),
      uses,
      reads: getsReads(doings)
        ? [...doings.actions.flatMap(readBy), ...local, ...doings.git.map(({ directory }) => directory)]
        : [],
      keys: uses.some((use) => /^(git|gh|ssh)$/.test(use)) ? sshFiles(ssh, userHome) : [],
      writes: isKnown(doings) ? written : [],
      narrowWrites: isKnown(doings) ? [] : written,
      removes: changes.filter(({ kind }) => kind === "remove").map(({ path }) => path),
      secrets: (isPlain(doings) ? changes : []).flatMap((change) =>
        change.kind === "copy"
          ? change.isFiltered
            ? []
            : [change.from, change.path]
          : change.kind === "remove"
            ? change.path
            : []
      ),
      secretWrites: isPlain(doings) ? written : []
    }
    const git = {
      configs: new Set<string>(),
      trees: new Set<string>(),
      checkouts: new Set<string>(),
      hooks: new Set<string>(),
      helpers: new Map<string, string>()
    }
    for (const use of isPlain(doings) ? doings.git : []) {
      const checkout = yield* checkoutAt(fs, use.directory)
      if (checkout === undefined && !uses.includes("git")) continue
      // A clone has no repository yet, and still has the person's config.
      const root = use.directory
      const config = yield* personalConfig(fs, checkout ?? { root, own: root, common: root, settings: [] })
      const personal = config.settings
      if (uses.includes("git")) grants.logins = withReadOnlyStore([...personal, ...(checkout?.settings ?? [])])
      if (checkout === undefined) continue
      for (const [name, line] of startingCode(personal)) git.helpers.set(name, line)
      const settings = use.signs === "by config" ? [...personal, ...withIncludes(checkout, config)] : []
      const key = use.command === "tag" ? "tag.gpgsign" : "commit.gpgsign"
      if (use.signs === "surely" || /^(true|yes|on|1)$/i.test(lastValue(settings, key) ?? "")) uses.push("signing")
      for (const [name, value] of uses.length > 0 ? personal : [])
        if (GIT_KEYS.test(name))
          grants.keys.push(...["", ".pub"].map((end) => expandHome(value, userHome).replace(/\.pub$/, "") + end))
      git.checkouts.add(checkout.root)
      grants.reads.push(checkout.root)
      if (use.writesConfig) git.configs.add(checkout.common)
      if (use.sources !== undefined || use.removes) git.trees.add(checkout.root)
      if (use.removes) grants.secrets.push(checkout.root)
      for (const hook of yield* hooksOf(fs, checkout)) git.hooks.add(hook)
    }
    return {
      ...grants,
      configs: [...git.configs],
      trees: [...git.trees],
      checkouts: [...git.checkouts],
      hooks: [...git.hooks],
      helpers: [...git.helpers]
    }
  })
