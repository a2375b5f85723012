/** Whether a call brings in more than its project holds. A remembered yes is only for what the project holds. */

import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { isMeant } from "../classify/gitConfig.js"
import { isClientsScratch } from "../classify/guarded.js"
import { endpointOf, isLocal, isLoopback } from "../classify/host.js"
import { isWithin, tidy } from "../classify/path.js"
import { remotesOfProject } from "../git/checkouts.js"
import type { LedgerError } from "../ledger/Error.js"
import type { View } from "../ledger/View.js"
import { type Action, type Contact, describeDestination, isContact, isOpaque } from "../model/Action.js"
import type { DiskFacts } from "../model/Facts.js"
import { type JournalRecord, threadsAfter } from "../model/Record.js"
import { isSecretFile } from "../policy/lists.js"
import { toolchainFolders } from "../workspace/allowList.js"
import { holdingsOf } from "../workspace/holdings.js"
import { lookAtFiles, type Sources } from "../workspace/lookUp.js"
import { realPaths } from "../workspace/places.js"
import { pathsOf } from "../workspace/toolchains.js"
import type { Case } from "./judge.js"
import { projectAt } from "./remembered.js"

/** Whether a conversation has a project, and has read nothing else. Only its first record is then on that thread. */
export const staysInProject = ({ head }: Pick<View, "head">): boolean => threadsAfter(head?.record)?.project === 0

const SYSTEM =
  /^\/((usr\/(local\/)?)?(s?bin|lib\w*|include|share|go)|opt\/homebrew\/(bin|lib|include|share|Cellar)|nix\/store|dev\/std\w+)(\/|$)/

/** Below the user's own folder: downloaded packages. */
const DOWNLOADED =
  "go/pkg/mod .cargo/registry .npm/_npx .bun/install .m2/repository .nuget/packages .pub-cache .cache/ms-playwright"

/** There too: the skills and plugins that a client loads, as often as not with no event. */
const SKILLS =
  /^\/\.(claude|codex|gemini|agents)\/(skills|plugins|commands|agents)(\/|$)|^\/\..*\/plugins\/.*\/skills\//

const TEMPORARY = ["/tmp", "/var/tmp", "/private/tmp", "/var/folders"]

const slashed = (path: string): string => path.replaceAll(Path.sep, "/")

/** Claude Code keeps a project's memory, and a conversation's long results, in a folder that is named after the directory. */
const isClientsNote = (path: string, { session, client, directory = "", project = "" }: JournalRecord): boolean => {
  const [, folder, name] = /\/\.claude\/projects\/([^/]+)\/([^/]+)/.exec(slashed(path)) ?? []
  return name === "memory"
    ? [directory, Path.dirname(project)].some((each) => each.replace(/[^a-z\d]/gi, "-") === folder)
    : `${client}-${name}` === session
}

/** What was in a shared folder before the conversation began is somebody else's work. */
const isOlder = (fs: FileSystem.FileSystem, path: string, { ts }: JournalRecord): Effect.Effect<boolean> =>
  Effect.match(fs.stat(path), {
    onFailure: () => false,
    onSuccess: ({ birthtime, mtime }) => {
      const made = Option.orElse(
        Option.filter(birthtime, (date) => date.getTime() > 0),
        () => mtime
      )
      return !Option.exists(made, (date) => date.getTime() >= Date.parse(ts))
    }
  })

const isVacant = (fs: FileSystem.FileSystem, folder: string): Effect.Effect<boolean> =>
  Effect.match(fs.readDirectory(folder), {
    onFailure: (error) => error._tag === "SystemError" && error.reason === "NotFound",
    onSuccess: (names) => names.length === 0
  })

interface Where {
  readonly sources: Sources
  readonly fs: FileSystem.FileSystem
  readonly opening: JournalRecord
}

const isOutside = ({ sources, fs, opening }: Where, path: string, showsContent: boolean): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const { userHome, environment } = sources.machine
    if (SYSTEM.test(path) || isClientsNote(path, opening)) return false
    const project = yield* projectAt(fs, path)
    if (project === opening.project) return false
    const [home = userHome] = yield* realPaths(sources, [userHome])
    const isInHome = isWithin(path, home)
    const machine = { userHome: home, environment }
    if ([...pathsOf(DOWNLOADED, machine), ...toolchainFolders(machine)].some((folder) => isWithin(path, folder)))
      return false
    if (isInHome && SKILLS.test(slashed(path.slice(home.length)))) return false
    const temporary = yield* realPaths(sources, [...TEMPORARY, environment.TMPDIR || environment.TEMP])
    const isShared =
      isClientsScratch(slashed(path)) ||
      temporary.some((folder) => isWithin(path, folder) && !(isInHome && isWithin(home, folder)))
    if (isShared) return (showsContent || project !== undefined) && (yield* isOlder(fs, project ?? path, opening))
    // A script's word such as /api/users only looks like a path.
    return showsContent || isInHome || (yield* Effect.orElseSucceed(fs.exists(path), () => true))
  })

