/** Gathers all that a decision needs apart from the session. A real call and a rehearsed one both come through here. */

import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { SessionState } from "highwater/state"
import { sharedByKey } from "../host/sharedReads.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Confiner } from "../model/Action.js"
import { BUILTIN, type Call } from "../model/Call.js"
import type { Facts, History, Objection } from "../model/Facts.js"
import { clipped } from "../model/printable.js"
import { decide, type Decision } from "../policy/decide.js"
import { allRules } from "../policy/matchRules.js"
import { layersOf, type Policy } from "../policy/Policy.js"
import { makeFileLabels } from "../workspace/fileLabels.js"
import { objectionToSwitch } from "../workspace/hookSwitches.js"
import { directoriesFor, lookUp, type Question, type Sources } from "../workspace/lookUp.js"
import { bothForms } from "../workspace/protectedPaths.js"
import type { AdmitOptions } from "./admit.js"
import * as Pins from "./Pins.js"
import { systemPolicy } from "./policyFiles.js"
import { policyInSession, withProjectTrust } from "./projectTrust.js"
import { describeCommand } from "./readCommand.js"
import type { Workings } from "./Workings.js"

/** A call with its policy and its facts. */
export interface Case {
  readonly call: Call
  readonly carries: Call | undefined
  readonly policy: Policy
  readonly facts: Facts
  /** The directories that the gate and the caller give, besides the call's own. */
  readonly usual: ReadonlyArray<string>
}

export const decideOn = ({ policy, call, facts, carries }: Case, state: SessionState, history?: History): Decision =>
  decide(policy, call, state, history === undefined ? facts : { ...facts, history }, carries)

export interface Judge {
  /**
   * Fills in what a client's event leaves out: what a command does, or what a server's pins say of its tool.
   * `confiner` is asked only for a command.
   */
  readonly describe: <E = never, R = never>(
    call: Call,
    confiner?: Effect.Effect<Confiner, E, R>
  ) => Effect.Effect<Call, LedgerError | E, R>
  readonly gather: (call: Call, options: AdmitOptions, opening: Question["opening"]) => Effect.Effect<Case, LedgerError>
}

const NOBODY = Effect.succeed<Confiner>({ by: "nobody", why: "nothing confines it here" })

const noServant = (): Effect.Effect<void, string> => Effect.fail("no servant is there to evaluate them")

/** A client may write every other character of a name as an underscore. */
export const nameLike = (names: ReadonlyArray<string>, name: string): string | undefined =>
  names.includes(name) ? name : names.find((each) => each.replace(/\W/g, "_") === name)

const objectionBySignals = (
  { policy, call, facts }: Pick<Case, "policy" | "call" | "facts">,
  signals: NonNullable<AdmitOptions["signals"]>
): Effect.Effect<Objection | undefined> => {
  const ids = [...new Set(decide(policy, call, SessionState.initial, facts).matched.require)]
  return Effect.map(Effect.option(Effect.flip(ids.length === 0 ? Effect.void : signals(ids))), (failure) =>
    Option.isNone(failure)
      ? undefined
      : {
          rule: "require",
          reason: `the policy requires the signals ${clipped(ids.join(", "))}, and ${failure.value}`,
          remedy: "The person can look into the server, or change the policy."
        }
  )
}

export const makeJudge = (workings: Workings): Judge => {
  const { ledger, store, policy: current, sources, settings } = workings
  const { symlinks, machine, fs } = sources
  const [document, resolved] = [
    sharedByKey<string | undefined, LedgerError>(),
    sharedByKey<ReadonlyArray<string | undefined>, never>()
  ]
  const shared: Sources = {
    ...sources,
    labels: makeFileLabels({ ...store.documents, read: (name) => document(name, store.documents.read(name)) }, fs),
    symlinks: {
      ...symlinks,
      resolve: (paths) =>
        paths.length > 8 ? symlinks.resolve(paths) : resolved(JSON.stringify(paths), symlinks.resolve(paths))
    }
  }
  const protect = [...(store.protects ?? []), ...(ledger.protects ?? []), ...(settings.protect ?? [])]
  let guarded: { readonly policy: Policy; readonly paths: ReadonlyArray<string> } | undefined

  const describeTool = Effect.fnUntraced(function* (call: Call) {
    const { policy } = yield* current
    const described = layersOf(policy).flatMap(({ servers }) => [...servers.keys()])
    const server = nameLike(described, call.server) ?? call.server
    if (call.tool === undefined) return { ...call, server }
    const pinned = yield* Pins.toolsOf(store.documents, server)
    const named = allRules(policy, server).flatMap((rule) => rule.tool?.patterns ?? [])
    const tool = nameLike([...pinned.keys()], call.tool) ?? nameLike(named, call.tool) ?? call.tool
    return { ...call, server, tool, ...Pins.declaredIn(pinned.get(tool)) }
  })

  return {
    describe: (call, confiner) => {
      if (call.shell !== undefined) return describeCommand(workings, call, confiner ?? NOBODY)
      return call.server === BUILTIN ? Effect.succeed(call) : describeTool(call)
    },
    gather: Effect.fnUntraced(function* (call, options, opening) {
      const { policy: loaded, broken } = yield* current
      const policy = yield* opening === undefined
        ? policyInSession(store, loaded, call.session)
        : Effect.flatMap(opening, (found) => withProjectTrust(store, loaded, found?.project))
      const { carries, ownPorts } = options
      if (guarded?.policy !== loaded) {
        const files = layersOf(loaded).flatMap(({ source }) => (source === "text" ? [] : [source]))
        guarded = {
          policy: loaded,
          paths: yield* bothForms(symlinks, [...protect, ...files, systemPolicy(machine)], machine)
        }
      }
      const usual = [...(settings.directories ?? []), ...(options.directories ?? [])]
      const directories = directoriesFor(call, usual, machine)
      const protectedPaths = guarded.paths
      const facts = yield* lookUp(shared, { policy, call, carries, directories, protectedPaths, opening, ownPorts })
      const mending = broken && {
        rule: "policy",
        reason: broken.message,
        remedy: "Calls go on once the person has mended the policy."
      }
      let objection =
        facts.objection ??
        (yield* objectionToSwitch(sources, settings.hookSettings ?? [], call, directories)) ??
        options.objection ??
        mending
      if (objection === undefined && allRules(policy, call.server).some(({ require }) => require.length > 0))
        objection = yield* objectionBySignals({ policy, call, facts }, options.signals ?? noServant)
      const hasHooks = options.hasHooks === true || call.server === BUILTIN
      return { call, carries, policy, usual, facts: { directories, disk: facts.disk, hasHooks, objection } }
    })
  }
}
