/** When the sandbox was in a command's way, one line says so, with the step that works in this state. */

import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import {
  crossesMounts,
  deniedFiles,
  lackedDevice,
  lacksCredential,
  lacksNamespace,
  lacksNetwork,
  refusedFiles,
  refusedPort,
  heldIn
} from "../../classify/complaints.js"
import { isCredential } from "../../classify/files.js"
import { isGuardedName, isWritablePlace } from "../../classify/guarded.js"
import { ancestry, isWithin } from "../../classify/path.js"
import { hasSettings } from "../../classify/secrets/index.js"
import { fingerprintOf } from "../../gate/approvals.js"
import { allDoings, onlyLooks } from "../../gate/readCommand.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { isOpaque } from "../../model/Action.js"
import { type Call, commandOf } from "../../model/Call.js"
import type { Cover } from "../../model/Cover.js"
import { Texts } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import { mayTrustForSession, rowOf } from "../../policy/Policy.js"
import { takeWritten } from "../../sandbox/privateHome.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { type Desk, notesOf, type Noting } from "../../sandbox/sessionNotes.js"
import { currentCovers, isByValue } from "../../sandbox/standIns/covers.js"
import { SECRETS_WANTED } from "../../shell/variables.js"
import { type Context, deskOf, isSecret, type Staging } from "../Context.js"
import { sayClosed } from "../watch.js"
import { sayHidden, sayWrittenPrivately } from "./homeNotices.js"
import { SOME_PROGRAM, trustCommand } from "./question.js"

type Conversation = Omit<Context, "order">

/** The paths that a confined command could not write, by its fingerprint. */
const blocked = notesOf("blocked", Texts)

export const blockedBefore = (desk: Desk, call: Call): Noting<ReadonlyArray<string>> =>
  Effect.map(blocked.read(desk, fingerprintOf(call)), (paths) => paths ?? [])

/** The commands of which a connection was cut, by their fingerprints. */
const cut = notesOf("cut", Schema.Boolean)

const SAID_CUT = "highwater: the connection to"

export const wasCutBefore = (desk: Desk, call: Call): Noting<boolean> =>
  Effect.map(cut.read(desk, fingerprintOf(call)), (wasCut) => wasCut === true)

const maySendToAnyone = ({ gate, session }: Conversation): Staging<boolean> =>
  Effect.zipWith(
    gate.policy,
    gate.confinement.stateOf(session),
    ({ policy }, state) => policy.verdicts[rowOf(state)].public !== "deny"
  )

/** The step where no question is left. */
const onceTrusted = ({ gate, session, settings }: Conversation, cover: Cover): Staging<string> =>
  Effect.map(gate.policy, ({ policy }) =>
    mayTrustForSession(policy)
      ? `Run the same command again once the person has run: ${trustCommand(cover, session, settings.homeFlags)}`
      : "The team's policy lets nobody trust that for one conversation. The person can run it themselves, or start a new conversation."
  )

/** Running the command again then asks about these, unless no yes could open them. What was said before is not said again. */
export const noteBlocked = (
  conversation: Conversation,
  call: Call,
  paths: ReadonlyArray<string>
): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { gate, session } = conversation
    const switches = yield* Effect.filter(paths, (path) =>
      Effect.map(
        gate.rehearse({ ...call, session, actions: [{ kind: "write", path }] }, undefined),
        ({ facts }) => facts.objection?.always === true
      )
    )
    const others = paths.filter((path) => !switches.includes(path))
    const earlier = yield* blocked.update(deskOf(conversation), fingerprintOf(call), (before = []) =>
      others.length === 0 ? undefined : [...new Set([...before, ...others])]
    )
    const unchanged = (all: ReadonlyArray<string>, step: string): string =>
      `${clipped(all[0] ?? "", 300)} ${all.length === 1 ? "is" : `and ${all.length - 1} more are`} read-only to a confined command, and ${all.length === 1 ? "was" : "were"} not changed. ${step}`
    const lines =
      switches.length === 0
        ? []
        : [
            unchanged(
              switches,
              "Such a file could switch the hooks off, so make the change with the client's own file tool."
            )
          ]
    const news = others.filter((path) => !earlier?.includes(path))
    if (news[0] === undefined) return lines
    const writes = others.map((path) => ({ kind: "write", path, isShared: true }) as const)
    const { verdict } = yield* gate.check({ ...call, session, id: undefined, actions: writes })
    const step =
      verdict === "deny"
        ? yield* onceTrusted(conversation, { kind: "writes", to: news[0] })
        : `Run the same command again, and ${verdict === "ask" ? "the person is asked about it" : "it may write there"}.`
    return [...lines, unchanged(news, step)]
  })

