/** The labels that follow downloaded, copied and moved files from one conversation to the next. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { joinFileLabels } from "../classify/fileLabel.js"
import { ancestry } from "../classify/path.js"
import { Damaged, type LedgerError } from "../ledger/Error.js"
import type { Documents } from "../ledger/LedgerStore.js"
import { FileLabel } from "../model/Facts.js"
import { jsonReaderOf, mapOf } from "../model/json.js"

export const LABELS_DOCUMENT = "labels.json"
/** A download in the background may make its file long after its call. */
const AWAITED_MILLIS = 24 * 60 * 60 * 1000

const Stored = Schema.Struct({ label: FileLabel, since: Schema.Number, seen: Schema.Boolean })
type Stored = typeof Stored.Type
const readStored = jsonReaderOf(mapOf(Stored))

/** The labels at one moment. No question to it costs more for the labels that it does not concern. */
export class LabelIndex {
  #sorted: ReadonlyArray<string> | undefined

  constructor(readonly entries: ReadonlyMap<string, Stored> = new Map()) {}

  /** The label of a path, or of a folder above it. */
  at(path: string): FileLabel | undefined {
    const found = this.entries.size === 0 ? [] : ancestry(path).flatMap((each) => this.entries.get(each)?.label ?? [])
    return found.length === 0 ? undefined : found.reduce(joinFileLabels)
  }

  /** The labelled paths that are this one or lie below it. */
  within(folder: string): Array<string> {
    const sorted = (this.#sorted ??= [...this.entries.keys()].sort())
    const firstFrom = (text: string): number => {
      let [low, high] = [0, sorted.length]
      while (low < high) {
        const middle = (low + high) >> 1
        if ((sorted[middle] ?? "") < text) low = middle + 1
        else high = middle
      }
      return low
    }
    const stem = folder.endsWith(Path.sep) ? folder.slice(0, -1) : folder
    const afterSeparator = String.fromCharCode(Path.sep.charCodeAt(0) + 1)
    const below = sorted.slice(firstFrom(stem + Path.sep), firstFrom(stem + afterSeparator))
    return this.entries.has(stem) ? [stem, ...below] : below
  }
}

export interface FileLabels {
  readonly read: Effect.Effect<LabelIndex, LedgerError>
  readonly add: (labels: ReadonlyMap<string, FileLabel>) => Effect.Effect<void, LedgerError>
  /** The person's word that these files are theirs. A secret stays one. */
  readonly accept: (paths: ReadonlyArray<string>) => Effect.Effect<void, LedgerError>
  /** Their word that these are `.env` files like any other, whatever was copied there. */
  readonly acceptDotenvs: (paths: ReadonlyArray<string>) => Effect.Effect<void, LedgerError>
  /** Of the chosen paths, drops the label of each that was there and is gone. One that is only awaited keeps it for a day. */
  readonly sweep: (choose: (index: LabelIndex) => Iterable<string>) => Effect.Effect<void, LedgerError>
}

const NONE = new LabelIndex()

/** The document is read each time, and decoded again only if its text has changed. */
let last: { readonly text: string; readonly index: LabelIndex } | undefined

const decode = (text: string | undefined): Effect.Effect<LabelIndex, Damaged> => {
  if (text === undefined) return Effect.succeed(NONE)
  if (last?.text !== text) {
    const stored = readStored(text)
    if (stored === undefined)
      return new Damaged({ what: "labels", detail: `the labels of files (${LABELS_DOCUMENT}) cannot be read` })
    last = { text, index: new LabelIndex(new Map(Object.entries(stored))) }
  }
  return Effect.succeed(last.index)
}

export const makeFileLabels = (documents: Documents, fs: FileSystem.FileSystem | undefined): FileLabels => {
  const read = Effect.flatMap(documents.read(LABELS_DOCUMENT), decode)

  /** `changes` gives each path's new entry, or undefined to drop it. */
  const update = (changes: (index: LabelIndex) => ReadonlyArray<readonly [string, Stored | undefined]>) =>
    Effect.gen(function* () {
      const index = yield* read
      const entries = new Map(index.entries)
      for (const [path, entry] of changes(index))
        if (entry === undefined) entries.delete(path)
        else entries.set(path, entry)
      const text = `${JSON.stringify(Object.fromEntries(entries))}\n`
      yield* documents.write(LABELS_DOCUMENT, text)
      last = { text, index: new LabelIndex(entries) }
    }).pipe(documents.locked)

  const outdated = (disk: FileSystem.FileSystem, { entries }: LabelIndex, paths: Iterable<string>) =>
    Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const changes: Array<readonly [string, Stored | undefined]> = []
      for (const path of paths) {
        const entry = entries.get(path)
        if (entry === undefined) continue
        const isThere = yield* Effect.orElseSucceed(disk.exists(path), () => true)
        if (isThere && !entry.seen) changes.push([path, { ...entry, seen: true }])
        if (!isThere && (entry.seen || now - entry.since >= AWAITED_MILLIS)) changes.push([path, undefined])
      }
      return changes
    })

  return {
    read,
    add: (labels) =>
      Effect.flatMap(Clock.currentTimeMillis, (since) =>
        update(({ entries }) =>
          [...labels].map(([path, label]) => [
            path,
            { label: joinFileLabels(label, entries.get(path)?.label ?? label), since, seen: false }
          ])
        )
      ),
    accept: (paths) =>
      update(({ entries }) =>
        paths.map((path) => {
          const entry = entries.get(path)
          return [
            path,
            entry?.label.class === "secret" ? { ...entry, label: { ...entry.label, untrusted: false } } : undefined
          ]
        })
      ),
    acceptDotenvs: (paths) =>
      update(({ entries }) =>
        paths.map((path) => {
          const entry = entries.get(path)
          return [path, entry && { ...entry, label: { class: "private", untrusted: entry.label.untrusted } }]
        })
      ),
    sweep: (choose) =>
      Effect.gen(function* () {
        const index = yield* read
        const changes = fs === undefined ? [] : yield* outdated(fs, index, choose(index))
        // Another call may have labelled the same path anew while the disk was looked at. That label stays.
        const isCurrent = (path: string, { entries }: LabelIndex): boolean =>
          entries.get(path)?.since === index.entries.get(path)?.since
        if (changes.length > 0) yield* update((now) => changes.filter(([path]) => isCurrent(path, now)))
      })
  }
}
