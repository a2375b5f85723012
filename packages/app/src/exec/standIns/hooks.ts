/** What the hooks do about stand-ins: show them to a client's own tool, put the real values back, and notice those in a result. */

import { hash } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { isCredential } from "../../classify/files.js"
import { STAND_IN } from "../../classify/secrets/index.js"
import type { AfterEvent } from "../../clients/events.js"
import { modeUnder } from "../../gate/admit.js"
import { onlyLooks } from "../../gate/readCommand.js"
import { causeOfRaise } from "../../gate/Refused.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { isChange, pathsIn } from "../../model/Action.js"
import type { Call } from "../../model/Call.js"
import { textsIn } from "../../model/json.js"
import { clipped, shellWord } from "../../model/printable.js"
import type { JournalRecord } from "../../model/Record.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { coveredEarlier, currentCovers, noteCovered } from "../../sandbox/standIns/covers.js"
import { standInKey } from "../../sandbox/standIns/key.js"
import { knownSecretIn } from "../../sandbox/standIns/known.js"
import { sealed } from "../../sandbox/standIns/sealing.js"
import { SECRETS_WANTED } from "../../shell/variables.js"
import { makeInspector } from "../../workspace/credentialFiles.js"
import type { Survey } from "../../workspace/scan.js"
import { type Context, deskOf, type Staging } from "../Context.js"
import { leaveNotices } from "../explain/notices.js"
import { isNews, listed } from "../explain/standInNotices.js"
import { runningIn } from "../watch.js"
import { stillMounted } from "./mounted.js"
import { carryEditsOver, type Outcome, restoreAmong } from "./restoring.js"

type Conversation = Omit<Context, "order">

const WHY_LEFT = {
  "other-name": "it was made for another name or host",
  unknown: "it is damaged, or was made with another key",
  shown: "the value would not be hidden there",
  linked: "the file is a link"
}

const describe = (outcome: Outcome): string => {
  const path = clipped(outcome.path, 300)
  switch (outcome.kind) {
    case "restored":
      return `nothing was lost, since the real ${listed(outcome.names)} went back into ${path}. Commands still find stand-ins there.${outcome.wasExposed ? " One that was already running could read it." : ""}`
    case "postponed":
      return `${path} keeps its stand-ins while a command runs that could read it. It gets the real values once that has ended.`
    case "left":
      return `${path} keeps a stand-in for ${clipped(outcome.name)} and not the real value, because ${WHY_LEFT[outcome.why]}. Put the stand-in back as it was, or redo the change with ${SECRETS_WANTED}.`
    case "failed":
      return `${path} keeps its stand-ins, because it could not be written: ${outcome.why}.`
    case "set-aside":
      return `${path} was changed while a command edited it, so the command's version is in ${clipped(outcome.aside, 300)}.`
  }
}

/** What stays as it is would be found again after each command, and is said once. */
const say = (conversation: Conversation, outcomes: ReadonlyArray<Outcome>): Staging<Array<string>> =>
  Effect.map(
    Effect.filter(outcomes, (outcome) =>
      outcome.kind === "restored"
        ? Effect.succeed(true)
        : isNews(deskOf(conversation), hash("sha256", describe(outcome)))
    ),
    (news) => news.map(describe)
  )

/**
 * Carries the edits of stand-in files over to the real ones. `ending` names a sandbox that has ended. An edit may be another
 * conversation's, so each is told only of the files that it has had covered.
 */
export const keepEdits = (conversation: Conversation, ending?: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const outcomes = yield* carryEditsOver(conversation.gate, deskOf(conversation), ending)
    if (outcomes.length === 0) return []
    const linesFor = Effect.fnUntraced(function* (each: Conversation) {
      const covered = (yield* coveredEarlier(deskOf(each))) ?? []
      return yield* say(
        each,
        outcomes.filter(({ path }) => covered.some((file) => file.path === path || file.real === path))
      )
    })
    for (const session of new Set((yield* stillMounted(conversation.settings.home)).map((note) => note.session))) {
      const other = { ...conversation, session: SessionId(session) }
      if (session !== conversation.session) yield* leaveNotices(deskOf(other), yield* linesFor(other))
    }
    return yield* linesFor(conversation)
  })

const lookThrough = (
  { gate, session, settings }: Conversation,
  call: Pick<Call, "actions" | "cwd"> | undefined
): Staging<Survey> =>
  Effect.gen(function* () {
    const { confinement } = gate
    const changed = (call?.actions ?? []).filter(isChange).flatMap(pathsIn)
    const places = yield* confinement.placesFor(session, call?.cwd ?? (yield* CurrentMachine).cwd, changed)
    const own = yield* confinement.resolve([settings.home, settings.blobs])
    return yield* confinement.survey(places, { named: changed.filter((path) => isCredential(path)), own })
  })

