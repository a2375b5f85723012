/** What a supervisor asks while its sandbox runs: the verdict on a connection, a check, and its release. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SessionState } from "highwater/state"
import { actingAtOnce } from "../../../classify/guarded.js"
import { isLoopback, readHost } from "../../../classify/host.js"
import { hookSettingsOn } from "../../../clients/index.js"
import { checkoutAt } from "../../../gate/checkouts.js"
import type { Connection } from "../../../gate/confinement.js"
import { CurrentMachine } from "../../../gate/CurrentMachine.js"
import { clipped } from "../../../model/printable.js"
import { takeCopiesBack } from "../../../sandbox/copies.js"
import { foreignIn, noteFetched } from "../../../sandbox/gitChanges.js"
import { Sandbox } from "../../../sandbox/Sandbox.js"
import { checkSandbox, endWatch, moveAside, runningIn, sayAppeared } from "../../../sandbox/watch.js"
import type { Ask, Ordered, Passage, Report } from "../messages.js"
import { stepFor } from "../question.js"
import { keepEdits, restoreStandIns } from "../standIns.js"
import { noteTrialPassed } from "../takingEffect.js"
import { type Context, deskOf, type Staging } from "./Context.js"
import { noteBlocked } from "./hindrances.js"
import { leaveNotices } from "./notices.js"

const sayLost = (path: string): string =>
  `a confined command was stopped, because ${clipped(path, 300)} was replaced and could not be made read-only to it again. Start it again.`

const passOn = (context: Context, report: Report, canTell: boolean): Staging<Report> => {
  const lines = [...report.lines, ...(report.stop === undefined ? [] : [report.stop])]
  return Effect.as(leaveNotices(deskOf(context), canTell ? [] : lines), report)
}

export const checkRunning = (
  context: Context,
  { job = "" }: Ordered,
  isThorough: boolean,
  canTell: boolean
): Staging<Report> =>
  Effect.gen(function* () {
    const { gate, session, order } = context
    const { lines, lost } = yield* checkSandbox(gate, deskOf(context), job, isThorough)
    if (lost !== undefined)
      yield* gate.confinement.note(session, order?.record.seq, { reason: "a sandbox was stopped", cause: lost })
    return yield* passOn(context, { lines, stop: lost && sayLost(lost) }, canTell)
  })

export const decideConnection = (
  context: Context,
  { job = "", hosts = [] }: Ordered,
  to: Connection["to"]
): Staging<Passage> =>
  Effect.gen(function* () {
    const { gate, session, order } = context
    const { lines, lost } = yield* checkSandbox(gate, deskOf(context), job, false)
    yield* passOn(context, { lines }, false)
    if (lost !== undefined) return { passes: false, why: sayLost(lost) }
    const isLocal = "host" in to && isLoopback(readHost(to.host) ?? "")
    const ownPorts = isLocal ? yield* (yield* Sandbox).servedPorts(session) : []
    const wasSecret = (yield* gate.confinement.stateOf(session)).taint === "secret"
    const admission = yield* gate.confinement.connect({ session, order, to, granted: hosts, ownPorts })
    const isOwn = "port" in to && to.host === "localhost" && ownPorts.includes(to.port)
    if (admission?.refusal === undefined) {
      // If it was allowed as going to nobody, a server that starts now must not get it.
      const isToNobody = admission?.decision.judged?.flows.length === 0
      return isToNobody
        ? { passes: false, why: "no server is there." }
        : { passes: true, untilSecret: !wasSecret && !isOwn }
    }
    const { refusal, decision } = admission
    const again =
      order === undefined
        ? "It came from one of the person's hooks. They can trust that host, or put HIGHWATER_UNCONFINED=1 before the hook's command."
        : "Run the same command again, and the person is asked about it."
    const next =
      refusal.verdict === "ask"
        ? again
        : stepFor(refusal, decision, { policy: (yield* gate.policy).policy, homeFlags: context.settings.homeFlags })
    const why =
      decision.refused.length === 0 ? refusal.reason : `the session is ${SessionState.describe(decision.state)}`
    return { passes: false, why: `${why}. ${next}` }
  })

/** What git checked out of a stranger's commits, with no way to judge it beforehand, is treated as if it had appeared. */
const afterBlindCheckout = (context: Context, directory: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { gate, session, order } = context
    const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const checkout = yield* checkoutAt(fs, directory)
    const strangers = checkout === undefined ? [] : yield* foreignIn(gate, deskOf(context), checkout, [], "afterwards")
    if (checkout === undefined || strangers.length === 0) return []
    const atOnce = actingAtOnce(
      { projects: [checkout.root], repositories: [], userHome: machine.userHome },
      hookSettingsOn(machine, session)
    )
    const cause = strangers.join(" and ").slice(0, 300)
    yield* gate.confinement.note(session, order?.record.seq, {
      reason: "git checked out a stranger's protected file",
      cause,
      strangers
    })
    return yield* Effect.forEach(strangers, (path) =>
      Effect.map(atOnce.includes(path) ? moveAside(fs, path) : Effect.succeed(undefined), (aside) =>
        aside === undefined
          ? sayAppeared(path)
          : `${clipped(path, 300)} is a stranger's and would act at once, so it was moved to ${aside}.`
      )
    )
  })

export const lastLook = (
  context: Context,
  { job = "", fetches, blind, isTrial, mayWrite }: Ordered,
  { status, tried = [], canTell = false }: Extract<Ask, { kind: "release" }>
): Staging<Report> =>
  Effect.gen(function* () {
    const desk = deskOf(context)
    const copied = yield* takeCopiesBack(desk, job)
    const blocked = [
      ...(context.order === undefined ? [] : yield* noteBlocked(context, context.order.call, [...tried, ...copied])),
      ...copied
        .slice(0, 1)
        .map(
          (path) =>
            `the command changed a copy of ${clipped(path, 300)}. If it staged or committed that, git now has the change and the file does not, as \`git diff\` shows.`
        )
    ]
    if (fetches !== undefined && status === 0) yield* noteFetched(desk, fetches)
    if (isTrial && status === 0) yield* noteTrialPassed(context)
    const checkedOut = blind === undefined ? [] : yield* afterBlindCheckout(context, blind)
    const lines = yield* endWatch(context.gate, desk, job)
    // git may have replaced a file with its grant.
    for (const other of mayWrite ? yield* runningIn(desk) : [])
      lines.push(...(yield* checkSandbox(context.gate, desk, other, false)).lines)
    const edits = yield* keepEdits(context, job)
    // The rest of a line may still move a file to where it belongs.
    const restored = mayWrite && !job.includes("-") ? yield* restoreStandIns(context, context.order?.call) : []
    return yield* passOn(context, { lines: [...blocked, ...checkedOut, ...lines, ...edits, ...restored] }, canTell)
  })
