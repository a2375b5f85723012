/** Looks up the facts that a decision needs. It runs before the session's lock is taken. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Label } from "highwater/state"
import { holdsCredential, isCredential, needsLook } from "../classify/files.js"
import { remotesIn } from "../classify/gitConfig.js"
import { absolutePaths, comparablePath, isWithin, shareOf, spellings, tidy } from "../classify/path.js"
import { checkoutAt } from "../git/checkouts.js"
import { UNTRACEABLE } from "../host/followLinks.js"
import type { Symlinks } from "../host/Symlinks.js"
import type { LedgerError } from "../ledger/Error.js"
import { type Action, isChange, isOpaque, pathsIn } from "../model/Action.js"
import { argumentTexts } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import type { DiskFacts, Facts, GitRemote, Opening } from "../model/Facts.js"
import { forEachValue, textsIn } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { allRules, pathArguments } from "../policy/matchRules.js"
import type { Policy } from "../policy/Policy.js"
import { makeInspector, needsCover } from "./credentialFiles.js"
import type { FileLabels } from "./fileLabels.js"
import { holdingsOf } from "./holdings.js"
import { localPlacesIn, serversAt } from "./localServers.js"
import { outsidePlaces } from "./places.js"
import { MAY_BE_PROTECTED, mayReach, PROTECTED } from "./protectedPaths.js"

export interface Sources {
  readonly symlinks: Symlinks
  readonly labels: FileLabels
  readonly machine: Machine
  /** Without one, a file is judged by its name alone. */
  readonly fs: FileSystem.FileSystem | undefined
  /** highwater's own, if it has one on this machine. */
  readonly home?: string | undefined
}

export interface Question {
  readonly policy: Policy
  readonly call: Call
  readonly carries?: Call | undefined
  readonly directories: ReadonlyArray<string>
  /** What no call may name, from `bothForms`. */
  readonly protectedPaths: ReadonlyArray<string>
  readonly opening?: Effect.Effect<Opening | undefined, LedgerError> | undefined
  /** The loopback ports that the session's own confined commands serve. */
  readonly ownPorts?: Effect.Effect<ReadonlyArray<number>> | undefined
}

const LONGEST_LOOK = 1024 * 1024
const DIRECTORY_ARGUMENT = /^(cwd|workdir|working_?dir(ectory)?)$/i

/** A server may take its working directory from an argument at any depth, as Playwright does from `_meta.cwd`. */
export const directoriesFor = (call: Call, given: ReadonlyArray<string>, machine: Machine): Array<string> => {
  const cwd = call.cwd ?? machine.cwd
  const directories = new Set([cwd, ...given])
  if (call.actions === undefined)
    forEachValue(call.arguments, (value, key) => {
      if (typeof value === "string" && key !== undefined && DIRECTORY_ARGUMENT.test(key) && directories.size < 256)
        for (const path of absolutePaths(value, [cwd, ...given], machine))
          if (shareOf(path, machine.platform) === undefined) directories.add(tidy(path))
    })
  return [...directories]
}

const look = (fs: FileSystem.FileSystem, path: string): Effect.Effect<boolean | undefined> =>
  Effect.flatMap(fs.stat(path), ({ type, size }) =>
    type === "File" && size <= LONGEST_LOOK
      ? Effect.map(fs.readFileString(path), (content) => holdsCredential(path, content))
      : Effect.succeed(undefined)
  ).pipe(Effect.orElseSucceed(() => undefined))

/** The labels and the forms of these files. */
export const lookAtFiles: (sources: Sources, paths: ReadonlyArray<string>) => Effect.Effect<DiskFacts, LedgerError> =
  Effect.fnUntraced(function* ({ labels: known, fs }, paths) {
    if (paths.length === 0) return {}
    const stored = yield* known.read
    let labels: Record<string, Label> | undefined
    let looked: Record<string, boolean> | undefined
    for (const path of paths) {
      const label = stored.at(path)
      if (label !== undefined) (labels ??= {})[path] = label
      const holds = fs !== undefined && needsLook(path) ? yield* look(fs, path) : undefined
      if (holds !== undefined) (looked ??= {})[path] = holds
    }
    return { labels, holdsCredential: looked }
  })