export const restoreStandIns = (
  conversation: Conversation,
  call: Pick<Call, "actions" | "cwd"> | undefined
): Staging<Array<string>> =>
  lookThrough(conversation, call).pipe(
    Effect.flatMap(({ secrets }) => restoreAmong(conversation.gate, deskOf(conversation), secrets)),
    Effect.flatMap((outcomes) => say(conversation, outcomes))
  )

/** For a call that no sandbox of ours has seen to its end: a client's own tool, a server's, or a command that runs on. */
export const restoreAfter = (
  conversation: Conversation,
  { input, cwd }: AfterEvent,
  record: JournalRecord | undefined,
  call: Call | undefined
): Staging<Array<string>> =>
  Effect.gen(function* () {
    const mayLeaveOne =
      call?.shell === undefined
        ? textsIn(input).some((text) => text.includes(STAND_IN) || (text.length < 4096 && isCredential(`/${text}`)))
        : record?.confined !== "highwater" || (yield* runningIn(deskOf(conversation))).length > 0
    const onlyReads = call?.actions !== undefined && onlyLooks(call.actions)
    return mayLeaveOne && !onlyReads ? yield* restoreStandIns(conversation, call ?? { cwd }) : []
  })

/** Raises the session if a result holds the real value of a known secret. That comes before the result's own record. */
export const noticeSecrets = (conversation: Conversation, event: AfterEvent): Staging<void> =>
  Effect.gen(function* () {
    const [{ gate, session }, desk] = [conversation, deskOf(conversation)]
    if ((yield* gate.confinement.stateOf(session)).taint === "secret") return
    const { policy } = yield* gate.policy
    if ((yield* coveredEarlier(desk)) === undefined) {
      const { secrets } = yield* lookThrough(conversation, event)
      yield* noteCovered(desk, yield* currentCovers(policy, secrets))
    }
    const files = (yield* coveredEarlier(desk)) ?? []
    const cause = yield* knownSecretIn(policy, files, textsIn(event.result), textsIn(event.input))
    if (cause === undefined) return
    const label = { class: "secret", untrusted: false } as const
    yield* gate.confinement.note(session, undefined, { reason: "a result that holds a known secret", cause, label })
  })

/** Much more is asked from then on, so the conversation is told once, as soon as it is so. */
export const sayIfSecret = (conversation: Conversation): Staging<Array<string>> =>
  Effect.gen(function* () {
    const rise = yield* conversation.gate.confinement.whySecret(conversation.session)
    if (rise === undefined || !(yield* isNews(deskOf(conversation), "secret"))) return []
    const why = rise.type === "message" && rise.reason !== undefined ? ` (${clipped(rise.reason, 200)})` : ""
    return [
      `the session is now secret, because of ${clipped(causeOfRaise(rise), 300)}${why}. Whatever leaves this machine now asks or is denied.`
    ]
  })

const LONGEST_SHOWN = 16 * 1024

/** What to give a client's own tool in the place of a `.env` file, if it would show the real values. */
export const inPlaceOfFile = (conversation: Conversation, call: Call): Staging<string | undefined> =>
  Effect.gen(function* () {
    const { gate, session, settings } = conversation
    const { path, leftProject } = (yield* gate.confinement.maskedFileIn(call)) ?? {}
    const { policy } = yield* gate.policy
    if (path === undefined || modeUnder(policy, undefined) === "observe") return undefined
    if ((yield* gate.confinement.stateOf(session)).taint === "secret") return undefined
    const [word, [real = path]] = [clipped(shellWord(path), 300), yield* gate.confinement.resolve([path])]
    const file = yield* (yield* makeInspector(yield* FileSystem.FileSystem, policy)).inspect(path, real, false)
    const hasMasks =
      (yield* CurrentMachine).platform === "linux" &&
      policy.settings.confine !== "never" &&
      (yield* (yield* Sandbox).confiner).by === "highwater"
    const edits = call.actions?.some(isChange) === true
    if (file === "folder" || (edits && !hasMasks)) return undefined
    yield* gate.confinement.note(session, undefined, {
      reason: "a file that was shown with stand-ins",
      cause: path,
      leftProject
    })
    if (file === "absent") return `highwater: there is no file ${word}.`
    const realValues = `\`${SECRETS_WANTED} cat ${word}\` shows the real values, and counts as reading a secret.`
    if (file === "unread") return `highwater: ${word} holds secrets, and cannot be shown with stand-ins. ${realValues}`
    const text = yield* sealed(settings.home, yield* standInKey(settings.home), { path, real }, file)
    const change = hasMasks
      ? " Change it with a shell command, such as `sed -i` or `>>`, which keeps the real values."
      : ""
    const shown =
      text.length > LONGEST_SHOWN ? `Run \`highwater peek ${word}\` for its text.` : `Its text:\n\n${text.toString()}`
    return `highwater: ${word} holds secrets, so it is shown with stand-ins and ${edits ? "was not changed" : "nothing has gone wrong"}.${change} ${realValues} ${shown}`
  })