const pathOutside = (where: Where, { call, facts }: Case, actions: ReadonlyArray<Action>) =>
  Effect.gen(function* () {
    const realOf = (path: string): string => facts.disk.symlinks?.[path] ?? tidy(path)
    const [start = "", cwd = start] = yield* Effect.map(
      where.sources.symlinks.resolve([where.opening.directory ?? "", ...(call.shell && call.cwd ? [call.cwd] : [])]),
      (paths) => paths.map((path) => path ?? undefined)
    )
    // A checkout that the call makes gets its content from what the call's other actions name, unless it has some already.
    const made = yield* Effect.filter(
      actions.flatMap((action) => ("makes" in action && action.makes === "checkout" ? realOf(action.path) : [])),
      (folder) => isVacant(where.fs, folder)
    )
    const used = actions.flatMap((action): Array<readonly [string, boolean]> => {
      if (action.kind === "copy") return [[realOf(action.from), true]]
      if (action.kind === "list") return [[realOf(action.path), false]]
      return action.kind === "read" || action.kind === "search" ? [[realOf(action.path), true]] : []
    })
    const found = yield* Effect.findFirst([[cwd, false] as const, ...used], ([path, showsContent]) =>
      [start, ...made].some((folder) => isWithin(path, folder))
        ? Effect.succeed(false)
        : isOutside(where, path, showsContent)
    )
    return Option.getOrUndefined(found)?.[0]
  })

/** Whether the answer may be private, and not the project's. git, gh and ssh ask with the person's credentials. */
const answersFromOutside = ({ fs, opening }: Where, disk: DiskFacts, contact: Contact, isOfScript: boolean) =>
  Effect.gen(function* () {
    const { kind, to, within, isShared } = contact
    const isOwn = (repository: string): boolean => opening.remotes?.includes(repository) === true
    const isOthers = (place: string): boolean => (disk.servers?.[place] ?? "other") === "other"
    if ("socket" in to) return isOthers(to.socket)
    if ("host" in to)
      return isLoopback(to.host)
        ? isOthers(endpointOf(to.host, to.port))
        : isLocal(to.host) || (kind === "connect" && !isShared && !isOfScript)
    if ("repository" in to) return !isOwn(to.repository)
    if ("directory" in to)
      return Object.entries(disk.remotes?.[to.directory] ?? {}).some(
        ([name, remotes]) => isMeant(to.remote, name) && remotes.some(({ original }) => !original)
      )
    if (to.service !== "GitHub") return to.service === "anyone" || to.service === "the client's vendor"
    if (within === undefined) return true
    const shown = yield* Effect.forEach(within, (each) =>
      Path.isAbsolute(each) ? remotesOfProject(fs, each) : Effect.succeed([each])
    )
    return !shown.flat().every(isOwn)
  })

/** Seatbelt cannot put a stand-in in a file's place, so a script there reads the project's own secrets. */
const hasRealSecrets = ({ sources, opening }: Where, { policy, call, facts: { directories } }: Case) =>
  Effect.gen(function* () {
    const roots = yield* realPaths(sources, [opening.directory, Path.dirname(opening.project ?? "")])
    const question = { policy, call, directories, protectedPaths: [] }
    return yield* Effect.exists(roots, (root) =>
      Effect.gen(function* () {
        const paths = yield* holdingsOf(sources, question, root, { hidden: true }, true)
        const facts = { directories, disk: yield* lookAtFiles(sources, paths) }
        return paths.some((path) => path === root || isSecretFile(path, { policy, facts }))
      })
    )
  })

/** How a built-in call's actions leave the project, if they do, in words that follow "it". */
export const leavesProject = (
  sources: Sources,
  opening: JournalRecord,
  found: Case
): Effect.Effect<string | undefined, LedgerError> =>
  Effect.gen(function* () {
    const [{ fs, machine }, { actions = [], tool }] = [sources, found.call]
    if (fs === undefined) return "used files that cannot be looked at"
    const where = { sources, fs, opening }
    const path = yield* pathOutside(where, found, actions)
    if (path !== undefined) return `read ${path}`
    for (const action of actions) if (action.kind === "receive") return `read ${action.what}`
    for (const contact of actions.filter(isContact))
      if (yield* answersFromOutside(where, found.facts.disk, contact, tool === "connect"))
        return `read from ${contact.within?.join(" and ") ?? describeDestination(contact.to)}`
    return machine.platform === "darwin" && actions.some(isOpaque) && (yield* hasRealSecrets(where, found))
      ? "ran code that could see the project's secrets"
      : undefined
  })
