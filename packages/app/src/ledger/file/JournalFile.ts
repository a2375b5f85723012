/** A journal as a file of lines. Nothing here costs more in a longer file, apart from reading all of it. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { DurableFile, type SpareFile } from "highwater/state"
import { claimedSeq, MAX_LINE_BYTES } from "../../journal/Line.js"

const LF = 0x0a
const NEWLINE = Buffer.from([LF])
const NOTHING = Buffer.alloc(0)

export interface Tail {
  /** The last whole line, if there is one. */
  readonly last: Buffer | undefined
  /** The bytes after the last LF, as far as a record could reach. */
  readonly torn: Buffer
}

/** What to do with a torn append before adding to it. */
export type Repair = "keep" | "cut"

type Io<A> = Effect.Effect<A, PlatformError>

export interface JournalFile {
  readonly tail: Io<Tail>
  /** The line that claims this seq, found by bisection. */
  readonly lineAt: (seq: number) => Io<Buffer | undefined>
  /** Whole lines in batches, from this seq to the end that the file has when the stream starts. */
  readonly lines: (fromSeq: number) => Stream.Stream<Array<Buffer>, PlatformError>
  /** Call it after `tail`, under the same lock. The lines are on disk, or cut off again, when it ends. */
  readonly append: (lines: ReadonlyArray<Buffer>, repair: Repair) => Io<void>
  /** Whether an append failed and has yet to be cut off. */
  readonly isStranded: () => boolean
}

const readAt = Effect.fnUntraced(function* (
  file: FileSystem.File,
  start: number,
  length: number
): Effect.fn.Return<Buffer, PlatformError> {
  const buffer = Buffer.allocUnsafe(length)
  let filled = 0
  yield* file.seek(start, "start")
  while (filled < length) {
    const count = Number(yield* file.read(buffer.subarray(filled)))
    if (count === 0) break
    filled += count
  }
  return buffer.subarray(0, filled)
})

/** The offset after the last LF that stands before `end`. */
const lineStart = (file: FileSystem.File, end: number, window = 4096): Io<number> => {
  if (end <= 0) return Effect.succeed(0)
  const start = Math.max(0, end - window)
  return Effect.flatMap(readAt(file, start, end - start), (bytes) => {
    const found = bytes.lastIndexOf(LF)
    return found < 0 ? lineStart(file, start, Math.min(window * 4, MAX_LINE_BYTES)) : Effect.succeed(start + found + 1)
  })
}

const lineFrom = (file: FileSystem.File, start: number, window = 4096): Io<Buffer> =>
  Effect.flatMap(readAt(file, start, window), (bytes) => {
    const end = bytes.indexOf(LF)
    if (end >= 0) return Effect.succeed(bytes.subarray(0, end))
    return bytes.length < window || window >= MAX_LINE_BYTES ? Effect.succeed(bytes) : lineFrom(file, start, window * 8)
  })

/** The offset of the first line whose seq is at least `seq`, among the whole lines that end at `end`. */
const offsetOf = (file: FileSystem.File, seq: number, end: number): Io<number> =>
  Effect.gen(function* () {
    let [low, high] = [0, seq === 0 ? 0 : end]
    while (low < high) {
      const start = yield* lineStart(file, Math.floor((low + high) / 2))
      const line = yield* lineFrom(file, start)
      if ((claimedSeq(line) ?? -1) >= seq) high = start
      else low = Math.max(low, start) + line.length + 1
    }
    return Math.min(low, end)
  })

const splitLines = (bytes: Buffer): Array<Buffer> => {
  const lines: Array<Buffer> = []
  for (let start = 0, end; (end = bytes.indexOf(LF, start)) >= 0; start = end + 1)
    lines.push(bytes.subarray(start, end))
  return lines
}

/** While these stay the same, so does the file's end. */
interface Identity {
  readonly ino: number | undefined
  readonly size: number
  readonly mtime: number | undefined
}

const identityOf = ({ ino, size, mtime }: FileSystem.File.Info): Identity => ({
  ino: Option.getOrUndefined(ino),
  size: Number(size),
  mtime: Option.getOrUndefined(mtime)?.getTime()
})

const isSame = (a: Identity, b: Identity | undefined): boolean =>
  a.size === b?.size && a.ino === b.ino && a.mtime === b.mtime

interface Seen {
  readonly identity: Identity | undefined
  readonly tail: Tail
  /** Where the whole lines end. */
  readonly end: number
  readonly size: number
}

const ABSENT: Seen = { identity: undefined, tail: { last: undefined, torn: NOTHING }, end: 0, size: 0 }

