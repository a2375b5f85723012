/**
 * A sandbox numbers its processes by itself, so `$!` there is another process, or none, on this machine. A later `kill` of
 * such a number must reach that job, or nothing.
 */

import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { lookAround } from "../gate/consult.js"
import { mapOf } from "../model/json.js"
import { type Desk, notesOf, type Noting } from "./sessionNotes.js"

const Jobs = Schema.Struct({ upTo: Schema.Int, pids: mapOf(Schema.Int) })
const jobs = notesOf("jobs", Jobs)

/** Above Linux's highest, so no process has it. */
const NO_PROCESS = 4_194_305
/** Each number that is skipped costs a fork. */
const MOST_SKIPPED = 500

export const noteJobs = (desk: Desk, { upTo, pids }: typeof Jobs.Type): Noting<void> =>
  jobs.update(desk, "all", (before) => ({
    upTo: Math.max(upTo, before?.upTo ?? 0),
    pids: { ...before?.pids, ...pids }
  }))

const runningJobs = (desk: Desk): Noting<{ readonly upTo: number; readonly pids: ReadonlyMap<string, number> }> =>
  Effect.flatMap(jobs.read(desk, "all"), (known) =>
    lookAround(({ disk }) => {
      const isStill = ([inner, pid]: [string, number]): boolean =>
        new RegExp(`^NSpid:.*\\d\\s+${inner}$`, "m").test(disk.text(`/proc/${pid}/status`))
      return { upTo: known?.upTo ?? 0, pids: new Map(Object.entries(known?.pids ?? {}).filter(isStill)) }
    })
  )

/** Where a new sandbox starts to count, so that none of its jobs has the number of one that still runs. */
export const nextFreeId = (desk: Desk): Noting<number> =>
  Effect.map(
    runningJobs(desk),
    ({ pids }) => Math.max(0, ...[...pids.keys()].map(Number).filter((id) => id < MOST_SKIPPED)) + 1
  )

const isOfSandbox = (word: string, upTo: number): boolean => /^[1-9]\d*$/.test(word) && Number(word) <= upTo

export const namesJob = (desk: Desk, words: ReadonlyArray<string>): Noting<boolean> =>
  Effect.map(jobs.read(desk, "all"), (known) => words.some((word) => isOfSandbox(word, known?.upTo ?? 0)))

/** The words of a `kill` or a `ps`, with this machine's numbers. The number after -s or -n is a signal's. */
export const withRealIds = (desk: Desk, argv: ReadonlyArray<string>): Noting<Array<string>> =>
  Effect.map(runningJobs(desk), ({ upTo, pids }) =>
    argv.map((word, at) =>
      isOfSandbox(word, upTo) && /^(kill|ps)$/.test(argv[0] ?? "") && !/^-[snlu]$/.test(argv[at - 1] ?? "")
        ? String(pids.get(word) ?? NO_PROCESS)
        : word
    )
  )
