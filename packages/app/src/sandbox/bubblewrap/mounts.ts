/** What a confined command may change, and what it cannot see. Everything else is there, read-only. */

import * as Path from "node:path"
import { ownSettings } from "../../classify/hookSettings.js"
import { isWithin } from "../../classify/path.js"
import { inPackage, type Machine } from "../../model/Machine.js"
import type { Places } from "../Sandbox.js"

type Access = "write" | "read" | "hide"

/** What the mounts depend on, besides the job. */
export interface Survey {
  readonly machine: Machine
  readonly home: string
  /** The names in the user's own folder. */
  readonly userFiles: ReadonlyArray<string>
  /** The text of /proc/net/unix. */
  readonly socketTable: string
  /** Where a path really is, if it exists. */
  readonly find: (path: string) => { readonly real: string; readonly isSocket: boolean } | undefined
}

/** Where tools keep what they can fetch or build again. */
const CACHES =
  `.cache .npm .pnpm-store .local/share/pnpm/store .local/state/pnpm .yarn/berry .bun/install/cache .cargo/registry .cargo/git
  .cargo/.package-cache go/pkg .m2/repository .gradle/caches .nuget/packages .pub-cache .local/state/mise .config/go/telemetry`.split(
    /\s+/
  )
const INSTRUCTING = [
  ".mcp.json",
  ".vscode",
  ".cursor",
  ".agents",
  ".envrc",
  ".github/workflows",
  "CLAUDE.md",
  "CLAUDE.local.md",
  "AGENTS.md",
  "GEMINI.md"
]
const START_UP =
  ".bashrc .bash_profile .bash_login .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .gitconfig .config/fish .claude.json".split(
    " "
  )
/** Daemons listen here: Docker, systemd, D-Bus and the name resolvers. */
const DAEMONS = ["/run", "/var/run", "/var/snap", "/nix/var/nix/daemon-socket"]

/** A read-only mount does not stop a connection, so every socket that is open now is covered. */
const openSockets = (table: string): Array<string> =>
  table.split("\n").flatMap((line) => /^(?:\S+\s+){7}(\/.*)$/.exec(line)?.[1] ?? [])

export const mountArguments = (
  { projects, repositories, clients, blobs, policies, sockets }: Places,
  { machine, home, userFiles, socketTable, find }: Survey
): Array<string> => {
  const { environment, userHome } = machine
  const socketPaths = new Set<string>()
  const real = (path: string | undefined): string | undefined => {
    const found = path !== undefined && Path.isAbsolute(path) ? find(path) : undefined
    if (found?.isSocket) socketPaths.add(found.real)
    return found?.real
  }
  const isSocket = (path: string): boolean => socketPaths.has(path)
  const user = real(userHome) ?? userHome
  const access = new Map<string, Access>()
  const set = (paths: ReadonlyArray<string | undefined>, to: Access): void => {
    for (const path of paths.map(real)) if (path !== undefined && path !== "/") access.set(path, to)
  }
  const within = (folders: ReadonlyArray<string>, names: ReadonlyArray<string>): Array<string> =>
    folders.flatMap((folder) => names.map((name) => Path.join(folder, name)))

  set([...DAEMONS, environment.XDG_RUNTIME_DIR], "hide")
  set(
    [
      "/tmp",
      "/var/tmp",
      environment.TMPDIR || environment.TMP || environment.TEMP,
      environment.CLAUDE_CODE_TMPDIR,
      ...within([user], CACHES),
      ...projects,
      ...repositories
    ],
    "write"
  )
  // The user's own folder holds their start-up files, so a project there may change only what is in plain sight.
  if (projects.some((project) => isWithin(user, real(project) ?? project)))
    set(
      within(
        [user],
        userFiles.filter((name) => !/^(\.|bin$)/.test(name))
      ),
      "write"
    )
  for (const project of projects) if (isWithin(user, real(project) ?? project)) access.delete(real(project) ?? project)
  set(
    [
      user,
      ...within([user], START_UP),
      ...clients.map(({ folder }) => folder),
      ...ownSettings(clients),
      ...policies,
      inPackage(machine, "dist"),
      machine.node
    ],
    "read"
  )
  set(
    [
      ...within(projects, [...clients.map(({ folderName }) => folderName), ...INSTRUCTING]),
      ...within(repositories, ["config", "hooks"])
    ],
    "read"
  )
  set([...within(projects, [".claude/worktrees"])], "write")
  set(["/run/current-system", "/run/opengl-driver", ...sockets], "read")
  set([home, blobs], "hide")

  const above = (path: string): Access => {
    const parent = Path.dirname(path)
    return parent === path ? "read" : (access.get(parent) ?? above(parent))
  }
  const daemons = [
    ...openSockets(socketTable),
    environment.DOCKER_HOST?.replace(/^unix:\/\//, ""),
    environment.SSH_AUTH_SOCK,
    Path.join(user, ".docker/run/docker.sock")
  ]
  for (const path of daemons.map(real))
    if (path !== undefined && !access.has(path) && above(path) !== "hide" && isSocket(path)) access.set(path, "hide")
  // A mount point cannot be renamed. Without these, a folder above a guarded file could be moved away and made anew.
  for (const [path, mode] of Array.from(access))
    for (
      let folder = Path.dirname(path);
      mode !== "write" && !isSocket(path) && folder !== "/";
      folder = Path.dirname(folder)
    )
      if (!access.has(folder) && above(folder) === "write") access.set(folder, "write")

  const mounts = [...access]
    .filter(([path, mode]) => mode !== "hide" || above(path) !== "hide")
    .sort(([a], [b]) => a.length - b.length)
  return [
    "--ro-bind",
    "/",
    "/",
    ...mounts.flatMap(([path, mode]) => {
      if (mode !== "hide") return [mode === "write" ? "--bind" : "--ro-bind", path, path]
      return isSocket(path) ? ["--ro-bind", "/dev/null", path] : ["--tmpfs", path]
    }),
    // So that a write to the home fails, and does not seem to work.
    ...(access.get(real(home) ?? "") === "hide" && above(real(home) ?? "") !== "hide"
      ? ["--remount-ro", real(home) ?? home]
      : [])
  ]
}
