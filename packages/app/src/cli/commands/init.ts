import { Option as Flag } from "@commander-js/extra-typings"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile, SessionId, SessionState } from "highwater/state"
import { prefixPath } from "../../exec/orders.js"
import { policyPath } from "../../gate/layers.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { keepReserve } from "../../ledger/file/reserve.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import * as Pointers from "../../ledger/pointers.js"
import { shellWord } from "../../model/printable.js"
import type { Mode } from "../../model/Record.js"
import { examine, type Health } from "../../setup/doctor.js"
import { dropOriginal, keepOriginal, restoring } from "../../setup/originals.js"
import type { Outcome } from "../../setup/plan.js"
import { survey, type Survey } from "../../setup/survey.js"
import { type Task, command, JSON_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { applyChange, openDraft } from "../editFile.js"
import { CannotDo, WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { layerSandbox } from "../trialGate.js"
import { parseClient } from "../values.js"
import { describeHealth, launcherFor } from "./doctor.js"

interface Flags {
  readonly undo?: boolean
  readonly dryRun?: boolean
  readonly hooks: boolean
  readonly replaceSandbox?: boolean
  readonly keepWebSearch?: boolean
  readonly mode?: Mode
  readonly client?: SessionId
  readonly yes?: boolean
  readonly json?: boolean
}

const describe = ({ server, action, detail, change, remote }: Outcome, undo: boolean): Array<string> => {
  const summary = {
    wrap:
      detail === undefined
        ? "wrap; no ready policy describes it, so give it rules in the policy"
        : `wrap, with the ready policy ${detail}`,
    unwrap: "unwrap",
    keep: "guarded already",
    repair: `repair: ${detail}`,
    leave: `left ${undo ? "wrapped" : "unguarded"}: ${detail}`
  }[action]
  return [
    `  ${server}: ${summary}`,
    ...(change === undefined ? [] : [`    - ${change[0]}`, `    + ${change[1]}`]),
    ...(remote === undefined ? [] : [`    If it needs OAuth, sign in once with: highwater login ${shellWord(remote)}`])
  ]
}

const HOOK_WORDS = {
  install: "install highwater's hooks, beside any of your own",
  remove: "remove highwater's hooks",
  keep: "the hooks need no change"
}

const describeFiles = ({ hooks, notes }: Survey): Array<string> => {
  const notesOn = (path: string): Array<string> => notes.flatMap(({ file, note }) => (file === path ? `  ${note}` : []))
  return [...new Set([...hooks, ...notes].map(({ file }) => file))].flatMap((path) => {
    const own = hooks.filter(({ file }) => file === path)
    return [
      ...(own.length === 0 ? [path] : []),
      ...own.flatMap(({ client, action }) => [`${path} (client ${client})`, `  ${HOOK_WORDS[action]}`]),
      ...notesOn(path)
    ]
  })
}

const RESTART = "Done. Restart the clients for it to take effect."

/** A client counts as installed if its folder is there, so one that needs a further step may be one that nobody uses. */
const conclusion = ({ ok, clients, findings }: Health): Array<string> => {
  const names = (isGuarded: boolean): string =>
    clients.flatMap((each) => ((each.findings.length === 0) === isGuarded ? each.client : [])).join(", ")
  const [guarded, others] = [names(true), names(false)]
  if (ok) return [RESTART]
  if (guarded === "" || findings.length > clients.flatMap((each) => each.findings).length)
    return ["", "Set-up is not finished. Take the steps above, restart the clients, and check with `highwater doctor`."]
  return [
    "",
    `Guarded once you restart it: ${guarded}.`,
    `Not guarded until you take the steps above: ${others}. Skip those of a client that you do not use.`
  ]
}

/** A wrapper that moves to another client's session takes along what its own had seen. */
const carryState = ({ plans }: Survey) =>
  Effect.gen(function* () {
    const [store, ledger] = [yield* LedgerStore, yield* Ledger]
    for (const { client, outcomes } of plans)
      for (const from of new Set(outcomes.flatMap(({ movedFrom }) => movedFrom ?? []))) {
        const session = yield* Pointers.peek(store, from)
        if (session === undefined) continue
        const label = SessionState.toLabel((yield* ledger.view(session)).state)
        yield* ledger.transact(yield* Pointers.current(store, client), (transaction) =>
          transaction.append({ type: "raise", reason: `the servers of client ${from} joined it` }, { label })
        )
      }
  })

const setUp = (
  files: ReadonlyArray<string>,
  { undo = false, dryRun = false, hooks, replaceSandbox = false, keepWebSearch = false, mode, client, yes, json }: Flags
): Task =>
  Effect.gen(function* () {
    const [locations, fs] = [yield* Locations, yield* FileSystem.FileSystem]
    const { home, blobs, store, flags } = locations
    if (store !== undefined)
      return yield* new WrongCall({ message: "init sets up one machine; see docs/deployment.md for --store" })
    const launcher = launcherFor(locations, yield* CurrentMachine)
    const policy = undo ? undefined : yield* openDraft(policyPath({ home }))
    const found = yield* survey({
      files,
      undo,
      hooks,
      replaceSandbox,
      keepWebSearch,
      client,
      launcher,
      home,
      blobs,
      draft: policy?.draft
    })
    if (found.errors.length + found.plans.length + found.hooks.length === 0)
      return yield* new CannotDo({ message: "found no client's folder or config file; name one: highwater init FILE" })
    if (mode !== undefined) policy?.draft.setMode(mode)
    const ofPolicy = found.plans.length + found.hooks.length === 0 ? undefined : policy?.change()
    const policyChanges = ofPolicy !== undefined && ofPolicy.before !== ofPolicy.after
    const nothing = found.changes.length === 0 && !policyChanges && found.prefix === undefined

    const value = found.plans.map(({ before, client, outcomes }) => ({ file: before.file, client, servers: outcomes }))
    const alone = found.hooks
      .filter(({ client }) => !value.some((each) => each.client === client))
      .map(({ file, client }) => ({ file, client, servers: [] }))
    yield* Terminal.show(
      json,
      [...value, ...alone].map((each) => ({
        ...each,
        hooks: found.hooks.find(({ client }) => client === each.client)
      })),
      [
        ...describeFiles(found),
        ...value
          .filter(({ servers }) => servers.length > 0)
          .flatMap(({ file, client, servers }) => [
            `${file} (client ${client})`,
            ...servers.flatMap((outcome) => describe(outcome, undo))
          ]),
        ...(policyChanges
          ? [
              ofPolicy.file,
              ...(ofPolicy.before === undefined
                ? ["  a new policy, which trusts the package registries, and keeps records for 30 days"]
                : []),
              ...(mode === undefined ? [] : [`  mode: ${mode}`])
            ]
          : []),
        ...[...(policy?.draft.added ?? [])].map(
          ([name, ready]) => `  + ${name}: ${ready === undefined ? "not described" : `use ${ready}`}`
        ),
        ...(nothing ? ["Nothing to change."] : dryRun ? ["This was a dry run: nothing was changed."] : [])
      ]
    )
    if (json) yield* Effect.forEach(found.notes, ({ note }) => Terminal.note(note))
    yield* Effect.forEach(found.errors, ({ message }) => Terminal.note(message))
    const status = found.errors.length === 0 ? 0 : 1
    if (dryRun) return status

    if (!nothing) {
      if (!undo && launcher.command[1].includes("_npx"))
        yield* Terminal.note("this copy is in npx's cache, which npm may empty; install highwater for good first")
      yield* Terminal.confirm("Make these changes?", yes)
      // The policy and the prefix first, so that no wrapper or hook starts without them.
      if (policyChanges) yield* applyChange(ofPolicy)
      if (found.prefix !== undefined) yield* DurableFile.replace(fs, prefixPath(home), Buffer.from(found.prefix), 0o700)
      yield* withLedger(carryState(found))
      if (!undo) yield* keepReserve(home)
      for (const change of found.changes)
        yield* undo
          ? Effect.zipRight(
              Effect.flatMap(restoring(fs, home, change), applyChange),
              dropOriginal(fs, home, change.file)
            )
          : Effect.zipRight(keepOriginal(fs, home, change), applyChange(change))
    }
    if (json || undo) return yield* Effect.as(json || nothing ? Effect.void : Terminal.print(RESTART), status)
    const health = yield* Effect.provide(examine(home, launcher, flags, files), layerSandbox)
    yield* Terminal.print("", ...describeHealth(health), ...(nothing && health.ok ? [] : conclusion(health)))
    return status
  })

export const init: Register = ({ program, act, parsePaths }) =>
  command(program, "init", "set highwater up in your coding agents and MCP clients", "init --dry-run")
    .argument("[files...]", "only these config files; the known clients' own unless given", parsePaths)
    .option("--undo", "take the hooks out and unwrap the servers again")
    .option("--dry-run", "only show the change")
    .option("--no-hooks", "leave the clients' hook settings alone")
    .option("--replace-sandbox", "turn Claude Code's own sandbox off, so that highwater can confine its commands")
    .option("--keep-web-search", "leave Codex's hosted web search on, though no hook sees it")
    .addOption(
      new Flag("--mode <mode>", "put this mode into the policy; observe stops nothing").choices([
        "enforce",
        "observe"
      ] as const)
    )
    .option("--client <name>", "the client, where the file's path does not tell", parseClient)
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action((files, flags) => act(setUp(files ?? [], flags)))
