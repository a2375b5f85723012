/** On a terminal: this project's requests, one at a time, each answered by one key. */

import type * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { isWithin } from "../../../classify/path.js"
import { sayYes, type Yes, yesesTo } from "../../../gate/answers.js"
import { decline } from "../../../gate/approvals.js"
import type { Waiting } from "../../../gate/waiting.js"
import { CurrentMachine } from "../../../host/CurrentMachine.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { openingOf } from "../../../ledger/sessions.js"
import type { Failure } from "../../../model/causes.js"
import type { Opening } from "../../../model/Facts.js"
import { counted } from "../../../model/printable.js"
import type { Policy } from "../../../policy/Policy.js"
import { readKey } from "../../keys.js"
import type { Locations } from "../../Locations.js"
import * as Terminal from "../../Terminal.js"
import { thisProject } from "../../thisProject.js"
import { loadPolicy } from "../policy/load.js"
import { ageOf, describeRequest } from "./request.js"

const CHOICES = {
  once: { key: "o", words: "once" },
  conversation: { key: "c", words: "for this conversation" },
  project: { key: "p", words: "for this project" }
}

const describeYes = ({ scope, allows }: Yes): string =>
  `  ${CHOICES[scope].key}  Allow ${CHOICES[scope].words}${allows.length === 0 ? "" : `: ${allows.join(", and ")}`}`

interface Request {
  readonly waiting: Waiting
  readonly opening: Opening | undefined
}

/** False once the person has quit. */
const askAbout = ({ waiting, opening }: Request, place: string, policy: Policy) =>
  Effect.gen(function* () {
    const [home, { view, ask }] = [{ ledger: yield* Ledger, store: yield* LedgerStore }, waiting]
    const yeses = yesesTo(ask, policy, opening?.project)
    const where = opening?.directory === undefined ? "" : `, in ${opening.directory}`
    yield* Terminal.print(
      "",
      `Request ${place}, made ${ageOf(waiting, yield* Clock.currentTimeMillis)}${where}`,
      ...(ask.dialog ? ["The client has put this question to you as well."] : []),
      ...(yield* describeRequest(waiting)),
      "",
      ...yeses.map(describeYes),
      "  n  No",
      "  s  Skip it for now (q quits)"
    )
    const key = yield* readKey([...yeses.map(({ scope }) => CHOICES[scope].key), "n", "s", "q"])
    const yes = yeses.find(({ scope }) => CHOICES[scope].key === key)
    if (yes !== undefined) {
      yield* sayYes(home, waiting, opening?.project, yes)
      yield* Terminal.print(`Allowed ${CHOICES[yes.scope].words}. Tell the agent to try again.`)
    } else if (key === "n") {
      yield* decline(home.ledger, view.session, ask.approval ?? "", (yield* CurrentMachine).user)
      yield* Terminal.print("Turned down.")
    }
    return key !== undefined && key !== "q"
  }).pipe(Effect.catchTag("NotApprovable", ({ message }) => Effect.as(Terminal.note(message), true)))

/** A wrapper's session has no folder, and so belongs to every project. */
export const answerByKeys = (
  all: ReadonlyArray<Waiting>,
  isEverywhere: boolean
): Effect.Effect<void, Failure, Ledger | LedgerStore | Locations | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [store, project, { cwd }] = [yield* LedgerStore, yield* thisProject, yield* CurrentMachine]
    const requests = yield* Effect.forEach(all, (waiting) =>
      Effect.map(openingOf(store, waiting.view.session), (opening): Request => ({ waiting, opening }))
    )
    const here = requests.filter(
      ({ opening }) =>
        isEverywhere ||
        opening?.directory === undefined ||
        (opening.project === undefined ? isWithin(cwd, opening.directory) : opening.project === project)
    )
    const others = requests.length - here.length
    if (here.length === 0) yield* Terminal.print(`Nothing waits for approval${others === 0 ? "" : " in this project"}.`)
    const policy = yield* loadPolicy({}, true)
    for (const [at, request] of here.entries())
      if (!(yield* askAbout(request, `${at + 1} of ${here.length}`, policy))) break
    if (others > 0)
      yield* Terminal.print(
        `Other projects have ${counted(others, "request")}, which \`highwater approve --all\` shows.`
      )
  })
