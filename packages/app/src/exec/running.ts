/** What is looked at while a job runs, and once it has ended. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { actingAtOnce } from "../classify/guarded.js"
import { hookSettingsOn } from "../clients/index.js"
import { checkoutAt } from "../git/checkouts.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { causeText } from "../model/causes.js"
import { clipped } from "../model/printable.js"
import { takeCopiesBack } from "../sandbox/copies.js"
import { type Context, deskOf, type Staging } from "./Context.js"
import { leaveNotices } from "./explain/notices.js"
import { sayStrayStandIns } from "./explain/strayStandIns.js"
import { noteBlocked } from "./explain/violations.js"
import { foreignIn, noteFetched } from "./gitChanges.js"
import type { Job } from "./Job.js"
import { keepEdits, restoreStandIns } from "./standIns/hooks.js"
import { noteTrialPassed } from "./takingEffect.js"
import { checkSandbox, endWatch, moveAside, sayAppeared } from "./watch.js"

export const sayLost = (path: string): string =>
  `a confined command was stopped, because ${clipped(path, 300)} was replaced and could not be made read-only to it again. Start it again.`

/** Once the line has no output any more, the next hook says these. */
const passOn = ({ output, context }: Job, lines: ReadonlyArray<string>): Staging<void> =>
  output.isOpen() ? Effect.sync(() => lines.forEach(output.tell)) : leaveNotices(deskOf(context), lines)

/** False if the enclosure may not go on, as where it cannot be checked. */
export const checkRunning = (job: Job, id: string, isThorough: boolean): Effect.Effect<boolean> =>
  job
    .inContext(
      Effect.fnUntraced(function* (context) {
        const { gate, session, order } = context
        const { lines, lost } = yield* checkSandbox(gate, deskOf(context), id, isThorough)
        if (lost !== undefined)
          yield* gate.confinement.note(session, order?.record.seq, { reason: "a sandbox was stopped", cause: lost })
        yield* passOn(job, lost === undefined ? lines : [...lines, sayLost(lost)])
        return lost === undefined
      })
    )
    .pipe(
      Effect.catchAll((error) => {
        job.output.tell(`a confined command was stopped, because it could not be checked: ${causeText(error)}`)
        return Effect.succeed(false)
      })
    )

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

const sayBlocked = (context: Context, paths: ReadonlyArray<string>): Staging<ReadonlyArray<string>> =>
  context.order === undefined ? Effect.succeed([]) : noteBlocked(context, context.order.call, paths)

/** `tried` are the config files of git's that it tried to write. */
export const afterJob = (job: Job, status: number | undefined, tried: ReadonlyArray<string>): Effect.Effect<void> =>
  job
    .inContext(
      Effect.fnUntraced(function* (context) {
        if (job.fetches !== undefined && status === 0) yield* noteFetched(deskOf(context), job.fetches)
        if (job.isTrial && status === 0) yield* noteTrialPassed(context)
        const checkedOut = job.blind === undefined ? [] : yield* afterBlindCheckout(context, job.blind)
        yield* passOn(job, [...(yield* sayBlocked(context, tried)), ...checkedOut])
        yield* passOn(job, yield* sayStrayStandIns(context, job))
      })
    )
    .pipe(Effect.ignore)

const sayCopyChanged = (path: string): string =>
  `the command changed a copy of ${clipped(path, 300)}. If it staged or committed that, git now has the change and the file does not, as \`git diff\` shows.`

/** For an enclosure that is empty, with the last job that ran in it. If this fails, its watch stays for the next hook. */
export const lastLook = (job: Job, id: string): Effect.Effect<void> =>
  job
    .inContext(
      Effect.fnUntraced(function* (context) {
        const copied = yield* takeCopiesBack(deskOf(context), job.job)
        yield* passOn(job, [
          ...(yield* sayBlocked(context, copied)),
          ...copied.slice(0, 1).map(sayCopyChanged),
          ...(yield* endWatch(context.gate, deskOf(context), id)),
          ...(yield* keepEdits(context, id)),
          // The rest of a line may still move a file to where it belongs.
          ...(job.isPart ? [] : yield* restoreStandIns(context, context.order?.call))
        ])
      })
    )
    .pipe(Effect.ignore)
