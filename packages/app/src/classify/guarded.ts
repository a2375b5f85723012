/** The one table of protected files, on which a client, git or a shell acts by itself. The gate and the sandbox both use it. */

import * as Path from "node:path"
import type { HookSettings } from "../model/HookSettings.js"
import type { Machine, System } from "../model/Machine.js"
import { inside, named } from "./files.js"
import { isWithin } from "./path.js"

const FOLDER = inside(
  String.raw`\.(claude|cursor|vscode|gemini|codex|copilot|opencode|agents)|\.git/(modules/.*/)?hooks`,
  String.raw`\.github/(hooks|copilot|agents|skills|prompts)`,
  String.raw`\.config/(git|gh|opencode|fish|autostart|systemd|environment\.d)|Library/Launch(Agents|Daemons)|Start Menu/Programs/Startup`
)
const FILE = named(
  String.raw`\.git|\.git/((modules|worktrees)/.*/)?(config|config\.worktree|commondir)`,
  String.raw`\.(gitconfig|curlrc|wgetrc|ripgreprc)|\.ssh(/(config|rc|authorized_keys))?`,
  String.raw`\.(bashrc|bash_(profile|login|logout|aliases)|profile|zshrc|zshenv|zprofile|zlogin|t?cshrc|kshrc)|[^/]*profile\.ps1`,
  String.raw`\.?mcp\.json|\.claude\.json|claude_desktop_config\.json|Code( - Insiders)?/User/settings\.json`,
  String.raw`opencode\.jsonc?`
)
/** What lies in a client's folder of a project, and is no more than text for the model or a file that the person starts. */
export const ORDINARY: ReadonlyArray<string> =
  ".claude/rules .claude/CLAUDE.md .cursor/rules .vscode/launch.json .vscode/extensions.json".split(" ")
const IS_ORDINARY = inside(
  ...ORDINARY.map((name) => name.replaceAll(".", "\\.")),
  String.raw`\.claude/projects/[^/]+/memory`
)
/** What a client keeps in its folder for the agent to work in. */
const SCRATCH =
  /\/\.(claude|codex|cursor|gemini|copilot|(local\/share\/)?opencode)\/(worktrees\/[^/]+|(tmp\/[^/]+\/([^/]+\/)?)?plans|todos|tmp|session-state\/[^/]+\/(plan\.md|files))(?=\/|$)/gi

export const isClientsScratch = (path: string): boolean => path.search(SCRATCH) >= 0

/** Whether it is in the memory that Claude Code keeps for one of these projects. */
export const isMemoryOf = (path: string, projects: ReadonlyArray<string>): boolean =>
  projects.some((project) => `${path}/`.includes(`/projects/${project.replace(/[^a-z\d]/gi, "-")}/memory/`))

export const isGuardedName = (full: string, { userHome }: System): boolean => {
  const path = full.replace(SCRATCH, "")
  return (
    (FOLDER.test(path) && !IS_ORDINARY.test(path)) ||
    FILE.test(path) ||
    /^\/(private\/)?(etc|var\/spool\/cron|usr\/(local\/)?s?bin|s?bin|opt\/homebrew\/bin)(\/|$)/.test(path) ||
    (path.startsWith(userHome) && /^\/(\.config|\.local|(\.local\/)?bin(\/.*)?)$/.test(path.slice(userHome.length)))
  )
}

/** A link in the place of a folder such as `.github` brings whatever lies below its target. */
export const isGuardedLink = (path: string, system: System): boolean =>
  isGuardedName(path, system) || isGuardedName(`${path}/hooks`, system)

/** Where projects keep the scripts that git's hooks run, from the top of a repository. */
export const HOOK_SCRIPT_PLACES: ReadonlyArray<string> =
  ".husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml".split(" ")

const RUNS_LATER = inside(
  String.raw`\.githooks|\.husky|\.github/(workflows|instructions)|\.(pre-commit-config\.yaml|envrc|cursorrules)|copilot-instructions\.md`
)
/** In capitals only, since a project's own `docs/agents.md` instructs nobody. */
const INSTRUCTIONS = /\/(CLAUDE|AGENTS|GEMINI)(\.local|\.override)?\.md$/

/** Ordinary files to a coding agent, whose later conversations are guarded from their first call. Other agents' are not. */
export const runsOrInstructs = (full: string, { platform }: System): boolean => {
  const path = full.replace(SCRATCH, "")
  return (
    RUNS_LATER.test(path) ||
    IS_ORDINARY.test(path) ||
    INSTRUCTIONS.test(platform === "linux" ? path : path.toUpperCase().replace(/\.(LOCAL\.|OVERRIDE\.)?MD$/, ".md"))
  )
}

/** What one yes covers: the file, or the whole skill that it is a part of. */
export const guardedUnit = (path: string): string => /^.*\/\.\w+\/skills\/[^/]+(?=\/)/.exec(path)?.[0] ?? path