/** A pipe, a very long file or a folder of secrets that the output complains of. */
const closedSecretIn = (
  { gate, session, settings }: Conversation,
  cwd: string,
  output: string
): Staging<string | undefined> =>
  Effect.gen(function* () {
    const names = deniedFiles(output)
    if (names.length === 0 || (yield* gate.confinement.stateOf(session)).taint === "secret") return undefined
    const paths = yield* gate.confinement.resolve(names.map((name) => Path.resolve(cwd, name)))
    const places = yield* gate.confinement.placesFor(session, cwd, [])
    const { secrets } = yield* gate.confinement.survey(places, { named: [], own: [settings.home] })
    return secrets.find(({ real }) => paths.some((path) => isWithin(path, real)))?.path
  })

/** What to say of a write that the sandbox refused. Running the command again then asks about what can be opened for it. */
const sayBlocked = (conversation: Conversation, call: Call, output: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { gate, session, settings } = conversation
    const [machine, cwd] = [yield* CurrentMachine, call.cwd ?? "/"]
    const names = { held: heldIn(output), refused: refusedFiles(output, machine.platform) }
    const closed = yield* closedSecretIn(conversation, cwd, output)
    if (closed !== undefined)
      return [
        `${clipped(closed, 300)} holds a secret that has no stand-in, so a confined command cannot open it. Put ${SECRETS_WANTED} before the command, which counts as reading it.`
      ]
    if (names.held.length + names.refused.length === 0) return []
    const reading = yield* gate.confinement.read(commandOf(call) ?? "", { cwd, session })
    // A program names a file from its own directory, which a cd or git's -C may have chosen.
    const directories = [
      ...allDoings(reading).flatMap(({ git }) => git.map(({ directory }) => directory)),
      ...reading.actions.flatMap((action) => (action.kind === "list" && action.path.endsWith("/.") ? action.path : [])),
      ...(reading.endsIn ?? [])
    ]
    const { held, refused } = yield* lookAround(({ disk }) => {
      const pathOf = (name: string): string =>
        directories.map((directory) => Path.resolve(directory, name)).filter(disk.exists)[0] ?? Path.resolve(cwd, name)
      return { held: names.held.map(pathOf).filter(disk.isDirectory)[0], refused: names.refused.map(pathOf) }
    })
    if (held !== undefined)
      return [
        `${clipped(held, 300)} holds a secret, a protected file or a socket, so a script cannot move or remove it. Use a plain mv or rm -r.`
      ]
    const unread =
      machine.platform === "darwin"
        ? refused.find((path) => isCredential(path) || isCredential(`${path}/x`))
        : undefined
    if (unread !== undefined && (yield* gate.confinement.stateOf(session)).taint !== "secret")
      return [
        `${clipped(unread, 300)} holds a secret, so a confined command cannot read or change it. Put ${SECRETS_WANTED} before the command, which counts as reading it.`
      ]
    const named =
      onlyLooks(call.actions ?? []) && allDoings(reading).every(({ git }) => git.every((use) => use.onlyLooks))
        ? []
        : refused
    if (named.length === 0) return []
    // sed names only the file that it could not rename, so it may have meant any covered one beside that.
    const beside = yield* lookAround(({ disk }) =>
      named
        .filter((path) => /\/sed\w{6}$/.test(path))
        .flatMap((path) => disk.names(Path.dirname(path)).map((name) => Path.join(Path.dirname(path), name)))
        .filter((path) => isGuardedName(path, machine) && !disk.isDirectory(path))
    )
    const [paths, places] = [
      yield* gate.confinement.resolve([...named, ...beside]),
      yield* gate.confinement.placesFor(session, cwd, [])
    ]
    const survey = yield* gate.confinement.survey(places, { named: [], own: [settings.home] })
    const shut = survey.closed.find((folder) => paths.some((path) => isWithin(path, folder)))
    if (shut !== undefined) return [sayClosed(shut)]
    // No yes opens a protected file that is masked whole.
    const covers = (yield* isSecret(conversation))
      ? []
      : yield* currentCovers((yield* gate.policy).policy, survey.secrets)
    const isMaskedWhole = (path: string): boolean => covers.some((cover) => cover.real === path && !isByValue(cover))
    const secret = paths.find(
      (path) =>
        isCredential(path) && isWritablePlace(path, places) && (!isGuardedName(path, machine) || isMaskedWhole(path))
    )
    if (secret !== undefined)
      return [
        `${clipped(secret, 300)} holds a secret, so a script cannot ${hasSettings(secret) ? "replace or remove it, though it can write to it" : "change it"}. Use a plain mv or rm, or put ${SECRETS_WANTED} before the command, which counts as reading it.`
      ]
    const guarded = paths.filter(
      (path) => !isWithin(path, settings.home) && (isGuardedName(path, machine) || !isWritablePlace(path, places))
    )
    const existing = yield* lookAround(({ disk }) =>
      guarded.map((path) => ancestry(path).filter(disk.exists)[0] ?? "/")
    )
    const isTooWide = (path: string): boolean =>
      isWithin(places.userHome, path) ||
      /\/\.(claude|codex|gemini|config|local)$/.test(path) ||
      (isWritablePlace(path, places) && !isGuardedName(path, machine))
    const openable = [...new Set(existing.filter((path) => !isTooWide(path)))]
    if (openable.length > 0) return yield* noteBlocked(conversation, call, openable)
    return guarded.slice(0, 1).map((path) => {
      const step = isGuardedName(path, machine)
        ? "Write it with the client's own file tool, which is judged by itself."
        : "Make the file or its folder with a plain command first, such as mkdir -p."
      return `${clipped(path, 300)} is read-only to a confined command. ${step}`
    })
  })