/** For a coding agent's own tools, a credential file with nothing to replace is no secret, and nor is a tracked fixture. */
export const lookInside = (
  { fs }: Sources,
  policy: Policy,
  paths: ReadonlyArray<string>
): Effect.Effect<DiskFacts["holdsCredential"]> =>
  Effect.gen(function* () {
    const named = paths.filter((path) => isCredential(path) && !isCredential(`${Path.dirname(path)}/x`))
    if (fs === undefined || named.length === 0) return undefined
    const { inspect } = yield* makeInspector(fs, policy)
    const found = yield* Effect.forEach(named, (path) =>
      Effect.gen(function* () {
        const real = yield* Effect.orElseSucceed(fs.realPath(path), () => path)
        // What /proc shows depends on who reads it.
        const file = real.startsWith("/proc/") ? "unread" : yield* inspect(path, real, false)
        return typeof file === "object" ? [[path, needsCover(file)] as const] : []
      })
    )
    return Object.fromEntries(found.flat())
  })

/**
 * git fails where there is no repository, so it is enough to judge the call by the project's own remotes. That does not
 * hold if the call could put a repository there first.
 */
const remotesAt = (
  fs: FileSystem.FileSystem,
  { directory, remote = "any" }: { readonly directory: string; readonly remote?: string | undefined },
  originals: ReadonlyArray<string>,
  actions: ReadonlyArray<Action>
) =>
  Effect.map(checkoutAt(fs, directory), (checkout) => {
    const mayMakeOne = actions.some(
      (action) => isOpaque(action) || (isChange(action) && action.kind !== "remove" && !("makes" in action))
    )
    const found =
      checkout === undefined
        ? mayMakeOne
          ? []
          : [[remote, originals] as const]
        : [...remotesIn(checkout.settings, checkout.root)]
    return Object.fromEntries(
      found.map(([name, repositories]) => [
        name,
        repositories.map((repository) => ({
          repository,
          original: repository !== "?" && originals.includes(repository)
        }))
      ])
    )
  })

const lookBehindActions = (
  sources: Sources,
  question: Question,
  actions: ReadonlyArray<Action>,
  symlinks: DiskFacts["symlinks"]
) =>
  Effect.gen(function* () {
    const { policy, call } = question
    const readOpening = yield* Effect.cached(question.opening ?? Effect.succeed(undefined))
    const hidesSecrets =
      call.sandbox?.by === "highwater" &&
      policy.settings.confine !== "never" &&
      !allRules(policy, call.server).some(({ sends }) => sends !== undefined && sends !== "public") &&
      !actions.some(({ kind }) => kind === "escape")
    let below: Record<string, Array<string>> | undefined
    let remotes: Record<string, Record<string, Array<GitRemote>>> | undefined
    const throughLinks: Array<string> = []
    for (const action of actions) {
      const [folder, options] =
        action.kind === "copy" && !action.isFiltered
          ? [action.from, { hidden: true }]
          : action.kind === "read" || action.kind === "search"
            ? [action.path, action.below]
            : []
      const real = folder && symlinks?.[folder]
      if (folder !== undefined && options !== undefined && real !== null) {
        const root = real ?? tidy(folder)
        const found = yield* holdingsOf(sources, question, root, options, action.kind !== "search" || !hidesSecrets)
        const named = found.map((path) => (path === root ? folder : tidy(folder) + path.slice(root.length)))
        if (found.length > 0) (below ??= {})[folder] = [...(below?.[folder] ?? []), ...named]
        throughLinks.push(...named)
      }
      if ("to" in action && "directory" in action.to && sources.fs !== undefined)
        (remotes ??= {})[action.to.directory] = {
          ...remotes[action.to.directory],
          ...(yield* remotesAt(sources.fs, action.to, (yield* readOpening)?.remotes ?? [], actions))
        }
    }
    const targets = yield* sources.symlinks.resolve(throughLinks)
    const links = throughLinks.flatMap((path, at) =>
      targets[at] && targets[at] !== tidy(path) ? [[path, targets[at]] as const] : []
    )

    const local = localPlacesIn(actions)
    const repositories = actions.flatMap((action) =>
      "to" in action && "repository" in action.to ? action.to.repository : []
    )
    const opening = local.length + repositories.length > 0 || actions.some(isChange) ? yield* readOpening : undefined
    const { directory, folders = [] } = opening ?? {}
    const outside =
      directory === undefined ? [] : yield* outsidePlaces(sources, policy, { ...opening, directory }, actions, symlinks)
    const servers =
      local.length === 0
        ? undefined
        : yield* serversAt(sources, local, {
            projects: (yield* sources.symlinks.resolve(directory === undefined ? [] : [directory, ...folders])).flatMap(
              (path) => path ?? []
            ),
            session: call.session,
            ownPorts: yield* question.ownPorts ?? Effect.succeed([])
          })
    const originals = repositories.filter((repository) => opening?.remotes?.includes(repository))
    return {
      below,
      remotes,
      originals: originals.length === 0 ? undefined : originals,
      servers,
      outside: outside.length === 0 ? undefined : outside,
      symlinks: links.length === 0 ? symlinks : { ...symlinks, ...Object.fromEntries(links) }
    }
  })

