/** The labels that follow downloaded, copied and moved files from one conversation to the next. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Label } from "highwater/state"
import { Damaged, type LedgerError } from "../ledger/Error.js"
import type { Documents } from "../ledger/LedgerStore.js"
import { parseJson } from "../model/json.js"
import { label as isLabel, count, flag, mapOf, struct } from "../model/shapes.js"

const DOCUMENT = "labels.json"
/** A download in the background may make its file long after its call. */
const AWAITED_MILLIS = 24 * 60 * 60 * 1000

const isStored = mapOf(struct({ label: isLabel, since: count, seen: flag }))
type Stored = Readonly<Record<string, { readonly label: Label; readonly since: number; readonly seen: boolean }>>

const read = (documents: Documents): Effect.Effect<Stored, LedgerError> =>
  Effect.flatMap(documents.read(DOCUMENT), (text) => {
    const stored = text === undefined ? {} : parseJson(text)
    return isStored(stored)
      ? Effect.succeed(stored)
      : new Damaged({ what: "labels", detail: `the labels of files (${DOCUMENT}) cannot be read` })
  })

const update = (
  documents: Documents,
  change: (stored: Stored, now: number) => Effect.Effect<Stored>
): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const after = yield* change(yield* read(documents), yield* Clock.currentTimeMillis)
    yield* documents.write(DOCUMENT, `${JSON.stringify(after)}\n`)
  }).pipe(documents.locked)

export const readFileLabels = (documents: Documents): Effect.Effect<ReadonlyMap<string, Label>, LedgerError> =>
  Effect.map(read(documents), (stored) => new Map(Object.entries(stored).map(([path, { label }]) => [path, label])))

/** The label of a path, or of a folder above it. */
export const labelAt = (labels: ReadonlyMap<string, Label>, path: string): Label | undefined => {
  let found: Label | undefined
  for (let place = path, below; labels.size > 0 && place !== below; [below, place] = [place, Path.dirname(place)]) {
    const label = labels.get(place)
    if (label !== undefined) found = Label.join(found ?? label, label)
  }
  return found
}

export const addFileLabels = (
  documents: Documents,
  labels: ReadonlyMap<string, Label>
): Effect.Effect<void, LedgerError> =>
  update(documents, (stored, since) => {
    const added = [...labels].map(
      ([path, label]) => [path, { label: Label.join(label, stored[path]?.label ?? label), since, seen: false }] as const
    )
    return Effect.succeed({ ...stored, ...Object.fromEntries(added) })
  })

/** Drops the label of a file that was there and is gone. One that is only awaited keeps its label for a day. With `only`, it looks only if one of those has a label. */
export const sweepFileLabels = (
  documents: Documents,
  fs: FileSystem.FileSystem,
  only?: ReadonlyArray<string>
): Effect.Effect<void, LedgerError> => {
  const sweep = (stored: Stored, now: number): Effect.Effect<Stored> =>
    Effect.forEach(Object.entries(stored), ([path, entry]) =>
      Effect.map(
        Effect.orElseSucceed(fs.exists(path), () => true),
        (there) =>
          there || (!entry.seen && now - entry.since < AWAITED_MILLIS)
            ? [[path, { ...entry, seen: there }] as const]
            : []
      )
    ).pipe(Effect.map((kept) => Object.fromEntries(kept.flat())))
  return Effect.gen(function* () {
    const stored = yield* read(documents)
    if (only?.some((path) => Object.hasOwn(stored, path)) === false) return
    const swept = yield* sweep(stored, yield* Clock.currentTimeMillis)
    if (JSON.stringify(swept) !== JSON.stringify(stored)) yield* update(documents, sweep)
  })
}