const START_UP =
  ".bashrc .bash_profile .bash_login .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .gitconfig .curlrc"

/** The lists of servers that a client starts, outside any sandbox. */
const AT_THE_TOP = ".mcp.json .cursor/mcp.json .vscode/mcp.json opencode.json opencode.jsonc".split(" ")

/** The files that act as soon as they exist, or when the client next starts. */
export const actingAtOnce = (
  { projects, repositories, userHome }: Pick<Places, "projects" | "repositories" | "userHome">,
  clients: ReadonlyArray<HookSettings>
): Array<string> => [
  ...START_UP.split(" ").map((name) => Path.join(userHome, name)),
  ...repositories.map((folder) => Path.join(folder, "commondir")),
  ...projects.flatMap((project) =>
    [...clients.flatMap(({ projectFiles }) => projectFiles), ...AT_THE_TOP].map((file) => Path.join(project, file))
  )
]

const names = (text: string): ReadonlyArray<string> => text.split(/\s+/)

/** Unlike `.cache`, this folder holds every application's mail, pages and documents, so only these are shown. */
const MAC_CACHES =
  names(`bun checkpoint-nodejs composer Coursier deno go-build golangci-lint mise node-gyp pip prisma-nodejs
  pypoetry turbo typescript Yarn`).map((name) => `Library/Caches/${name}`)

/** Below the user's own folder: where tools keep what they can fetch or build again. */
export const CACHES =
  names(`.cache .npm .pnpm-store .local/share/pnpm/store .local/state/pnpm .yarn/berry .bun/install/cache
  .cargo/registry .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate go/pkg .config/go/telemetry .m2/repository .m2/wrapper
  .gradle/caches .gradle/wrapper .gradle/daemon .gradle/native .gradle/.tmp .gradle/notifications .gradle/workers .nuget/packages
  .pub-cache Library/pnpm/store`).concat(MAC_CACHES)

const MOVED_BY = {
  ".cache": "XDG_CACHE_HOME",
  ".cargo": "CARGO_HOME",
  go: "GOPATH",
  ".gradle": "GRADLE_USER_HOME",
  ".npm": "npm_config_cache"
}

/** Where one of those is, unless a variable moves its tool's folder. */
export const cacheAt = (name: string, { userHome, environment }: Pick<Machine, "userHome" | "environment">): string => {
  const [top = "", ...rest] = name.split("/")
  const moved = environment[Object.entries(MOVED_BY).find(([folder]) => folder === top)?.[1] ?? ""]
  return Path.join(moved && Path.isAbsolute(moved) ? moved : Path.join(userHome, top), ...rest)
}

/** Programs are started from these, so the sandboxes have their own in their place. */
export const PROGRAM_CACHES = names(".npm/_npx .cache/pnpm/dlx .cache/uv .cache/pipx .cache/pre-commit")

/** These hold programs too, which are too large to fetch again. */
export const INSTALLED = names(".cache/ms-playwright .cache/puppeteer .cache/Cypress .cache/node/corepack")

/** Real paths. */
export interface Places {
  /** The folders where the work is done. */
  readonly projects: ReadonlyArray<string>
  /** The folders that hold their repositories' config and hooks. */
  readonly repositories: ReadonlyArray<string>
  /** Temporary folders. */
  readonly temporary: ReadonlyArray<string>
  /** Caches, and what the policy adds. */
  readonly others: ReadonlyArray<string>
  /** What is protected by where it is, and not by its name: the PATH outside the projects, git's hooks, and what a protected link leads to. */
  readonly guarded: ReadonlyArray<string>
  /** The projects that the conversation has made itself, in which no client runs. */
  readonly made?: ReadonlyArray<string> | undefined
  readonly userHome: string
}

/** The user's own folder holds their start-up files. So a place that holds it gives only what is in plain sight there. */
export const isWritablePlace = (path: string, places: Places): boolean => {
  const { projects, repositories, temporary, others, guarded, userHome } = places
  const isInSight = /^\/(?!\.|bin(\/|$))./.test(path.slice(userHome.length))
  const gives = (place: string): boolean =>
    isWithin(path, place) &&
    (!isWithin(userHome, place) || !isWithin(path, userHome) || (isInSight && projects.includes(place)))
  return (
    !guarded.some((place) => isWithin(path, place)) && [projects, repositories, temporary, others].flat().some(gives)
  )
}

/** Whether a checkout there may be worked in. One in a hidden folder of the user's holds settings or installed programs. */
export const mayBeProject = (folder: string, system: System): boolean =>
  !isWithin(system.userHome, folder) &&
  !isGuardedName(`${folder}/x`, system) &&
  (!folder.startsWith(`${system.userHome}/.`) || folder.includes("/worktrees/")) &&
  !/^\/(usr|opt|nix|snap|home\/linuxbrew)\//.test(folder)