export const make = (fs: FileSystem.FileSystem, files: SpareFile.SpareFile, path: string): JournalFile => {
  let seen = ABSENT
  let entrySynced = false
  /** Where this process's latest line starts: it is looked up whenever another process has written since. */
  let own: { readonly seq: number | undefined; readonly start: number } | undefined
  /** An append that failed and could not be cut off. Its bytes may read well and never reach the disk. */
  let stranded: { readonly start: number; readonly bytes: Buffer } | undefined

  const openToRead = fs.open(path, { flag: "r" })
  const wholeEnd = (file: FileSystem.File): Io<number> =>
    Effect.flatMap(file.stat, ({ size }) => lineStart(file, Number(size)))

  const readTail = Effect.gen(function* () {
    const file = yield* openToRead
    const info = yield* file.stat
    const size = Number(info.size)
    const end = yield* lineStart(file, size)
    const start = yield* lineStart(file, end - 1)
    const last = end === 0 ? undefined : yield* readAt(file, start, Math.min(end - 1 - start, MAX_LINE_BYTES))
    const torn = yield* readAt(file, end, Math.min(size - end, MAX_LINE_BYTES))
    return { identity: identityOf(info), tail: { last, torn }, end, size }
  }).pipe(Effect.scoped)

  const cutStranded = Effect.gen(function* () {
    if (stranded === undefined) return
    const { start, bytes } = stranded
    const found = yield* Effect.scoped(Effect.flatMap(openToRead, (file) => readAt(file, start, bytes.length + 1)))
    // Once another writer has built on those bytes, they are not ours to cut.
    if (found.length > 0 && bytes.subarray(0, found.length).equals(found)) yield* fs.truncate(path, start)
    stranded = undefined
  })

  const look = Effect.flatMap(fs.stat(path), (info) =>
    isSame(identityOf(info), seen.identity) ? Effect.succeed(seen) : readTail
  )
  /** Looks are numbered, so that a slow one from outside the lock never replaces what a later one saw. */
  let [looks, latestSeen] = [0, 0]
  const see = (now: Seen, number: number): Io<Tail> => {
    if (number < latestSeen) return Effect.succeed(now.tail)
    if (now === ABSENT) stranded = undefined
    const isOtherFile = now !== seen && (seen.identity === undefined || now.identity?.ino !== seen.identity.ino)
    if (isOtherFile || now.size === 0) entrySynced = false
    seen = now
    latestSeen = number
    return Effect.succeed(now.tail)
  }
  const tail = Effect.suspend(() => {
    const number = ++looks
    return Effect.matchEffect(stranded === undefined ? look : Effect.zipRight(cutStranded, look), {
      onSuccess: (now) => see(now, number),
      onFailure: (error) => (DurableFile.isNotFound(error) ? see(ABSENT, number) : Effect.fail(error))
    })
  })

  const append: JournalFile["append"] = Effect.fnUntraced(function* (lines, repair) {
    const start = repair === "cut" ? seen.end : seen.size
    const closesTorn = start > seen.end
    const bytes = Buffer.concat([closesTorn ? NEWLINE : NOTHING, ...lines.flatMap((line) => [line, NEWLINE])])
    if (!entrySynced) yield* DurableFile.makeDirectory(fs, Path.dirname(path))
    if (start < seen.size) yield* fs.truncate(path, start)
    const lease = yield* files.take(path, seen.identity?.ino)
    const { file } = lease
    const synced = Effect.flatMap(file.writeAll(bytes), () => file.sync)
    const durable = entrySynced ? synced : Effect.zipRight(synced, DurableFile.syncDirectory(fs, Path.dirname(path)))
    const info = yield* Effect.catchAll(
      Effect.flatMap(durable, () => file.stat),
      (error) => {
        stranded = { start, bytes }
        return Effect.zipRight(Effect.ignore(Effect.zipRight(lease.close, cutStranded)), Effect.fail(error))
      }
    )
    yield* files.keep(lease)
    const last = lines.at(-1) ?? NOTHING
    const size = start + bytes.length
    entrySynced = true
    latestSeen = ++looks
    own = { seq: claimedSeq(last), start: size - last.length - 1 }
    // Any other size means a writer that ignored the lock, and the next look must not miss it.
    seen = {
      identity: Number(info.size) === size ? identityOf(info) : undefined,
      tail: { last, torn: NOTHING },
      end: size,
      size
    }
  }, Effect.uninterruptible)

  const lineAt: JournalFile["lineAt"] = (seq) =>
    Effect.gen(function* () {
      const file = yield* openToRead
      const hinted = own?.seq === seq ? yield* lineFrom(file, own.start) : NOTHING
      if (claimedSeq(hinted) === seq) return hinted
      const line = yield* lineFrom(file, yield* offsetOf(file, seq, yield* wholeEnd(file)))
      return claimedSeq(line) === seq ? line : undefined
    }).pipe(
      Effect.scoped,
      Effect.catchIf(DurableFile.isNotFound, () => Effect.succeed(undefined))
    )

  const lines: JournalFile["lines"] = (fromSeq) =>
    Effect.gen(function* () {
      const file = yield* openToRead
      const end = yield* wholeEnd(file)
      return Stream.unfoldEffect(yield* offsetOf(file, fromSeq, end), (start) =>
        Effect.map(readAt(file, start, Math.max(0, Math.min(end - start, MAX_LINE_BYTES))), (bytes) => {
          if (bytes.length === 0) return Option.none()
          const whole = bytes.lastIndexOf(LF) + 1
          // A line too long to be a record comes out in pieces, none of which verifies.
          return Option.some([whole === 0 ? [bytes] : splitLines(bytes), start + (whole || bytes.length)] as const)
        })
      )
    }).pipe(
      Effect.catchIf(DurableFile.isNotFound, () => Effect.succeed(Stream.empty)),
      Stream.unwrapScoped
    )

  return { tail, lineAt, lines, append, isStranded: () => stranded !== undefined }
}
