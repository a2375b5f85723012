/** The tools that download a program into a protected cache. Adding one takes a row here, and its cache in `INSTALLED`. */

import * as Path from "node:path"
import { cacheAt } from "../classify/guarded.js"
import { ancestry } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { textField } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { manifestAt, withoutRunner } from "../shell/installs.js"
import { routeTo } from "../workspace/allowList.js"

export interface Downloader {
  readonly cache: string
  readonly cacheOnMac?: string
  /** It moves the cache. */
  readonly variable: string
  /** Those that are no registry. */
  readonly hosts: ReadonlyArray<string>
  readonly command: RegExp
  /** The npm package whose install script downloads, and the settings that stop that. */
  readonly atInstall?: { readonly name: string; readonly unless: RegExp }
}

const COREPACK: Downloader = {
  cache: ".cache/node/corepack",
  variable: "COREPACK_HOME",
  hosts: [],
  command: /^corepack (install|prepare|use|up)( |$)/
}

const DOWNLOADERS: ReadonlyArray<Downloader> = [
  COREPACK,
  {
    cache: ".cache/puppeteer",
    variable: "PUPPETEER_CACHE_DIR",
    hosts: ["storage.googleapis.com"],
    command: /^puppeteer(@\S+)? browsers install( |$)/,
    atInstall: { name: "puppeteer", unless: /\bPUPPETEER_(SKIP_DOWNLOAD=(?!0|false|off)|EXECUTABLE_PATH=)\S/ }
  },
  {
    cache: ".cache/ms-playwright",
    cacheOnMac: "Library/Caches/ms-playwright",
    variable: "PLAYWRIGHT_BROWSERS_PATH",
    // The first sends a download on to either of the others.
    hosts: ["cdn.playwright.dev", "playwright.download.prss.microsoft.com", "storage.googleapis.com"],
    command: /^playwright(-core)?(@\S+)? install(?!.* --(dry-run|list))( |$)/
  },
  {
    cache: ".cache/Cypress",
    cacheOnMac: "Library/Caches/Cypress",
    variable: "CYPRESS_CACHE_FOLDER",
    hosts: ["download.cypress.io", "cdn.cypress.io"],
    command: /^cypress(@\S+)? install( |$)/,
    atInstall: { name: "cypress", unless: /\bCYPRESS_INSTALL_BINARY=0/ }
  }
]

export const cacheOf = ({ cache, cacheOnMac = cache, variable }: Downloader, machine: Machine): string => {
  const moved = machine.environment[variable]
  if (moved && Path.isAbsolute(moved)) return moved
  // Puppeteer heeds no XDG variable.
  return cache.endsWith("/puppeteer")
    ? Path.join(machine.userHome, cache)
    : cacheAt(machine.platform === "darwin" ? cacheOnMac : cache, machine)
}

/** The slash says that the cache is a folder, which has to be made if it is not there. */
export const downloadActions = (tool: Downloader, { machine, disk }: Surroundings): Array<Action> => {
  const cache = cacheOf(tool, machine)
  return [
    { kind: "write", path: `${routeTo(cache, disk)[0]?.real ?? cache}/`, isShared: true },
    ...tool.hosts.map((host): Action => ({ kind: "connect", to: { host, port: "443" }, isShared: true }))
  ]
}

/** Corepack stands in for pnpm and Yarn, and first fetches the version that the project names. */
const needsCorepack = (directory: string, name: string, around: Surroundings): boolean => {
  const { machine, disk } = around
  if (name !== "pnpm" && name !== "yarn") return false
  const [program] = (machine.environment.PATH ?? "")
    .split(Path.delimiter)
    .flatMap((folder) => routeTo(Path.join(folder, name), disk))
  if (!program?.real.includes("/corepack/")) return false
  const pinned = ancestry(directory)
    .map((folder) => textField(manifestAt(folder, around), "packageManager"))
    .find(Boolean)
  const [, manager, version = ""] = /^(\w+)@(\d[\w.-]*)/.exec(pinned ?? "") ?? []
  const versions = disk.names(Path.join(cacheOf(COREPACK, machine), "v1", name))
  return pinned === undefined ? versions.length === 0 : manager === name && !versions.includes(version)
}

/** The tools that these words are sure to make download. */
export const downloadersOf = (directory: string, line: string, around: Surroundings): Array<Downloader> => [
  ...DOWNLOADERS.filter(({ command }) => command.test(withoutRunner(line))),
  ...(needsCorepack(directory, line.replace(/ .*/s, ""), around) ? [COREPACK] : [])
]

/** pnpm runs a dependency's script only if its own settings name it, so its lock does not count. */
const NAMES_PACKAGES = ["package.json", "pnpm-workspace.yaml", "package-lock.json", "yarn.lock"]

/** The tools that an install is about to add. Each downloads, unless its cache has the version that it wants. */
export const downloadersOfInstall = (directory: string, command: string, around: Surroundings): Array<Downloader> => {
  const { machine, disk } = around
  const settings = [
    command,
    ...Object.entries(machine.environment).map(([name, value = ""]) => `${name}=${value}`),
    ...[directory, machine.userHome].map((folder) => disk.text(Path.join(folder, ".npmrc")))
  ].join("\n")
  if (/--ignore-scripts(?!=false)|ignore[-_]scripts *= *true|--(package-lock|lockfile)-only/i.test(settings)) return []
  return DOWNLOADERS.filter(({ atInstall }) => {
    if (atInstall === undefined || atInstall.unless.test(settings)) return false
    const { name } = atInstall
    const isInstalled =
      disk.exists(Path.join(directory, "node_modules", name)) ||
      disk.names(Path.join(directory, "node_modules/.pnpm")).some((each) => each.startsWith(`${name}@`))
    const inFile = new RegExp(`^ *(- )?['"]?(node_modules/)?${name}(@|['"]?:|['"]?$)|"${name}" *[:,\\]]`, "m")
    return (
      !isInstalled &&
      (new RegExp(` ${name}(@| |$)`).test(command) ||
        NAMES_PACKAGES.some((file) => inFile.test(disk.text(Path.join(directory, file)))))
    )
  })
}
