/** The resident's `Workspace`: each tree is scanned once and each answer made once, and the kernel's events keep both current. */

import * as Path from "node:path"
import { isDeepStrictEqual } from "node:util"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { isWithin } from "../../classify/path.js"
import { Immediate } from "../consult.js"
import { foldersOnDisk } from "../listings.js"
import { Symlinks } from "../Symlinks.js"
import { type Input, Inputs, UNWATCHED } from "./Inputs.js"
import { Recent } from "./Recent.js"
import { trackedFileSystem, trackedFindNow, trackedSymlinks } from "./tracking.js"
import { type Scan, type ScanRule, Tree } from "./Tree.js"
import { machineLimits, Watcher } from "./Watcher.js"
import { addReads, type Key, Reads, Workspace, type WorkspaceService } from "./Workspace.js"

/** Beyond this, the trees that were used longest ago are scanned anew when they are next needed. */
const MOST_FOLDERS = 1_000_000
const WEIGHT_OF_TREE = 2000
/** Counted in inputs, of which each takes a word of memory. */
const MOST_REMEMBERED = 1_000_000
const WEIGHT_OF_ANSWER = 200
const ADDED_BETWEEN_SWEEPS = 256
/** So that the hook which asks for it has its answer first. */
const PREFETCH_DELAY = "50 millis"

const ids = new WeakMap<object, number>()
let lastId = 0

const textOf = (key: Key): string =>
  JSON.stringify(
    key.map((part) => (typeof part === "object" ? [ids.get(part) ?? (ids.set(part, ++lastId), lastId)] : part))
  )

const isCurrent = (inputs: ReadonlyArray<Input>): boolean => !inputs.some(({ hasChanged }) => hasChanged)

interface Answer {
  /** Those who ask together wait for one run. */
  readonly turn: Effect.Semaphore
  value?: unknown
  /** How many sweeps had passed when it was last asked for. */
  askedIn: number
  inputs: ReadonlyArray<Input>
}

const makeRemember = (disk: Inputs): WorkspaceService["remember"] => {
  const answers = new Recent<Answer>(MOST_REMEMBERED)
  const catchUp = Effect.promise(() => disk.catchUp())
  let [added, sweeps] = [0, 0]
  /** An outdated answer is kept for a while, so that an equal new one can be the same object. */
  const sweep = (): void => {
    for (const [name, { inputs, askedIn }] of answers.entries())
      if (askedIn < sweeps && !isCurrent(inputs)) answers.delete(name)
    sweeps++
  }
  return <A, E, R>(key: Key, effect: Effect.Effect<A, E, R>) =>
    Effect.flatMap(Reads, (outer) => {
      const name = textOf(key)
      const keep = (answer: Answer): Answer =>
        answers.set(name, answer, WEIGHT_OF_ANSWER + name.length + answer.inputs.length)
      const known = answers.get(name)
      if (known === undefined && ++added % ADDED_BETWEEN_SWEEPS === 0) sweep()
      const answer = known ?? keep({ turn: Effect.unsafeMakeSemaphore(1), inputs: [UNWATCHED], askedIn: sweeps })
      answer.askedIn = sweeps
      const run = Effect.suspend(() => {
        const reads = new Set<Input>()
        return Effect.provideService(effect, Reads, reads).pipe(
          Effect.tapError(() => addReads([UNWATCHED])),
          Effect.map((value) => {
            if (!isDeepStrictEqual(value, answer.value)) answer.value = value
            answer.inputs = [...reads]
            keep(answer)
          })
        )
      })
      const recall = Effect.suspend(() => Effect.as(addReads(answer.inputs), answer.value as A))
      const refresh = Effect.suspend(() => (isCurrent(answer.inputs) ? recall : Effect.zipRight(run, recall)))
      // The answer around this one has caught up already.
      return Effect.flatMap(outer === undefined ? catchUp : Effect.void, () =>
        isCurrent(answer.inputs)
          ? recall
          : answer.turn.withPermits(1)(outer === undefined ? Effect.zipRight(catchUp, refresh) : refresh)
      )
    })
}