const sayStopped = (conversation: Conversation, call: Call, output: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const lines = yield* sayBlocked(conversation, call, output)
    const wasCut = output.includes(SAID_CUT)
    if (wasCut) yield* cut.write(deskOf(conversation), fingerprintOf(call), true)
    if (lines.length > 0 || !call.actions?.some(isOpaque) || wasCut) return lines
    const { taint } = yield* conversation.gate.confinement.stateOf(conversation.session)
    if (taint !== "secret" && lacksCredential(output))
      return [
        `credentials are hidden from a confined command. Put ${SECRETS_WANTED} before it if it needs them, which counts as reading a secret.`
      ]
    const { platform } = yield* CurrentMachine
    if (platform === "linux" && crossesMounts(output))
      return [
        "in a sandbox, each project and the temporary folder are separate mounts, so no rename or hard link can cross between them. Set TMPDIR to a folder in the project for this command, or copy the file."
      ]
    const device = platform === "linux" ? lackedDevice(output) : undefined
    const { writable } = (yield* conversation.gate.policy).policy
    if (
      device !== undefined &&
      !writable.some((path) => isWithin(device, path)) &&
      (yield* lookAround(({ disk }) => disk.exists(device)))
    )
      return [
        `${clipped(device, 300)} is hidden from a confined command. The person can add each device that it needs to paths.writable in the policy.`
      ]
    const port = platform === "darwin" ? refusedPort(output) : undefined
    if (port !== undefined)
      return [
        `localhost:${port} is served outside the sandbox, and closed to it. ${yield* onceTrusted(conversation, { kind: "anything", to: `localhost:${port}` })}`
      ]
    const why = lacksNamespace(output)
      ? "a confined command cannot make a sandbox of its own"
      : lacksNetwork(output, platform) &&
        !(yield* (yield* Sandbox).hasRoute) &&
        "a confined command reaches the network only through HTTP_PROXY, and this one did not use that"
    if (!why) return []
    const step = (yield* maySendToAnyone(conversation))
      ? "Put HIGHWATER_UNCONFINED=1 before it, and the person is asked."
      : yield* onceTrusted(conversation, SOME_PROGRAM)
    return [`${why}. ${step}`]
  })

export const sayHindered = (conversation: Conversation, call: Call, output: string): Staging<Array<string>> =>
  Effect.gen(function* () {
    const places = yield* conversation.gate.confinement.placesFor(conversation.session, call.cwd ?? "/", [])
    const written = yield* takeWritten(deskOf(conversation), places)
    const stopped = yield* sayStopped(conversation, call, output)
    return [
      ...(stopped.length > 0 ? stopped : yield* sayHidden(conversation, places, call, output, written)),
      ...sayWrittenPrivately(written, places, yield* CurrentMachine)
    ]
  })
