/** Puts the real values back where the agent's work has left their stand-ins, without showing them to a running command. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { SessionId } from "highwater/state"
import { isWithin } from "../../classify/path.js"
import { holdsStandIn, restore, secretsIn } from "../../classify/secrets/index.js"
import type { Gate } from "../../gate/Gate.js"
import { afresh, remember } from "../../host/watch/Workspace.js"
import { causeText, type Failure } from "../../model/causes.js"
import { type Desk, everySession } from "../../sandbox/sessionNotes.js"
import { type Cover, coveredEarlier, currentCovers, isWhole, noteCovered } from "../../sandbox/standIns/covers.js"
import { standInKey } from "../../sandbox/standIns/key.js"
import {
  type Editable,
  editables,
  type MaskFile,
  masksBut,
  readMask,
  removeMasksBut
} from "../../sandbox/standIns/masks.js"
import { isOutput, noteIfOutput } from "../../sandbox/standIns/outputs.js"
import { replaceFile } from "../../sandbox/standIns/replace.js"
import { keyedDigest } from "../../sandbox/standIns/sealing.js"
import { type Inspector, LONGEST_READ, makeInspector } from "../../workspace/credentialFiles.js"
import type { Secret } from "../../workspace/scan.js"
import { betweenPlans, type Mounted, stillMounted } from "./mounted.js"

type Restoring<A> = Effect.Effect<A, Failure, FileSystem.FileSystem>

export type Outcome = { readonly path: string } & (
  | { readonly kind: "restored"; readonly names: ReadonlyArray<string>; readonly wasExposed: boolean }
  /** A running command could read the values there, so they wait until it has ended. */
  | { readonly kind: "postponed" }
  /** "linked" is for a file that can be read under a name which marks no credential. */
  | { readonly kind: "left"; readonly name: string; readonly why: "other-name" | "unknown" | "shown" | "linked" }
  | { readonly kind: "failed"; readonly why: string }
  /** A command's edit could not go into the real file. */
  | { readonly kind: "set-aside"; readonly aside: string }
)

interface Round {
  readonly gate: Gate
  readonly desk: Desk
  readonly key: Uint8Array
  readonly inspector: Inspector
  readonly running: ReadonlyArray<Mounted>
}

/**
 * Puts the real values into a file that did not hold them. It becomes a new file, since a command may have kept the old one
 * open, or linked it to another name. So no running sandbox has a mask on it.
 */
const putBack = Effect.fnUntraced(function* (round: Round, secret: Secret, content: Buffer, mayWait: boolean) {
  const [{ gate, desk, key, inspector, running }, { path, real }] = [round, secret]
  const restoring = restore(path, content, yield* inspector.ruleFor(path, isWhole(secret)), key)
  const [names, left] = [restoring.restored, restoring.left.map((each): Outcome => ({ kind: "left", path, ...each }))]
  if (names.length === 0) return left
  if (path !== real) return [...left, ...names.map((name): Outcome => ({ kind: "left", path, name, why: "linked" }))]
  const exposing = new Set(
    running.flatMap(({ session, projects }) => (projects.some((project) => isWithin(real, project)) ? [session] : []))
  )
  if (exposing.size > 0 && mayWait) return [...left, { kind: "postponed", path } satisfies Outcome]
  for (const session of exposing)
    yield* gate.confinement.note(SessionId(session), undefined, {
      reason: "a secret that was put back while a confined command could read it",
      cause: real,
      label: { class: "secret", untrusted: false }
    })
  yield* gate.confinement.rememberCredential(real, secret.by === "label")
  if (mayWait) yield* noteIfOutput(desk.home, key, real, restoring.content)
  const outcome = yield* replaceFile(real, restoring.content).pipe(
    Effect.match({
      onFailure: (error): Outcome => ({ kind: "failed", path, why: causeText(error) }),
      onSuccess: (): Outcome => ({ kind: "restored", path, names, wasExposed: exposing.has(desk.session) })
    })
  )
  return [outcome, ...left]
})

/**
 * Carries a command's edit of a mask over to the real file, which keeps its identity, and so its mask in each running
 * sandbox. The old content is read through the descriptor that is written, so a link in the file's place leads nowhere else.
 */
