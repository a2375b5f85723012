/** One sandbox of a supervisor's, from its start to its release. */

import { statSync, watch } from "node:fs"
import { dirname } from "node:path"
import { clipped } from "../../../model/printable.js"
import { startBubblewrap } from "../../../sandbox/bubblewrap/start.js"
import { followState } from "../../../sandbox/followState.js"
import { startSeatbelt } from "../../../sandbox/seatbelt/start.js"
import type { Place } from "../../../sandbox/waysOut.js"
import type { Sandboxed } from "../messages.js"
import { NOT_RUN } from "../terms.js"
import { attempt, messageOf } from "./attempt.js"
import { serveParts } from "./parts.js"
import type { Started, Supervision } from "./Supervision.js"

const POLL_MILLIS = 100
/** Long enough for the output of a program that has ended to be passed on. */
const DRAIN_MILLIS = 100

const identityOf = (path: string): string => {
  const { ino, birthtimeMs } = attempt(() => statSync(path, { throwIfNoEntry: false })) ?? {}
  return `${ino} ${birthtimeMs}`
}

/** git makes a lock before it finds that it cannot write its config, and a script may say nothing of that. */
const watchConfigs = (configs: ReadonlyArray<string>): (() => Array<string>) => {
  const [locked, before] = [new Set<string>(), configs.map(identityOf)]
  const watchers = configs.map((path) =>
    attempt(() => watch(dirname(path), (_, name) => name === "config.lock" && locked.add(path)).on("error", () => {}))
  )
  return () => {
    for (const watcher of watchers) watcher?.close()
    return configs.filter((path, at) => locked.has(path) && identityOf(path) === before[at])
  }
}

const sayUnchecked = (error: unknown): string =>
  `a confined command was stopped, because it could not be checked: ${messageOf(error)}`

export const startJob = async (
  supervision: Supervision,
  run: Sandboxed,
  stdio: readonly [number, number, number]
): Promise<Started> => {
  const { caller, ask, tell, canTell } = supervision
  const { launch, ordered, watched, stateFile, asksAs, isBrief } = run
  const tried = watchConfigs(run.configs)
  const release = (status?: number) =>
    ask({ kind: "release", ordered, status, tried: tried(), canTell: canTell() }).then(
      ({ lines }) => lines.forEach(tell),
      () => {}
    )
  const admit = async (to: Place): Promise<(() => boolean) | undefined> => {
    await watching
    const isStillPrivate = followState(stateFile)
    const [asked, name] =
      "socket" in to
        ? [ask({ kind: "relay", ordered, ...to }), to.socket]
        : [
            ask({ kind: "connect", ordered, ...to }),
            /^(80|443)$/.test(String(to.port)) ? to.host : `${to.host}:${to.port}`
          ]
    const passage = await asked.catch((error: unknown) => ({ passes: false, why: messageOf(error) }) as const)
    const sayCut = (why: string): void => tell(`the connection to ${clipped(name)} was cut: ${why}`)
    if (!passage.passes) sayCut(passage.why)
    const mayGoOn = (): boolean => {
      const isCut = passage.passes && passage.untilSecret && !isStillPrivate()
      if (isCut) sayCut("the session has since read a secret, or its state is damaged.")
      return !isCut
    }
    return passage.passes ? mayGoOn : undefined
  }

  let stoppedWith: number | undefined
  const stop = (status: number): void => {
    stoppedWith ??= status
    running.signal("SIGKILL")
  }
  /** Why the sandbox may not go on. Where the resident cannot tell, that is the reason. */
  const check = (isThorough: boolean): Promise<string | undefined> =>
    ask({ kind: "check", ordered, isThorough, canTell: canTell() }).then(
      (report) => (report.lines.forEach(tell), report.stop),
      sayUnchecked
    )
  let seen = watched.map(identityOf).join()
  const whyStop = async (): Promise<string | undefined> => {
    const [before, now] = [seen, (seen = watched.map(identityOf).join())]
    return now === before ? undefined : check(false)
  }

  const parts =
    asksAs &&
    (await serveParts(
      supervision,
      run,
      asksAs,
      (part, pipes) => startJob(supervision, part, pipes),
      async (status, isLast) => {
        const why = await whyStop()
        if (why === undefined) return true
        if (!isLast)
          tell(`${why} The program that replaced it ended with status ${status}, and the rest of the line did not run.`)
        setTimeout(() => stop(isLast ? status : NOT_RUN), DRAIN_MILLIS)
        return false
      }
    ))
  run.lines.forEach(tell)
  const surround = { session: ordered.session, environment: caller.environment, stdio, admit }
  const starting = launch.kind === "seatbelt" ? startSeatbelt(launch, surround) : startBubblewrap(launch, surround)
  /** Nothing is decided before the resident knows what to watch. */
  const watching = starting.then(
    async ({ uncovered: paths }) => {
      if (paths.length === 0) return
      await ask({ kind: "uncovered", ordered, paths }).catch(
        (error: unknown) => (tell(sayUnchecked(error)), stop(NOT_RUN))
      )
    },
    () => {}
  )
  const running = await starting.catch(async (error: unknown) => {
    await parts?.close()
    await release()
    throw error
  })
  const polling = setInterval(async () => {
    // A program of its own line is looked at when it ends.
    const why = parts?.isBusy() && asksAs === "shell" ? undefined : await whyStop()
    if (why === undefined) return
    tell(why)
    stop(NOT_RUN)
  }, POLL_MILLIS)

  const outcome = running.ended.then(async ({ status, lingers, lastPid }) => {
    await watching
    if (run.tellsJobs && lastPid)
      await ask({ kind: "jobs", ordered, upTo: lastPid, pids: running.orphans() }).catch(() => {})
    if (lingers && isBrief) running.signal("SIGKILL")
    return { status: stoppedWith ?? status, lingers: lingers && !isBrief }
  })
  const emptied = running.emptied.then(async () => {
    clearInterval(polling)
    await parts?.close()
    await release((await outcome.catch(() => undefined))?.status)
  })
  const ended = outcome.then(
    async (result) => {
      await (result.lingers ? watched.length > 0 && check(true) : emptied)
      return result
    },
    (error: unknown) => emptied.then(() => Promise.reject(error))
  )
  return { ended, emptied, signal: running.signal }
}