interface Kept<A> {
  readonly tree: Tree<A>
  /** The folders and links on the way to its root. */
  way: ReadonlyArray<Input>
  scan?: Scan<A>
}

const makeScan = (disk: Inputs, trees: Recent<Kept<unknown>>): WorkspaceService["scan"] => {
  const update = async <A>(root: string, kept: Kept<A>): Promise<Scan<A>> => {
    const mayHaveMoved = !isCurrent(kept.way)
    if (!mayHaveMoved && kept.scan !== undefined && kept.tree.holds(kept.scan)) return kept.scan
    const way = new Set<Input>()
    disk.track(root, "entry", way)
    kept.way = [...way]
    return (kept.scan = await kept.tree.current(mayHaveMoved))
  }
  return <A>(root: string, key: Key, rule: ScanRule<A>) =>
    Effect.flatMap(Reads, (outer) =>
      Effect.promise(async () => {
        if (outer === undefined) await disk.catchUp()
        const name = textOf([root, ...key])
        const kept = (trees.get(name) as Kept<A> | undefined) ?? {
          tree: new Tree(root, rule, foldersOnDisk, disk.watcher),
          way: [UNWATCHED]
        }
        trees.set(name, kept as Kept<unknown>, WEIGHT_OF_TREE + kept.tree.size)
        const [updating, { tree, way }] = [update(root, kept), kept]
        const scan = await updating
        outer?.add({
          get hasChanged() {
            return !tree.holds(scan) || !isCurrent(way)
          }
        })
        return scan
      })
    )
}

export interface Options {
  /** The folder of the resident's own notes. */
  readonly run?: string
  readonly makeWatcher?: () => Watcher
}

/** It also gives a `FileSystem` and a `Symlinks` that note what a remembered answer reads. All else must use those two. */
export const layerWatching = ({ run, makeWatcher = () => new Watcher(machineLimits()) }: Options = {}): Layer.Layer<
  FileSystem.FileSystem | Symlinks,
  never,
  FileSystem.FileSystem | Symlinks
> =>
  Layer.scopedContext(
    Effect.gen(function* () {
      const watcher = yield* Effect.acquireRelease(Effect.sync(makeWatcher), (own) => Effect.sync(() => own.close()))
      const [disk, scope] = [new Inputs(watcher), yield* Effect.scope]
      const trees = new Recent<Kept<unknown>>(MOST_FOLDERS, ({ tree }) => tree.close())
      const workspace: WorkspaceService = {
        scan: makeScan(disk, trees),
        changedFolders: (roots, since) =>
          Effect.sync(() =>
            [...new Set([...trees.entries()].flatMap(([, { tree }]) => tree.changedSince(since)))].filter(
              (folder) => roots.some((root) => isWithin(folder, root)) && !/\/\.git(\/|$)/.test(folder)
            )
          ),
        remember: makeRemember(disk),
        onEntry: (path, notify) =>
          Effect.acquireRelease(
            Effect.sync(() =>
              watcher.listen(Path.dirname(path), (_, name) => name === Path.basename(path) && notify())
            ),
            (watch) => Effect.sync(() => typeof watch === "object" && watch.stop())
          ),
        prefetch: (effect) =>
          Effect.asVoid(Effect.forkIn(Effect.interruptible(Effect.ignore(Effect.delay(effect, PREFETCH_DELAY))), scope))
      }
      return Context.make(FileSystem.FileSystem, trackedFileSystem(yield* FileSystem.FileSystem, disk, run)).pipe(
        Context.add(Symlinks, trackedSymlinks(yield* Symlinks, disk)),
        Context.add(Immediate, trackedFindNow(disk)),
        Context.add(Workspace, workspace)
      )
    })
  )
