/**
 * The resident's side of confine.sh. That gets a line of shell which starts its command, and answers `started PID`, any
 * `signal NAME`, and `ended STATUS`. Meanwhile it gets lines to print, and last the status to leave with.
 */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import { type Connection, Lines } from "highwater/control"
import { enter, type Entered, execute, type Executing, type Started } from "../exec/execute.js"
import { jobOf, type Output } from "../exec/Job.js"
import { planCommand } from "../exec/plan/plan.js"
import type { Free } from "../exec/plan/Staged.js"
import type { ConfineFlags, Settings } from "../exec/Settings.js"
import { whilePlanning } from "../exec/standIns/mounted.js"
import { ifThere } from "../host/notes.js"
import { Failed } from "../model/causes.js"
import { framed, launching, runningFree, telling } from "./launcherLines.js"

const MOST_TOLD = 20
const PASSED_ON = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const

/** Each line is told once. */
const outputOn = (connection: Connection.Connection): Output & { readonly close: () => void } => {
  const told = new Set<string>()
  let isOpen = true
  return {
    isOpen: () => isOpen,
    close: () => void (isOpen = false),
    tell: (text) => {
      if (!isOpen || told.size > MOST_TOLD || told.has(text)) return
      const line = told.add(text).size > MOST_TOLD ? "further lines like these are left out." : text
      Effect.runFork(Effect.ignore(connection.write(framed(telling(line)))))
    }
  }
}

const follow = (connection: Connection.Connection, onGone: () => void): Executing<Started> =>
  Effect.gen(function* () {
    const [pid, status] = [yield* Deferred.make<number | undefined>(), yield* Deferred.make<number | undefined>()]
    const [signals, nextLines] = [yield* Queue.unbounded<NodeJS.Signals>(), Lines.reader(connection.read, 100)]
    const take = (line: Buffer): Effect.Effect<unknown> => {
      const [word, value] = String(line).split(" ")
      if (word !== "signal") return Deferred.succeed(word === "started" ? pid : status, Number(value))
      return signals.offerAll(PASSED_ON.filter((name) => name === value))
    }
    yield* Effect.repeat(Effect.tap(nextLines, Effect.forEach(take)), { while: ({ length }) => length > 0 }).pipe(
      Effect.ignore,
      Effect.zipRight(Effect.forEach([pid, status], (each) => (onGone(), Deferred.succeed(each, undefined)))),
      Effect.forkScoped
    )
    const started = yield* pid
    return started === undefined
      ? yield* new Failed({ message: "its launcher has gone" })
      : { pid: started, exited: status, nextSignal: signals.take }
  })

const takePlan = (settings: Settings, flags: ConfineFlags, output: Output): Executing<Free | Entered> =>
  Effect.gen(function* () {
    const [{ note, run }, fs] = [yield* planCommand(settings, flags), yield* FileSystem.FileSystem]
    const isOurs = note === undefined || (yield* ifThere(Effect.as(fs.remove(note), true)))
    if (!isOurs) return yield* takePlan(settings, flags, output)
    return "policy" in run ? yield* enter(yield* jobOf(run, output, false)) : run
  })

export const serveLauncher = (
  connection: Connection.Connection,
  settings: Settings,
  flags: ConfineFlags
): Executing<void> =>
  Effect.gen(function* () {
    const output = outputOn(connection)
    yield* Effect.addFinalizer(() => Effect.sync(output.close))
    const run = yield* whilePlanning(takePlan(settings, flags, output))
    if (!("job" in run)) return yield* connection.write(framed(runningFree(run.argv)))
    const { status } = yield* execute(run, (launch) =>
      Effect.zipRight(connection.write(framed(launching(launch))), follow(connection, output.close))
    )
    // What was told is on its way, in fibers of its own.
    yield* Effect.zipRight(Effect.yieldNow(), connection.write(framed(`exit ${status}`)))
  })