const writeBack = (round: Round, name: string, editable: Editable, mask: MaskFile): Restoring<Array<Outcome>> =>
  Effect.gen(function* () {
    const [fs, { desk, key, inspector }, { path, real }] = [yield* FileSystem.FileSystem, round, editable]
    const agree = (base: string) =>
      editables.write(everySession(desk.home), name, { ...editable, base, version: mask.version })
    const file = Option.getOrUndefined(yield* Effect.option(fs.open(real, { flag: "r+" })))
    const before = file && Buffer.from(Option.getOrElse(yield* file.readAlloc(LONGEST_READ), () => new Uint8Array()))
    if (file === undefined || before === undefined || keyedDigest(key, before) !== editable.base) {
      const aside = `${real}.set-aside-${yield* Clock.currentTimeMillis}`
      // It fails where the folder is gone, and then so is the need.
      const isKept = yield* Effect.isSuccess(fs.writeFile(aside, mask.content, { flag: "wx", mode: 0o600 }))
      yield* agree(editable.base)
      return isKept ? [{ kind: "set-aside", path, aside } as const] : []
    }
    const rule = yield* inspector.ruleFor(path, false)
    const restoring = restore(path, mask.content, rule, key)
    // Whoever can read the real file has had its own values all along. Any other is new to it.
    const had = new Set([before, mask.content].flatMap((text) => secretsIn(path, text, rule).map(({ value }) => value)))
    const isOwn = secretsIn(path, restoring.content, rule).every(({ value }) => had.has(value))
    const content = isOwn ? restoring.content : mask.content
    yield* file.seek(0, "start")
    if (content.length > 0) yield* file.writeAll(content)
    yield* Effect.all([file.truncate(content.length), file.sync])
    if (((yield* file.stat).mode & 0o777) !== mask.mode) yield* Effect.ignore(fs.chmod(real, mask.mode))
    yield* agree(keyedDigest(key, content))
    if (!isOwn) return yield* putBack(round, editable, content, false)
    const { restored: names, left } = restoring
    return [
      ...(names.length === 0 ? [] : [{ kind: "restored", path, names, wasExposed: false } as const]),
      ...left.map((each): Outcome => ({ kind: "left", path, ...each }))
    ]
  }).pipe(Effect.scoped)

const editedMasks = (home: string) =>
  remember(
    ["edited masks", home],
    Effect.flatMap(editables.all(everySession(home)), (all) =>
      Effect.forEach(
        all,
        ([name, editable]) =>
          Effect.map(readMask(home, name), (mask) =>
            mask === undefined || mask.version === editable.version ? [] : [{ name, editable, mask }]
          ),
        { concurrency: 8 }
      )
    ).pipe(Effect.map((found) => found.flat()))
  )

const inRound = <A>(gate: Gate, desk: Desk, ending: string | undefined, step: (round: Round) => Restoring<A>) =>
  Effect.gen(function* () {
    const inspector = yield* makeInspector(yield* FileSystem.FileSystem, (yield* gate.policy).policy)
    const [key, running] = [yield* standInKey(desk.home), yield* stillMounted(desk.home, ending)]
    return yield* step({ gate, desk, key, inspector, running })
  }).pipe(afresh, betweenPlans, Effect.uninterruptible)

/** Carries every edit of a mask over to its real file. `ending` names a sandbox that has ended, and needs its masks no more. */
export const carryEditsOver = (gate: Gate, desk: Desk, ending?: string): Restoring<Array<Outcome>> =>
  Effect.gen(function* () {
    const inUse = (running: ReadonlyArray<Mounted>) => new Set(running.flatMap(({ masks }) => masks))
    const unused = ending === undefined ? [] : yield* masksBut(desk.home, inUse(yield* stillMounted(desk.home, ending)))
    if (unused.length + (yield* editedMasks(desk.home)).length === 0) return []
    return yield* inRound(gate, desk, ending, (round) =>
      editedMasks(desk.home).pipe(
        Effect.flatMap(Effect.forEach(({ name, editable, mask }) => writeBack(round, name, editable, mask))),
        Effect.tap(() => removeMasksBut(desk.home, inUse(round.running))),
        Effect.map((outcomes) => outcomes.flat())
      )
    )
  })

/** Restores the stand-ins in these credential files, however they came there. */
export const restoreAmong = (gate: Gate, desk: Desk, secrets: ReadonlyArray<Secret>): Restoring<Array<Outcome>> =>
  Effect.gen(function* () {
    const { policy } = yield* gate.policy
    const [earlier = [], covers] = [yield* coveredEarlier(desk), yield* currentCovers(policy, secrets)]
    const holding = covers.filter(({ file }) => typeof file === "object" && holdsStandIn(file.content))
    yield* noteCovered(desk, covers)
    if (holding.length === 0) return []
    // Where stand-ins have taken the place of real values, the person's own programs need those back now.
    const outputs = yield* Effect.filter(holding, ({ real }) => isOutput(desk.home, real))
    const mayWait = (cover: Cover): boolean =>
      outputs.includes(cover) || !earlier.some(({ real }) => real === cover.real)
    const outcomes = yield* inRound(gate, desk, undefined, (round) =>
      Effect.forEach(holding, (cover) =>
        Effect.flatMap(round.inspector.inspect(cover.path, cover.real, isWhole(cover)), (file) =>
          typeof file === "object" ? putBack(round, cover, file.content, mayWait(cover)) : Effect.succeed([])
        )
      )
    )
    // An output is restored after every script, which is no news.
    return outcomes
      .flat()
      .filter(({ kind, path }) => kind !== "restored" || !outputs.some((each) => each.path === path))
  })