export const lookUp: (sources: Sources, question: Question) => Effect.Effect<Facts, LedgerError> = Effect.fnUntraced(
  function* (sources, question) {
    const { policy, call, carries, directories, protectedPaths } = question
    const { actions } = call
    const named = [call, ...(carries ? [carries] : [])].flatMap((each) =>
      argumentTexts(each, pathArguments(policy, each))
    )
    const judged = new Set([...(actions ?? []).flatMap(pathsIn), ...named])
    const others =
      actions === undefined
        ? yield* mayReach(
            sources.symlinks,
            textsIn([call.arguments, carries?.arguments]),
            directories,
            protectedPaths,
            sources.machine
          )
        : []
    const anchors = judged.size === 0 ? [] : policy.anchors

    let symlinks: Record<string, string | null> | undefined
    const isForeignShare = (text: string): boolean =>
      policy.platform === "win32" &&
      spellings(text, policy).some((spelling) => {
        const share = shareOf(spelling, "win32")
        return (
          share !== undefined && ![...directories, ...protectedPaths].some((known) => shareOf(known, "win32") === share)
        )
      })
    const absolute = (texts: Iterable<string>): Array<string> =>
      [...texts].flatMap((text) => {
        if (!isForeignShare(text)) return absolutePaths(text, directories, policy)
        if (judged.has(text)) (symlinks ??= {})[text] = null
        return []
      })
    const [own, ofAnchors] = [absolute(judged), absolute(anchors)]
    const paths = [...own, ...ofAnchors, ...absolute(others.filter((text) => !judged.has(text)))]
    const real = yield* sources.symlinks.resolve(paths)

    const forms = new Set<string>()
    let isProtected = false
    for (const [index, path] of paths.entries()) {
      const [written, target] = [tidy(path), real[index]]
      if (index < own.length + ofAnchors.length && target !== written) (symlinks ??= {})[path] = target ?? null
      if (index >= own.length && index < own.length + ofAnchors.length) continue
      for (const form of target === undefined || target === written ? [written] : [written, target]) {
        if (index < own.length) forms.add(form)
        const comparable = comparablePath(form, policy.platform)
        isProtected ||= protectedPaths.some((guarded) => isWithin(comparable, guarded))
      }
    }
    // Taking away a folder takes what is in it.
    for (const action of actions ?? [])
      if (action.kind === "remove")
        isProtected ||= [tidy(action.path), symlinks?.[action.path]].some(
          (form) => form && protectedPaths.some((guarded) => isWithin(guarded, comparablePath(form, policy.platform)))
        )

    const behind = actions === undefined ? undefined : yield* lookBehindActions(sources, question, actions, symlinks)
    const below = Object.values(behind?.below ?? {}).flat()
    const looked = [...forms, ...below.flatMap((path) => [path, behind?.symlinks?.[path] ?? []].flat())]
    const files = yield* lookAtFiles(sources, looked)
    const inside = actions && (yield* lookInside(sources, policy, looked))
    const holds = inside === undefined ? files.holdsCredential : { ...files.holdsCredential, ...inside }
    const objection = isProtected ? PROTECTED : real.includes(UNTRACEABLE) ? MAY_BE_PROTECTED : undefined
    return { directories, disk: { symlinks, ...files, holdsCredential: holds, ...behind }, objection }
  }
)
