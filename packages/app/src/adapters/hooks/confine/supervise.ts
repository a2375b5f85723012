/** The process behind a confined command. It outlives the command if a background job does, since that needs the proxy. */

import { spawn } from "node:child_process"
import { closeSync, existsSync, writeSync } from "node:fs"
import { constants, homedir } from "node:os"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { isExecuted } from "../../../classify/files.js"
import { isWithin, tidy } from "../../../classify/path.js"
import { type Checkout, checkoutAt } from "../../../gate/checkouts.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { openingOf } from "../../../ledger/sessions.js"
import { asError, asFailed, causeText } from "../../../model/causes.js"
import { withFullDocPaths } from "../../../model/inPackage.js"
import { printable } from "../../../model/printable.js"
import { layersOf } from "../../../policy/Policy.js"
import { type HookOptions, policyFor, withHookServices } from "../services.js"
import type { Confined } from "./connections.js"
import { holdPlaceholders } from "./placeholders.js"
import { type ConfineFlags, planConfinement } from "./plan.js"
import { COMMAND_STDIO, type Running, startSandbox } from "./sandbox.js"

/** The process that the client started, which stands for the command. */
export interface Foreground {
  readonly report: (status: number) => Effect.Effect<void>
  readonly onSignal: (listener: (name: NodeJS.Signals) => void) => void
}

const HINT =
  "this command ran confined. If that is why it failed, put HIGHWATER_UNCONFINED=1 before it, which counts as sending to anyone."

/** The conversation's own folder, and the checkouts that the command goes to, unless one is a client's or the user's settings. */
const placesFor = ({ session, call, hosts }: Confined, cwd: string) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const own = (yield* openingOf(yield* LedgerStore, session))?.directory ?? cwd
    const visited = (call.actions ?? []).flatMap((action) =>
      action.kind === "list" && action.path === tidy(action.path) && existsSync(Path.join(action.path, ".git"))
        ? [action.path]
        : []
    )
    const checkouts = (yield* Effect.forEach(new Set([own, cwd, ...visited.slice(0, 8)]), (folder) =>
      checkoutAt(fs, folder)
    )).flatMap((each) => each ?? [])
    const isSettings = (folder: string): boolean =>
      isExecuted(`${folder}/x`, homedir()) || (folder.startsWith(`${homedir()}/.`) && !folder.includes("/worktrees/"))
    const isApart = ({ root }: Checkout): boolean => !isSettings(root) && !isWithin(homedir(), root)
    return {
      projects: [...new Set([own, ...checkouts.filter(isApart).map(({ root }) => root)])],
      repositories: checkouts
        .filter(isApart)
        .map(({ common }) => common)
        .filter((common) => !isSettings(Path.dirname(common))),
      sockets:
        hosts.length > 0 && call.sandbox?.by === "highwater" && call.sandbox.parts
          ? [process.env.SSH_AUTH_SOCK ?? ""]
          : []
    }
  })

const runAsItIs = ([program = "", ...args]: ReadonlyArray<string>): Running => {
  const child = spawn(program, args, { stdio: [...COMMAND_STDIO], detached: true })
  return {
    ended: Effect.async((resume) => {
      child.on("error", (error) => resume(asFailed(error)))
      child.on("exit", (code, signal) =>
        resume(
          Effect.succeed({ status: signal === null ? (code ?? 1) : 128 + constants.signals[signal], lingers: false })
        )
      )
    }),
    emptied: Effect.void,
    signal: (name) => void Either.try(() => process.kill(-(child.pid ?? NaN), name))
  }
}

export const superviseConfined = (
  flags: ConfineFlags,
  options: HookOptions,
  foreground: Foreground
): Effect.Effect<void, never, FileSystem.FileSystem> => {
  let isOpen = true
  const tell = (text: string): void => {
    if (isOpen) Either.try(() => writeSync(COMMAND_STDIO[2], `highwater: ${printable(withFullDocPaths(text))}\n`))
  }
  const finish = (status: number): Effect.Effect<void> =>
    Effect.suspend(() => {
      // The client waits until every holder of the command's output has closed it.
      if (isOpen) for (const fd of COMMAND_STDIO) closeSync(fd)
      isOpen = false
      return foreground.report(status)
    })
  const run = Effect.gen(function* () {
    const cwd = process.cwd()
    const { argv, order } = yield* planConfinement(flags, options)
    let running: Running
    if (order === undefined) running = runAsItIs(argv)
    else {
      const source = yield* policyFor(options)
      const confined = { ...order, source, options, tell }
      const places = {
        ...(yield* placesFor(confined, cwd)),
        ...options,
        policies: layersOf((yield* source.current).policy).map((file) => file.source)
      }
      yield* holdPlaceholders((yield* LedgerStore).documents, options.home, places.projects)
      running = yield* startSandbox(argv, cwd, places, confined)
    }
    foreground.onSignal(running.signal)
    const { status, lingers } = yield* running.ended
    if (status !== 0 && status < 128 && order !== undefined) tell(HINT)
    if (lingers) yield* finish(status)
    if (lingers) yield* running.emptied
    return status
  })
  return withHookServices(options, run).pipe(
    Effect.catchAllCause((cause) =>
      Effect.sync(() =>
        tell(
          `this command could not be confined: ${causeText(asError(Cause.squash(cause)))}. \`highwater doctor\` shows what to mend.`
        )
      ).pipe(Effect.as(126))
    ),
    Effect.flatMap(finish)
  )
}
